"""Users' text and JSON files, and the names in them."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from ..errors import ProbingError

FORMAT_VERSION = 1
MOST_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ProbingError(f"{path} is larger than the limit of {MOST_BYTES // 2**20} MB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ProbingError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ProbingError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).")
    return text


def read_json(path: Path) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in pairs:
            if name in found:
                raise ProbingError(f"{path} has the key {name!r} twice.")
            found[name] = value
        return found

    try:
        data = json.loads(read_text(path), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ProbingError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    if not isinstance(data, dict):
        raise ProbingError(f"{path} must hold a JSON object.")
    version = data.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ProbingError(
            f"{path} has format_version {version!r}, and this formsense-probing reads {FORMAT_VERSION}. "
            "Upgrade it."
        )
    return data


def key(name: str) -> str:
    """A name or label, without the differences that typing and export bring: case, spacing, 1 as 1.0."""
    name = re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", "_", name).strip("_").rstrip(".") or name

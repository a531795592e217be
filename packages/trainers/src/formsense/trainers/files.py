"""Writing files so that a crash never leaves half of one, and reading them back."""

import csv
import hashlib
import io
import json
import os
import tomllib
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from .errors import Busy, TrainerError

FORMAT_VERSION = 1
# A spreadsheet runs a cell that starts with one of these. The apostrophe is our own escape.
_NEEDS_ESCAPE = ("=", "+", "-", "@", "\t", "\r", "'")


def write_atomic(path: Path, data: bytes | str) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise TrainerError(
            f"Could not write {path}: {error.strerror}. What was saved before is whole."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomic(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=2) + "\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise TrainerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise TrainerError(f"Cannot read {path}: {error.strerror}.") from None


def check_version(content: Any, path: Path) -> dict[str, Any]:
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise TrainerError(f"{path} has no format_version, so formsense did not write it.")
    if version > FORMAT_VERSION:
        raise TrainerError(
            f"{path} has format_version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade formsense-trainers."
        )
    return content


def read_json(path: Path) -> dict[str, Any]:
    try:
        return check_version(json.loads(read_text(path)), path)
    except json.JSONDecodeError as error:
        raise TrainerError(f"{path} is not valid JSON: {error}.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise TrainerError(f"{path} is not valid TOML: {error}.") from None
    except RecursionError:
        raise TrainerError(f"{path} is nested too deeply to be a settings file.") from None
    if not settings:
        raise TrainerError(f"{path} holds no settings.")
    return settings


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a CSV file in which text stays text when a spreadsheet opens it."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in (columns, *rows):
        writer.writerow(f"'{c}" if isinstance(c, str) and c.startswith(_NEEDS_ESCAPE) else c for c in row)
    write_atomic(path, buffer.getvalue())


def read_table(path: Path) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(read_text(path)))
    return [{column: cell.removeprefix("'") for column, cell in row.items()} for row in rows]


def fingerprint(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def locked(folder: Path, name: str = ".lock", *, wait: bool = True) -> Iterator[None]:
    """Hold a lock that the operating system releases if this process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / name)
    try:
        lock.acquire(blocking=wait)
    except Timeout:
        raise Busy(f"Another process is at work in {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()

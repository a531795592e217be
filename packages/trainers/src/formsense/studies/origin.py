"""Where a study's results came from: the command that asked for them, and what trained each run."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from formsense.trainers.files import read_if_whole
from formsense.trainers.runs.folder import in_words


def command(study: str | Path, preset: str | None, overrides: Mapping[str, Any]) -> str:
    """The flags that decide the results. The others name machines, and may hold a password."""
    words = ["formsense-study", "run", str(study), *(["--preset", preset] if preset else [])]
    for key, value in overrides.items():
        words += ["--set", f"{key}={_toml(value)}"]
    return shlex.join(words)


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return "false" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def trained_with(run: Path) -> dict[str, str]:
    """The `device` and `versions` that a run folder records, or nothing if it is gone."""
    if not (record := read_if_whole(run / "run.json", "device", "versions")):
        return {}
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    device = "; then ".join(map(in_words, record.get("methods", ()))) or record["device"]
    return {"device": device, "versions": versions}

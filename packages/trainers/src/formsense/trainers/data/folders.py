"""The files of a folder, on this machine or on the Hub, and the splits that its dataset card lists."""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from .. import hub
from ..errors import TrainerError, some
from .records import RECORDS, suffix_of

# What `datasets` and formsense keep beside the rows, and what a spreadsheet or Windows leaves behind.
_BOOKKEEPING = re.compile(r"(dataset_(dict|infos?)|state)\.json|cache-\w+\.arrow|~\$.*|Thumbs\.db")


class Folder(NamedTuple):
    source: str
    names: list[str]  # each file's path within it, but for hidden ones, a README and a licence
    fetch: Callable[[str], Path]
    has_card: bool


def local_folder(path: Path) -> Folder:
    names = [file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()]
    return _folder(str(path), names, path.joinpath)


def hub_folder(repository: str, listing: hub.Listing) -> Folder:
    if f"{repository.partition('/')[2]}.py" in listing.files:
        raise TrainerError(
            f"{repository} is a dataset made by a Python script, which is never run. Use a copy of it in "
            "Parquet, CSV or JSON Lines files."
        )
    return _folder(repository, listing.files, partial(hub.download_file, repository, listing))


def _folder(source: str, names: list[str], fetch: Callable[[str], Path]) -> Folder:
    return Folder(source, sorted(filter(_may_hold_rows, names)), fetch, "README.md" in names)


def _may_hold_rows(name: str) -> bool:
    path = PurePosixPath(name)
    if any(part.startswith((".", "__")) for part in path.parts) or _BOOKKEEPING.fullmatch(path.name):
        return False
    return suffix_of(name) in RECORDS or path.stem.upper() not in ("README", "LICENSE", "LICENCE")


def choose_subset(names: list[str], subset: str | None, source: object) -> str:
    if subset is None and len(names) == 1:
        return names[0]
    if subset is None or subset not in names:
        asked = "holds several corpora" if subset is None else f"has no corpus {subset!r}"
        raise TrainerError(f"{source} {asked}. Set --subset to one of {', '.join(names)}.")
    return subset


def listed_in_card(folder: Folder, subset: str | None) -> dict[str, list[str]] | None:
    """By split, the files that the header of README.md gives it. None if it names no splits."""
    configs = _configs(folder)
    if not configs:
        return None
    usual = [name for name, config in configs.items() if config.get("default") or name == "default"]
    config = configs[choose_subset(list(configs), subset or next(iter(usual), None), folder.source)]
    inside = PurePosixPath(str(config.get("data_dir", "")))
    entries = config.get("data_files", "**")
    if isinstance(entries, dict):
        entries = [{"split": split, "path": paths} for split, paths in entries.items()]
    found: dict[str, list[str]] = {}
    for entry in _as_list(entries):
        split, paths = (entry.get("split"), entry.get("path")) if isinstance(entry, dict) else ("", entry)
        for pattern in (str(inside / str(path)) for path in _as_list(paths)):
            files = [name for name in folder.names if _matches(name, pattern)]
            if not files:
                raise TrainerError(f"{folder.source}: its README.md lists {pattern}, which is not there.")
            found.setdefault(str(split), []).extend(files)
    return found


def _configs(folder: Folder) -> dict[str, dict[str, Any]]:
    if not folder.has_card:
        return {}
    card = folder.fetch("README.md")
    if not re.match(rb"\s*---.*\nconfigs:", card.read_bytes(), re.DOTALL):
        return {}
    from huggingface_hub import metadata_load

    try:
        configs = (metadata_load(card) or {}).get("configs", [])
        return {str(config.get("config_name", "default")): config for config in configs}
    except Exception as error:  # YAML can be wrong, and be of the wrong shape, in many ways
        reason = " ".join(str(error).split())
        raise TrainerError(f"{folder.source}: the header of its README.md cannot be read: {reason}") from None


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _matches(name: str, pattern: str) -> bool:
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    return name == pattern or PurePosixPath("/", name).match(f"/{pattern}")


def note_unread(names: Iterable[object], notes: list[str], kind: str = "files", advice: str = "") -> None:
    if shown := some(names, 10):
        notes.append(f"these {kind} were not read: {shown}{advice}")

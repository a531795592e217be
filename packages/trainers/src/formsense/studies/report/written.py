"""The files beside the page. Only what an earlier report wrote is replaced or removed."""

import logging
from pathlib import Path

from formsense.trainers.files import digest, patiently, read_if_whole, write_atomic, write_json

from .text import listed

_FOLDERS = ("figures", "tables", "methods")


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """`files` is by path within the study folder. The index has the hashes that each of ours may have."""
    index = folder / "figures" / "figures.json"
    earlier = read_if_whole(index, "figures") or {"figures": []}
    known: dict[str, list[str]] = earlier.get("files", {})
    paths = {
        f"{name}/{path.name}": path
        for name in _FOLDERS
        for path in folder.glob(f"{name}/*")
        if path.is_file()
    }
    # Earlier releases listed only the names of their figures.
    named = {f"figures/{stem}.{kind}" for stem in earlier["figures"] for kind in ("pdf", "svg")}
    present = {name: digest(paths[name].read_bytes()) for name in paths.keys() & {*files, *known, *named}}
    new = {name: digest(content) for name, content in files.items()}
    ours = {
        name
        for name, found in present.items()
        if name in named or found in (*known.get(name, ()), new.get(name))
    }
    theirs = sorted(name for name in files if name not in ours and (folder / name).exists())
    # Entered first, so that a crash half-way leaves no file of ours unlisted.
    during = {
        name: [each[name] for each in (present, new) if name in each] for name in {*ours, *files} - {*theirs}
    }
    write_json(index, {"figures": [], "files": dict(sorted(during.items()))})
    for name, content in files.items():
        if name not in theirs and present.get(name) != new[name]:
            write_atomic(folder / name, content)
    for name in ours - files.keys():
        patiently(paths[name].unlink)
    write_json(index, {"figures": [], "files": {name: [new[name]] for name in files if name not in theirs}})
    if theirs:
        logging.getLogger(__package__).warning(
            "Note: left alone, since formsense did not write them as they are: %s. The links in the report "
            "have the current versions.",
            listed(theirs, most=5),
        )

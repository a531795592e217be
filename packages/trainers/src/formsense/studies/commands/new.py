"""`formsense-study new`: a copy of an example, as the start of a study of one's own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

from formsense.trainers.errors import TrainerError
from formsense.trainers.files import read_text, read_toml, write_atomic

from ..records.installed import preset_path

# docs/write_reference.py copies these from docs/examples, so that an installed package has them.
GALLERY = Path(__file__).parents[1] / "gallery"
STUDY = "study.toml"


def _examples() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(GALLERY.glob(f"*/{STUDY}"))}


def listing() -> str:
    examples = _examples()
    width = max(map(len, examples))
    lines = [f"  {name:{width}}  {read_toml(own / STUDY)['question']}" for name, own in examples.items()]
    return "\n".join(["To start from a published experiment, add --from NAME:", *lines])


def _files(name: str | None) -> dict[str, Path]:
    if name is None:
        study = preset_path("custom", "quick")
        return {STUDY: study, "language.py": study.with_name("language.py")}
    if not (folder := _examples().get(name.lower())):
        raise TrainerError(f"--from {name}: the examples are {', '.join(_examples())}.")
    return {path.name: path for path in sorted(folder.iterdir()) if path.is_file()}


def copy(place: Path, name: str | None) -> str:
    """Returns what to tell the user."""
    files = _files(name)
    if place.exists() and not place.is_dir():
        raise TrainerError(f"{place} is a file, and a study needs a folder. Choose another.")
    if taken := [file for file in files if os.path.lexists(place / file)]:
        raise TrainerError(f"{place} already has a {taken[0]}, which would be lost. Choose another folder.")
    for file, template in files.items():
        write_atomic(place / file, read_text(template))
    here = place if place.is_absolute() or not str(place).startswith("-") else place.absolute()
    quoted = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    command = quoted(["formsense-study", "run", str(here / STUDY), "--out", str(here / "out")])
    *first, last = files
    return f"Wrote {', '.join(first)} and {last} in {place}. Edit them, or try them as they are:\n  {command}"

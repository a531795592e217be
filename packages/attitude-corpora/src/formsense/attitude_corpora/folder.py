"""The dataset folder: reading its manifests, and changing it so that a crash at any point loses nothing."""

import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, ValidationError

from .allocation import SPLITS
from .card import PACKAGE, describe_tasks, notes_in, render_card
from .config import NAME, checked_config
from .errors import AttitudeError

Manifest = dict[str, Any]

FORMAT_VERSION = 1
MANIFEST, CARD = "corpus.json", "README.md"
DATA_FILE = re.compile(r"(train|validation|test)-[0-9a-f]{8,64}-\d{5}\.parquet")
_LOCK, _STAGING = ".formsense.lock", ".formsense-staging"
_LOCK_SECONDS = 600
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1.0)  # seconds
_DEVICE_NAME = re.compile(r"aux|con|nul|prn|com[1-9]|lpt[1-9]", re.IGNORECASE)

_Split = Literal["train", "validation", "test"]
_Counts = Annotated[dict[_Split, NonNegativeInt], Field(min_length=3)]
_Files = Annotated[list[Annotated[str, Field(pattern=f"^{DATA_FILE.pattern}$")]], Field(min_length=1)]


class _Statistics(BaseModel):
    size: PositiveInt
    rows: _Counts
    smallest: NonNegativeInt
    largest: NonNegativeInt
    band: int
    verbs: dict[str, float]
    main_values: dict[str, float]
    clauses: dict[str, int]
    conditions: dict[str, _Counts]


class _Manifest(BaseModel):
    name: str
    content_hash: str
    settings: dict[str, Any]
    files: Annotated[dict[_Split, _Files], Field(min_length=3)]
    statistics: _Statistics
    vocabulary: list[Any]
    token_classes: dict[str, Any]
    slots: list[Any]


def read_manifest(path: Path) -> Manifest:
    try:
        manifest = json.loads(path.read_text(encoding="utf-8-sig"))
        if manifest["format_version"] > FORMAT_VERSION:
            raise AttitudeError(
                f"{path} has format_version {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade {PACKAGE}."
            )
        if manifest["package"] != PACKAGE:
            raise AttitudeError(
                f"{path} belongs to {manifest['package']!r:.60}, not to {PACKAGE}. "
                "Each package needs a folder of its own."
            )
        name = _Manifest.model_validate(manifest, strict=True).name
        if name != path.parent.name or not NAME.fullmatch(name):
            raise AttitudeError(f"{path} describes {name!r:.80}. Give its folder that name, or move it out.")
        checked_config(manifest["settings"], f"{path}, settings")
        list(describe_tasks([manifest]))  # reads every other key that is needed later
    except AttitudeError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        fault = (
            ".".join(map(str, error.errors()[0]["loc"]))
            if isinstance(error, ValidationError)
            else repr(error)
        )
        raise AttitudeError(
            f"{path} is damaged, or is not a formsense manifest ({fault}). Move it away, and build again."
        ) from None
    return manifest


def _manifests(root: Path) -> list[Manifest]:
    return [read_manifest(path) for path in sorted(root.glob(f"[!.]*/{MANIFEST}"))]


def find_datasets(path: str | Path) -> tuple[Path, list[Manifest]]:
    """The folder and the manifests of its datasets; given one dataset's subfolder, only that one's."""
    path = Path(path).expanduser()
    if (path / MANIFEST).is_file():
        return path.resolve().parent, [read_manifest(path.resolve() / MANIFEST)]
    if manifests := _manifests(path):
        return path, manifests
    raise AttitudeError(
        f"There is no dataset in {path}. Give the folder that `formsense-attitude build --out` made."
    )


def own_notes(root: Path) -> str:
    """What the user added below our card. Refuses a README.md that is not our card."""
    card = root / CARD
    if not card.exists():
        return "\n"
    notes = notes_in(card.read_text("utf-8-sig", errors="replace")) if card.is_file() else None
    if notes is None:
        raise AttitudeError(
            f"{card} was not written by {PACKAGE}, and the dataset card needs its place. "
            "Move it, or use another folder."
        )
    return notes


def _check_usable(root: Path, names: list[str], task: str) -> None:
    for name in names:
        if sys.platform == "win32" and _DEVICE_NAME.fullmatch(name):
            raise AttitudeError(f"Windows keeps the name {name!r} for a device. Rename the distribution.")
    if (root / MANIFEST).exists():
        raise AttitudeError(f"{root} is one dataset's own folder. Build into the folder above it.")
    tasks = {other["name"]: other["settings"].get("task", "production") for other in _manifests(root)}
    others = {name.lower(): name for name in tasks}
    own_notes(root)
    for path in (root, *(root / name for name in names)):
        if path.exists() and not path.is_dir():
            raise AttitudeError(f"{path} is a file, and a folder is needed there. Move it, or use another.")
    for name in names:
        # A manifest, the card or a killed build would account for files that are named like our data.
        strays = [file for file in sorted(root.glob(f"{name}/*")) if DATA_FILE.fullmatch(file.name)]
        if strays and not (name in tasks or (root / CARD).exists() or (root / _STAGING).exists()):
            raise AttitudeError(
                f"{strays[0]} has no {MANIFEST}, and would be lost. Move it, or use another folder."
            )
        if others.get(name.lower(), name) != name:
            raise AttitudeError(f"{root} has {others[name.lower()]}: {name} must differ in more than case.")
        if tasks.get(name, task) != task:
            raise AttitudeError(
                f"{root / name} is a {tasks[name]} dataset, and would be lost. Use another folder."
            )


@contextmanager
def writing(root: Path, names: list[str], task: str) -> Iterator[Path]:
    """Hold the folder's lock, and give a place for new files that readers do not look at."""
    staging = root / _STAGING
    try:
        _check_usable(root, names, task)  # before the lock too, so that a refused folder is left as it was
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / _LOCK, timeout=_LOCK_SECONDS):
            _check_usable(root, names, task)
            shutil.rmtree(staging, ignore_errors=True)  # what a killed build left
            staging.mkdir()
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except Timeout:
        raise AttitudeError(
            f"Another build has been writing to {root} for {_LOCK_SECONDS} s. Try later."
        ) from None
    except OSError as error:
        raise AttitudeError(f"Cannot write to {root}: {error.strerror or error}.") from None


def install(root: Path, staging: Path, built: list[Manifest]) -> None:
    """Move the staged datasets into the folder, and only then remove the files that they replace."""
    manifests = {manifest["name"]: manifest for manifest in (*_manifests(root), *built)}
    moves = {staging / m["name"] / s: root / m["name"] / m["files"][s][0] for m in built for s in SPLITS}
    for manifest in built:
        (staged := staging / manifest["name"] / MANIFEST).write_text(
            json.dumps(manifest, indent=2) + "\n", "utf-8", newline="\n"
        )
        moves[staged] = root / manifest["name"] / MANIFEST
    (staging / CARD).write_text(render_card(list(manifests.values()), own_notes(root)), "utf-8", newline="\n")
    moves[staging / CARD] = root / CARD
    for source, destination in moves.items():
        destination.parent.mkdir(exist_ok=True)
        with source.open("rb+") as file:
            os.fsync(file.fileno())
    for source, destination in moves.items():
        _patiently(source.replace, destination)
    for path in [path for manifest in built for path in (root / manifest["name"]).iterdir()]:
        if DATA_FILE.fullmatch(path.name) and path not in moves.values():
            _patiently(path.unlink)


def _patiently(change: Callable[..., object], *arguments: object) -> None:
    """Windows will not move or delete a file while a virus scanner or a sync client has it open."""
    for pause in _PAUSES:
        try:
            change(*arguments)
            return
        except PermissionError:
            time.sleep(pause)
    change(*arguments)

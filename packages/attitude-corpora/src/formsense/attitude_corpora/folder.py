"""The dataset folder: reading its manifests, and changing it so that a crash at any point loses nothing."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from .allocation import SPLITS
from .card import MARK, PACKAGE, render_card
from .config import NAME, checked_config
from .errors import AttitudeError

Manifest = dict[str, Any]

FORMAT_VERSION = 1
MANIFEST, CARD = "corpus.json", "README.md"
DATA_FILE = re.compile(r"(train|validation|test)-[0-9a-f]{8,64}-\d{5}\.parquet")
_LOCK, _STAGING = ".formsense.lock", ".formsense-staging"
_KEYS = {"content_hash", "vocabulary", "token_classes", "slots"}
_STATISTICS = {"size", "rows", "smallest", "largest", "band", "verbs", "main_values", "clauses", "conditions"}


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
        if manifest["name"] != path.parent.name or not NAME.fullmatch(manifest["name"]):
            raise AttitudeError(
                f"{path} describes {manifest['name']!r:.80}. Give its folder that name, or move it out."
            )
        checked_config(manifest["settings"], f"{path}, settings")
        files = [[DATA_FILE.fullmatch(name) for name in manifest["files"][split]] for split in SPLITS]
        if not all(names and all(names) for names in files):
            raise ValueError("files must name parquet files beside it")
        if missing := (_KEYS - set(manifest)) | (_STATISTICS - set(manifest["statistics"])):
            raise KeyError(min(missing))
        counts = [manifest["statistics"][key] for key in ("smallest", "largest")]
        counts += [manifest["statistics"]["rows"][split] for split in SPLITS]
        counts += [rows[split] for rows in manifest["statistics"]["conditions"].values() for split in SPLITS]
        if not all(isinstance(count, int) and count >= 0 for count in counts):
            raise ValueError("counts must be whole numbers")
        render_card([manifest])  # reads every other key that is needed later
    except AttitudeError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise AttitudeError(
            f"{path} is damaged, or is not a formsense manifest ({type(error).__name__}: {error}). "
            "Move it away, and build again."
        ) from None
    return manifest


def _manifests(root: Path) -> list[Manifest]:
    paths = sorted(root.glob(f"*/{MANIFEST}"))
    return [read_manifest(path) for path in paths if not path.parent.name.startswith(".")]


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


def check_card_is_ours(root: Path) -> None:
    card = root / CARD
    if card.exists() and not (card.is_file() and MARK.encode() in card.read_bytes()):
        raise AttitudeError(
            f"{card} was not written by {PACKAGE}, and the dataset card needs its place. "
            "Move it, or use another folder."
        )


def _check_usable(root: Path, names: list[str], task: str) -> None:
    if (root / MANIFEST).exists():
        raise AttitudeError(f"{root} is one dataset's own folder. Build into the folder above it.")
    tasks = {other["name"]: other["settings"].get("task", "production") for other in _manifests(root)}
    others = {name.lower(): name for name in tasks}
    check_card_is_ours(root)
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
        with FileLock(root / _LOCK):
            _check_usable(root, names, task)
            shutil.rmtree(staging, ignore_errors=True)  # what a killed build left
            staging.mkdir()
            try:
                yield staging
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise AttitudeError(f"Cannot write to {root}: {error.strerror or error}.") from None


def install(root: Path, staging: Path, manifest: Manifest) -> None:
    """Move a dataset's staged splits into the folder, and only then remove the files that they replace."""
    name = manifest["name"]
    manifests = [other for other in _manifests(root) if other["name"] != name] + [manifest]
    (staging / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
    (staging / CARD).write_text(render_card(manifests), encoding="utf-8")
    moves = {staging / split: root / name / manifest["files"][split][0] for split in SPLITS}
    moves |= {staging / MANIFEST: root / name / MANIFEST, staging / CARD: root / CARD}
    (root / name).mkdir(exist_ok=True)
    for source in moves:
        with source.open("rb+") as file:
            os.fsync(file.fileno())
    for source, destination in moves.items():
        source.replace(destination)
    for path in (root / name).iterdir():
        if DATA_FILE.fullmatch(path.name) and path not in moves.values():
            path.unlink()

"""The dataset folder: finding its corpora, and replacing one without ever leaving it broken."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from filelock import FileLock, Timeout

from . import card
from .config import CONSTRAINTS, make_config
from .errors import LogicError
from .files import read_text
from .storage import SPLITS, RowHash, read_split

FORMAT_VERSION = 1
PACKAGE = "formsense-logic-corpora"
DATA_FILE = re.compile(rf"({'|'.join(SPLITS)})-[0-9a-f]{{16}}-[0-9]{{5}}\.parquet")
STAGING = ".formsense-staging"
_LOCK = ".formsense.lock"
_LOCK_SECONDS = 600
_FIELDS = {"name": str, "package_version": str, "content_hash": str, "vocabulary": list} | dict.fromkeys(
    ("settings", "files", "rows", "statistics"), dict
)

Manifest = dict[str, Any]  # the content of corpus.json


def read_own_json(path: Path) -> Manifest:
    try:
        manifest = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise LogicError(f"{path} is not valid JSON ({error}). Delete it and build again.") from None
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise LogicError(
            f"{path} has format_version {version}; this code reads up to {FORMAT_VERSION}. Upgrade {PACKAGE}."
        )
    if version != FORMAT_VERSION or manifest.get("package") != PACKAGE:
        maker = manifest.get("package") if version else None
        raise LogicError(
            f"{path} belongs to {maker or 'another program'}, not {PACKAGE}. Use another folder."
        )
    return manifest


def read_manifest(path: Path) -> Manifest:
    manifest = read_own_json(path)
    if damaged := _damaged_key(manifest, path.absolute().parent.name):
        raise LogicError(f"{path}: {damaged!r} is not as it was built. Delete the file and build again.")
    make_config(manifest["settings"], str(path))
    return manifest


def _damaged_key(manifest: Manifest, folder_name: str) -> str | None:
    for key, kind in _FIELDS.items():
        if not isinstance(manifest.get(key), kind):
            return key
    files = [manifest["files"].get(split) for split in SPLITS]
    sound = {
        "name": manifest["name"] == folder_name and folder_name in CONSTRAINTS,
        "package_version": re.fullmatch(r"[\w.+!-]+", manifest["package_version"]),
        "content_hash": re.fullmatch("[0-9a-f]+", manifest["content_hash"]),
        "files": all(
            isinstance(f, list) and f and all(DATA_FILE.fullmatch(str(n)) for n in f) for f in files
        ),
        "rows": all(isinstance(manifest["rows"].get(split), int) for split in SPLITS),
        "statistics": all(isinstance(manifest["statistics"].get(key), int | float) for key in card.MEASURES)
        and _sound_counts(manifest["statistics"]),
    }
    return next((key for key, good in sound.items() if not good), None)


def _sound_counts(statistics: dict[str, Any]) -> bool:
    counts = statistics.get("connectives", {})
    return (
        isinstance(statistics.get("worlds_redrawn", 0), int | float)
        and isinstance(counts, dict)
        and all(re.fullmatch("[a-z_]+", name) for name in counts)
        and all(isinstance(c, dict) and isinstance(c.get("occurrences"), int) for c in counts.values())
    )


def read_manifests(root: Path) -> dict[str, Manifest]:
    found = {path.parent.name: read_manifest(path) for path in sorted(root.glob("*/corpus.json"))}
    return {name: found[name] for name in CONSTRAINTS if name in found}


def find_corpora(path: Path) -> tuple[Path, dict[str, Manifest]]:
    """The dataset folder and its corpora, given that folder or the subfolder of one corpus."""
    if (path / "corpus.json").is_file():
        path = path.resolve()
        return path.parent, {path.name: read_manifest(path / "corpus.json")}
    if manifests := read_manifests(path):
        return path, manifests
    raise LogicError(f"There is no corpus at {path}. Give a folder written by `formsense-logic build`.")


def choose_corpora(path: Path, names: Iterable[str] | None) -> tuple[Path, dict[str, Manifest]]:
    """As `find_corpora`, with only the corpora named, if any are."""
    root, manifests = find_corpora(path)
    for name in (names := list(manifests if names is None else names)):
        if name not in manifests:
            raise LogicError(f"{path} has no corpus {name!r}. It has {', '.join(manifests)}.")
    return root, {name: manifests[name] for name in names}


def read_rows(corpus: Path, manifest: Manifest) -> dict[str, pa.RecordBatch]:
    """The columns that all corpora share, for each split in one piece."""
    wide = pa.large_string()  # a plain string column ends at 2 GB
    fields = pa.schema(
        [("text", wide), ("formula", wide), ("depth", pa.int32()), ("satisfiable", pa.bool_())]
    )
    hashed, rows = RowHash(), {}
    for split in SPLITS:
        batches = []
        for batch in read_split(corpus, manifest["files"][split]):
            hashed.update(split, batch)
            batches += pa.Table.from_batches([batch]).select(fields.names).cast(fields).to_batches()
        rows[split] = pa.Table.from_batches(batches, fields).combine_chunks()
    if hashed.hexdigest() != manifest["content_hash"]:
        raise LogicError(f"{corpus} has changed since it was built. Run `formsense-logic verify`.")
    return {split: table.to_batches()[0] for split, table in rows.items()}


@contextmanager
def staged(root: Path, check: Callable[[], None]) -> Iterator[Path]:
    """Lock a folder that passes `check`, and give a place in it for files that are not yet complete."""
    staging = root / STAGING
    try:
        check()
        root.mkdir(parents=True, exist_ok=True)
        held = lock(root)
        try:
            check()  # again: another build may have held the lock
            shutil.rmtree(staging, ignore_errors=True)  # left by a killed build
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            held.release()
    except OSError as error:
        raise LogicError(f"Cannot write to {root}: {error.strerror or error}.") from None


def lock(root: Path) -> FileLock:
    """The folder's lock, already held. Release it when done."""
    held = FileLock(root / _LOCK)
    try:
        held.acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise LogicError(
            f"Another build has been writing to {root} for {_LOCK_SECONDS} s. Try later."
        ) from None
    return held


def check_writable(root: Path, names: list[str]) -> None:
    """Refuse a folder where building would replace something that is not ours."""
    for path in (root, *(root / name for name in names)):
        if path.exists() and not path.is_dir():
            raise LogicError(f"{path} is a file, and the build needs a folder there. Choose another folder.")
    if (root / "corpus.json").exists():
        raise LogicError(f"{root} is one corpus of a dataset folder. Build into the folder above it.")
    if any(root.glob("*/pairs.json")) or (root / "pairs.json").exists():
        raise LogicError(f"{root} holds minimal pairs. Build the corpora into another folder.")
    read_manifests(root)
    card.own_notes(root)
    check_no_strays(root, names, "corpus.json")


def check_no_strays(root: Path, names: Iterable[str], kind: str) -> None:
    """Refuse files named like our data, unless a manifest, the card or a killed build accounts for them."""
    if (root / "README.md").exists() or (root / STAGING).exists():
        return
    for name in names:
        strays = [file for file in sorted(root.glob(f"{name}/*")) if DATA_FILE.fullmatch(file.name)]
        if strays and not (root / name / kind).exists():
            raise LogicError(f"{strays[0]} has no {kind}, and would be lost. Move it, or use another folder.")


def install(root: Path, staging: Path, built: dict[str, Manifest]) -> None:
    manifests = read_manifests(root) | built
    listed = {name: manifests[name] for name in CONSTRAINTS if name in manifests}
    swap_in(root, staging, built, "corpus.json", lambda: card.render(root, listed))


def swap_in(
    root: Path, staging: Path, built: dict[str, Manifest], kind: str, render: Callable[[], str]
) -> None:
    """Move staged subfolders in. At every moment the card and each manifest name files that exist."""
    for name in built:
        (root / name).mkdir(exist_ok=True)
        for file in (staging / name).iterdir():
            _move(file, root / name / file.name)
    texts = {root / name / kind: json.dumps(built[name], indent=1) + "\n" for name in built}
    texts[root / "README.md"] = render()
    # Write them all before swapping any, so that a full disk cannot leave the swap half done.
    for at, text in enumerate(texts.values()):
        (staging / str(at)).write_text(text, encoding="utf-8", newline="\n")
    for at, path in enumerate(texts):
        _move(staging / str(at), path)
    for name, manifest in built.items():
        current = {file for files in manifest["files"].values() for file in files}
        for file in (root / name).iterdir():
            if DATA_FILE.fullmatch(file.name) and file.name not in current:
                file.unlink()


def _move(source: Path, target: Path) -> None:
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    source.replace(target)

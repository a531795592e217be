"""The dataset folder: finding its corpora, and replacing one without ever leaving it broken."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import pyarrow as pa
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from ..config import make_config
from ..constraints import KNOWN
from ..errors import LogicError
from ..files import patiently, read_text
from . import card
from .storage import SPLITS, RowHash, read_split

FORMAT_VERSION = 1
PACKAGE = "formsense-logic-corpora"
DATA_FILE = re.compile(rf"({'|'.join(SPLITS)})-[0-9a-f]{{16}}-[0-9]{{5}}\.parquet")
STAGING = ".formsense-staging"
_LOCK = ".formsense.lock"
_LOCK_SECONDS = 600
_DEVICE_NAME = re.compile(r"aux|con|nul|prn|com[1-9]|lpt[1-9]", re.IGNORECASE)

Manifest = dict[str, Any]  # the content of corpus.json
Hash = Annotated[str, Field(pattern="^[0-9a-f]+$")]
Files = Annotated[list[Annotated[str, Field(pattern=f"^{DATA_FILE.pattern}$")]], Field(min_length=1)]


class _Counts(BaseModel):
    occurrences: int


class _Statistics(BaseModel):
    tokens: float
    symbols: float
    operators: float
    distinct_symbols: float
    satisfiable: float
    test_overlap: float
    worlds_redrawn: float = 0
    connectives: dict[Annotated[str, Field(pattern="^[a-z_]+$")], _Counts] = {}


class Described(BaseModel):
    """What corpus.json and pairs.json share. Whatever goes into a card or a path is limited to plain text."""

    name: str
    package_version: Annotated[str, Field(pattern=r"^[\w.+!-]+$")]
    content_hash: Hash
    settings: dict[str, Any]


class _Corpus(Described):
    files: Annotated[dict[Literal["train", "validation", "test"], Files], Field(min_length=3)]
    rows: Annotated[dict[Literal["train", "validation", "test"], int], Field(min_length=3)]
    statistics: _Statistics
    vocabulary: list[Any]


def read_manifest(path: Path, kind: type[Described] = _Corpus) -> Manifest:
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
    try:
        damaged = (
            None if kind.model_validate(manifest, strict=True).name == path.absolute().parent.name else "name"
        )
    except ValidationError as error:
        damaged = str(error.errors()[0]["loc"][0])
    if damaged:
        raise LogicError(f"{path}: {damaged!r} is not as it was built. Delete the file and build again.")
    if manifest["name"] not in KNOWN:
        raise LogicError(f"{path} obeys a constraint that is not registered here. Import its module first.")
    make_config(manifest["settings"], str(path))
    return manifest


def read_manifests(
    root: Path, file: str = "corpus.json", kind: type[Described] = _Corpus
) -> dict[str, Manifest]:
    return in_order(
        {path.parent.name: read_manifest(path, kind) for path in sorted(root.glob(f"[!.]*/{file}"))}
    )


def in_order(manifests: dict[str, Manifest]) -> dict[str, Manifest]:
    return {name: manifests[name] for name in KNOWN if name in manifests}


def find_corpora(path: Path) -> tuple[Path, dict[str, Manifest]]:
    """The dataset folder and its corpora, given that folder or the subfolder of one corpus."""
    path = path.expanduser()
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
    parts: dict[str, list[pa.Table]] = {split: [] for split in SPLITS}
    for split, batch in checked_batches(corpus, manifest):
        parts[split].append(pa.Table.from_batches([batch]).select(fields.names).cast(fields))
    return {split: pa.concat_tables(own).combine_chunks().to_batches()[0] for split, own in parts.items()}


def checked_batches(corpus: Path, manifest: Manifest) -> Iterator[tuple[str, pa.RecordBatch]]:
    """All rows with their split, and then an error if they are not those that were built."""
    hashed = RowHash()
    for split in SPLITS:
        for batch in read_split(corpus, manifest["files"][split]):
            hashed.update(split, batch)
            yield split, batch
    if hashed.hexdigest() != manifest["content_hash"]:
        raise LogicError(f"{corpus} has changed since it was built. Run `formsense-logic verify`.")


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
    for name in names:
        if sys.platform == "win32" and _DEVICE_NAME.fullmatch(name):
            raise LogicError(f"Windows keeps the name {name!r} for a device. Rename the constraint.")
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
    listed = in_order(read_manifests(root) | built)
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
                patiently(file.unlink)


def _move(source: Path, target: Path) -> None:
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    patiently(source.replace, target)

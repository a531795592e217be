"""Rows with named fields, from a user's file or from whatever `datasets` loads."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from .. import hub
from ..errors import TrainerError, dataset_errors
from ..files import read_text
from .delimited import TABLES, columns_named, read_delimited

JSON = (".jsonl", ".ndjson", ".json")
RECORDS = (".parquet", *TABLES, *JSON)
SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(
    ("validation", "validate", "valid", "val", "dev"), "validation"
)


class Record(NamedTuple):
    place: str
    names: tuple[str, ...]  # none for an empty line
    values: list[Any]


def read_lines(path: Path) -> str:
    if "\0" in (text := read_text(path)):
        raise TrainerError(f"{path} holds NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    return text.removesuffix("\n")


def read_records(path: Path, column: str, advice: str, notes: list[str]) -> Iterator[Record]:
    """A CSV, TSV, JSON, JSON Lines or parquet file. A table's header is the line that has `column`."""
    if path.suffix.lower() == ".parquet":
        try:
            yield from table_records(pq.read_table(path), path)
        except (OSError, pa.ArrowException) as error:
            raise TrainerError(f"{path} cannot be read as parquet: {error}") from None
    elif path.suffix.lower() in TABLES:
        table = read_delimited(read_lines(path), path, column, advice)
        notes += table.notes
        for number, cells in table.rows:
            yield Record(f"{path}, line {number}", table.header if any(cells) else (), cells)
    elif (text := read_lines(path)).lstrip().startswith("[") and isinstance(rows := _parsed(text), list):
        yield from (_json_record(row, f"{path}, item {n}") for n, row in enumerate(rows, 1))
    else:
        for number, line in enumerate(text.split("\n"), 1):
            yield _json_record(_parsed(line) if line.strip() else {}, f"{path}, line {number}", line)


def is_metadata(path: Path, column: str) -> bool:
    """A JSON file that is one object and no row, such as results.json."""
    found = _parsed(read_text(path)) if path.suffix.lower() == ".json" else None
    return isinstance(found, dict) and not columns_named(tuple(found), column)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        return None


def _json_record(row: Any, place: str, line: str = "") -> Record:
    if not isinstance(row, dict) or (line.strip() and not row):
        raise TrainerError(f"{place}: expected one whole JSON object with fields.")
    return Record(place, tuple(row), list(row.values()))


def table_records(table: pa.Table, source: object) -> Iterator[Record]:
    rows = (row for batch in table.to_batches(10_000) for row in batch.to_pylist())
    return (Record(f"{source}, row {n}", tuple(row), list(row.values())) for n, row in enumerate(rows, 1))


def files_in(folder: Path) -> list[Path]:
    """Every file in a folder and below it, but for hidden ones, a README and a licence."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in RECORDS or path.stem.upper() not in ("README", "LICENSE", "LICENCE")
    ]


def note_unread(names: Iterable[object], notes: list[str], kind: str = "files") -> None:
    if names := list(map(str, names)):
        more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
        notes.append(f"these {kind} were not read: {', '.join(names[:10])}{more}")


@contextmanager
def _offline_if(offline: bool) -> Iterator[None]:
    from datasets import config

    before = config.HF_HUB_OFFLINE
    config.HF_HUB_OFFLINE = before or offline
    try:
        yield
    finally:
        config.HF_HUB_OFFLINE = before


def load_splits(
    source: str, subset: str | None, revision: str | None, notes: list[str]
) -> dict[str, pa.Table]:
    """The splits that `datasets` finds. It passes over files whose names fit no split, so those are noted."""
    import datasets

    folder = Path(source)
    with dataset_errors(source, "There is no dataset"):
        if (folder / "dataset_dict.json").exists():
            splits = datasets.load_from_disk(source)
        elif (folder / "state.json").exists():
            splits = {"train": datasets.load_from_disk(source)}
        else:
            listing = hub.list_dataset(source, revision) if revision else None
            with hub.plain_errors(source), _offline_if(bool(listing and listing.cached)):
                builder = datasets.load_dataset_builder(source, subset, revision=revision)
                # Offline, `datasets` takes its newest copy, whichever revision was asked for.
                if listing and listing.cached and Path(builder.cache_dir).name != listing.commit:
                    raise ConnectionError
                splits = datasets.load_dataset(source, subset, revision=revision)
            present = listing.files if listing else None
            if len(builder.builder_configs) <= 1 and not (listing and listing.cached):
                used = [
                    Path(file).as_posix() for files in builder.config.data_files.values() for file in files
                ]
                present = present or [path.relative_to(folder).as_posix() for path in files_in(folder)]
                data = (name for name in present if PurePosixPath(name).suffix.lower() in (*RECORDS, ".txt"))
                unread = (name for name in data if not any(file.endswith(f"/{name}") for file in used))
                note_unread((name for name in unread if not name.endswith("/pairs.json")), notes)
    return {str(name): rows.with_format("arrow")[:] for name, rows in splits.items()}

"""Rows with named fields, from one table: CSV, TSV, JSON, JSON Lines, Parquet or Arrow."""

import io
import json
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import TrainerError
from ..files import read_text
from .columns import columns_named
from .delimited import Header, Wanted, header_of, read_rows

TABLES = (".csv", ".tsv")
JSON = (".jsonl", ".ndjson", ".json")
RECORDS = (".parquet", ".arrow", *TABLES, *JSON)
COMPRESSED = (".gz", ".bz2", ".zst")


class Record(NamedTuple):
    place: str
    names: tuple[str, ...]  # none for an empty line
    values: list[Any]


def suffix_of(name: str | PurePath) -> str:
    """In small letters, and .jsonl for rows.jsonl.gz."""
    path = PurePath(str(name).lower())
    return path.with_suffix("").suffix if path.suffix in COMPRESSED else path.suffix


def read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise TrainerError(f"There is no file {path}.")
    try:
        with io.TextIOWrapper(pa.input_stream(str(path)), encoding="utf-8-sig") as file:
            lines = [line.removesuffix("\n") for line in file]
    except UnicodeDecodeError:
        raise TrainerError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise TrainerError(f"Cannot read {path}: {error}") from None
    if any("\0" in line for line in lines):
        raise TrainerError(f"{path} holds NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    filled = [index for index in (*range(len(lines))[:5], *range(len(lines))[-5:]) if lines[index].strip()]
    if filled and lines[filled[0]].startswith("```") and lines[filled[-1]].strip() == "```":
        lines[filled[0]] = lines[filled[-1]] = ""  # the fence of a block that was copied from a page
    return lines


def read_records(path: Path, wanted: Wanted, notes: list[str]) -> Iterator[Record]:
    """Every cell of a CSV or TSV file is text, as it was typed."""
    suffix = suffix_of(path)
    if suffix in (".parquet", ".arrow"):
        return _typed_records(path, suffix)
    lines = read_lines(path)
    if suffix in JSON:
        return _json_records(lines, path)
    return delimited_records(lines, header_of(lines, path, wanted, notes), path, notes)


def delimited_records(lines: list[str], header: Header, path: Path, notes: list[str]) -> Iterator[Record]:
    file = str(path)
    for number, cells in read_rows(lines, header, path, notes):
        names = header.names if any(map(str.strip, cells)) else ()
        yield Record(f"{file}, line {number}", names, cells)


def _typed_records(path: Path, suffix: str) -> Iterator[Record]:
    try:
        with pa.OSFile(str(path)) as file:
            batches = (
                pq.ParquetFile(file).iter_batches(10_000)
                if suffix == ".parquet"
                else pa.ipc.open_stream(file)
            )
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield Record(f"{path}, row {number}", tuple(row), list(row.values()))
    except (OSError, pa.ArrowException) as error:
        raise TrainerError(f"{path} cannot be read as {suffix[1:]}: {error}") from None


def _json_records(lines: list[str], path: Path) -> Iterator[Record]:
    first = next((line.lstrip() for line in lines if line.strip()), "")
    if first.startswith("[") and isinstance(rows := _parsed("\n".join(lines)), list):
        yield from (_json_record(row, f"{path}, item {number}") for number, row in enumerate(rows, 1))
        return
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        yield _json_record(_parsed(line), place) if line.strip() else Record(place, (), [])


def _json_record(row: Any, place: str) -> Record:
    if not (isinstance(row, dict) and row):
        raise TrainerError(f"{place}: expected one whole JSON object with fields.")
    return Record(place, tuple(row), list(row.values()))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError):
        return None


def is_metadata(path: Path, column: str) -> bool:
    """A JSON file that is one object and no row, such as results.json."""
    found = _parsed(read_text(path)) if path.suffix.lower() == ".json" else None
    return isinstance(found, dict) and not columns_named(tuple(found), column)

"""The columns of a corpus, its parquet files, and a hash of its rows."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..constraints import KNOWN, Constraint
from ..errors import LogicError

SPLITS = ("train", "validation", "test")
TALLIES = ("tokens", "symbols", "operators", "distinct_symbols")
_ROW_GROUP, _SHARD = 10_000, 500_000


def schema(constraint: Constraint) -> pa.Schema:
    shared = [("text", pa.string()), ("formula", pa.string()), ("size", pa.int32()), ("depth", pa.int32())]
    own = [(name, kind) for name, (kind, _) in constraint.columns.items()]
    return pa.schema([*shared, ("satisfiable", pa.bool_()), *own])


def tallies(constraint: Constraint) -> list[str]:
    """Drawn with each row for the statistics, and not stored."""
    return [*TALLIES, "redrawn"] if constraint.from_worlds else list(TALLIES)


def read_split(corpus: Path, files: list[str]) -> Iterator[pa.RecordBatch]:
    """A split's rows in batches, from the subfolder of its corpus."""
    expected = schema(KNOWN[corpus.name])
    for path in (corpus / file for file in files):
        try:
            with pq.ParquetFile(path) as file:
                if file.schema_arrow.names != expected.names:
                    raise LogicError(f"{path} must have the columns {', '.join(expected.names)}.")
                for batch in file.iter_batches(_ROW_GROUP):
                    yield from pa.Table.from_batches([batch]).cast(expected).to_batches()
        except (OSError, pa.ArrowException):
            raise LogicError(f"{path} is missing or damaged. Build that corpus again.") from None


class RowHash:
    """A hash of the values alone: batching, compression and library versions leave it unchanged."""

    def __init__(self) -> None:
        self._streams: dict[str, Any] = defaultdict(hashlib.sha256)

    def update(self, split: str, batch: pa.RecordBatch) -> None:
        for name in batch.schema.names:
            self._feed(f"{split}/{name}", batch[name])

    def _feed(self, path: str, values: pa.Array) -> None:
        if pa.types.is_struct(values.type):
            for field, child in zip(values.type, values.flatten(), strict=True):
                self._feed(f"{path}/{field.name}", child)
        elif pa.types.is_list(values.type):
            self._feed(f"{path}/lengths", pc.list_value_length(values))
            self._feed(f"{path}/items", values.flatten())
        elif pa.types.is_string(values.type):
            self._feed(f"{path}/lengths", pc.binary_length(values))
            values = values.drop_null() if values.null_count else values
            joined = pc.binary_join(pa.ListArray.from_arrays([0, len(values)], values), "")
            self._streams[path].update(joined[0].as_buffer())
        else:
            values = values.cast(pa.int32()).fill_null(-1) if values.null_count else values
            self._streams[path].update(values.to_numpy(zero_copy_only=False).astype("<i4"))

    def hexdigest(self) -> str:
        lines = (f"{path} {stream.hexdigest()}\n" for path, stream in sorted(self._streams.items()))
        return hashlib.sha256("".join(lines).encode()).hexdigest()[:16]


class SplitWriter:
    """Streams one split into parquet shards, so that memory does not grow with its size."""

    def __init__(self, folder: Path, split: str) -> None:
        self.shards: list[Path] = []
        self._folder, self._split = folder, split
        self._writer: pq.ParquetWriter | None = None
        self._batches: list[pa.RecordBatch] = []
        self._buffered = self._in_shard = 0

    def write(self, batch: pa.RecordBatch) -> None:
        self._batches.append(batch)
        self._buffered += len(batch)
        if self._buffered >= _ROW_GROUP:
            self.flush()
        if self._in_shard >= _SHARD:
            self.close()

    def flush(self) -> None:
        if not self._buffered:
            return
        table = pa.Table.from_batches(self._batches)
        if self._writer is None:
            self.shards.append(self._folder / f"{self._split}-{len(self.shards)}")
            self._writer = pq.ParquetWriter(self.shards[-1], table.schema, use_dictionary=False)
        self._writer.write_table(table)
        self._batches, self._buffered, self._in_shard = [], 0, self._in_shard + len(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
        self._writer, self._in_shard = None, 0

"""What both studies' `measure` modules share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from ..files import read_json, read_table


class Measurement(NamedTuple):
    """One number from one run. `step` is None for the run's best model."""

    step: int | None
    group: str
    metric: str
    value: float
    averaged_over: str


def read_split(corpus: Path, name: str, split: str, columns: list[str]) -> list[dict[str, Any]]:
    files = read_json(corpus / name / "corpus.json")["files"][split]
    return [row for file in files for row in pq.ParquetFile(corpus / name / file).read(columns).to_pylist()]


def validation_curves(run: Path, metrics: tuple[str, ...], over: str) -> Iterator[Measurement]:
    for row in read_table(run / "metrics.csv"):
        if row["split"] == "validation" and row["metric"] in metrics:
            yield Measurement(int(row["step"]), row["group"], row["metric"], float(row["value"]), over)

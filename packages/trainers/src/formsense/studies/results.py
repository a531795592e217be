"""One study's rows of the three tables, from which its tests, its answer and its report are made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from .plan import CELL, Cell, Plan


@dataclass(frozen=True)
class Results:
    """A cell is a corpus, a model and the swept settings: its runs differ only in their seed."""

    plan: Plan
    runs: pd.DataFrame
    measurements: pd.DataFrame
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # empty until `compare` has been called
    lacking: dict[str, list[str]] = field(default_factory=dict)  # by finished run, the instruments to come
    contrasts: Sequence[Any] = ()  # each test that the file's [[contrast]] tables ask for, with its data

    @cached_property
    def cells(self) -> dict[Cell, pd.DataFrame]:
        """The measurements of each cell that has some."""
        return dict(by_cell(self.measurements))

    @cached_property
    def names(self) -> dict[Cell, str]:
        """A short name for each planned cell: the corpus, and whatever else varies in this study."""
        several = len({job.model for job in self.plan.jobs}) > 1
        return {cell: ", ".join(filter(None, cell if several else cell[::2])) for cell in self.plan.cells}

    @cached_property
    def seeds(self) -> str:
        """Such as "8 seeds", or "3 to 8 seeds" while some cells are behind."""
        return seeds_phrase(self.runs[self.runs["status"] == "done"])

    def tests(self, key: str) -> pd.DataFrame:
        return self.comparisons[self.comparisons["key"] == key]


def by_cell(measurements: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    return iter(measurements.groupby(CELL, sort=False))


def select(measurements: pd.DataFrame, group: str, metric: str) -> pd.DataFrame:
    return measurements[(measurements["group"] == group) & (measurements["metric"] == metric)]


def by_seed(measurements: pd.DataFrame, group: str, metric: str) -> pd.Series:
    """From one cell's measurements, a measurement of the best model, by seed."""
    rows = select(measurements, group, metric)
    return rows[rows["step"].isna()].set_index("seed")["value"]


def seeds_phrase(rows: pd.DataFrame) -> str:
    counts = rows.groupby(CELL)["seed"].nunique()
    fewest, most = int(counts.min()), int(counts.max())
    return f"{fewest} to {most} seeds" if fewest < most else f"{most} seed{'' if most == 1 else 's'}"

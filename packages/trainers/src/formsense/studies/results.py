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
    found: dict[tuple[Cell, str], Any] = field(default_factory=dict)  # by cell and key, a test's own result
    cited: dict[str, pd.Series] = field(
        default_factory=dict
    )  # what lies behind the answers' numbers, by seed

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
    def own_tests(self) -> pd.DataFrame:
        """The rows of `comparisons` that are the study's, and not of the user's contrasts."""
        return self.comparisons.iloc[sum(len(each.rows) for each in self.contrasts) :]

    @cached_property
    def seeds(self) -> str:
        """Such as "8 seeds", or "3 to 8 seeds" while some cells are behind."""
        return seeds_phrase(self.runs[self.runs["status"] == "done"])

    @cached_property
    def _tests_by_cell(self) -> dict[tuple[Any, ...], Any]:
        return {(row.corpus, row.model, row.variant, row.key): row for row in self.own_tests.itertuples()}

    def test(self, cell: Cell, key: str) -> Any:
        """One row of `own_tests`, or None."""
        return self._tests_by_cell.get((*cell, key))

    def tests(self, key: str) -> pd.DataFrame:
        return self.own_tests[self.own_tests["key"] == key]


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

"""What measures have in common: finding a study's items, and adding up their scores."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from formsense.trainers.files import read_table

from ..records.installed import find_study
from ..records.metric import Measurement, Metric
from ..records.plan import Job
from ..records.run import Run

TIE = 1e-9  # sums of the same numbers in another order differ in their last digits


def planned(job: Job, measure: str, metric: Metric) -> list[Metric]:
    """A measure's metric, once for each kind of item that the run's study has for it."""
    items = find_study(job.kind).corpus.items.get(measure)
    return list(items.planned(job, metric)) if items else []


def items_of(run: Run, measure: str) -> Any:
    return find_study(run.job.kind).corpus.items[measure].of(run)


def wins(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """1 where the first is higher, 0 where it is lower, and a half for a tie."""
    return np.where(np.isclose(first, second, rtol=0, atol=TIE), 0.5, first > second)


def members(groups: Iterable[Iterable[str]]) -> dict[str, list[int]]:
    """From each item's groups to each group's items."""
    found = defaultdict(list)
    for index, own in enumerate(groups):
        for group in dict.fromkeys(own):
            found[group].append(index)
    return found


def validation_curves(run: Run, metrics: tuple[str, ...], over: str) -> Iterable[Measurement]:
    for row in read_table(run.folder / "metrics.csv"):
        if row["split"] == "validation" and row["metric"] in metrics:
            yield Measurement(int(row["step"]), row["group"], row["metric"], float(row["value"]), over)

"""One study's rows of the three tables, from which its tests, its answer and its report are made."""

import itertools
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from formsense.probing import Curve

from .contrast import Claim
from .metric import Metric
from .plan import CELL, PRETRAINING, PRETRAINING_STEPS, Cell, Plan
from .verdict import Tested, Verdict

LAST_LAYER = "/last"  # ends a group in place of a layer's number
# The places of each group's and metric's rows, in an array of seed, step and value.
Index = tuple[dict[tuple[str, str], list[int]], np.ndarray]
# By the identity of a cell's frame. A large report looks into each some fifty times, and pandas would compare
# every row's names each time.
_INDEXES: dict[int, Index] = {}


@dataclass(frozen=True)
class Results:
    """Everything that a study has measured.

    A cell is a corpus, a model and the swept settings: its runs differ only in their seed.

    - `plan`: its settings and planned runs.
    - `runs`, `measurements`, `comparisons`: its rows of the three tables, as data frames.
    - `lacking`: for each finished run, the instruments that have yet to measure it.
    - `metrics`: what each cell's instruments declare, by instrument.
    - `contrasts`, `claims`: a verdict on each test of the file's contrasts, and of the study's own.
    - `compared`: the tests that instruments made themselves, once corrected.
    - `found`: by cell and key, the result of each test that is not of the file's contrasts.
    - `cited`: the seeds' values behind the numbers of the answer.
    """

    plan: Plan
    runs: pd.DataFrame
    measurements: pd.DataFrame
    comparisons: pd.DataFrame = field(default_factory=pd.DataFrame)  # empty until the report has worded it
    lacking: dict[str, list[str]] = field(default_factory=dict)
    contrasts: Sequence[Verdict] = ()
    found: dict[tuple[Cell, str], Any] = field(default_factory=dict)
    cited: dict[str, pd.Series] = field(default_factory=dict)
    metrics: dict[Cell, dict[str, list[Metric]]] = field(default_factory=dict)
    claims: Sequence[Verdict] = ()
    compared: Sequence[Tested] = ()

    @cached_property
    def cells(self) -> dict[Cell, pd.DataFrame]:
        """The measurements of each cell that has some."""
        cells = dict(by_cell(self.measurements))
        for rows in cells.values():
            _INDEXES[id(rows)] = _index(rows)
            weakref.finalize(rows, _INDEXES.pop, id(rows))
        return cells

    @cached_property
    def names(self) -> dict[Cell, str]:
        """A short name for each planned cell, from whatever varies in this study.

        A built-in corpus is always named. A user's is named after a file, which says nothing if there is one.
        """
        cells = self.plan.cells
        has_corpus = self.plan.settings.study != "custom" or len({cell[0] for cell in cells}) > 1
        has_model = len({cell[1] for cell in cells}) > 1
        shown = has_corpus, has_model, True
        return {cell: ", ".join(filter(None, itertools.compress(cell, shown))) or cell[0] for cell in cells}

    @cached_property
    def own_tests(self) -> pd.DataFrame:
        """The rows of `comparisons` that are the study's, and not of the user's contrasts."""
        return self.comparisons.iloc[sum(len(each.tests) for each in self.contrasts) :]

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

    @cached_property
    def _claims_by_key(self) -> dict[str, dict[Cell, Verdict]]:
        found = defaultdict[str, dict[Cell, Verdict]](dict)
        for each in self.claims:
            found[each.match.contrast.name][each.match.a.cell] = each
        return found

    def verdicts(self, key: str) -> dict[Cell, Verdict]:
        """By cell, those on one of the study's claims that could be tested."""
        return {cell: each for cell, each in self._claims_by_key[key].items() if not each.problem}

    @cached_property
    def claims_on(self) -> dict[tuple[Cell, str], list[Verdict]]:
        # By cell and headline, tested or not.
        found = defaultdict(list)
        for each in self.claims:
            assert isinstance(each.match.contrast, Claim)
            found[each.match.a.cell, each.match.contrast.headline].append(each)
        return found

    @cached_property
    def headlines(self) -> dict[str, dict[Cell, Metric]]:
        """By key, each metric that has a title, in the cells where it was measured."""
        found = defaultdict[str, dict[Cell, Metric]](dict)
        for cell, rows in self.cells.items():
            for metric in chain.from_iterable(self.metrics[cell].values()):
                if metric.title and len(by_seed(rows, metric.groups[0], metric.name)):
                    found[metric.key][cell] = metric
        return dict(found)

    @cached_property
    def endings(self) -> dict[Cell, dict[int, str]]:
        """By cell and seed, how the training of each run that is done ended, such as "cut-short"."""
        found = defaultdict[Cell, dict[int, str]](dict)
        for job, status, ending in zip(self.plan.jobs, self.runs["status"], self.runs["ending"], strict=True):
            if status == "done":
                found[job.cell][job.seed] = ending
        return found

    def only(self, cells: Collection[Cell]) -> "Results":
        """The measurements and claims of some cells."""
        if self.cells.keys() <= set(cells):
            return self
        rows = self.measurements[pd.MultiIndex.from_frame(self.measurements[CELL]).isin(cells)]
        claims = [each for each in self.claims if each.match.a.cell in cells]
        return replace(self, measurements=rows, claims=claims)


def by_cell(measurements: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    return iter(measurements.groupby(CELL, sort=False))


def _index(rows: pd.DataFrame) -> Index:
    places = defaultdict(list)
    for place, key in enumerate(zip(rows["group"].tolist(), rows["metric"].tolist(), strict=True)):
        places[key].append(place)
    return dict(places), np.column_stack([rows[name].to_numpy(float) for name in ("seed", "step", "value")])


def select(measurements: pd.DataFrame, group: str, metric: str) -> pd.DataFrame:
    return measurements[(measurements["group"] == group) & (measurements["metric"] == metric)]


def _points(measurements: pd.DataFrame, group: str, metric: str) -> np.ndarray:
    places, numbers = _INDEXES.get(id(measurements)) or _index(select(measurements, group, metric))
    return numbers[places.get((group, metric), [])]


def by_seed(measurements: pd.DataFrame, group: str, metric: str, step: int | None = None) -> pd.Series:
    """From one cell's measurements, a measurement of the best model or of one `step`, by seed.

    - `measurements`: one value of `Results.cells`.
    - `group`, `metric`: which measurement.

    Returns a pandas series, indexed by seed.
    """
    if group.endswith(LAST_LAYER):
        return _at_last_layer(measurements, group.removesuffix(LAST_LAYER), metric)
    seeds, steps, values = _points(measurements, group, metric).T
    wanted = np.isnan(steps) if step is None else steps == step
    return pd.Series(values[wanted], pd.Index(seeds[wanted], name="seed"), name="value")


def _at_last_layer(measurements: pd.DataFrame, start: str, metric: str) -> pd.Series:
    """A search may leave the runs of one cell with different depths."""
    found = by_seed(measurements, f"{start}/0", metric)
    for layer in itertools.count(1):
        deeper = by_seed(measurements, f"{start}/{layer}", metric)
        if deeper.empty:
            break
        found = deeper.combine_first(found)
    return found


def curves_by_seed(measurements: pd.DataFrame, group: str, metric: str) -> dict[int, Curve]:
    points = _points(measurements, group, metric)
    seeds, steps, values = points[np.argsort(points[:, 1])][: np.isfinite(points[:, 1]).sum()].T
    return {int(seed): Curve(steps[seeds == seed], values[seeds == seed]) for seed in np.unique(seeds)}


def through_both_stages(measurements: pd.DataFrame, group: str, metric: str) -> dict[int, Curve]:
    """As `curves_by_seed`, with the steps counted on from those of any first stage."""
    before = by_seed(measurements, PRETRAINING, PRETRAINING_STEPS)
    curves = curves_by_seed(measurements, group, metric)
    return {seed: Curve(own.steps + before.get(seed, 0), own.values) for seed, own in curves.items()}


def seeds_phrase(rows: pd.DataFrame) -> str:
    counts = rows.groupby(CELL)["seed"].nunique()
    fewest = int(counts.min())
    most = int(counts.max())
    return f"{fewest} to {most} seeds" if fewest < most else f"{most} seed{'' if most == 1 else 's'}"

"""What can make a contrast mean less than it seems to: the rows and the runs behind its two sides."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from formsense.probing import Curve

from ..plan import CELL, typical_config
from ..results import Results, select
from ..row_sets import IN_WORDS
from .measured import Side

_ROWS = re.compile(rf"\b({'|'.join(IN_WORDS.values())}) rows$")


class Training(NamedTuple):
    """For a contrast of learning curves."""

    first_step: float
    shortest: float  # the last step of the shortest run
    last_step: float
    cut_short: int  # runs that ended before the longest, and were still improving
    batch_sizes: tuple[int, ...]  # of each side


def row_sets(results: Results, sides: Sequence[Side], metric: str, curves: bool) -> list[str]:
    """The sets that the measurements say they were taken on, such as "test"."""
    found = []
    for side in sides:
        rows = select(results.cells[side.cell], side.group, metric)
        described = rows[rows["step"].notna() == curves]["averaged_over"].unique()
        found += [named[1] for named in map(_ROWS.search, described) if named]
    return list(dict.fromkeys(found))


def training_behind(results: Results, sides: Sequence[Side], curves: Sequence[dict[int, Curve]]) -> Training:
    every = [curve for own in curves for curve in own.values()]
    ends = [curve.steps[-1] for curve in every]
    runs = results.runs.set_index([*CELL, "seed"])["best_step"]
    cut = {
        (side.cell, seed)
        for side, own in zip(sides, curves, strict=True)
        for seed, curve in own.items()
        if runs[(*side.cell, seed)] == curve.steps[-1] < max(ends)
    }
    jobs = [results.plan.cells[side.cell] for side in sides]
    sizes = tuple(typical_config(job.training, job.search).batch_size for job in jobs)
    return Training(max(curve.steps[0] for curve in every), min(ends), max(ends), len(cut), sizes)

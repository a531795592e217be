"""What can make a contrast mean less than it seems to: the rows and the runs behind its two sides."""

from collections.abc import Sequence
from statistics import mean

from formsense.probing import Curve

from ..records.results import Results, select
from ..records.row_sets import SET_OF_ROWS
from ..records.verdict import Match, Side, Training, Verdict
from .learning import CEILING
from .pooling import Key


def row_sets(results: Results, sides: Sequence[Side], curves: bool) -> list[str]:
    """The sets that the measurements say they were taken on, such as "test"."""
    found = []
    for side in sides:
        rows = select(results.cells[side.cell], side.group, side.column)
        described = rows[rows["step"].notna() == curves]["averaged_over"].unique()
        found += [named[1] for named in map(SET_OF_ROWS.search, described) if named]
    return list(dict.fromkeys(found))


def is_at_ceiling(verdict: Verdict) -> bool:
    """Whether two models' final shares leave no room for a gap."""
    match = verdict.match
    if (
        verdict.taken == "training"
        or match.a.metric.better != "higher"
        or match.b.baseline
        or match.b.number is not None
    ):
        return False
    return all(mean(side.values()) >= CEILING and max(side.values()) <= 1 for side in verdict.values)


def ranks_unfinished(results: Results, verdict: Verdict) -> bool:
    """Whether the final scores of two conditions are compared, and some run behind them was cut short."""
    match = verdict.match
    is_one_condition = match.a.cells == match.b.cells and not match.along
    if verdict.taken == "training" or is_one_condition or verdict.at_ceiling:
        return False
    return any(
        results.endings[cell].get(seed) == "cut-short"
        for side, values in zip((match.a, match.b), verdict.values, strict=True)
        for cell in side.cells
        for seed in values
    )


def training_behind(results: Results, match: Match, curves: Sequence[dict[Key, Curve]]) -> Training:
    every = [curve for own in curves for curve in own.values()]
    ends = [curve.steps[-1] for curve in every]
    unfinished = {
        (cell, seed): curve.steps[-1]
        for own in curves
        for (cell, seed), curve in own.items()
        if results.endings[cell][seed] == "cut-short"
    }
    cut = sum(end < max(ends) for end in unfinished.values())
    compared = match.a.parts[0] if match.along else (match.a.cell, match.b.cell)
    sizes = tuple(results.plan.cells[cell].config.batch_size for cell in compared)
    first = max(curve.steps[0] for curve in every)
    return Training(first, min(ends), max(ends), len(unfinished), cut, sizes)

"""The numbers behind a match's two sides."""

from typing import Any

import numpy as np
import pandas as pd

from ..records.contrast import Claim, Contrast
from ..records.metric import Metric
from ..records.results import Results, by_seed, curves_by_seed, through_both_stages
from ..records.verdict import Match, Side
from .measured import unlike, why_nothing
from .pooling import Key, Untestable, pooled, weights_of

Series = dict[int, Any]  # by seed, a number or a curve
Runs = dict[Key, Any]  # the same by cell and seed
_TAKEN = {"best": "on the best model", "last": "at the last evaluation"}


def values_of(match: Match, results: Results) -> tuple[Runs, Runs, Any]:
    """Each side's values in the seeds that have all of its runs, and when they were taken."""
    parts = [
        _of_cells(match._replace(a=match.a._replace(cell=a), b=match.b._replace(cell=b)), results)
        for a, b in zip(match.a.cells, match.b.cells, strict=True)
    ]
    if len({taken for *_, taken in parts}) > 1:
        raise Untestable(f"some of its runs are measured {' and some '.join(_TAKEN.values())}.")
    found = []
    for side, own in ((match.a, [a for a, _, _ in parts]), (match.b, [b for _, b, _ in parts])):
        seeds = [seed for seed in own[0] if all(seed in each for each in own)]
        if not seeds:
            raise Untestable("no seed has finished in every condition.")
        found.append(
            {(cell, seed): each[seed] for cell, each in zip(side.cells, own, strict=True) for seed in seeds}
        )
    return found[0], found[1], parts[0][2]


def final_scores(
    results: Results, match: Match, side: Side, metric: str, step: int | None = None
) -> pd.Series:
    """Another metric of a tested side's runs, pooled as the side is."""
    scores = {cell: by_seed(results.cells[cell], side.group, metric, step) for cell in side.cells}
    runs = [((cell, int(seed)), value) for cell, own in scores.items() for seed, value in own.items()]
    return pd.Series(pooled(runs, weights_of(match, side, results)), dtype=float)


def _series(results: Results, side: Side, summary: str) -> tuple[Series, Any]:
    """The values, and when they were taken."""
    rows = results.cells[side.cell]
    final = summary == "final"
    if final and len(best := by_seed(rows, side.group, side.column)):
        return dict(zip(best.index.astype(int), best, strict=True)), "best"
    curves = curves_by_seed(rows, side.group, side.column)
    if final:
        return {seed: curve.values[-1] for seed, curve in curves.items()}, "last"
    if summary == "steps":  # what was learned sooner was learned in fewer steps of both stages
        curves = through_both_stages(rows, side.group, side.column)
    return curves, "training"


def _of_cells(match: Match, results: Results) -> tuple[Series, Series, Any]:
    """For one cell on each side. Paired sides keep the seeds that both have."""
    contrast = match.contrast
    if match.a.cell not in results.cells or match.b.cell not in results.cells:
        raise Untestable("its runs are not done.")
    if problem := unlike(match.a, match.b):
        raise Untestable(problem)
    a, taken = _series(results, match.a, contrast.summary)
    b, other = _series(results, match.b, contrast.summary)
    if match.b.number is not None and not match.along:
        b = dict.fromkeys(a, match.b.number)
    if not (a and b):
        raise Untestable(_why_nothing(contrast, match.b if a else match.a, results))
    if taken != other:
        raise Untestable(f"one side is measured {_TAKEN[taken]}, and the other {_TAKEN[other]}.")
    if not match.paired:
        return a, b, taken
    seeds = sorted(a.keys() & b.keys())
    if not seeds:
        raise Untestable("no seed has finished on both sides.")
    a = {seed: a[seed] for seed in seeds}
    b = {seed: b[seed] for seed in seeds}
    if isinstance(contrast, Claim) and contrast.absent_is_tie:
        level = float(np.mean(list(b.values())))
        ties = dict.fromkeys(sorted(results.cells[match.a.cell]["seed"].astype(int).unique()), level)
        return ties | a, ties | b, taken
    return a, b, taken


def _why_nothing(contrast: Contrast, side: Side, results: Results) -> str:
    if isinstance(contrast, Claim):  # nobody is told, and the answer takes long to find
        return "it was not measured."
    rows = results.cells[side.cell]
    kinds = rows.groupby(["metric", rows["step"].notna()], sort=False)["group"].unique()
    have = [Metric(name, "", list(groups), curve) for (name, curve), groups in kinds.items()]
    return why_nothing(contrast.model_copy(update={"metric": side.column}), side.group, have)

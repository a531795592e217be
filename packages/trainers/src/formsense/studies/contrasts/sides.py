"""The numbers behind a match's two sides."""

from typing import Any

import numpy as np

from ..records.contrast import Claim, Contrast
from ..records.metric import Metric
from ..records.results import Results, by_seed, curves_by_seed
from ..records.verdict import Match, Side
from .measured import unlike, why_nothing

Series = dict[int, Any]  # by seed, a number or a curve
_TAKEN = {"best": "on the best model", "last": "at the last evaluation"}


class Untestable(Exception):
    """Says why a match cannot be tested."""


def _series(results: Results, side: Side, final: bool) -> tuple[Series, Any]:
    """The values, and when they were taken."""
    rows = results.cells[side.cell]
    if final and len(best := by_seed(rows, side.group, side.column)):
        return dict(zip(best.index.astype(int), best, strict=True)), "best"
    curves = curves_by_seed(rows, side.group, side.column)
    if final:
        return {seed: curve.values[-1] for seed, curve in curves.items()}, "last"
    return curves, "training"


def values_of(match: Match, results: Results) -> tuple[Series, Series, Any]:
    """Each side's values, and when they were taken. Paired sides keep the seeds that both have."""
    contrast = match.contrast
    if match.a.cell not in results.cells or match.b.cell not in results.cells:
        raise Untestable("its runs are not done.")
    if problem := unlike(match.a, match.b):
        raise Untestable(problem)
    a, taken = _series(results, match.a, contrast.summary == "final")
    b, other = _series(results, match.b, contrast.summary == "final")
    if match.b.number is not None:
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

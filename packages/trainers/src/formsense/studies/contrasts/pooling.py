"""Makes one number a seed from the runs of several cells: a mean for `over`, or a slope.

Either is a weighted sum of a seed's runs. So a seed counts only if it has them all: with a run left out, the
others would be weighted differently, and a gap between the conditions would pass for the effect.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from ..records.plan import Cell
from ..records.results import Results, by_seed
from ..records.verdict import Match, Side

Key = tuple[Cell, int]  # of a run


class Untestable(Exception):
    """Says why a match cannot be tested."""


def positions(match: Match, results: Results) -> dict[Cell, float]:
    """Where each cell lies along a slope. A corpus's own number is its mean over the seeds."""
    found = {}
    for cell in match.a.cells:
        swept = results.plan.cells[cell].swept
        if match.along in swept:
            found[cell] = float(swept[match.along])
        else:
            found[cell] = float(by_seed(results.cells[cell], "corpus", match.along).mean())
        if math.isnan(found[cell]):
            raise Untestable(f"{results.names[cell]} has no {match.along}.")
        if match.contrast.scale == "log" and found[cell] <= 0:
            raise Untestable(
                f"{match.along} is {found[cell]:g} on {results.names[cell]}, which has no logarithm."
            )
    return found


def _noise(match: Match, results: Results) -> float:
    """Three standard errors of a corpus's own number. A swept one has none."""
    errors = [by_seed(results.cells[cell], "corpus", match.along).sem() for cell in match.a.cells]
    return 3 * float(np.nan_to_num(errors).max())


def weights_of(match: Match, side: Side, results: Results) -> dict[Cell, float]:
    if not match.along:
        return dict.fromkeys(side.cells, 1 / len(side.cells))
    places = positions(match, results)
    noise = _noise(match, results)
    found: dict[Cell, float] = {}
    for cells in side.parts:
        x = np.array([places[cell] for cell in cells])
        if np.ptp(x) <= max(noise, 1e-9 * np.abs(x).max()):
            raise Untestable(
                f"its conditions differ in {match.along} no more than samples of one language do."
            )
        x = np.log2(x) if match.contrast.scale == "log" else x
        x -= x.mean()
        found |= dict(zip(cells, (x / (x @ x) / len(side.parts)).tolist(), strict=True))  # least squares
    return found


def pooled(runs: Iterable[tuple[Key, float]], weights: Mapping[Cell, float]) -> dict[int, float]:
    terms = defaultdict(list)
    for (cell, seed), value in runs:
        terms[seed].append(weights[cell] * value)
    return {seed: _sum(own) for seed, own in terms.items() if len(own) == len(weights)}


def _sum(terms: list[float]) -> float:
    """The slope through equal scores is 0, and not a rounding error that has one sign in every seed."""
    total = math.fsum(terms)
    return 0.0 if abs(total) < 1e-12 * max(map(abs, terms)) else total

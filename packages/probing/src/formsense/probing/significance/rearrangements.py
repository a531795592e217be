"""The permutation distribution of a mean difference, for every hypothesised effect at once.

Subtract a hypothesised effect from `a`, then flip the signs of some pairs (or swap some runs between the
groups). The rearranged statistic passes the observed one exactly when the hypothesised effect passes the mean
difference of the runs that moved. These crossing points therefore give the p-value of any effect, and their
quantiles are the confidence interval (Hartigan 1969, "Using subsample values as typical values"). One set of
rearrangements serves both, so the two cannot disagree, even when the set is a random sample.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ..checks import Floats, Rng, rounding_error

EXACT_LIMIT = 2**20


@dataclass(frozen=True)
class Crossings:
    points: Floats
    weights: Floats
    unmoved: float  # the weight of the observed arrangement, which ties with itself at every effect
    tolerance: float
    exact: bool

    @property
    def total(self) -> float:
        return float(self.weights.sum()) + self.unmoved

    def p_above(self, effect: float) -> float:
        """One-sided p-value, small when the true effect is above `effect`."""
        return (self.unmoved + float(self.weights[self.points <= effect + self.tolerance].sum())) / self.total

    def p_below(self, effect: float) -> float:
        return (self.unmoved + float(self.weights[self.points >= effect - self.tolerance].sum())) / self.total

    def interval(self, tail: float) -> tuple[float, float]:
        """The effects that neither one-sided test rejects at level `tail`."""
        total = self.total
        if self.unmoved / total <= tail:
            order = np.argsort(self.points)
            ends = []
            for side in (order, order[::-1]):
                p_values = (self.unmoved + np.cumsum(self.weights[side])) / total
                end = float(self.points[side[np.searchsorted(p_values, tail, side="right")]])
                ends.append(0.0 if abs(end) <= self.tolerance else end)
            return ends[0], ends[1]
        return -math.inf, math.inf


def differences(a: Floats, b: Floats) -> Floats:
    """a - b, with what is only rounding error set to zero."""
    gaps = a - b
    return np.where(np.abs(gaps) <= rounding_error(a, b), 0.0, gaps)


def sign_flips(a: Floats, b: Floats, resamples: int, rng: Rng) -> Crossings:
    gaps, tolerance = differences(a, b), rounding_error(a, b)
    ordered = np.sort(gaps)
    first = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > tolerance)
    values, counts = ordered[first], np.diff(first, append=len(gaps)).tolist()
    # Equal differences are interchangeable: only how many of them flip matters. So ties, which are common
    # at ceiling and in step counts, do not push a test from exact to random.
    if math.prod(count + 1 for count in counts) <= EXACT_LIMIT:
        sums, sizes, weights = np.zeros(1), np.zeros(1), np.ones(1)
        for value, count in zip(values, counts, strict=True):
            flipped = np.arange(count + 1)
            sums = np.add.outer(flipped * value, sums).ravel()
            sizes = np.add.outer(flipped, sizes).ravel()
            weights = np.outer(_binomial(count), weights).ravel()
        return Crossings(sums[1:] / sizes[1:], weights[1:], float(weights[0]), tolerance, exact=True)
    generator = np.random.default_rng(rng)
    sums, sizes = np.zeros(resamples), np.zeros(resamples)
    for gap in gaps:
        flips = generator.integers(2, size=resamples, dtype=bool)
        sums += flips * gap
        sizes += flips
    return _sampled(sums, sizes, tolerance)


def swaps(a: Floats, b: Floats, resamples: int, rng: Rng) -> Crossings:
    tolerance = rounding_error(a, b)
    if math.comb(len(a) + len(b), len(a)) <= EXACT_LIMIT:
        moved = range(1, min(len(a), len(b)) + 1)
        points = np.concatenate([np.subtract.outer(_means(a, k), _means(b, k)).ravel() for k in moved])
        return Crossings(points, np.ones(len(points)), 1.0, tolerance, exact=True)
    generator = np.random.default_rng(rng)
    sums, sizes, places = np.zeros(resamples), np.zeros(resamples), np.full(resamples, len(a))
    # Deal the runs out one at a time (Knuth's selection sampling), so memory does not grow with their number.
    for position, value in enumerate([*a, *b]):
        joins_a = generator.random(resamples) * (len(a) + len(b) - position) < places
        places -= joins_a
        if position < len(a):
            sums += ~joins_a * value
            sizes += ~joins_a
        else:
            sums -= joins_a * value
    return _sampled(sums, sizes, tolerance)


def _binomial(count: int) -> Floats:
    if count > 50:
        from scipy import stats  # a slow import, which most commands do not need

        return stats.binom.pmf(np.arange(count + 1), count, 0.5)
    return np.array([math.comb(count, k) / 2**count for k in range(count + 1)])  # exact in binary


def _means(values: Floats, size: int) -> Floats:
    return np.array(list(itertools.combinations(values.tolist(), size))).mean(axis=1)


def _sampled(sums: Floats, sizes: Floats, tolerance: float) -> Crossings:
    # The observed arrangement counts as one more draw, which keeps the test valid and p above zero.
    moved = sizes > 0
    points = sums[moved] / sizes[moved]
    return Crossings(points, np.ones(len(points)), 1.0 + len(sums) - len(points), tolerance, exact=False)

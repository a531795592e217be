"""Permutation tests on one number per seed: difference, equivalence, and correction for several tests."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .. import checks
from ..checks import Floats, Rng
from ..errors import ProbingError, TooFewSeedsWarning
from ..results import Result
from .rearrangements import Crossings, differences, sign_flips, swaps

MOST_RESAMPLES = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """The mean of `a` minus the mean of `b`, across seeds.

    `interval` holds the effects that the test does not reject at `level` (alpha / comparisons), so it leaves
    out 0 exactly when `significant`. With too few seeds to reject anything it is (-inf, inf). `t_interval` is
    Student's (Welch's, if unpaired) at the same level: finite from two seeds on, but assuming normal scores.
    `p_value` is not corrected. `standardized_effect` is Cohen's d (d_z, if paired), and NaN with no spread.

    - `effect`: that difference, in the units of the scores.
    - `smallest_p`: the lowest p-value that so many seeds allow.
    - `exact`: whether every rearrangement was tried.
    - `paired`: whether the scores were paired.
    """

    effect: float
    interval: tuple[float, float]
    p_value: float
    significant: bool
    level: float
    standardized_effect: float
    t_interval: tuple[float, float]
    smallest_p: float
    exact: bool
    paired: bool
    a: tuple[float, ...]
    b: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Equivalence(Result):
    """`equivalent` holds exactly when `interval` (confidence 1 - 2 * level) lies inside ±`margin`.

    The test assumes that seeds scatter symmetrically. `caveat` is empty unless a claim of equivalence leans
    hard on that. No test sees a kind of seed that was never drawn: `unseen_share` is how common such a kind
    can be, and still be missed with a chance of `level`.
    """

    effect: float
    interval: tuple[float, float]
    p_value: float
    equivalent: bool
    margin: float
    level: float
    smallest_p: float
    exact: bool
    paired: bool
    caveat: str = ""
    unseen_share: float = math.nan


def paired_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 99_999,
    rng: Rng = 0,
) -> Comparison:
    """Two-sided sign-flip test of the mean difference. `a[i]` and `b[i]` come from the same seed.

    It is exact up to 20 seeds, and further where differences are tied; beyond that it samples `resamples`.
    `comparisons` is the number of tests that you correct together.

    - `a`, `b`: each side's scores, one for each seed.
    - `alpha`: the risk of a false finding that you accept.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `Comparison`.
    """
    return compare(a, b, True, checks.corrected_level(alpha, comparisons), resamples, rng)


def unpaired_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 99_999,
    rng: Rng = 0,
) -> Comparison:
    """Two-sided permutation test of the difference in means of independent runs; exact up to 11 and 11.

    - `a`, `b`: the scores of each set of runs.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `Comparison`.
    """
    return compare(a, b, False, checks.corrected_level(alpha, comparisons), resamples, rng)


def t_beyond(tail: float, freedom: float) -> float:
    """The t that has this share of Student's distribution above it. scipy.stats is slow to import."""
    return -float(special.stdtrit(freedom, tail))


def compare(a: ArrayLike, b: ArrayLike, paired: bool, level: float, resamples: int, rng: Rng) -> Comparison:
    x, y, crossings = _rearrange(a, b, paired, resamples, rng)
    p_value = min(1.0, 2 * min(crossings.p_above(0), crossings.p_below(0)))
    tied = int((differences(x, y) == 0).sum()) if paired else 0
    design = 2 * smallest_tail(len(x) - tied, len(y), paired)
    smallest = min(1.0, design if crossings.exact else max(design, 2 / crossings.total))
    warn_if_powerless(design, smallest, level, len(x), len(y), paired, tied=tied, stacklevel=4)
    effect, spread, error, freedom = _moments(x, y, paired)
    reach = t_beyond(level / 2, freedom) * error if freedom else math.inf
    return Comparison(
        effect=effect,
        interval=crossings.interval(level / 2),
        p_value=p_value,
        significant=p_value <= level,
        level=level,
        standardized_effect=effect / spread if spread > crossings.tolerance else math.nan,
        t_interval=(effect - reach, effect + reach),
        smallest_p=smallest,
        exact=crossings.exact,
        paired=paired,
        a=tuple(x.tolist()),
        b=tuple(y.tolist()),
    )


def equivalence_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    margin: float,
    paired: bool = True,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 99_999,
    rng: Rng = 0,
) -> Equivalence:
    """Two one-sided permutation tests. A small p-value shows that the effect lies within ±`margin`.

    - `a`, `b`: each side's scores, one for each seed.
    - `paired`: whether the two sides come from the same seeds, in the same order.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns the `effect`, its `interval`, a `p_value` and whether the sides are `equivalent`. A `caveat` says
    if that claim is fragile.
    """
    level, margin = checks.corrected_level(alpha, comparisons), checks.positive(margin, "margin")
    if level >= 0.5:
        raise ProbingError(f"alpha must be below 0.5 in an equivalence test, not {alpha}.")
    x, y, crossings = _rearrange(a, b, paired, resamples, rng)
    p_value = min(1.0, max(crossings.p_above(-margin), crossings.p_below(margin)))
    design = smallest_tail(len(x), len(y), paired)
    smallest = design if crossings.exact else max(design, 1 / crossings.total)
    warn_if_powerless(design, smallest, level, len(x), len(y), paired, sides=1, stacklevel=3)
    caveat = _skew_caveat(x, y, paired, margin, level) if p_value <= level else ""
    if caveat:
        warnings.warn(caveat, stacklevel=2)
    return Equivalence(
        caveat=caveat,
        unseen_share=1 - level ** (1 / min(len(x), len(y))),
        effect=_moments(x, y, paired)[0],
        interval=crossings.interval(level),
        p_value=p_value,
        equivalent=p_value <= level,
        margin=margin,
        level=level,
        smallest_p=smallest,
        exact=crossings.exact,
        paired=paired,
    )


def _skew_caveat(x: Floats, y: Floats, paired: bool, margin: float, level: float) -> str:
    """Where a few seeds lie far out on one side, a sample without them looks both closer and more certain."""
    effect, _, error, freedom = _moments(x, y, paired)
    scores = [differences(x, y)] if paired else [x, y]
    if any(
        2 * (np.abs(side - np.median(side)) <= checks.rounding_error(x, y)).sum() > len(side)
        for side in scores
    ):
        reason = f"most seeds have the very same {'difference' if paired else 'score'}"
    elif not freedom or abs(effect) + 2 * t_beyond(level, freedom) * error > margin:
        reason = "an interval twice as wide would cross the margin"
    else:
        return ""
    return (
        f"This equivalence is fragile: {reason}. If a few seeds can lie far to one side, the test claims "
        "equivalence wrongly more often than its level. Look at each seed, and run more."
    )


def adjust_p_values(p_values: ArrayLike, *, method: str = "holm") -> Floats:
    """Corrected p-values, in the order given, to be compared with alpha itself.

    "holm" and "bonferroni" bound the chance of any false finding; "fdr" (Benjamini and Hochberg) bounds their
    expected share among the findings.

    - `p_values`: one for each test that you ran.
    - `method`: "holm", "bonferroni" or "fdr".

    Returns an array of as many p-values.
    """
    p = checks.numbers(p_values, "p_values", ndim=1, shape="a list of p-values")
    if ((p < 0) | (p > 1)).any():
        raise ProbingError(f"p-values lie between 0 and 1, but one is {p[(p < 0) | (p > 1)][0]}.")
    if method == "fdr":
        from scipy import stats  # a slow import, which most commands do not need

        return stats.false_discovery_control(p)
    if method == "bonferroni":
        return np.minimum(p * len(p), 1.0)
    if method != "holm":
        raise ProbingError(f"method must be 'holm', 'bonferroni' or 'fdr', not {method!r}.")
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(p, 1.0)


def smallest_tail(n: int, m: int, paired: bool) -> float:
    """The probability of the single most extreme rearrangement."""
    return 0.5**n if paired else 1 / math.comb(n + m, n)


def fewest_seeds(level: float, paired: bool, sides: int) -> int:
    n = 2
    while sides * smallest_tail(n, n, paired) > level:
        n += 1
    return n


def warn_if_powerless(
    design: float,
    smallest: float,
    level: float,
    n: int,
    m: int,
    paired: bool,
    *,
    stacklevel: int,
    tied: int = 0,
    sides: int = 2,
) -> None:
    """`design` is the least p-value that the seeds allow; `smallest` allows for random resampling too."""
    if design > level:
        have = f"{n} paired seed{'s' * (n != 1)}" if paired else f"{n} and {m} seeds"
        need = "that are not tied" if tied else "in pairs" if paired else "in each group"
        warnings.warn(
            f"Too few seeds: with {have}{f', {tied} of them tied,' if tied else ''} the p-value cannot fall "
            f"below {min(design, 1):.3g}, so the test can never reject at level {level:.3g}. "
            f"That takes at least {fewest_seeds(level, paired, sides)} seeds {need}.",
            TooFewSeedsWarning,
            stacklevel=stacklevel,
        )
    elif smallest > level:
        raise ProbingError(
            f"Too few resamples: the p-value cannot fall below {smallest:.3g}, and the level is {level:.3g}. "
            f"Set resamples to {math.ceil(20 / level):,} or more."
        )


def _rearrange(
    a: ArrayLike, b: ArrayLike, paired: bool, resamples: int, rng: Rng
) -> tuple[Floats, Floats, Crossings]:
    x = checks.numbers(a, "a", ndim=1, shape="one number per seed")
    y = checks.numbers(b, "b", ndim=1, shape="one number per seed")
    if paired:
        checks.same_count(x, y)
        checks.same_order(a=a, b=b)
    resamples = checks.whole(resamples, "resamples", 1, MOST_RESAMPLES)
    return x, y, (sign_flips if paired else swaps)(x, y, resamples, rng)


def _moments(x: Floats, y: Floats, paired: bool) -> tuple[float, float, float, float]:
    """The effect, the spread that standardises it, its standard error and that error's degrees of freedom."""
    n, m = len(x), len(y)
    effect = float(differences(x, y).mean() if paired else x.mean() - y.mean())
    if min(n, m) < 2:
        return effect, 0.0, 0.0, 0.0
    if paired:
        spread = float(differences(x, y).std(ddof=1))
        return effect, spread, spread / math.sqrt(n), n - 1
    u, v = float(x.var(ddof=1)), float(y.var(ddof=1))
    variance = u / n + v / m
    share = u / n / variance if variance else 0.5
    freedom = 1 / (share**2 / (n - 1) + (1 - share) ** 2 / (m - 1))
    return effect, math.sqrt(((n - 1) * u + (m - 1) * v) / (n + m - 2)), math.sqrt(variance), freedom

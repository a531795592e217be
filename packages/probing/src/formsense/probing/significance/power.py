"""How many seeds a planned comparison needs."""

import bisect
import math

import numpy as np
from scipy import special

from .. import checks
from ..errors import ProbingError
from .clusters import flip_matrix, group_matrix
from .permutation import fewest_seeds, smallest_tail, t_beyond

MOST_SEEDS = 1_000_000
STUDIES = 4_000
SIMULATION_LIMIT = 2**14


def seeds_needed(
    effect: float,
    *,
    sd: float = 1.0,
    power: float = 0.8,
    paired: bool = True,
    margin: float | None = None,
    alpha: float = 0.05,
    comparisons: int = 1,
) -> int:
    """The fewest seeds (per group, if unpaired) that detect a true mean difference `effect` with this power.

    `sd` is the standard deviation of the paired differences, or of the scores in one group; they are taken to
    be normal. With `margin`, the goal is instead to show equivalence when the true difference is `effect`.
    A permutation test on few seeds is weaker than a t-test, so there its own power is simulated.

    - `power`: the share of such experiments in which the test should succeed.
    - `paired`: whether both sides will come from the same seeds.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.

    Returns a number of seeds.
    """
    level = checks.corrected_level(alpha, comparisons)
    sd, power = checks.positive(sd, "sd"), checks.probability(power, "power")
    if margin is None:
        gaps, tail = [checks.positive(abs(effect), "The size of the effect") / sd], level / 2
    elif abs(effect) < checks.positive(margin, "margin"):
        gaps, tail = [(margin - effect) / sd, (margin + effect) / sd], level
    else:
        raise ProbingError(
            f"Equivalence needs a true effect inside the margin of ±{margin:g}, not {effect:g}."
        )

    def enough(n: int, *, simulate: bool = False) -> bool:
        # Adding the chances that either one-sided test fails errs on the side of more seeds.
        miss = _simulated_miss if simulate else _t_miss
        return 1 - sum(miss(gap, n, tail, paired) for gap in gaps) >= power

    n = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=fewest_seeds(tail, paired, 1), key=enough)
    if n > MOST_SEEDS:
        raise ProbingError(f"That would take more than {MOST_SEEDS:,} seeds. Are effect and sd in one unit?")
    while n < 20 and smallest_tail(n, n, paired) >= 1 / SIMULATION_LIMIT and not enough(n, simulate=True):
        n += 1
    return n


def _t_miss(gap: float, n: int, tail: float, paired: bool) -> float:
    freedom, shift = (n - 1, gap * math.sqrt(n)) if paired else (2 * n - 2, gap * math.sqrt(n / 2))
    # SciPy gives NaN far out in the tail, where the answer is zero.
    return float(np.nan_to_num(special.nctdtr(freedom, shift, t_beyond(tail, freedom))))


def _simulated_miss(gap: float, n: int, tail: float, paired: bool) -> float:
    if paired:
        half = flip_matrix(n, 0, None)[0]
        contrasts, shift = np.concatenate([half, -half]), np.full(n, gap)
    else:
        contrasts, shift = group_matrix(n, n, 0, None)[0], np.repeat([gap, 0.0], n)
    scores = np.random.default_rng(0).normal(shift, size=(STUDIES, len(shift)))
    missed = 0
    for batch in np.array_split(scores, STUDIES // 50):
        statistics = batch @ contrasts.T
        missed += int(((statistics >= statistics[:, :1]).mean(axis=1) > tail).sum())
    return missed / STUDIES

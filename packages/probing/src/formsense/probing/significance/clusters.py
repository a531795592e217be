"""The cluster permutation test over whole learning curves (Maris and Oostenveld 2007)."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, Rng
from ..curves import Runs, both_sides, on_shared_steps
from ..errors import ProbingError
from ..results import Result
from .permutation import smallest_tail, t_beyond, warn_if_powerless
from .rearrangements import differences

EXACT_LIMIT = 2**16
# Where every seed shows the very same gap, t is infinite. Keeping this share of the sum of squares as error
# caps t² at a million times its degrees of freedom, in the data and in every rearrangement alike.
ERROR_FLOOR = 1e-6


@dataclass(frozen=True, kw_only=True)
class Cluster(Result):
    """Checkpoints `start` to `stop` (exclusive), which are steps `first_step` to `last_step` (inclusive).

    `p_value` allows for the search along the curve. The edges and `effect`, the mean of a - b between them,
    only describe the data: they are not estimates of where or by how much the true curves differ.
    """

    start: int
    stop: int
    mass: float
    p_value: float
    effect: float
    first_step: float
    last_step: float


@dataclass(frozen=True, kw_only=True)
class ClusterTest(Result):
    """What `cluster_test` found.

    `clusters` are in order along the curve. `p_value` is that of the heaviest, or 1 if there is none.

    - `significant`: whether the p-value is at most `level`, which is alpha / comparisons.
    - `steps`, `t`: the checkpoints that were compared, and the t statistic at each.
    - `smallest_p`: the lowest p-value that so many seeds allow.
    - `exact`: whether every rearrangement was tried.
    - `paired`: whether the runs were paired.
    """

    p_value: float
    significant: bool
    level: float
    clusters: tuple[Cluster, ...]
    steps: tuple[float, ...]
    t: tuple[float, ...]
    smallest_p: float
    exact: bool
    paired: bool


def cluster_test(
    a: Runs,
    b: Runs,
    *,
    steps: ArrayLike | None = None,
    paired: bool = True,
    threshold: float = 0.05,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 9_999,
    rng: Rng = 0,
) -> ClusterTest:
    """Do two sets of curves (seeds x steps) differ anywhere, up to the end of the longest run?

    A run that has ended holds its last value. A step counts if every run still going was evaluated at it.

    A cluster is a stretch of checkpoints whose t-tests all have p < `threshold` and the same sign, and its
    mass is the sum of t². Whole curves are rearranged, so checkpoints may depend on each other in any way.
    The test is exact up to 16 paired seeds, or 9 in each group.

    - `a`, `b`: each side's curves, as seeds x steps or as a list of `Curve`.
    - `steps`: the training step of each column. By default the columns count from 0.
    - `paired`: whether the two sides come from the same seeds, in the same order.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `ClusterTest`.
    """
    level = checks.corrected_level(alpha, comparisons)
    threshold = checks.probability(threshold, "threshold")
    resamples = checks.whole(resamples, "resamples", 1, 1_000_000)
    first, second = both_sides(a, b, steps, paired)
    n, m = len(first), len(second)
    if min(n, m) < 2:
        raise ProbingError(f"The cluster test needs at least 2 seeds on each side, not {n} and {m}.")
    shared, values = on_shared_steps([*first, *second])
    if paired:
        data = differences(values[:n], values[n:])
        data = data[data.any(axis=1)]  # flipping a seed whose curves coincide changes nothing
        tied, freedom = n - len(data), n - 1
        signs, exact = flip_matrix(len(data), resamples, rng)
        contrasts = signs / math.sqrt(n)
        design = min(1.0, 2 * smallest_tail(len(data), m, paired))
    else:
        data = differences(values, values.mean(axis=0))
        tied, freedom = 0, n + m - 2
        members, exact = group_matrix(n, m, resamples, rng)
        contrasts = (members - n / (n + m)) / math.sqrt(n * m / (n + m))
        design = (2 if n == m else 1) * smallest_tail(n, m, paired)
    smallest = design if exact else max(design, 1 / len(contrasts))
    warn_if_powerless(design, smallest, level, n, m, paired, tied=tied, stacklevel=3)

    length = np.linalg.norm(data, axis=0)
    data = data / np.where(length > 0, length, 1.0)
    critical = t_beyond(threshold / 2, freedom) ** 2
    heaviest = _heaviest(contrasts, data, freedom, critical)
    observed = contrasts[0] @ data
    squares = _t_squared(observed, freedom)
    gap = values[:n].mean(axis=0) - values[n:].mean(axis=0)
    clusters, start = [], 0
    for sign, stretch in itertools.groupby(np.sign(observed) * (squares > critical)):
        stop = start + len(list(stretch))
        if sign:
            mass = float(squares[start:stop].sum())
            cluster = Cluster(
                start=start,
                stop=stop,
                mass=mass,
                p_value=max(int((heaviest >= mass * (1 - 1e-8)).sum()), 1) / len(heaviest),
                effect=float(gap[start:stop].mean()),
                first_step=float(shared[start]),
                last_step=float(shared[stop - 1]),
            )
            clusters.append(cluster)
        start = stop
    p_value = min((cluster.p_value for cluster in clusters), default=1.0)
    return ClusterTest(
        p_value=p_value,
        significant=p_value <= level,
        level=level,
        clusters=tuple(clusters),
        steps=tuple(shared.tolist()),
        t=tuple((np.sign(observed) * np.sqrt(squares)).tolist()),
        smallest_p=smallest,
        exact=exact,
        paired=paired,
    )


def flip_matrix(n: int, resamples: int, rng: Rng) -> tuple[Floats, bool]:
    """Rows of signs, the observed first. Of a flip and its mirror image, an exact set has only one."""
    if 2**n <= max(EXACT_LIMIT, resamples):
        return 1.0 - 2 * ((np.arange(2 ** max(n - 1, 0))[:, None] >> np.arange(n)) & 1), True
    signs = np.random.default_rng(rng).choice([1.0, -1.0], size=(resamples + 1, n))
    signs[0] = 1.0
    return signs, False


def group_matrix(n: int, m: int, resamples: int, rng: Rng) -> tuple[Floats, bool]:
    """Rows that mark n of n + m runs with 1, the observed first."""
    if math.comb(n + m, n) <= max(EXACT_LIMIT, resamples):
        chosen = np.array(list(itertools.combinations(range(n + m), n)))
        members = np.zeros((len(chosen), n + m))
        np.put_along_axis(members, chosen, 1.0, axis=1)
        return members, True
    members = np.tile(np.repeat([1.0, 0.0], [n, m]), (resamples + 1, 1))
    members[1:] = np.random.default_rng(rng).permuted(members[1:], axis=1)
    return members, False


def _t_squared(cosine: Floats, freedom: int) -> Floats:
    # A t statistic is a function of the cosine between the data and the contrast, paired or not.
    explained = cosine * cosine
    return freedom * explained / np.maximum(1 - explained, ERROR_FLOOR)


def _heaviest(contrasts: Floats, data: Floats, freedom: int, critical: float) -> Floats:
    """The largest cluster mass under each rearrangement, in one sweep along the curve."""
    best, running, previous = np.zeros((3, len(contrasts)))
    blocks = (data.T[start : start + 64] @ contrasts.T for start in range(0, data.shape[1], 64))
    for cosine in itertools.chain.from_iterable(blocks):
        squares = _t_squared(cosine, freedom)
        running = (running * (cosine * previous > 0) + squares) * (squares > critical)
        np.maximum(best, running, out=best)
        previous = cosine
    return best

"""The attitude paper's measures, which count the checkpoints of a single run."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from .. import checks
from ..checks import Rng
from ..errors import ProbingError
from ..results import Result
from .rearrangements import differences


@dataclass(frozen=True, kw_only=True)
class Advantage(Result):
    """`share` is wins / (wins + losses): ties are left out. It is NaN when every checkpoint is tied."""

    share: float
    wins: int
    losses: int
    ties: int


@dataclass(frozen=True, kw_only=True)
class CheckpointTest(Advantage):
    statistic: int
    p_value: float


def advantage(a: ArrayLike, b: ArrayLike) -> Advantage:
    """How often `a` is above `b` among the checkpoints of one run.

    Returns the `wins`, `losses` and `ties` of `a`, and the `share` of untied checkpoints that it wins.
    """
    x = checks.numbers(a, "a", ndim=1, shape="one number per checkpoint of one run")
    y = checks.numbers(b, "b", ndim=1, shape="one number per checkpoint of one run")
    if len(x) != len(y):
        raise ProbingError(f"a and b must cover the same checkpoints, but a has {len(x)} and b has {len(y)}.")
    checks.same_order(a=a, b=b)
    gaps = differences(x, y)
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    share = wins / (wins + losses) if wins + losses else math.nan
    return Advantage(share=share, wins=wins, losses=losses, ties=len(x) - wins - losses)


def checkpoint_test(
    a: ArrayLike, b: ArrayLike, *, resamples: int | None = 9_999, rng: Rng = 0
) -> CheckpointTest:
    """The test of "Transformers Learning Contrafactives": a permutation test on wins minus losses.

    It treats the checkpoints of a run as independent. They are not, so it rejects far too often: use it to
    replicate that paper, and `cluster_test` or `paired_test` to draw conclusions. `resamples=None` gives the
    exact value that the resampling approximates.

    - `a`, `b`: two scores of one run, at each of its checkpoints.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns what `advantage` does, with a `statistic` and a `p_value`.
    """
    counts = advantage(a, b)
    wins, losses = counts.wins, counts.losses
    if resamples is not None:
        checks.whole(resamples, "resamples", 1, 10_000_000)
    if wins + losses < 2:  # SciPy refuses these, and no outcome could be rarer than one in two
        p_value = 1.0
    elif resamples is None:
        p_value = min(1.0, 2 * float(stats.binom.cdf(min(wins, losses), wins + losses, 0.5)))
    else:
        # Ties change no statistic, but SciPy would count them when it chooses between exact and random.
        signs = np.repeat([1.0, -1.0], [wins, losses])
        p_value = stats.permutation_test(
            (signs,), np.sum, permutation_type="samples", n_resamples=resamples, batch=1000, rng=rng
        ).pvalue
    return CheckpointTest(**vars(counts), statistic=wins - losses, p_value=float(p_value))

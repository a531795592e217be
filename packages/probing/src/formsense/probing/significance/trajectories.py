"""One number per learning curve (steps to a criterion, area under it), compared across seeds."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats, Rng
from ..curves import Curve, Runs, as_curves, both_sides
from ..errors import ProbingError
from ..results import Result
from .permutation import Comparison, compare


@dataclass(frozen=True, kw_only=True)
class StepsToCriterion(Result):
    """Per run. Where `reached` is False the run is censored, and `steps` is its last step: a lower bound."""

    steps: tuple[float, ...]
    reached: tuple[bool, ...]


@dataclass(frozen=True, kw_only=True)
class CriterionComparison(Comparison):
    """`a` and `b` are the restricted steps that were compared; `runs_a` and `runs_b` are as observed."""

    criterion: float
    censored_a: int
    censored_b: int
    runs_a: StepsToCriterion
    runs_b: StepsToCriterion


@dataclass(frozen=True, kw_only=True)
class AreaComparison(Comparison):
    """`a` and `b` are the curves' mean heights between `first_step` and `last_step`.

    `held_a` and `held_b` count the runs that ended before `last_step`, and so hold their last value.
    """

    first_step: float
    last_step: float
    held_a: int
    held_b: int


def steps_to_criterion(
    runs: Runs,
    *,
    criterion: float = 0.99,
    steps: ArrayLike | None = None,
    below: bool = False,
    sustain: int = 1,
) -> StepsToCriterion:
    """Each run's first step at or above `criterion` (at or below it, for a loss: `below=True`).

    With `sustain=k`, it must be the first of k such checkpoints in a row.

    - `runs`: curves, as seeds x steps or as a list of `Curve`.
    - `steps`: the training step of each column. By default the columns count from 0.
    - `below`: whether lower is better, as for a loss.
    - `sustain`: how many checkpoints in a row must meet the criterion.

    Returns each run's `steps`, and whether it `reached` the criterion. If not, that is its last step.
    """
    return _first_steps(as_curves(runs, "runs", steps), criterion, below, sustain)


def criterion_test(
    a: Runs,
    b: Runs,
    *,
    criterion: float = 0.99,
    steps: ArrayLike | None = None,
    below: bool = False,
    sustain: int = 1,
    paired: bool = True,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 99_999,
    rng: Rng = 0,
) -> CriterionComparison:
    """Compare steps to criterion across seeds. A positive effect means that `a` takes longer.

    No run is dropped. Steps are counted only as far as both sides are known: up to the end of a censored run
    within its pair, or, unpaired, up to the end of the shortest censored run. That limit treats both sides
    alike, so the test stays exact however the runs were stopped. When all runs have the same budget, the
    effect is the difference in restricted mean survival time. Censoring pulls it toward zero.

    - `b`: the other side. Each is seeds x steps, or a list of `Curve`.
    - `criterion`: the value that counts as learned.
    - `steps`: the training step of each column. By default the columns count from 0.
    - `below`: whether lower is better, as for a loss.
    - `sustain`: how many checkpoints in a row must meet the criterion.
    - `paired`: whether the two sides come from the same seeds, in the same order.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `Comparison`, with the numbers of runs that never got there in `censored_a` and `censored_b`.
    """
    level = checks.corrected_level(alpha, comparisons)
    first, second = (
        _first_steps(side, criterion, below, sustain) for side in both_sides(a, b, steps, paired)
    )
    ends_a, ends_b = (np.where(runs.reached, np.inf, runs.steps) for runs in (first, second))
    horizon = np.minimum(ends_a, ends_b) if paired else min(ends_a.min(), ends_b.min())
    x, y = np.minimum(first.steps, horizon), np.minimum(second.steps, horizon)
    return CriterionComparison(
        **vars(compare(x, y, paired, level, resamples, rng)),
        criterion=float(criterion),
        censored_a=first.reached.count(False),
        censored_b=second.reached.count(False),
        runs_a=first,
        runs_b=second,
    )


def area_under_curve(runs: Runs, *, steps: ArrayLike | None = None) -> Floats:
    """Each run's area over the whole of training, divided by that range of steps: its mean height.

    The range is from the step by which every run has a value to the last step of the longest run. A run that
    has ended holds its last value.

    - `runs`: curves, as seeds x steps or as a list of `Curve`.
    - `steps`: the training step of each column. By default the columns count from 0.

    Returns an array with a number for each run.
    """
    return _areas(as_curves(runs, "runs", steps))[0]


def area_test(
    a: Runs,
    b: Runs,
    *,
    steps: ArrayLike | None = None,
    paired: bool = True,
    alpha: float = 0.05,
    comparisons: int = 1,
    resamples: int = 99_999,
    rng: Rng = 0,
) -> AreaComparison:
    """Compare the area under the curve across seeds, up to the last step of the longest run of either side.

    The area starts at the step by which every run has a value. A run that has ended holds its last value.

    - `a`, `b`: each side's curves, as seeds x steps or as a list of `Curve`.
    - `steps`: the training step of each column. By default the columns count from 0.
    - `paired`: whether the two sides come from the same seeds, in the same order.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `resamples`: how many rearrangements are drawn, where there are too many to try them all.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns a `Comparison`, with the `first_step` and `last_step` of the area, and the numbers of runs that
    ended before that in `held_a` and `held_b`.
    """
    level = checks.corrected_level(alpha, comparisons)
    first, second = both_sides(a, b, steps, paired)
    areas, start, end = _areas([*first, *second])
    result = compare(areas[: len(first)], areas[len(first) :], paired, level, resamples, rng)
    return AreaComparison(
        **vars(result),
        first_step=start,
        last_step=end,
        held_a=sum(1 for curve in first if curve.steps[-1] < end),
        held_b=sum(1 for curve in second if curve.steps[-1] < end),
    )


def _first_steps(curves: list[Curve], criterion: float, below: bool, sustain: int) -> StepsToCriterion:
    sustain = checks.whole(sustain, "sustain", 1, 1_000_000)
    if not math.isfinite(criterion):
        raise ProbingError(f"criterion must be a finite number, not {criterion}.")
    # 99 of 100 reaches 0.99 even if the mean was taken in single precision.
    slack = 1e-7 * abs(criterion)
    steps, reached = [], []
    for curve in curves:
        met = curve.values <= criterion + slack if below else curve.values >= criterion - slack
        totals = np.concatenate([[0], np.cumsum(met)])
        starts = np.flatnonzero(totals[sustain:] - totals[:-sustain] == sustain)
        steps.append(float(curve.steps[starts[0] if len(starts) else -1]))
        reached.append(len(starts) > 0)
    return StepsToCriterion(steps=tuple(steps), reached=tuple(reached))


def _areas(curves: list[Curve]) -> tuple[Floats, float, float]:
    start = float(max(curve.steps[0] for curve in curves))
    end = float(max(curve.steps[-1] for curve in curves))
    if end <= start:
        raise ProbingError(
            f"An area needs a range of steps, but one run starts at step {start:g} and none goes on after it."
        )
    areas = []
    for curve in curves:
        steps = np.concatenate([[start], curve.steps[(curve.steps > start) & (curve.steps < end)], [end]])
        heights = np.interp(steps, curve.steps, curve.values, right=curve.values[-1])
        areas.append(np.trapezoid(heights, steps))
    return np.array(areas) / (end - start), start, end

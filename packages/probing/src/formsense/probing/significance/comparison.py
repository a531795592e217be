"""Every across-seed test of two groups of learning curves, from one tidy table."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..checks import Rng
from ..curves import Curve, from_table
from ..errors import ProbingError, listed
from ..results import Result
from .clusters import ClusterTest, cluster_test
from .permutation import Comparison, Equivalence, equivalence_test
from .trajectories import AreaComparison, CriterionComparison, area_test, criterion_test


@dataclass(frozen=True, kw_only=True)
class CurveComparison(Result):
    """Effects are `a` minus `b`. A test that was not asked for, or does not apply, is None."""

    a: str
    b: str
    paired: bool
    runs_a: tuple[Any, ...]
    runs_b: tuple[Any, ...]
    cluster: ClusterTest
    area: AreaComparison
    criterion: CriterionComparison | None
    area_equivalence: Equivalence | None
    criterion_equivalence: Equivalence | None


def compare_curves(
    table: pd.DataFrame,
    a: str,
    b: str,
    *,
    paired: bool | None = None,
    criterion: float | None = None,
    below: bool = False,
    sustain: int = 1,
    steps_margin: float | None = None,
    area_margin: float | None = None,
    alpha: float = 0.05,
    comparisons: int = 1,
    rng: Rng = 0,
) -> CurveComparison:
    """Compare groups `a` and `b` of a table with the columns run, group, step and value.

    Runs of the same name are paired, unless `paired=False`. `criterion` defaults to 0.99 for values between 0
    and 1. A margin adds an equivalence test of that measure. The area and the cluster test go on to the last
    step of the longest run, and a run that has ended holds its last value.

    - `table`: a data frame, such as `read_curves` gives.
    - `paired`: whether the two sides come from the same seeds, in the same order.
    - `below`: whether lower is better, as for a loss.
    - `sustain`: how many checkpoints in a row must meet the criterion.
    - `steps_margin`, `area_margin`: the largest gaps, in steps and in area, that you would call no
      difference.
    - `alpha`: the risk of a false finding that you accept.
    - `comparisons`: how many tests you correct together.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns the tests `cluster`, `area`, `criterion`, `area_equivalence` and `criterion_equivalence`. One that
    was not asked for, or does not apply, is None.
    """
    groups = from_table(table)
    if a == b or a not in groups or b not in groups:
        raise ProbingError(f"Compare two different groups among {listed(groups)}, not {a!r} and {b!r}.")
    runs_a, runs_b = tuple(groups[a]), tuple(groups[b])
    if paired is None:
        paired = not set(runs_a).isdisjoint(runs_b)
    if paired:
        if alone := [run for run in (*runs_a, *runs_b) if run not in groups[a] or run not in groups[b]]:
            raise ProbingError(
                f"These runs have only one of {a!r} and {b!r}: {listed(alone)}. Supply or remove them. If "
                "the two groups are independent runs, use --unpaired (paired=False)."
            )
        runs_b = runs_a
    first, second = [groups[a][run] for run in runs_a], [groups[b][run] for run in runs_b]
    _warn_of_copies(a, groups[a])
    _warn_of_copies(b, groups[b])
    if criterion is None:
        shares = all(curve.values.min() >= 0 and curve.values.max() <= 1 for curve in (*first, *second))
        if shares and not below:
            criterion = 0.99
        elif below or steps_margin is not None:
            raise ProbingError("Give --criterion: the default of 0.99 suits only accuracies between 0 and 1.")
        else:
            warnings.warn(
                "The values leave the range 0 to 1, so steps to criterion need --criterion.", stacklevel=2
            )

    options: dict[str, Any] = {"paired": paired, "alpha": alpha, "comparisons": comparisons, "rng": rng}

    def equivalence(result: Comparison | None, margin: float | None) -> Equivalence | None:
        if result is None or margin is None:
            return None
        return equivalence_test(result.a, result.b, margin=margin, **options)

    # At a strict level, more resamples keep about 20 of them in the tail that decides.
    resamples = int(min(1_000_000, max(9_999, 20 * comparisons / alpha))) if alpha > 0 else 9_999
    cluster = cluster_test(first, second, resamples=resamples, **options)
    area, speed = area_test(first, second, **options), None
    if criterion is not None:
        speed = criterion_test(first, second, criterion=criterion, below=below, sustain=sustain, **options)
        if censored := speed.censored_a + speed.censored_b:
            warnings.warn(
                f"{censored} of {len(first) + len(second)} curves never reach {criterion:g}. They count as "
                "censored, which pulls the difference in steps toward 0 and favours equivalence.",
                stacklevel=2,
            )
    return CurveComparison(
        a=a,
        b=b,
        paired=paired,
        runs_a=runs_a,
        runs_b=runs_b,
        cluster=cluster,
        area=area,
        criterion=speed,
        area_equivalence=equivalence(area, area_margin),
        criterion_equivalence=equivalence(speed, steps_margin),
    )


def _warn_of_copies(group: str, runs: dict[Any, Curve]) -> None:
    seen: dict[bytes, Any] = {}
    for run, curve in runs.items():
        twin = seen.setdefault(curve.values.tobytes(), run)
        if twin != run and len(set(curve.values.tolist())) > 5:  # coarse curves can agree by chance
            message = f"Runs {twin!r} and {run!r} have the same {group!r} curve. A copy is not a replicate."
            warnings.warn(message, stacklevel=3)
            return

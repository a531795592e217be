"""Learning curves of unequal lengths, and the steps on which they can be compared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from . import checks
from .checks import Floats
from .errors import ProbingError


@dataclass(frozen=True, eq=False, init=False)
class Curve:
    """One run's values with its own steps, for runs that were not all evaluated at the same steps.

    - `steps`, `values`: the training steps, and the score at each.
    """

    steps: Floats
    values: Floats

    def __init__(self, steps: ArrayLike, values: ArrayLike) -> None:
        x = checks.numbers(steps, "steps", ndim=1, shape="one number per checkpoint")
        y = checks.numbers(values, "values", ndim=1, shape="one number per checkpoint")
        if len(x) != len(y):
            raise ProbingError(f"A curve has {len(y)} values but {len(x)} steps.")
        if (np.diff(x) <= 0).any():
            at = int(np.argmax(np.diff(x) <= 0))
            raise ProbingError(f"steps must increase, but {x[at]:g} is followed by {x[at + 1]:g}.")
        object.__setattr__(self, "steps", x)
        object.__setattr__(self, "values", y)


Runs = Iterable[ArrayLike | Curve]


def as_curves(runs: Runs, name: str, steps: ArrayLike | None) -> list[Curve]:
    """A run without steps of its own takes the first of `steps`, or else 0, 1, 2, ..."""
    if isinstance(runs, pd.DataFrame):  # iterating over a table would give its column names
        runs = runs.to_numpy()
    if not isinstance(runs, Iterable):
        raise ProbingError(f"{name} must hold one curve per seed.")
    shared = (
        None if steps is None else checks.numbers(steps, "steps", ndim=1, shape="one number per checkpoint")
    )
    curves = []
    for seed, run in enumerate(runs):
        if not isinstance(run, Curve):
            values = checks.numbers(run, f"{name}[{seed}]", ndim=1, shape="one seed's curve (seeds x steps)")
            run = Curve(np.arange(len(values)) if shared is None else shared[: len(values)], values)
        curves.append(run)
    if not curves:
        raise ProbingError(f"{name} has no runs.")
    return curves


def both_sides(a: Runs, b: Runs, steps: ArrayLike | None, paired: bool) -> tuple[list[Curve], list[Curve]]:
    first, second = as_curves(a, "a", steps), as_curves(b, "b", steps)
    checks.same_order(axis=1, a=a, b=b)
    if paired:
        checks.same_count(first, second)
        checks.same_order(a=a, b=b)
    return first, second


def on_shared_steps(curves: Sequence[Curve]) -> tuple[Floats, Floats]:
    """The steps at which every run was evaluated or had ended, and a runs x steps array of the values there.

    A run that has ended holds its last value. Nothing is interpolated: if the two sides were evaluated at
    different steps, the error of doing so would be alike in every seed, and would pass for a difference.
    """
    steps = np.unique(np.concatenate([curve.steps for curve in curves]))
    for curve in curves:
        steps = steps[np.isin(steps, curve.steps) | (steps > curve.steps[-1])]
    # Steps after a run has ended must not make up for an early stretch in which little can be compared.
    first_end = min(curve.steps[-1] for curve in curves)
    shared = np.count_nonzero(steps <= first_end)
    fewest = min(np.count_nonzero(curve.steps <= first_end) for curve in curves)
    if 2 * shared < fewest:
        raise ProbingError(
            f"Up to step {first_end:g}, the runs share only {shared} steps, and each has {fewest} or more. "
            "Evaluate all runs at the same steps, or interpolate them onto common steps first."
        )
    values = [curve.values[np.searchsorted(curve.steps, steps, side="right") - 1] for curve in curves]
    return steps, np.array(values)


def need_columns(table: pd.DataFrame, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            raise ProbingError(
                f"The table has no column {name!r}. It has: {', '.join(map(str, table.columns))}."
            )
        if table[name].isna().any():
            raise ProbingError(f"Column {name!r} is empty in row {table.index[table[name].isna()][0]}.")
    if table.empty:
        raise ProbingError("The table has no rows.")


def from_table(
    table: pd.DataFrame, run: str = "run", group: str = "group", step: str = "step", value: str = "value"
) -> dict[Any, dict[Any, Curve]]:
    """A tidy table as {group: {run: curve}}, both in order of first appearance."""
    need_columns(table, [run, group, step, value])
    groups: dict[Any, dict[Any, Curve]] = {}
    for names, rows in table.groupby([group, run], sort=False, observed=True):
        group_name, run_name = (name.item() if isinstance(name, np.generic) else name for name in names)
        rows = rows.sort_values(step)
        repeated = rows[step][rows[step].duplicated()]
        if len(repeated):
            raise ProbingError(
                f"Run {run_name!r} has more than one value for {group_name!r} at step {repeated.iloc[0]}. "
                "Keep one row for each run, group and step."
            )
        groups.setdefault(group_name, {})[run_name] = Curve(rows[step], rows[value])
    return groups

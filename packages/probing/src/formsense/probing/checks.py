"""Refuses numbers that would otherwise turn into a plausible but wrong result."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .errors import ProbingError

Floats = NDArray[np.float64]
Rng = int | np.random.Generator | None


def numbers(values: Any, name: str, *, ndim: int, shape: str) -> Floats:
    """A finite, non-empty float64 array. `shape` describes the expected layout to the user."""
    try:
        array = np.asarray(values)
        if array.dtype == np.float32 and ndim == 1:
            # Widening 0.99 in binary gives 0.99000001 and breaks ties; its decimal spelling does not.
            array = array.astype(str)
        array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ProbingError(f"{name} must be {shape}: {error}") from None
    if array.ndim != ndim or array.size == 0:
        raise ProbingError(f"{name} must be {shape}, but has shape {array.shape}.")
    if not np.isfinite(array).all():
        where = tuple(int(i) for i in np.argwhere(~np.isfinite(array))[0])
        raise ProbingError(f"{name}{list(where)} is {array[where]}. Every value must be finite, and not NaN.")
    return array


def labelled(labels: Any, name: str, count: int) -> tuple[tuple[Any, ...], NDArray[np.intp]]:
    """The distinct labels in order of first appearance, and each item's index among them."""
    array = np.asarray(labels, dtype=object)
    if array.shape != (count,):
        raise ProbingError(
            f"{name} must have one entry for each of the {count} items, not shape {array.shape}."
        )
    codes, distinct = pd.factorize(array)
    if (codes < 0).any():
        raise ProbingError(f"{name}[{np.argmin(codes)}] is missing.")
    return tuple(distinct), codes


def probability(value: float, name: str) -> float:
    if not isinstance(value, Real) or not 0 < value < 1:
        raise ProbingError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
    return float(value)


def positive(value: float, name: str) -> float:
    if not isinstance(value, Real) or not 0 < value < np.inf:
        raise ProbingError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def whole(value: int, name: str, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or value < least or (most is not None and value > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
        raise ProbingError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def corrected_level(alpha: float, comparisons: int) -> float:
    """Bonferroni's level, which is also the first hurdle of Holm's method."""
    return probability(alpha, "alpha") / whole(comparisons, "comparisons", 1)


def same_count(a: Sequence[Any] | Floats, b: Sequence[Any] | Floats) -> None:
    if len(a) != len(b):
        raise ProbingError(
            f"A paired test needs the same seeds on both sides, but a has {len(a)} and b has {len(b)}. "
            "Independent runs need an unpaired test."
        )


def same_order(axis: int = 0, **given: Any) -> None:
    """Entries are matched by position, so refuse pandas objects whose labels would match them otherwise.

    Labels that have nothing in common, as after two selections from one table, say nothing either way.
    """
    labelled = [
        (name, each.axes[axis])
        for name, each in given.items()
        if isinstance(each, pd.Series | pd.DataFrame) and each.ndim > axis
    ]
    for (a, first), (b, second) in combinations(labelled, 2):
        common = min(len(first), len(second))
        if not first[:common].equals(second[:common]) and not set(first).isdisjoint(second):
            fix = f"{b}.loc[{a}.index]" if axis == 0 else f"{b}[{a}.columns]"
            raise ProbingError(
                f"{a} and {b} have different {'columns' if axis else 'indexes'}, or the same in another "
                f"order. Pass {fix} to match them by label, or {b}.to_numpy() to match them by position."
            )


def rounding_error(*arrays: Floats) -> float:
    """Values closer than this are tied. It is relative, so that a change of unit changes no result."""
    return 1e-12 * max(float(np.abs(array).max()) for array in arrays)

"""The exemplar probe of Traylor, Feiman and Pavlick 2021, "AND does not mean OR"."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..checks import Floats, Rng
from ..errors import ProbingError
from ..results import Result

MOST_TOKENS = 5_000
MOST_COMPARISONS = 200_000_000


@dataclass(frozen=True, kw_only=True)
class ExemplarProbe(Result):
    """What `exemplar_probe` found.

    `accuracy` is the mean of `fold_accuracies`, one per pick of exemplars. Folds are not replicates.

    `p_value` is the share of relabellings that score at least as well (all of them, if `exact`), and NaN if
    none were asked for. It speaks of these vectors, not of other training runs.

    - `chance`: one over the number of classes.
    - `classes`: their names.
    """

    accuracy: float
    fold_accuracies: tuple[float, ...]
    chance: float
    p_value: float
    exact: bool
    classes: tuple[Any, ...]


def exemplar_probe(
    vectors: ArrayLike,
    labels: ArrayLike,
    *,
    tokens: Sequence[str] | None = None,
    permutations: int = 999,
    max_picks: int = 1_000,
    rng: Rng = 0,
) -> ExemplarProbe:
    """Pick one exemplar per class, and give every other vector the class of its nearest by cosine.

    All picks are averaged, or `max_picks` random ones where there are more. A tie shares the credit evenly.
    `tokens` only names the vectors in error messages.

    - `vectors`: a matrix with a row for each word.
    - `labels`: each word's class.
    - `permutations`: how many relabellings the p-value rests on.
    - `rng`: a seed, or a NumPy generator, for whatever is drawn at random.

    Returns an `ExemplarProbe`.
    """
    checks.same_order(vectors=vectors, labels=labels)
    units = unit_vectors(vectors, tokens)
    if len(units) > MOST_TOKENS:
        raise ProbingError(f"The exemplar probe takes at most {MOST_TOKENS:,} vectors, not {len(units):,}.")
    classes, codes = checks.labelled(labels, "labels", len(units))
    permutations = checks.whole(permutations, "permutations", 0, 10_000_000)
    max_picks = checks.whole(max_picks, "max_picks", 1, 100_000)
    sizes = np.bincount(codes).tolist()
    if len(classes) < 2:
        raise ProbingError(f"The probe needs at least 2 classes, but every label is {classes[0]!r}.")
    if min(sizes) < 2:
        raise ProbingError(
            f"Class {classes[sizes.index(1)]!r} has one member. It needs 2: an exemplar and one to test."
        )

    generator = np.random.default_rng(rng)
    bounds = np.cumsum([0, *sizes])
    all_picks = math.prod(sizes) <= max_picks
    if len(classes) * min(math.prod(sizes), max_picks) * len(units) > MOST_COMPARISONS:
        raise ProbingError(
            f"Classes x picks x vectors is over the limit of {MOST_COMPARISONS:,}. Lower max_picks."
        )
    if all_picks:
        picks = np.indices(sizes).reshape(len(sizes), -1) + bounds[:-1, None]
    else:
        picks = generator.integers(bounds[:-1, None], bounds[1:, None], size=(len(sizes), max_picks))
    ranks, ties = _similarity_ranks(units)
    tested = len(units) - len(classes)

    def folds(order: NDArray[np.intp]) -> Floats:
        """Accuracy of each pick, when the vectors are dealt into the classes in this order."""
        nearness = ranks.take(order, axis=0).take(order, axis=1).take(picks, axis=0)  # class x pick x vector
        best = nearness.max(axis=0)
        own = np.concatenate([nearness[c, :, bounds[c] : bounds[c + 1]] for c in range(len(sizes))], axis=1)
        if ties:
            credit = ((own == best) / (nearness == best).sum(axis=0, dtype=np.int16)).sum(axis=1)
        else:
            credit = (own == best).sum(axis=1, dtype=np.int16)
        return (credit - len(classes)) / tested  # each exemplar is nearest to itself, and does not count

    observed = folds(np.argsort(codes, kind="stable"))
    bar = observed.mean() - 1e-12
    labellings = math.factorial(len(units)) // math.prod(map(math.factorial, sizes))
    exact = all_picks and labellings <= permutations + 1
    if exact:
        orders = _deals(tuple(range(len(units))), sizes)
        p_value = sum(folds(np.array(order)).mean() >= bar for order in orders) / labellings
    elif permutations:
        as_good = sum(folds(generator.permutation(len(units))).mean() >= bar for _ in range(permutations))
        p_value = (as_good + 1) / (permutations + 1)
    else:
        p_value = math.nan
    return ExemplarProbe(
        accuracy=float(observed.mean()),
        fold_accuracies=tuple(observed.tolist()),
        chance=1 / len(classes),
        p_value=float(p_value),
        exact=exact,
        classes=classes,
    )


def unit_vectors(vectors: ArrayLike, tokens: Sequence[str] | None = None) -> Floats:
    array = checks.numbers(vectors, "vectors", ndim=2, shape="a matrix with one row per token")
    if tokens is not None and len(tokens) != len(array):
        raise ProbingError(f"There are {len(array)} vectors but {len(tokens)} tokens.")
    lengths = np.linalg.norm(array, axis=1, keepdims=True)
    if not lengths.all():
        row = int(np.argmin(lengths))
        name = f"row {row}" if tokens is None else f"token {str(list(tokens)[row])!r}"
        raise ProbingError(f"The vector of {name} is zero, so it has no direction to compare. Leave it out.")
    return array / lengths


def _similarity_ranks(units: Floats) -> tuple[NDArray[np.int16], bool]:
    """ranks[e, i] grows with the cosine of exemplar e to vector i. Small integers compare much faster."""
    cosines = units @ units.T
    np.fill_diagonal(cosines, 2.0)
    order = np.argsort(cosines, axis=0)
    rises = np.diff(np.take_along_axis(cosines, order, axis=0), axis=0, prepend=-2.0) > 1e-12
    ranks = np.empty(cosines.shape, dtype=np.int16)
    np.put_along_axis(ranks, order, rises.cumsum(axis=0), axis=0)
    return ranks, not rises.all()


def _deals(items: tuple[int, ...], sizes: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Every way to deal the items into classes of these sizes."""
    if len(sizes) == 1:
        yield items
        return
    for first in itertools.combinations(items, sizes[0]):
        for rest in _deals(tuple(item for item in items if item not in first), sizes[1:]):
            yield first + rest

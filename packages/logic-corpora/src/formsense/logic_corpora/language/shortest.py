"""`shortest`: one smallest sentence for a user's worlds, by dynamic programming or by Z3."""

import itertools
import random
from collections.abc import Iterable, Sequence
from typing import Literal

from ..errors import MAX_WORLD_VARIABLES, MAX_WORLDS, SOLVER_SECONDS, LogicError
from .formula import Formula
from .smallest import DYNAMIC_WORLDS, Smallest
from .solvers import Deadline, synthesise

_METHODS = ("auto", "dynamic", "z3")


def columns_of(worlds: Sequence[Sequence[bool]]) -> list[int]:
    """Each variable's behaviour: bit w is its value in world w."""
    return [sum(value << w for w, value in enumerate(values)) for values in zip(*worlds, strict=True)]


def shortest(
    targets: Iterable[Sequence[bool]],
    alternatives: Iterable[Sequence[bool]],
    *,
    method: Literal["auto", "dynamic", "z3"] = "auto",
    seed: int | None = None,
    timeout: float = SOLVER_SECONDS,
) -> Formula:
    """A smallest sentence of AND, OR and NOT that is true in every target and false in every alternative.

    A world gives the values of sym1, sym2, ... in order. `auto` uses dynamic programming up to 16 worlds
    and Z3 past that. With a `seed`, the sentence is drawn uniformly from all of that size, which only
    dynamic programming can do. There may be 1,024 worlds of 256 variables, but the time limit comes sooner
    unless they have a short description.

    - `targets`, `alternatives`: lists of worlds, such as [(True, False)].
    - `method`: "auto", "dynamic" or "z3".
    - `timeout`: the seconds that a solver may take.

    Returns a `Formula`.
    """
    if method not in _METHODS:
        raise LogicError(f"method must be one of {', '.join(_METHODS)}, not {method!r}.")
    true_in, false_in = _worlds(targets, "targets"), _worlds(alternatives, "alternatives")
    worlds, deadline = true_in + false_in, Deadline(timeout)
    if not worlds or len(worlds) > MAX_WORLDS:
        raise LogicError(f"Give between 1 and {MAX_WORLDS:,} worlds, not {len(worlds):,}.")
    if len(lengths := sorted({len(world) for world in worlds})) > 1:
        raise LogicError(f"All worlds must have the same number of variables; these have {lengths}.")
    if both := set(true_in) & set(false_in):
        raise LogicError(f"The world {min(both)} is both a target and an alternative.")
    columns, goal = columns_of(worlds), (1 << len(true_in)) - 1

    if method == "z3" or len(worlds) > DYNAMIC_WORLDS:
        if method == "dynamic" or seed is not None:
            raise LogicError(
                f"Dynamic programming takes at most {DYNAMIC_WORLDS} worlds, and only it can use a seed."
            )
        found = (synthesise(columns, goal, len(worlds), size, deadline) for size in itertools.count(1))
        return Formula(next(filter(None, found)))
    smallest = Smallest(columns, goal, len(worlds), deadline)
    index = 0 if seed is None else int(random.Random(str(seed)).random() * smallest.count)
    return Formula(tuple(i if isinstance(i, str) else f"sym{i + 1}" for i in smallest.sentence(index)))


def _worlds(given: Iterable[Sequence[bool]], role: str) -> list[tuple[bool, ...]]:
    try:
        worlds = [tuple(world) for world in itertools.islice(given, MAX_WORLDS + 1)]
    except TypeError:
        raise LogicError(f"{role} must be a list of worlds, such as [(True, False)].") from None
    if len(worlds) > MAX_WORLDS:
        raise LogicError(f"There are more {role} than the limit of {MAX_WORLDS:,} worlds.")
    for at, world in enumerate(worlds):
        if not 1 <= len(world) <= MAX_WORLD_VARIABLES or any(value not in (True, False) for value in world):
            raise LogicError(f"{role}[{at}] must hold 1 to {MAX_WORLD_VARIABLES} values, each True or False.")
    return list(dict.fromkeys(tuple(map(bool, world)) for world in worlds))

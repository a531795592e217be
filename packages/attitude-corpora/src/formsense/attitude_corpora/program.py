"""The linear program: how many rows go to each condition, given shares of verbs and main values."""

from collections.abc import Mapping
from fractions import Fraction
from math import floor
from typing import Any

import pulp

from .language import Language

Shares = Mapping[str, Mapping[str, float]]  # "verbs" and "main_values", or one of them


def new_program(
    language: Language, shares: Shares, size: float, least: float, most: float | None
) -> tuple[Any, list[Any]]:
    """A program with no objective yet, and its variables: counts that meet `shares` and sum to `size`."""
    program = pulp.LpProblem("allocation", pulp.LpMinimize)
    names = sorted(condition.name for condition in language.conditions)  # PuLP would mangle a user's verb
    counts = [program.add_variable(f"N{names.index(c.name):03}", least, most) for c in language.conditions]
    program += pulp.lpSum(counts) == size
    for key, parts in shares.items():
        # The last share follows from the others; stated again, rounding could make it contradict them.
        for part, share in list(parts.items())[:-1]:
            program += total(language.weights[key][part], counts) == share * size
    return program, counts


def total(weights: list[Fraction], counts: list[Any]) -> Any:
    return pulp.lpSum(float(weight) * count for weight, count in zip(weights, counts, strict=True) if weight)


def minimise(program: Any, objective: Any) -> bool:
    """Whether there is a solution. The variables hold values either way, so they cannot tell."""
    program.setObjective(pulp.lpSum([objective]))
    program.solve(pulp.HiGHS(msg=False))
    return bool(program.status == pulp.LpStatusOptimal)


def narrowest(language: Language, shares: Shares, size: int, least: int) -> list[Fraction] | None:
    """Fractional counts in the narrowest band, or None if there are none.

    Many solutions share that band. The leximin one (the smallest count as large as possible, then the second
    smallest, and so on) is unique on a convex set, so it does not matter which the solver finds first.
    """
    program, counts = new_program(language, shares, size, least, language.capacity)
    low, high = program.add_variable("low"), program.add_variable("high")
    for count in counts:
        program += count >= low
        program += count <= high
    if not minimise(program, high - low):
        return None
    program += high - low <= high.value() - low.value()

    free = counts
    while free:
        stage, level = program.copy(), program.add_variable("level")
        floors = [count >= level for count in free]
        for constraint in floors:
            stage += constraint
        if not minimise(stage, -level):
            raise RuntimeError("HiGHS found no solution to a program that it had just solved.")
        # A count whose floor has a dual price is at this level in every optimum. The prices sum to 1.
        stuck = [abs(constraint.pi) > 1e-6 for constraint in floors]
        for count, is_stuck in zip(free, stuck, strict=True):
            if is_stuck:
                count.lowBound = max(least, min(level.value(), count.value()))
        free = [count for count, is_stuck in zip(free, stuck, strict=True) if not is_stuck]
    # Snapping drops the solver's last digits, so that equal counts are exactly equal when they are rounded.
    return [Fraction(count.value()).limit_denominator(1000) for count in counts]


def twins(keys: Mapping[str, object], counts: Mapping[str, Any]) -> list[list[str]]:
    """The conditions' names, together where both their key and their count are the same."""
    groups: dict[object, list[str]] = {}
    for name, count in counts.items():
        groups.setdefault((keys.get(name, name), count), []).append(name)
    return list(groups.values())


def whole_numbers(language: Language, fractions: list[Fraction], size: int) -> dict[str, int]:
    """Round down, then hand out the rest where the condition, verb and main value lack most.

    Mirror conditions of comprehension go up together, so that rounding favours neither verb.
    """
    exact = {condition.name: value for condition, value in zip(language.conditions, fractions, strict=True)}
    counts, groups = {name: floor(value) for name, value in exact.items()}, twins(language.mirrors, exact)
    margins = [
        dict(zip(exact, ws, strict=True)) for parts in language.weights.values() for ws in parts.values()
    ]
    while left := size - sum(counts.values()):
        lacks = {name: exact[name] - count for name, count in counts.items()}
        needs = [sum(w * lacks[name] for name, w in weights.items() if w) for weights in margins]
        claims = {
            name: lack + sum(weights[name] * need for weights, need in zip(margins, needs, strict=True))
            for name, lack in lacks.items()
        }
        fitting = [group for group in groups if len(group) <= left]
        candidates = (
            [group for group in fitting if lacks[group[0]] > 0]
            or [group for group in fitting if 0 < counts[group[0]] < language.capacity]
            or [[name] for name, lack in lacks.items() if lack > 0]
        )
        for name in max(candidates, key=lambda group: claims[group[0]]):
            counts[name] += 1
    return counts

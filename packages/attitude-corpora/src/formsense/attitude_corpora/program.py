"""The linear program: how many rows go to each condition, given shares of verbs and main values."""

from collections.abc import Mapping
from fractions import Fraction
from math import floor
from typing import Any

import pulp

from .conditions import CONDITIONS, MAIN_VALUES, VERBS

Shares = Mapping[str, Mapping[str, float]]  # "verbs" and "main_values", or one of them

# What one row of each condition adds to each verb and main value. Two allowed verbs get half a row each.
WEIGHTS = {
    "verbs": {
        verb.name: [Fraction(verb.name in c.allowed_verbs, len(c.allowed_verbs)) for c in CONDITIONS]
        for verb in VERBS
    },
    "main_values": {value: [Fraction(c.main_value == value) for c in CONDITIONS] for value in MAIN_VALUES},
}


def new_program(shares: Shares, size: float, least: float, most: float | None) -> tuple[Any, list[Any]]:
    """A program with no objective yet, and its variables: counts that meet `shares` and sum to `size`."""
    program = pulp.LpProblem("allocation", pulp.LpMinimize)
    counts = [program.add_variable(condition.name, least, most) for condition in CONDITIONS]
    program += pulp.lpSum(counts) == size
    for key, parts in shares.items():
        # The last share follows from the others; stated again, rounding could make it contradict them.
        for part, share in list(parts.items())[:-1]:
            program += total(WEIGHTS[key][part], counts) == share * size
    return program, counts


def total(weights: list[Fraction], counts: list[Any]) -> Any:
    return pulp.lpSum(float(weight) * count for weight, count in zip(weights, counts, strict=True) if weight)


def minimise(program: Any, objective: Any) -> bool:
    """Whether there is a solution. The variables hold values either way, so they cannot tell."""
    program.setObjective(pulp.lpSum([objective]))
    program.solve(pulp.HiGHS(msg=False))
    return bool(program.status == pulp.LpStatusOptimal)


def narrowest(shares: Shares, size: int, least: int, most: int) -> list[Fraction] | None:
    """Fractional counts in the narrowest band, or None if there are none.

    Many solutions share that band. The leximin one (the smallest count as large as possible, then the second
    smallest, and so on) is unique on a convex set, so it does not matter which the solver finds first.
    """
    program, counts = new_program(shares, size, least, most)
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


def whole_numbers(exact: list[Fraction], size: int) -> list[int]:
    """Round down, then hand out the rest one by one where the condition, verb and main value lack most."""
    counts = [floor(value) for value in exact]
    margins = [weights for parts in WEIGHTS.values() for weights in parts.values()]
    for _ in range(size - sum(counts)):
        lacks = [value - count for value, count in zip(exact, counts, strict=True)]
        needs = [sum(w * lack for w, lack in zip(weights, lacks, strict=True) if w) for weights in margins]
        claims = {
            i: lack + sum(weights[i] * need for weights, need in zip(margins, needs, strict=True))
            for i, lack in enumerate(lacks)
            if lack > 0
        }
        counts[max(claims, key=claims.__getitem__)] += 1
    return counts

"""Ways to guess a formula's truth by counting its symbols, without working it out."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from ..language.connectives import Connective
from .trees import Node

Features = Mapping[Hashable, float]
_RIDGE, _NEWTON_STEPS = 0.1, 12
_LEANING = 1.01


@cache
def _rows(table: str, side: int) -> tuple[str, str]:
    """A connective's results where this operand is false, and where it is true."""
    if len(table) == 2:
        return table[0], table[1]
    return (table[::2], table[1::2]) if side else (table[:2], table[2:])


@cache
def direction(path: tuple[tuple[Connective, int], ...]) -> int:
    """1 if making this leaf true can only help the formula, -1 if it can only harm it, and otherwise 0."""
    changes = ({int(b) - int(a) for a, b in zip(*_rows(c.table, side), strict=True)} for c, side in path)
    return math.prod((1 in each) - (-1 in each) for each in changes)


def polarities(node: Node, worlds: Iterable[int]) -> list[int]:
    """The occurrences of symbols that each world favours, less the others. AND and OR are alike to it."""
    leaves = [(symbol, direction(path)) for symbol, path in node.leaves()]
    return [sum(way if world >> symbol & 1 else -way for symbol, way in leaves) for world in worlds]


def true_parts(node: Node, world: int, path: tuple[tuple[Connective, int], ...] = ()) -> int:
    """The polarity count of the outermost two-place connective's operands, each taken at its true value."""
    if node.connective is None or any(each.arity == 2 for each, _ in path):
        return direction(path) * (2 * node.holds(world) - 1)
    return sum(
        true_parts(operand, world, (*path, (node.connective, side)))
        for side, operand in enumerate(node.operands)
    )


def leaning(node: Node, world: int, table: str) -> float:
    """The count of true parts, with a little more weight where a connective with this table joins them."""
    main = node
    while len(main.operands) == 1:
        (main,) = main.operands
    is_favoured = main.connective is not None and main.connective.table == table
    return true_parts(node, world) * (_LEANING if is_favoured else 1)


def joined_counts(node: Node, world: int) -> float:
    """Composes at the top alone: the log-probability of truth, if each main part's count is its log-odds."""
    return math.log(_chance(node, world))


def _chance(node: Node, world: int) -> float:
    if node.connective is None or len(node.operands) > 1:
        counts = [polarities(each, [world])[0] for each in node.operands or [node]]
        chances = [1 / (1 + math.exp(-count)) for count in counts]
    else:
        chances = [_chance(node.operands[0], world)]
    rows = product(*((1 - chance, chance) for chance in chances))
    table = node.connective.table if node.connective else "01"
    return sum(math.prod(row) for row, value in zip(rows, table, strict=True) if value == "1")


def by_path(node: Node, world: int) -> Features:
    """The same count, kept apart for each series of connectives that a symbol can stand under."""
    found: Counter[Hashable] = Counter()
    for symbol, path in node.leaves():
        key = tuple((c.name, side * (c.table[1:2] != c.table[2:3])) for c, side in path)
        found[key] += 2 * (world >> symbol & 1) - 1
    return found


def fitted(pairs: Sequence[tuple[Features, Features]]) -> Callable[[Features], float]:
    """A weighted count that tends to be higher for the first of a pair, by logistic regression."""
    keys = {
        key: at for at, key in enumerate(dict.fromkeys(key for pair in pairs for own in pair for key in own))
    }
    gaps, weights = np.zeros((len(pairs), len(keys))), np.zeros(len(keys))
    for row, pair in zip(gaps, pairs, strict=True):
        for own, sign in zip(pair, (1, -1), strict=True):
            row[[keys[key] for key in own]] += sign * np.array(list(own.values()))
    for _ in range(_NEWTON_STEPS):
        wrong: Any = (1 - np.tanh(gaps @ weights / 2)) / 2
        curvature = (gaps.T * (wrong * (1 - wrong))) @ gaps + _RIDGE * np.eye(len(keys))
        weights += np.linalg.solve(curvature, gaps.T @ wrong - _RIDGE * weights)
    return lambda own: round(float(sum(weights[keys[key]] * n for key, n in own.items() if key in keys)), 9)


def forced(node: Node, symbol: int) -> int:
    """The occurrences of a symbol that their own connective needs true, less those that it needs false.

    With AND, OR and NOT, this counts the literals directly under an AND, or under a negated OR.
    """
    total = 0
    for other, path in node.leaves():
        if other == symbol:
            last = max((at for at, (c, _) in enumerate(path) if c.arity == 2), default=-1)
            if last < 0:
                total += direction(path)
            elif wanted := direction(path[:last]):
                connective, side = path[last]
                false, true = ("01"[wanted > 0] in rows for rows in _rows(connective.table, side))
                total += (true - false) * direction(path[last + 1 :])
    return total

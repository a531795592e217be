"""Smallest sentences that are true in some worlds and false in others.

A sentence's behaviour is its truth table over just those worlds. Every part of a smallest sentence is a
smallest sentence for its own behaviour, so behaviours can be found in order of size.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from .connectives import STANDARD, Language
from .formula import apply, given_left
from .solvers import Deadline

DYNAMIC_WORLDS = 16


class Smallest:
    """All smallest sentences with the behaviour `goal`, numbered from 0 to `count` - 1.

    The numbering decides the rows of `informativity`, so it must never change. `count` is 0 if the
    connectives cannot express the goal.
    """

    def __init__(
        self,
        columns: Sequence[int],
        goal: int,
        worlds: int,
        deadline: Deadline,
        language: Language = STANDARD,
    ) -> None:
        self._goal, self.language = goal, language
        # For each behaviour that a smallest sentence passes through: (sentences, top item, operands).
        self._ways: dict[int, list[tuple[int, int | str, tuple[int, ...]]]] = {}
        self._counts: dict[int, int] = {}
        self._columns, self._everywhere = columns, (1 << worlds) - 1
        levels = _levels(columns, goal, self._everywhere, language, deadline)
        self.count = self._count(goal, len(levels) - 1, levels) if goal in levels[-1] else 0

    def _count(self, behaviour: int, size: int, levels: list[set[int]]) -> int:
        if behaviour in self._counts:
            return self._counts[behaviour]
        ways = self._ways[behaviour] = [(1, v, ()) for v, c in enumerate(self._columns) if c == behaviour]
        everywhere = self._everywhere
        for connective in self.language.unary if size > 1 else ():
            operands = {"10": [behaviour ^ everywhere], "01": []}.get(connective.table)
            if operands is None:  # a constant takes any operand
                constant = apply(connective.table, [0], everywhere)
                operands = sorted(levels[size - 1]) if constant == behaviour else []
            for a in operands:
                if a in levels[size - 1]:
                    ways.append((self._count(a, size - 1, levels), connective.sign, (a,)))
        for connective in self.language.binary if size > 2 else ():
            for left, a, b in _operands(connective.table, behaviour, levels[: size - 1], everywhere):
                count = self._count(a, left, levels) * self._count(b, size - 1 - left, levels)
                ways.append((count, connective.sign, (a, b)))
        self._counts[behaviour] = sum(way[0] for way in ways)
        return self._counts[behaviour]

    def sentence(self, index: int, behaviour: int | None = None) -> tuple[int | str, ...]:
        """One of the sentences in postfix, with each variable as the position of its column."""
        for count, top, operands in self._ways[self._goal if behaviour is None else behaviour]:
            if index < count:
                items: tuple[int | str, ...] = ()
                for operand in operands:
                    index, own = divmod(index, self._counts[operand])
                    items += self.sentence(own, operand)
                return (*items, top)
            index -= count
        raise IndexError(index)


def _operands(
    table: str, wanted: int, levels: list[set[int]], everywhere: int
) -> Iterator[tuple[int, int, int]]:
    """The left size and both behaviours of all operands that give `wanted`. Sizes add up to len(levels)."""
    # For each row of the table, the worlds where it would give the wrong value.
    ff, ft, tf, tt = (wanted ^ everywhere if row == "1" else wanted for row in table)
    left_true, left_fixed, right_true, right_fixed = ff & ft, ff & ft | tf & tt, ff & tf, ff & tf | ft & tt
    for left in range(1, len(levels)):
        lefts = sorted([a for a in levels[left] if a & left_fixed == left_true])
        if not lefts:
            continue
        level = levels[len(levels) - left]
        rights = sorted([b for b in level if b & right_fixed == right_true])
        for a in lefts:
            true, false = ff & ~a | tf & a, ft & ~a | tt & a  # where the right operand has to be so
            fixed = true | false
            if not true & false:
                for b in level & {true} if fixed == everywhere else rights:
                    if b & fixed == true:
                        yield left, a, b


def _levels(
    columns: Sequence[int], goal: int, everywhere: int, language: Language, deadline: Deadline
) -> list[set[int]]:
    """For each size up to the goal's, the behaviours whose smallest sentences have that size.

    The last level lacks the goal if no sentence has it.
    """
    levels, known, largest = [set(), set(columns)], set(columns), 1
    tables, unary = _tables(language, everywhere)
    while goal not in known and (size := len(levels)) <= 2 * largest + 1:
        found = {base ^ flips & behaviour for base, flips in unary for behaviour in levels[-1]}
        for left in range(1, (size + 1) // 2):
            if goal not in found:  # of the last level, only the goal is ever used
                found |= _combine(levels[left], levels[size - 1 - left], tables, everywhere, deadline)
        levels.append(found - known)
        known |= found
        largest = size if levels[-1] else largest
    return levels


@lru_cache(maxsize=256)
def _tables(language: Language, everywhere: int) -> tuple[list[tuple[int, ...]], list[tuple[int, int]]]:
    """Binary connectives, with their operands either way round, as the masks of p ^ q&a ^ (r ^ s&a)&b, and
    unary ones as those of p ^ r&b."""
    binary: list[tuple[int, ...]] = []
    for table in {t for c in language.binary for t in (c.table, "".join(c.table[i] for i in (0, 2, 1, 3)))}:
        (p, r), (pq, rs) = given_left(table, 0, everywhere), given_left(table, everywhere, everywhere)
        binary.append((p, p ^ pq, r, r ^ rs))
    return binary, [given_left(c.table * 2, 0, everywhere) for c in language.unary]


def _combine(
    left: set[int], right: set[int], tables: list[tuple[int, ...]], everywhere: int, deadline: Deadline
) -> set[int]:
    if len(left) * len(right) < 500:
        return {p ^ q & a ^ (r ^ s & a) & b for p, q, r, s in tables for a in left for b in right}
    reached = np.zeros(everywhere + 1, bool)
    few, many = (np.fromiter(side, np.intp) for side in sorted((left, right), key=len))
    for start in range(0, len(few), 16):
        deadline.left()
        a = few[start : start + 16, None]
        for p, q, r, s in tables:
            behaviours = (r ^ s & a) & many
            if p or q:
                behaviours ^= p ^ q & a
            reached[behaviours] = True
    return set(np.flatnonzero(reached).tolist())

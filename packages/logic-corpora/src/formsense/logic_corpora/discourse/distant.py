"""Formulas whose truth turns on two symbols that stand far apart, so that no sum of local scores follows it.

Such a formula says that x and y agree, or that they differ, as "x and y, or else not x and not y" does. No
run of `WINDOW` tokens holds both an x and a y. Whatever adds up scores for such runs therefore changes by
the same amount when x changes, whatever y is. But the formula's truth changes in opposite directions.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import Any, NamedTuple

import numpy as np

from ..language.connectives import Connective
from ..language.formula import apply
from .drawing import Asked, Drawer, Drawn
from .trees import Grammar, binary_form

WINDOW = 9
LEAST_DEPTH = 5  # a shallower formula has no room to keep x and y so far apart
_PART_GAMMA = 0.8  # of the two main parts, which are drawn alike for every corpus
_PART_DRAWS = 40_000
_TRIES = 40_000
_EACH_KIND = 2  # formulas of a form whose twin is true, and as many whose twin is false
# A table over a square has a bit for each of its four worlds, in which x and y are FF, FT, TF and TT.
_ALL = 0b1111
_AGREE = 0b1001
_DIFFER = 0b0110


class Square(NamedTuple):
    """Four worlds that differ only in two symbols."""

    x: int
    y: int
    first: int  # the world in which both are false

    @property
    def worlds(self) -> list[int]:
        return [self.first | a << self.x | b << self.y for a, b in product((0, 1), repeat=2)]


class Part(NamedTuple):
    drawn: Drawn
    depth: int


class Joining(NamedTuple):
    square: Square
    left: Part
    right: Part
    main: Connective
    twin: Connective


def distant_reversals(drawer: Drawer, forms: int) -> list[Asked]:
    """Four items for each of up to `forms` forms, the shortest of the drawer's depth that training lacks.

    An item has a formula, and its twin with another main connective. Of its four worlds, the first two make
    the formula true. The twin is true in all four worlds in two items of a form, and false in the other two.
    """
    by_form: dict[tuple[int, int], tuple[dict[Any, Joining], ...]] = defaultdict(lambda: ({}, {}))
    for each, twin_is_true in _joinings(drawer):
        left, right = each.left.drawn, each.right.drawn
        form = binary_form(*sorted((left.node.form, right.node.form)))
        if drawer.is_tested(form):
            by_form[left.node.end + right.node.end, form][twin_is_true][left.formula, right.formula] = each
    complete = [key for key, kinds in by_form.items() if min(map(len, kinds)) >= _EACH_KIND]
    complete.sort(key=lambda key: key[0])
    kinds = [kind for key in complete[:forms] for kind in by_form[key]]
    return [_item(drawer, each) for kind in kinds for each in islice(kind.values(), _EACH_KIND)]


def _item(drawer: Drawer, joining: Joining) -> Asked:
    square, left, right, main, twin = joining
    formulas = [drawer.joined(left.drawn, each, right.drawn) for each in (main, twin)]
    return formulas, sorted(square.worlds, key=formulas[0].node.holds, reverse=True)


def _joinings(drawer: Drawer) -> Iterator[tuple[Joining, bool]]:
    """Random pairs of parts that make a distant reversal, each with the truth value of its twin."""
    grammar = drawer.grammar
    pools = _parts(drawer)
    kinds = [
        (square, pools[square][a], pools[square][b], main, twin, value)
        for square in pools
        for a, b in product(pools[square], repeat=2)
        for main, twin in product(grammar.language.binary, repeat=2)
        if apply(main.table, [a, b], _ALL) in (_AGREE, _DIFFER)
        and (value := apply(twin.table, [a, b], _ALL)) in (0, _ALL)
    ]
    if not kinds:
        return
    sizes = np.array([len(lefts) * len(rights) for _, lefts, rights, *_ in kinds])
    chosen = drawer.rng.choice(len(kinds), _TRIES, p=sizes / sizes.sum())
    for at, (one, other) in zip(chosen.tolist(), drawer.rng.random((_TRIES, 2)).tolist(), strict=True):
        square, lefts, rights, main, twin, value = kinds[at]
        left = lefts[int(one * len(lefts))]
        right = rights[int(other * len(rights))]
        if 1 + max(left.depth, right.depth) == grammar.depth and _are_far_apart(
            grammar, f"{left.drawn.text} {main.sign} {right.drawn.text}", square.x, square.y
        ):
            yield Joining(square, left, right, main, twin), bool(value)


def _parts(drawer: Drawer) -> dict[Square, dict[int, list[Part]]]:
    """Formulas that depend on both symbols of a square and keep them far apart, by their table over it."""
    whole = drawer.grammar
    grammar = Grammar(whole.language, len(whole.names), whole.depth - 1, _PART_GAMMA)
    texts, formulas = (
        each.to_pylist() for each in grammar.write(grammar.draw(drawer.rng, _PART_DRAWS), drawer.rng)
    )
    pools: dict[Square, dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for text, formula in zip(texts, formulas, strict=True):
        if text.count(" ") <= WINDOW:
            continue
        for x, y in combinations(range(len(grammar.names)), 2):
            if not _are_far_apart(grammar, text, x, y):
                continue
            node = grammar.read(text)
            depth = 1 + max(len(path) for _, path in node.leaves())
            for first in range(grammar.worlds):
                if first & (1 << x | 1 << y):
                    continue
                square = Square(x, y, first)
                table = sum(node.holds(world) << at for at, world in enumerate(square.worlds))
                if table.bit_count() % 2:
                    pools[square][table].append(Part(Drawn(text, formula, node), depth))
    return pools


def _are_far_apart(grammar: Grammar, text: str, x: int, y: int) -> bool:
    """Whether the text has both symbols, and never within one window."""
    words = text.split()
    xs, ys = ([at for at, word in enumerate(words) if word == grammar.names[each]] for each in (x, y))
    return min((abs(a - b) for a, b in product(xs, ys)), default=0) >= WINDOW

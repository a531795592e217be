"""Joins two parts into a formula of an unseen form, in which two symbols stand far apart.

No run of `WINDOW` tokens holds both an x and a y. Whatever adds up scores for such runs therefore changes by
the same amount when x changes, whatever y is.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from .drawing import Drawer, Drawn
from .trees import Grammar, Node, binary_form

WINDOW = 9
LEAST_DEPTH = 5  # a shallower formula has too little room
_PART_GAMMA = 0.8  # of the two main parts, which are drawn alike for every corpus
_TRIES = 40_000


class Square(NamedTuple):
    """Four worlds that differ only in two symbols."""

    x: int
    y: int
    first: int  # the world in which both are false

    @property
    def worlds(self) -> list[int]:
        """Those in which x and y are FF, FT, TF and TT."""
        return [self.first | a << self.x | b << self.y for a, b in product((0, 1), repeat=2)]

    def table(self, node: Node) -> int:
        """A bit for each of the four worlds."""
        return sum(node.holds(world) << at for at, world in enumerate(self.worlds))


class Part(NamedTuple):
    drawn: Drawn
    depth: int


class Pool(NamedTuple):
    """Any of the left parts can be joined to any of the right ones."""

    square: Square
    lefts: Sequence[Part]
    rights: Sequence[Part]


class Form(NamedTuple):
    length: int
    number: int


def squares(grammar: Grammar, x: int, y: int) -> list[Square]:
    return [Square(x, y, first) for first in range(grammar.worlds) if not first & (1 << x | 1 << y)]


def far_apart(grammar: Grammar, text: str) -> list[tuple[int, int]]:
    """Each two symbols that the text has, but never within one window."""
    names = grammar.names
    places = [(at, names.index(word)) for at, word in enumerate(text.split()) if word in names]
    near = {(x, y) for (a, x), (b, y) in combinations(places, 2) if b - a < WINDOW}
    symbols = sorted({symbol for _, symbol in places})
    return [(x, y) for x, y in combinations(symbols, 2) if (x, y) not in near and (y, x) not in near]


def draw_parts(drawer: Drawer, count: int, *, with_far_symbols: bool = False) -> Iterator[Part]:
    whole = drawer.grammar
    grammar = Grammar(whole.language, len(whole.names), whole.depth - 1, _PART_GAMMA)
    texts, formulas = grammar.write(grammar.draw(drawer.rng, count), drawer.rng)
    for text, formula in zip(texts.to_pylist(), formulas.to_pylist(), strict=True):
        if not with_far_symbols or (text.count(" ") > WINDOW and far_apart(grammar, text)):
            node = grammar.read(text)
            yield Part(Drawn(text, formula, node), 1 + max(len(path) for _, path in node.leaves()))


def joinings(drawer: Drawer, pools: Sequence[Pool]) -> Iterator[tuple[int, Form, Drawn, Drawn]]:
    """Different random pairs of parts that will do, each with the number of its pool and its form."""
    sizes = np.array([len(each.lefts) * len(each.rights) for each in pools])
    if not sizes.any():
        return
    chosen = drawer.rng.choice(len(pools), _TRIES, p=sizes / sizes.sum())
    seen = set()
    for at, (one, other) in zip(chosen.tolist(), drawer.rng.random((_TRIES, 2)).tolist(), strict=True):
        square, lefts, rights = pools[at]
        left, left_depth = lefts[int(one * len(lefts))]
        right, right_depth = rights[int(other * len(rights))]
        form = binary_form(*sorted((left.node.form, right.node.form)))
        if 1 + max(left_depth, right_depth) != drawer.grammar.depth or not drawer.is_tested(form):
            continue
        if (left.formula, right.formula) in seen:
            continue
        if (square.x, square.y) in far_apart(drawer.grammar, f"{left.text} & {right.text}"):
            seen.add((left.formula, right.formula))
            yield at, Form(left.node.end + right.node.end, form), left, right

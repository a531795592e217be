"""Distant reversals: formulas which say that two far-apart symbols agree, or that they differ.

One is "x and y, or else not x and not y". A sum of local scores moves the same way when x changes, whatever
y is, but the formula's truth moves in opposite directions.
"""

from collections import defaultdict
from itertools import product
from typing import Any

from ..language.formula import apply
from .apart import Form, Part, Pool, Square, draw_parts, far_apart, joinings, squares
from .drawing import Asked, Drawer

_PART_DRAWS = 40_000
_EACH_CONNECTIVE = 2  # items of a form
_ALL, _AGREE, _DIFFER = 0b1111, 0b1001, 0b0110  # tables over a square


def distant_reversals(drawer: Drawer, forms: int) -> list[Asked]:
    """Four items for each of up to `forms` forms, the shortest of the drawer's depth that training lacks.

    Of an item's four worlds, the first two make the formula true. A form has two items for each of the
    language's first two connectives, and says "agree" under one of them and "differ" under the other.
    Half of the forms have it each way round, so that neither a form nor a connective gives that away.
    """
    connectives = drawer.grammar.language.binary[:2]
    pools, meanings = [], []
    for square, parts in _parts(drawer).items():
        for a, b, (which, connective) in product(parts, parts, enumerate(connectives)):
            table = apply(connective.table, [a, b], _ALL)
            if table in (_AGREE, _DIFFER):
                pools.append(Pool(square, parts[a], parts[b]))
                meanings.append((which, which ^ (table == _AGREE)))

    found: list[dict[Form, tuple[list[Any], ...]]] = [defaultdict(lambda: ([], [])) for _ in range(2)]
    for at, form, left, right in joinings(drawer, pools):
        which, way_round = meanings[at]
        found[way_round][form][which].append((pools[at].square, left, connectives[which], right))

    halves: list[list[Form]] = []
    for own in found:
        complete = [form for form, both in own.items() if min(map(len, both)) >= _EACH_CONNECTIVE]
        unused = [form for form in complete if not any(form in half for half in halves)]
        halves.append(sorted(unused, key=lambda form: form.length)[: forms // 2])

    items: list[Asked] = []
    for pair in zip(*halves, strict=False):
        for own, form in zip(found, pair, strict=True):
            for square, *pieces in (each for listed in own[form] for each in listed[:_EACH_CONNECTIVE]):
                formula = drawer.joined(*pieces)
                items.append(([formula], sorted(square.worlds, key=formula.node.holds, reverse=True)))
    return items


def _parts(drawer: Drawer) -> dict[Square, dict[int, list[Part]]]:
    """Formulas that depend on both symbols of a square and keep them far apart, by their table over it."""
    found: dict[Square, dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in draw_parts(drawer, _PART_DRAWS, with_far_symbols=True):
        for x, y in far_apart(drawer.grammar, part.drawn.text):
            for square in squares(drawer.grammar, x, y):
                table = square.table(part.drawn.node)
                if table.bit_count() % 2:
                    found[square][table].append(part)
    return found

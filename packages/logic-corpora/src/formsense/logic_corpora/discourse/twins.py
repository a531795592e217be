"""Twins: two formulas with the same two main parts, joined by different connectives.

One part's truth turns on x and the other's on y, so four worlds give the connective's whole truth table.
The two symbols stand far apart. One of them occurs as often under a NOT as not, as x does in "not x, or
else x and z", so that no count of true symbols follows its part.
"""

from collections import defaultdict
from itertools import combinations, permutations, product

from .apart import Form, Part, Pool, draw_parts, joinings, squares
from .counting import polarities
from .drawing import Asked, Drawer, Drawn

_PART_DRAWS = 12_000
_EACH_FORM = 2


def twins(drawer: Drawer, forms: int) -> list[Asked]:
    """Two items for each of up to `forms` forms, the shortest of the drawer's depth that training lacks.

    An item has the parts joined by the language's first connective and by its second, and four worlds.
    """
    pools = _pools(drawer)
    found: dict[Form, list[tuple[Drawn, Drawn, list[int]]]] = defaultdict(list)
    for at, form, left, right in joinings(drawer, pools):
        found[form].append((left, right, pools[at].square.worlds))
    complete = [form for form, own in found.items() if len(own) >= _EACH_FORM]
    complete.sort(key=lambda form: form.length)
    return [
        ([drawer.joined(left, each, right) for each in drawer.grammar.language.binary[:2]], worlds)
        for form in complete[:forms]
        for left, right, worlds in found[form][:_EACH_FORM]
    ]


def _pools(drawer: Drawer) -> list[Pool]:
    grammar = drawer.grammar
    symbols = range(len(grammar.names))
    # By the deciding symbol, the absent one, the world in which both are false, and whether the count ties.
    parts: dict[tuple[int, int, int, bool], list[Part]] = defaultdict(list)
    for part in draw_parts(drawer, _PART_DRAWS):
        node = part.drawn.node
        present = {symbol for symbol, _ in node.leaves()}
        for x, y in product(sorted(present), sorted(set(symbols) - present)):
            without, with_x = polarities(node, [0, 1 << x])
            for square in squares(grammar, x, y):
                if node.holds(square.first) != node.holds(square.first | 1 << x):
                    parts[x, y, square.first, without == with_x].append(part)
    return [
        Pool(square, parts[x, y, square.first, left_ties], parts[y, x, square.first, right_ties])
        for pair in combinations(symbols, 2)
        for square in squares(grammar, *pair)
        for x, y in permutations(pair)
        for left_ties, right_ties in product((False, True), repeat=2)
        if left_ties or right_ties
    ]

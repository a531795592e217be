"""The questions that show whether a model of a discourse corpus has learned what the connectives mean."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import LogicError
from ..language.connectives import TABLES
from . import counting
from .apart import LEAST_DEPTH
from .corpus import Discourse, values
from .distant import distant_reversals
from .drawing import Asked, Drawer, Drawn
from .interchanges import interchange_pairs
from .trees import END
from .twins import twins

_FITTED_ON = 1500  # pairs, for a weighted count
_CANDIDATES = 50  # formulas that are tried for each that is wanted
_SHALLOWEST_REVERSAL = 4
# Each test's own series of random numbers. One that is drawn at several depths adds the depth.
_TABLES, _REVERSED, _FITTING, _INTERCHANGES, _BY_DEPTH, _DISTANT, _TWINS = 0, 2, 3, 5, 10, 20, 30
Question = dict[str, Any]


def meaning_tests(discourse: Discourse, *, size: int = 400, repeats: int = 3) -> dict[str, Any]:
    """The items of each test, for one corpus.

    An item is a list of questions about one formula in several worlds. A question asks how probable the words
    `asked` are after the words `given`, which give a world by saying each symbol, or its negation, `repeats`
    times. It also has whether the formula is `true`, and its score by seven baselines: `polarity`,
    `weighted`, `parts`, `under_and`, `under_or`, `joined` and `memory`.

    - `discourse`: the corpus, as a `Discourse`.
    - `size`: the items of `reversed`. For every 25 of them, `distant` and `twins` have two forms.

    Returns a dictionary with these keys.

    - `tables`: items with one connective, in the four worlds of its truth table.
    - `reversed`: items with a formula of a held-out form, in a true world and a false one.
    - `by_depth`: for each depth from 4 to one beyond training, items of that kind.
    - `distant`: the same for each depth from 5, with the distant reversals. An item has a formula in two
      worlds where it is true and two where it is false.
    - `twins`: for the same depths, a formula in four worlds, and then its twin in the same four.
    - `interchanges`: pairs for `formsense.trainers.interchange`.
    """
    if not (isinstance(size, int) and isinstance(repeats, int) and size >= 4 and repeats >= 1):
        raise LogicError("size must be a whole number from 4, and repeats one from 1.")
    deepest = discourse.config.max_depth
    asked: dict[tuple[str, int], tuple[Drawer, list[Asked]]] = {}
    drawer = Drawer(discourse, _TABLES, repeats)
    asked["tables", 0] = drawer, list(_tables(drawer, size // 4))
    for depth in range(_SHALLOWEST_REVERSAL, deepest + 2):
        drawer = Drawer(discourse, _REVERSED if depth == deepest else _BY_DEPTH + depth, repeats, depth)
        pairs = size // 2 if depth == deepest else size // 4
        asked["by_depth", depth] = drawer, list(islice(_reversed(drawer), 2 * pairs))
    forms = max(2, size // 25 * 2)
    for depth in range(LEAST_DEPTH, deepest + 2):
        drawer = Drawer(discourse, _DISTANT + depth, repeats, depth)
        asked["distant", depth] = drawer, distant_reversals(drawer, forms)
        drawer = Drawer(discourse, _TWINS + depth, repeats, depth)
        asked["twins", depth] = drawer, twins(drawer, forms)

    examples = islice(_tied(Drawer(discourse, _FITTING, repeats)), _FITTED_ON)
    weighted = counting.fitted(
        [(counting.by_path(d.node, a), counting.by_path(d.node, b)) for (d,), (a, b) in examples]
    )
    memory = _remembered(discourse, {d.formula for _, own in asked.values() for each, _ in own for d in each})

    def item(drawer: Drawer, formulas: Sequence[Drawn], worlds: Sequence[int]) -> list[Question]:
        return [
            {
                "given": f"{given} {drawn.text} <sep>" if drawer.labelled else given,
                "asked": "T" if drawer.labelled else f"{drawn.text} {END}",
                "connective": drawn.node.connective and drawn.node.connective.name,
                "true": drawn.node.holds(world),
                "polarity": counting.polarities(drawn.node, [world])[0],
                "weighted": weighted(counting.by_path(drawn.node, world)),
                "parts": counting.true_parts(drawn.node, world),
                "under_and": counting.leaning(drawn.node, world, TABLES["AND"]),
                "under_or": counting.leaning(drawn.node, world, TABLES["OR"]),
                "joined": counting.joined_counts(drawn.node, world),
                "memory": memory[drawn.formula, values(drawer.grammar, world)],
            }
            for drawn, (world, given) in product(formulas, zip(worlds, drawer.giving(worlds), strict=True))
        ]

    found: dict[str, dict[int, list[list[Question]]]] = defaultdict(dict)
    for (name, depth), (drawer, own) in asked.items():
        found[name][depth] = [item(drawer, *each) for each in own]
    return {
        **found,
        "tables": found["tables"][0],
        "reversed": found["by_depth"][deepest],
        "interchanges": interchange_pairs(Drawer(discourse, _INTERCHANGES, repeats), size // 4 * 2),
    }


def _tables(drawer: Drawer, count: int) -> Iterator[Asked]:
    """Each two-place connective in turn, between the same two symbols, which are FF, FT, TF and TT."""
    grammar = drawer.grammar
    for _ in range(count):
        p, q = drawer.rng.permutation(len(grammar.names))[:2].tolist()
        others = drawer.one_of(range(grammar.worlds)) & ~(1 << p | 1 << q)
        for connective in grammar.language.binary:
            text, formula = (
                f"( {grammar.names[p]} {word} {grammar.names[q]} )"
                for word in (drawer.one_of(connective.tokens), connective.sign)
            )
            yield (
                [Drawn(text, formula, grammar.read(text))],
                [others | a << p | b << q for a, b in product((0, 1), repeat=2)],
            )


def _tied(drawer: Drawer) -> Iterator[Asked]:
    """What the weighted count is fitted to: a true world and a false one, with the same polarity count."""
    worlds = range(drawer.grammar.worlds)
    contingent = drawer.formulas(tested=False, table=lambda table: 0 < table < drawer.grammar.everywhere)
    for drawn in islice(contingent, _CANDIDATES * _FITTED_ON):
        node, counts = drawn.node, counting.polarities(drawn.node, worlds)
        if ties := [
            (a, b)
            for a, b in product(worlds, worlds)
            if counts[a] == counts[b] and node.holds(a) > node.holds(b)
        ]:
            yield [drawn], drawer.one_of(ties)


def _reversed(drawer: Drawer) -> Iterator[Asked]:
    """Two items in a row. One symbol makes the formula true in the first, and false in the second.

    Whatever adds up a score for each symbol changes by the same amount in both, and so gets exactly one
    right.
    """
    grammar = drawer.grammar

    @cache
    def reversals(table: int) -> list[tuple[int, int, int]]:
        found = []
        for bit in (1 << symbol for symbol in range(len(grammar.names))):
            effects = {
                w: (table >> (w | bit) & 1) - (table >> w & 1) for w in range(grammar.worlds) if not w & bit
            }
            found += [
                (bit, up, down) for up, down in product(effects, effects) if effects[up] - effects[down] == 2
            ]
        return found

    for drawn in drawer.formulas(tested=True, table=reversals):
        bit, up, down = drawer.one_of(reversals(drawn.node.table))
        yield [drawn], (up | bit, up)
        yield [drawn], (down, down | bit)


def _remembered(discourse: Discourse, formulas: set[str]) -> Counter[tuple[str, str]]:
    """How often training has each formula as true in each world. A text's is that of its first sentence."""
    counts: Counter[tuple[str, str]] = Counter()
    for table in discourse.rows("train"):
        if "target" in table.column_names:
            table = table.filter(pc.equal(table["target"], "T"))
        said = pc.list_slice(table["formulas"].combine_chunks(), int("text" in table.column_names))
        worlds = pc.list_element(table["worlds"], 0).take(pc.list_parent_indices(said))
        wanted = pc.is_in(said.flatten(), pa.array(formulas))
        counts.update(
            zip(*(each.filter(wanted).to_pylist() for each in (said.flatten(), worlds)), strict=True)
        )
    return counts

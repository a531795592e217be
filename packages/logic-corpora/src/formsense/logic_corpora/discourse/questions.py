"""The questions that show whether a model of a discourse corpus has learned what the connectives mean."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, islice, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import LogicError
from . import counting
from .corpus import Discourse, values
from .drawing import Drawer, Drawn
from .interchanges import interchange_pairs
from .trees import END

_FITTED_ON = 1500  # pairs, for a weighted count
_CANDIDATES = 50  # formulas that are tried for each that is wanted
_REVERSALS_TRIED = 4  # likewise, since reversals are rare and slow to find
Question = dict[str, Any]
Asked = tuple[Sequence[Drawn], Sequence[int]]  # formulas, and the worlds in which to ask about each


def meaning_tests(discourse: Discourse, *, size: int = 400, repeats: int = 3) -> dict[str, Any]:
    """Up to `size` items of each test, for one corpus.

    A text gives its world by saying each symbol, or its negation, `repeats` times.
    `tables`, `tied`, `reversed` and `exchanged` are lists of items. An item is a list of questions about one
    formula in several worlds, and in `exchanged` it goes on with a second formula in the same worlds.
    A question asks how probable the words `asked` are after the words `given`. It also has whether the
    formula is `true`, and its score by four baselines: `polarity`, `weighted`, `parts` and `memory`.
    `entailments` has a `conclusion` with three `premises`, which entail it, leave it open and contradict it.
    `interchanges` has pairs for `formsense.trainers.interchange`.

    - `discourse`: the corpus, as a `Discourse`.

    Returns a dictionary with these six keys.
    """
    if not (isinstance(size, int) and isinstance(repeats, int) and size >= 4 and repeats >= 1):
        raise LogicError("size must be a whole number from 4, and repeats one from 1.")
    tables, tied, reversals, fitting, entailments, parts, exchanges = (
        Drawer(discourse, at, repeats) for at in range(7)
    )
    examples = islice(_tied(fitting, _FITTED_ON, unseen=False), _FITTED_ON)
    weighted = counting.fitted(
        [(counting.by_path(d.node, a), counting.by_path(d.node, b)) for (d,), (a, b) in examples]
    )
    asked = {
        "tables": (tables, list(_tables(tables, size // 4))),
        "tied": (tied, list(islice(_tied(tied, size, unseen=True), size))),
        "reversed": (reversals, list(islice(_reversed(reversals), size - size % 2))),
        "exchanged": (exchanges, list(islice(_exchanged(exchanges, size), size // 4 * 2))),
    }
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
                "memory": memory[drawn.formula, values(drawer.grammar, world)],
            }
            for drawn, (world, given) in product(formulas, zip(worlds, drawer.giving(worlds), strict=True))
        ]

    return {name: [item(drawer, *each) for each in own] for name, (drawer, own) in asked.items()} | {
        "entailments": [] if entailments.labelled else _entailments(entailments, size // 2),
        "interchanges": interchange_pairs(parts, size // 4 * 2),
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


def _tied(drawer: Drawer, size: int, *, unseen: bool) -> Iterator[Asked]:
    """A world where the formula is true, and one where it is false, with the same polarity count."""
    worlds = range(drawer.grammar.worlds)
    contingent = drawer.formulas(unseen=unseen, table=lambda table: 0 < table < drawer.grammar.everywhere)
    for drawn in islice(contingent, _CANDIDATES * size):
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

    for drawn in drawer.formulas(unseen=True, table=reversals):
        bit, up, down = drawer.one_of(reversals(drawn.node.table))
        yield [drawn], (up | bit, up)
        yield [drawn], (down, down | bit)


def _exchanged(drawer: Drawer, size: int) -> Iterator[Asked]:
    """Reversals, each beside the same two parts under a connective that makes them true in all four worlds.

    The change of world should matter to the first formula and not to the second. A count of true parts
    changes alike for both.
    """
    reversals = islice(_reversed(drawer), _REVERSALS_TRIED * size)
    for ((drawn,), up), (_, down) in zip(reversals, reversals, strict=False):
        for other in drawer.exchanged(drawn):
            if all(map(other.node.holds, (*up, *down))):
                yield [drawn, other], up
                yield [drawn, other], down
                break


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


def _entailments(drawer: Drawer, size: int) -> list[dict[str, Any]]:
    contingent = drawer.formulas(unseen=False, table=lambda table: 0 < table < drawer.grammar.everywhere)
    pool = list(islice(contingent, size + _FITTED_ON))
    tables, sets = np.array([each.node.table for each in pool]), []
    for conclusion in pool:
        both = tables & conclusion.node.table
        kinds = (both == tables) & (both != conclusion.node.table), (both != tables) & (both > 0), both == 0
        sets.append(
            [pool[drawer.one_of(np.flatnonzero(kind))] for kind in kinds] if all(map(np.any, kinds)) else []
        )
    usable = [(conclusion, premises) for conclusion, premises in zip(pool, sets, strict=True) if premises]
    features = [
        [counting.of_two(each.node, conclusion.node) for each in premises] for conclusion, premises in usable
    ]
    weighted = counting.fitted(
        list(chain(*(((own[0], own[1]), (own[0], own[2])) for own in features[size:])))
    )
    return [
        {
            "conclusion": f"{conclusion.text} {END}",
            "premises": [f"{each.text} {END}" for each in premises],
            "weighted": list(map(weighted, own)),
        }
        for (conclusion, premises), own in zip(usable[:size], features, strict=False)
    ]

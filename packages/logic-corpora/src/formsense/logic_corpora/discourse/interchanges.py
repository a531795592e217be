"""Pairs of base and source, in which the truth value of one subformula is to be exchanged."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice, product
from typing import Any, NamedTuple

from ..language.formula import apply
from .counting import polarities
from .drawing import Drawer

_SPLITS = ("train", "train", "validation", "test")
_POOL, _TRIES = 6000, 40
_FREE = 1.0  # the log-odds that part a symbol that is ruled out from one that is as good as the other


class Sentence(NamedTuple):
    """`( part connective rest )`, in a world."""

    words: list[str]
    end: int  # the place after the part
    form: int  # of the part
    value: bool  # of the part
    truth: bool  # of the whole
    decisive: bool  # whether the whole would change with the part


def interchange_pairs(drawer: Drawer, size: int) -> dict[str, list[dict[str, Any]]]:
    """`size` pairs each for validation and test, and twice as many to train on. No part is in two splits."""
    bases, sources = _pools(drawer)
    found: dict[str, list[dict[str, Any]]] = {}
    for split in dict.fromkeys(_SPLITS):
        wanted = size * _SPLITS.count(split)
        fours = (
            _four(drawer, world, bases[split, world], sources[split, world])
            for world in cycle(range(drawer.grammar.worlds))
        )
        found[split] = list(
            islice((pair for four in islice(fours, _TRIES * wanted) for pair in four), wanted)
        )
    return found if all(found.values()) else {}


def _pools(drawer: Drawer) -> tuple[Any, Any]:
    """By split and world. Bases are kept by their value, and sources by what a count could tell of them."""
    bases: Any = defaultdict(lambda: ([], []))
    sources: Any = defaultdict(lambda: defaultdict(lambda: ([], [])))
    compound = (
        each
        for each in drawer.formulas(tested=False)
        if len(each.node.operands) == 2 and each.node.operands[0].connective
    )
    for text, formula, node in islice(compound, _POOL):
        assert node.connective
        part, rest = node.operands
        split = _SPLITS[zlib.crc32(" ".join(formula.split()[1 : part.end]).encode()) % len(_SPLITS)]
        last = [symbol for symbol, _ in part.leaves()][-1]
        decisive = (
            apply(
                node.connective.table,
                [part.table ^ drawer.grammar.everywhere, rest.table],
                drawer.grammar.everywhere,
            )
            ^ node.table
        )
        for world in drawer.rng.choice(drawer.grammar.worlds, 2, replace=False).tolist():
            value = part.holds(world)
            sentence = Sentence(
                text.split(), part.end, part.form, value, node.holds(world), bool(decisive >> world & 1)
            )
            bases[split, world][value].append(sentence)
            sources[split, world][part.connective, world >> last & 1, *polarities(part, [world])][
                value
            ].append(sentence)
    return bases, sources


def _four(drawer: Drawer, world: int, bases: Any, sources: Any) -> Iterator[dict[str, Any]]:
    """A true and a false base, each with a true and a false source, or nothing if this draw does not fit.

    The two sources have the same main connective, polarity count and value of their last symbol. In the
    evaluation task their sentences have the same answer too. So none of these can stand in for the value.
    """
    if not (all(bases) and (kinds := [own for own in sources.values() if all(own)])):
        return
    two_bases, two_sources = ([drawer.one_of(each) for each in own] for own in (bases, drawer.one_of(kinds)))
    if {each.form for each in two_bases} & {each.form for each in two_sources}:
        return
    if drawer.labelled:
        if not all(each.decisive for each in two_bases) or two_sources[0].truth != two_sources[1].truth:
            return
        tails = [[*each.words[each.end :], "<sep>"] for each in (*two_bases, *two_sources)]
        answers = [("FT"[each.truth], "TF"[each.truth], 0.0) for each in two_bases]
    elif frame := _frame(drawer, world):
        tails, answers = [[frame[0]]] * 4, frame[1]
    else:
        return
    (given,) = drawer.giving([world])
    texts = [
        " ".join([given, *each.words[: each.end], *tail])
        for each, tail in zip((*two_bases, *two_sources), tails, strict=True)
    ]
    before = len(given.split()) - 1
    for base, source in product((0, 1), repeat=2):
        yield {
            "base": texts[base],
            "source": texts[2 + source],
            "base_word": before + two_bases[base].end,
            "source_word": before + two_sources[source].end,
            "base_value": bool(base),
            "source_value": bool(source),
            **dict(zip(("answer", "rival", "offset"), answers[base], strict=True)),
        }


def _frame(drawer: Drawer, world: int) -> tuple[str, list[tuple[str, str, float]]] | None:
    """A connective after which the part's value decides whether a true or a false symbol may follow.

    After a false part, OR needs a true symbol. After a true one, either will do. With the connective come
    the answer, its rival and the offset, for a false part and for a true one.
    """
    grammar = drawer.grammar
    symbols = [
        [name for at, name in enumerate(grammar.names) if world >> at & 1 == value] for value in (0, 1)
    ]
    fit = [
        c
        for c in grammar.language.binary
        if "00" not in (c.table[:2], c.table[2:]) and c.table[:2] != c.table[2:]
    ]
    if not (fit and all(symbols)):
        return None
    connective, (false, true) = drawer.one_of(fit), map(drawer.one_of, symbols)
    leanings = [int(row[1]) - int(row[0]) for row in (connective.table[:2], connective.table[2:])]
    threshold = _FREE * sum(leanings)
    answers = [
        (true, false, -threshold) if own == max(leanings) else (false, true, threshold) for own in leanings
    ]
    return drawer.one_of(connective.tokens), answers

"""Pairs for `grounding`, in which exchanging two connectives reverses what follows about a symbol."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..config import LogicConfig, checked
from ..errors import LogicError
from ..language.grammar import SEPARATOR
from .counting import forced
from .trees import Grammar

_SYMBOLS, _DEPTH = 3, 5
_BATCH, _MOST_BATCHES, _TRIES = 5_000, 200, 16


def entailment_pairs(config: LogicConfig | None = None, *, size: int = 200) -> list[dict[str, Any]]:
    """Beginnings of `grounding` sentences: up to `size` pairs on which a count ties, and `size` others.

    Each ends with `<sep>` and one symbol. The formula of `entails_true` entails that symbol. That of
    `entails_false` has two of its connectives exchanged, and entails its negation. Both can be true.
    `count_prefers` is 1 if the literals directly under AND point the right way, 0 if the wrong way, and 0.5
    at a tie. The formulas have up to three symbols and a depth of up to five, and depend on `config` alone.

    Returns a list with a dictionary for each pair, which is empty if the connectives allow none.
    """
    config = checked(config)
    if not isinstance(size, int) or size < 1:
        raise LogicError(f"size must be a positive whole number, not {size!r}.")
    grammar = Grammar(
        config.language, min(_SYMBOLS, config.symbols), min(_DEPTH, config.max_depth), config.gamma
    )
    rng, found = np.random.default_rng(config.seed), tuple[list[Any], ...](([], []))
    for true, false in _exchanged(grammar, rng):
        gap = forced(grammar.read(true), 0) - forced(grammar.read(false), 0)
        if len(own := found[gap == 0]) < size:
            numbers = rng.choice(config.symbols, len(grammar.names), replace=False) + 1
            first, second = (
                _renamed(f"{text} {SEPARATOR} {grammar.names[0]}", numbers) for text in (true, false)
            )
            own.append(
                {"entails_true": first, "entails_false": second, "count_prefers": (1 + int(np.sign(gap))) / 2}
            )
        if min(map(len, found)) == size:
            break
    return [*found[0], *found[1]]


def _renamed(text: str, numbers: np.ndarray) -> str:
    return re.sub(r"sym(\d)", lambda name: f"sym{numbers[int(name[1]) - 1]}", text)


def _exchanged(grammar: Grammar, rng: np.random.Generator) -> Iterator[tuple[str, str]]:
    for _ in range(_MOST_BATCHES if len(grammar.language.binary) > 1 and grammar.depth > 2 else 0):
        drawn = grammar.draw(rng, _BATCH)
        tables = grammar.tables(drawn)
        # Only the first symbol is asked about. All are alike, and they are renamed afterwards.
        drawn = drawn[:, (tables > 0) & (tables & ~grammar.columns[0] == 0)]
        used = grammar.in_use(drawn)
        binary = (used & (grammar.arity[drawn] == 2))[: len(drawn) // 2]
        possible = (binary.sum(0) > 1) & ((used & (drawn == 0)).sum(0) > 1)
        drawn, binary = (np.repeat(each[:, possible], _TRIES, axis=1) for each in (drawn, binary))
        (one, other), each = (rng.random((2, *binary.shape)) * binary).argmax(1), np.arange(drawn.shape[1])
        twins = drawn.copy()
        twins[one, each], twins[other, each] = drawn[other, each], drawn[one, each]
        tables = grammar.tables(twins)
        fit = np.flatnonzero((tables > 0) & (tables & grammar.columns[0] == 0))
        fit = fit[np.unique(fit // _TRIES, return_index=True)[1]]
        for pair in zip(
            *(grammar.write(own[:, fit], rng)[0].to_pylist() for own in (drawn, twins)), strict=True
        ):
            yield pair[0], _with_synonyms_of(*pair)


def _with_synonyms_of(first: str, second: str) -> str:
    """The first formula, with its own two tokens exchanged where the second has other connectives."""
    words = first.split()
    one, other = (
        at
        for at, (a, b) in enumerate(zip(words, second.split(), strict=True))
        if a.rstrip("0123456789") != b.rstrip("0123456789")
    )
    words[one], words[other] = words[other], words[one]
    return " ".join(words)

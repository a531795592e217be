"""Draws the formulas and worlds that the tests of meaning are made of."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .corpus import Discourse, assignment
from .trees import END, Node

_BATCH, _MOST_BATCHES = 4096, 500  # after which a language is taken to have no more of a kind


class Drawn(NamedTuple):
    text: str
    formula: str  # without synonyms
    node: Node


class Drawer:
    """The formulas are the same for all four corpora of a seed. `stream` keeps each test's draws apart."""

    def __init__(self, discourse: Discourse, stream: int, repeats: int) -> None:
        self.grammar, self.labelled, self.repeats = (
            discourse._grammar,
            discourse.name == "evaluation",
            repeats,
        )
        self.held_out = discourse._held_out
        self.rng, self._wording = np.random.default_rng([discourse.config.seed, 100 + stream]).spawn(2)
        self._not = next(each for each in self.grammar.language.unary if each.table == "10")

    def one_of(self, options: Sequence[Any] | np.ndarray) -> Any:
        return options[int(self.rng.integers(len(options)))]

    def formulas(
        self, *, unseen: bool, table: Callable[[int], object] = lambda table: True
    ) -> Iterator[Drawn]:
        """From the prior, of the held-out forms or of the others, and with a wanted truth table."""
        grammar = self.grammar
        for _ in range(_MOST_BATCHES):
            tables, forms = grammar.tables_and_forms(drawn := grammar.draw(self.rng, _BATCH))
            wanted = [each for each in np.unique(tables).tolist() if table(each)]
            kept = drawn[:, (np.isin(forms, self.held_out) == unseen) & np.isin(tables, wanted)]
            for text, formula in zip(
                *(each.to_pylist() for each in grammar.write(kept, self.rng)), strict=True
            ):
                yield Drawn(text, formula, grammar.read(text))

    def exchanged(self, drawn: Drawn) -> Iterator[Drawn]:
        """The formula with each other two-place connective in place of its outermost one."""
        if len(drawn.node.operands) == 2:
            words, signs, at = drawn.text.split(), drawn.formula.split(), drawn.node.operands[0].end
            for connective in self.grammar.language.binary:
                if connective != drawn.node.connective:
                    words[at], signs[at] = self.one_of(connective.tokens), connective.sign
                    yield Drawn(text := " ".join(words), " ".join(signs), self.grammar.read(text))

    def giving(self, worlds: Sequence[int]) -> list[str]:
        """For each world, a beginning that settles it. They differ only in the values."""
        if self.labelled:
            return [assignment(self.grammar, world) for world in worlds]
        names, rng = self.grammar.names, self._wording
        order = [
            (s, rng.choice(self._not.tokens))
            for _ in range(self.repeats)
            for s in rng.permutation(len(names))
        ]
        return [
            " ".join(
                f"{names[s]} {END}" if world >> s & 1 else f"{no} ( {names[s]} ) {END}" for s, no in order
            )
            for world in worlds
        ]

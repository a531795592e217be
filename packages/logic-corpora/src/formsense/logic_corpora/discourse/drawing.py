"""Draws the formulas and worlds that the tests of meaning are made of."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..language.connectives import Connective
from .corpus import Discourse, assignment
from .trees import END, Grammar, Node

_BATCH, _MOST_BATCHES = 4096, 500  # after which a language is taken to have no more of a kind


class Drawn(NamedTuple):
    text: str
    formula: str  # without synonyms
    node: Node


Asked = tuple[Sequence[Drawn], Sequence[int]]  # formulas, and the worlds in which to ask about each


class Drawer:
    """The formulas are the same for all four corpora of a seed. `stream` keeps each test's draws apart.

    `depth` is the greatest that a formula may have, if not the corpus's own.
    """

    def __init__(self, discourse: Discourse, stream: int, repeats: int, depth: int | None = None) -> None:
        config = discourse.config
        self.grammar = Grammar(config.language, config.symbols, depth or config.max_depth, config.gamma)
        self.labelled = discourse.name == "evaluation"
        self.repeats = repeats
        self._held_out = discourse._held_out
        self._has_own_depth = self.grammar.depth == config.max_depth
        self.rng, self._wording = np.random.default_rng([config.seed, 100 + stream]).spawn(2)
        self._not = next(each for each in self.grammar.language.unary if each.table == "10")

    def one_of(self, options: Sequence[Any] | np.ndarray) -> Any:
        return options[int(self.rng.integers(len(options)))]

    def is_tested(self, form: int) -> bool:
        """For a form of the drawer's full depth. At the corpus's own depth, only the held-out ones are."""
        return not self._has_own_depth or form in self._held_out

    def formulas(
        self, *, tested: bool, table: Callable[[int], object] = lambda table: True
    ) -> Iterator[Drawn]:
        """From the prior, with a wanted truth table. They have the forms that are tested, or the others."""
        grammar = self.grammar
        for _ in range(_MOST_BATCHES):
            tables, forms = grammar.tables_and_forms(drawn := grammar.draw(self.rng, _BATCH))
            if self._has_own_depth:
                is_tested = np.isin(forms, self._held_out)
            else:
                is_tested = np.asarray(grammar.in_use(drawn)[len(drawn) // 2 :].any(0))
            wanted = [each for each in np.unique(tables).tolist() if table(each)]
            kept = drawn[:, (is_tested == tested) & np.isin(tables, wanted)]
            for text, formula in zip(
                *(each.to_pylist() for each in grammar.write(kept, self.rng)), strict=True
            ):
                yield Drawn(text, formula, grammar.read(text))

    def joined(self, left: Drawn, connective: Connective, right: Drawn) -> Drawn:
        text = f"( {left.text} {self.one_of(connective.tokens)} {right.text} )"
        return Drawn(text, f"( {left.formula} {connective.sign} {right.formula} )", self.grammar.read(text))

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

"""The random choices that all corpora are made of.

Every choice comes from `Random.random()`, the one method whose sequence Python promises to keep across
versions. Adding, dropping or reordering a call changes published corpora.
"""

import itertools
from bisect import bisect
from collections.abc import Sequence
from math import exp, floor  # floor is quicker than int
from random import Random
from typing import Any, NamedTuple

from ..config import LogicConfig
from ..language.connectives import standard
from ..language.formula import Formula

LEAF = ""
# The columns of `storage.schema`, from `text` and `formula` on, and then those of `storage.tallies`.
Row = tuple[Any, ...]


class Shape(NamedTuple):
    template: str  # the sentence without synonyms, with %s for each leaf
    postfix: list[str]  # as in a `Formula`, with LEAF for each symbol
    leaves: int
    depth: int


class Sampler:
    """One random stream, over a given list of symbols."""

    def __init__(self, config: LogicConfig, symbols: Sequence[str], stream: str) -> None:
        self.config, self.symbols = config, symbols
        # A string seed is hashed, so neighbouring seeds and blocks share nothing.
        self.random = Random(f"{config.seed}/{stream}").random
        self.language = language = config.language
        self._operator_chance = [config.operator_chance(depth) for depth in range(config.max_depth + 1)]
        # Below that chance a draw is still uniform, so it also picks the connective.
        self._choices = [(c.arity == 1, c.sign, c.item) for c in (*language.unary, *language.binary)]
        self._count = count = len(self._choices)
        self._cuts = [[k * chance for k in range(1, count)] for chance in self._operator_chance]
        self._standard = language is standard(config.synonyms)
        rate = config.poisson_lambda
        masses = itertools.accumulate(range(1, 300), lambda p, k: p * rate / k, initial=exp(-rate))
        self._poisson = list(itertools.accumulate(masses))
        self._depth = 0

    def formula(self, row: Row) -> Formula:
        return Formula(tuple(self.language.postfix(row[1])))

    def pool_size(self) -> int:
        """1 + Poisson(λ), but no more than there are symbols."""
        return min(1 + bisect(self._poisson, self.random()), len(self.symbols))

    def distinct(self, count: int, below: int) -> list[int]:
        """Distinct numbers from range(below), in random order."""
        random, chosen = self.random, []
        while count:
            number = floor(random() * below)
            if number not in chosen:
                chosen.append(number)
                count -= 1
        return chosen

    def shape(self) -> Shape:
        postfix: list[str] = []
        self._depth = 0
        template = self._grow(1, postfix)
        return Shape(template, postfix, template.count("%"), self._depth)

    def _grow(self, depth: int, postfix: list[str]) -> str:
        draw = self.random()
        if draw >= self._operator_chance[depth]:
            if depth > self._depth:
                self._depth = depth
            postfix.append(LEAF)
            return "%s"
        first = self._grow(depth + 1, postfix)
        unary, sign, item = self._choices[bisect(self._cuts[depth], self._count * draw)]
        if unary:
            postfix.append(item)
            return f"{sign} ( {first} )"
        second = self._grow(depth + 1, postfix)
        postfix.append(item)
        return f"( {first} {sign} {second} )"

    def with_synonyms(self, formula: str, operators: int) -> str:
        if not operators:
            return formula
        random, synonyms = self.random, self.config.synonyms
        if not self._standard:  # the lines below do the same, and are quicker
            signs, tokens = self.language.by_sign, formula.split(" ")
            return " ".join(
                [f"{t}{1 + floor(random() * signs[t].synonyms)}" if t in signs else t for t in tokens]
            )
        template = formula.replace("&", "&%d").replace("|", "|%d").replace("~", "~%d")
        return template % tuple([1 + floor(random() * synonyms) for _ in range(operators)])

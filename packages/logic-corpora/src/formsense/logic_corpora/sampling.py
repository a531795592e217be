"""The random choices that all four corpora are made of.

Every choice comes from `Random.random()`, the one method whose sequence Python promises to keep across
versions. Adding, dropping or reordering a call changes published corpora.
"""

import itertools
import math
from bisect import bisect
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from .config import LogicConfig

AND, OR, NOT, LEAF = range(4)


class Shape(NamedTuple):
    template: str  # the sentence without synonyms, with %s for each leaf
    postfix: list[int]
    leaves: int
    depth: int


class Sampler:
    """One random stream, over a given list of symbols."""

    def __init__(self, config: LogicConfig, symbols: Sequence[str], stream: str) -> None:
        self.config, self.symbols = config, symbols
        # A string seed is hashed, so neighbouring seeds and blocks share nothing.
        self.random = Random(f"{config.seed}/{stream}").random
        self._operator_chance = [config.gamma**depth for depth in range(config.max_depth)] + [0.0]
        rate = config.poisson_lambda
        masses = itertools.accumulate(range(1, 300), lambda p, k: p * rate / k, initial=math.exp(-rate))
        self._poisson = list(itertools.accumulate(masses))
        self._depth = 0

    def pool_size(self) -> int:
        """1 + Poisson(λ), but no more than there are symbols."""
        return min(1 + bisect(self._poisson, self.random()), len(self.symbols))

    def distinct(self, count: int, below: int) -> list[int]:
        """Distinct numbers from range(below), in random order."""
        random, chosen = self.random, []
        while count:
            number = int(random() * below)
            if number not in chosen:
                chosen.append(number)
                count -= 1
        return chosen

    def shape(self) -> Shape:
        postfix: list[int] = []
        self._depth = 0
        template = self._grow(1, postfix)
        return Shape(template, postfix, postfix.count(LEAF), self._depth)

    def _grow(self, depth: int, postfix: list[int]) -> str:
        draw, chance = self.random(), self._operator_chance[depth]
        if draw >= chance:
            if depth > self._depth:
                self._depth = depth
            postfix.append(LEAF)
            return "%s"
        first = self._grow(depth + 1, postfix)
        if 3 * draw < chance:  # below `chance` the draw is still uniform, so it also picks the operator
            postfix.append(NOT)
            return f"~ ( {first} )"
        second = self._grow(depth + 1, postfix)
        if 3 * draw < 2 * chance:
            postfix.append(AND)
            return f"( {first} & {second} )"
        postfix.append(OR)
        return f"( {first} | {second} )"

    def with_synonyms(self, formula: str, operators: int) -> str:
        if not operators:
            return formula
        random, synonyms = self.random, self.config.synonyms
        template = formula.replace("&", "&%d").replace("|", "|%d").replace("~", "~%d")
        return template % tuple([1 + int(random() * synonyms) for _ in range(operators)])

"""What a grammar's sentences are like on average, worked out from its rules."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .rules import Rule

_CRITICAL = 1 - 1e-9


class Expected(NamedTuple):
    growth: float  # by how much the number of categories is multiplied from one level to the next, in the end
    culprit: Rule  # the rule that adds most to that
    length: float  # in words. This and the entropy are infinite unless the growth is below 1
    entropy: float  # of a tree, in nats


def expected(rules: Sequence[Rule], start: str) -> Expected:
    places = {name: at for at, name in enumerate(dict.fromkeys(rule.left for rule in rules))}
    children = np.zeros((len(places), len(places)))  # how many of each category each other has, on average
    own = np.zeros((len(places), 2))  # the words and the entropy that a category adds itself
    choices = defaultdict[tuple[str, object], float](float)
    for rule in rules:
        own[places[rule.left], 0] += rule.weight * len(rule.words)
        choices[rule.left, rule.right] += rule.weight
        for name in rule.categories:
            children[places[rule.left], places[name]] += rule.weight
    for (left, _), share in choices.items():
        own[places[left], 1] -= share * math.log(share)
    growth, downward = _leading(children)
    upward = _leading(children.T)[1]

    def adds(rule: Rule) -> float:
        below = sum(downward[places[name]] for name in rule.categories)
        return float(upward[places[rule.left]] * rule.weight * below * len(rule.categories))

    culprit = max(rules, key=adds)
    if growth >= _CRITICAL:
        return Expected(growth, culprit, math.inf, math.inf)
    length, entropy = np.linalg.solve(np.eye(len(places)) - children, own)[places[start]]
    return Expected(growth, culprit, float(length), float(entropy))


def _leading(matrix: np.ndarray) -> tuple[float, np.ndarray]:
    """The spectral radius of a matrix without negative entries, and its eigenvector."""
    values, vectors = np.linalg.eig(matrix)
    place = values.real.argmax()
    return float(values[place].real), np.abs(vectors[:, place])

"""Draws trees. A tree is a list of its category and its children, of which each is a tree or a word."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from formsense.trainers.errors import TrainerError

from .checking import fewest_words
from .rules import DEEPEST, Rule

_DRAWS = 32  # random numbers that are fetched at once
_MOST_NODES = 1_000_000  # which only rules with an empty right side can lead to


class Tree(NamedTuple):
    nodes: list[Any]
    words: list[str]
    depth: int  # the most categories on a path from its top to a word


class _Step(NamedTuple):
    """A rule, as sampling needs it."""

    written: list[str]  # the right side, once its switch has been applied
    opened: list[int]  # the places of its categories in the node, in the order of the file
    adds: float  # to the fewest words that the sentence can come to


class Sampler:
    """Its random numbers are spent in the file's order of the children, so switches change no tree."""

    def __init__(self, rules: Sequence[Rule], start: str, reversing: Set[str]) -> None:
        fewest = fewest_words(rules)
        self._start = start
        self._fewest = fewest[start]
        own = defaultdict(list)
        for rule in rules:
            own[rule.left].append(rule)
        self._place = own[start][0].place
        self._choices = {
            left: (
                list(accumulate(rule.weight for rule in each[:-1])),
                [_step(rule, rule.switch in reversing, fewest) for rule in each],
            )
            for left, each in own.items()
        }

    def tree(self, rng: np.random.Generator, shortest: int, longest: int) -> Tree:
        """One of another length is thrown away whole, and the next is drawn."""
        while True:
            found = self._attempt(rng, longest)
            if found and len(found.words) >= shortest:
                return found

    def _attempt(self, rng: np.random.Generator, longest: int) -> Tree | None:
        choices = self._choices
        root: list[Any] = [self._start]
        level = [root]
        words = self._fewest
        draws: list[float] = []
        nodes = 0
        for depth in range(1, DEEPEST + 1):
            below = []
            for node in level:
                bounds, steps = choices[node[0]]
                if bounds and not draws:
                    draws = rng.random(_DRAWS).tolist()
                written, opened, adds = steps[bisect(bounds, draws.pop())] if bounds else steps[0]
                node += written
                words += adds
                for place in opened:
                    node[place] = child = [node[place]]
                    below.append(child)
            if words > longest:
                return None
            if not below:
                return Tree(root, _words(root), depth)
            level = below
            nodes += len(below)
            if nodes > _MOST_NODES:
                break
        raise TrainerError(
            f"{self._place}: a tree came out over {DEEPEST} levels deep, or with over {_MOST_NODES:,} nodes, "
            "which are the limits. Lower the weights of the rules by which a category leads back to itself."
        )


def _step(rule: Rule, is_reversed: bool, fewest: dict[str, float]) -> _Step:
    names = [each.name for each in rule.right]
    places = [at for at, each in enumerate(rule.right, 1) if not each.is_word]
    adds = len(rule.words) + sum(fewest[name] for name in rule.categories) - fewest[rule.left]
    if is_reversed:
        return _Step(names[::-1], [len(names) + 1 - at for at in places], adds)
    return _Step(names, places, adds)


def _words(tree: list[Any]) -> list[str]:
    found = []
    waiting: list[Any] = [tree]
    while waiting:
        node = waiting.pop()
        if type(node) is str:
            found.append(node)
        else:
            waiting += node[:0:-1]
    return found

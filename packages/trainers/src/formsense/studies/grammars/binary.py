"""A grammar in the form that the inside algorithm needs, where no rule has more than two symbols."""

from collections import defaultdict
from collections.abc import Sequence, Set

import numpy as np

from .rules import Rule, Symbol

Entry = tuple[int, int, float]  # a rule's left side, its right side and its probability


class Binary:
    """Symbols are numbered, from the start as 0.

    The beginning of a long right side gets a symbol of its own, and so does a word that is not alone in one.
    """

    def __init__(self, rules: Sequence[Rule], start: str, reversing: Set[str]) -> None:
        self.symbols: dict[tuple[Symbol, ...], int] = {(Symbol(start, False),): 0}
        self.pairs: dict[tuple[int, int], int] = {}
        self.words = defaultdict[str, list[tuple[int, float]]](list)  # the symbols that give each
        self.empty: list[Entry] = []
        self.single: list[Entry] = []  # whose right side is a symbol's number
        self.double: list[Entry] = []  # and a pair's
        for rule in rules:
            left = self._symbol((Symbol(rule.left, False),))
            right = rule.right[::-1] if rule.switch in reversing else rule.right
            if not right:
                self.empty.append((left, 0, rule.weight))
            elif len(right) > 1:
                for end in range(2, len(right)):  # the shortest first, so that none waits for another
                    self._symbol(right[:end])
                self.double.append((left, self._pair(right), rule.weight))
            elif right[0].is_word:
                self.words[right[0].name].append((left, rule.weight))
            else:
                self.single.append((left, self._symbol(right), rule.weight))

    def _symbol(self, stretch: tuple[Symbol, ...]) -> int:
        if stretch not in self.symbols:
            number = self.symbols[stretch] = len(self.symbols)
            if len(stretch) > 1:
                self.double.append((number, self._pair(stretch), 1.0))
            elif stretch[0].is_word:
                self.words[stretch[0].name].append((number, 1.0))
        return self.symbols[stretch]

    def _pair(self, stretch: tuple[Symbol, ...]) -> int:
        both = self._symbol(stretch[:-1]), self._symbol(stretch[-1:])
        return self.pairs.setdefault(both, len(self.pairs))

    def matrix(self, entries: list[Entry], columns: int) -> np.ndarray:
        found = np.zeros((len(self.symbols), columns))
        for left, right, weight in entries:
            found[left, right] += weight
        return found

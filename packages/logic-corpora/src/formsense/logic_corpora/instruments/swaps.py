"""The ways to change one connective of a sentence, and whether its corpus's rule survives the change."""

from collections.abc import Iterator
from functools import cached_property

from ..config import LogicConfig
from ..constraints.constraint import Constraint, Judge
from ..language.connectives import Connective
from ..language.formula import Formula, with_operator


class Sentence:
    """A row's text and formula, taken apart so that one token can be changed."""

    def __init__(self, text: str, formula: str, config: LogicConfig) -> None:
        self.tokens, self.plain = text.split(" "), formula.split(" ")
        self._formula = formula
        tail = self.tokens[len(self.plain) + 1 :]
        self.world = {name: int(value == "T") for name, value in zip(tail[::2], tail[1::2], strict=True)}
        self._language = config.language

    @cached_property
    def formula(self) -> Formula:
        return Formula(tuple(self._language.postfix(self._formula)))

    def swaps(self) -> Iterator[tuple[int, int, Connective, Connective]]:
        """Each connective's place among the tokens and in the postfix, with each that could replace it."""
        language, waiting, node = self._language, [], 0
        for place, token in enumerate(self.plain):
            if token in language.by_sign:
                waiting.append(place)
            elif token != "(":
                if token == ")":
                    old = language.by_sign[self.plain[at := waiting.pop()]]
                    yield from ((at, node, old, new) for new in language.rivals(old))
                node += 1

    def swapped(self, node: int, new: Connective) -> Formula:
        return with_operator(self.formula, node, new.item)


def is_broken(constraint: Constraint, formula: Formula, world: dict[str, int], judge: Judge) -> bool | None:
    assert constraint.breaks
    judge.work += formula.size
    return constraint.breaks(formula, world, judge)

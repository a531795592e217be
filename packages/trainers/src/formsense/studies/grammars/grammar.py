"""A grammar as a language: its sentences, and how likely each is."""

import math
import numbers
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from formsense.trainers.errors import TrainerError, some

from .binary import Binary
from .checking import checked, chosen_start
from .expectations import expected
from .inside import Inside
from .reading import read_rules
from .rules import LONGEST
from .sampling import Sampler

_RAREST = 0.001  # the least share of trees that may be kept, and the most that may be lost unasked
_NEGLIGIBLE = 1e-5  # the share of sentences whose length a word's probability need not allow for


class Grammar:
    """A checked grammar, as `read_grammar` gives it.

    - `paths`: its file of rules, and perhaps its lexicon.
    - `start`, `switches`, `min_length`, `max_length`: as there.

    `sample(rng)` draws a row, which has a `text`, its `tree` and the `groups` of its length and depth.
    `log_probability(text)` gives the natural logarithm of a sentence's probability, over all its parses.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        start: str | None = None,
        switches: Mapping[Any, bool] | None = None,
        min_length: int | None = None,
        max_length: int | None = None,
    ) -> None:
        read = read_rules(paths)
        self.file = str(paths[0])
        self.forms = read.forms
        self.written = len(read.rules)
        self.start = start or chosen_start(read.rules, read.starts)
        self.rules, self.notes = checked(read.rules, self.start, self.file, read.quoted)
        self.switches = sorted({rule.switch for rule in self.rules if rule.switch}, key=int)
        self.expected = expected(self.rules, self.start)
        for key, value in (("min_length", min_length), ("max_length", max_length)):
            if value is not None and not (isinstance(value, numbers.Integral) and 0 <= value <= LONGEST):
                raise TrainerError(f"{key} = {value!r}: give a number of words up to the limit of {LONGEST}.")
        self.shortest = min_length or 0
        self.longest = LONGEST if max_length is None else max_length
        reversing = self._reversing(switches or {})
        self._check_growth(max_length is not None)
        self._inside = Inside(Binary(self.rules, self.start, reversing))
        self._sampler = Sampler(self.rules, self.start, reversing)
        lengths = self._inside.lengths()
        allowed = lengths[self.shortest : self.longest + 1]
        self.kept = float(allowed.sum())  # the share of all trees that have such a length
        self._check_lengths(0 if max_length is not None else 1 - lengths.sum())
        self.mean_length = float(allowed @ np.arange(self.shortest, self.longest + 1) / self.kept)

    def _reversing(self, switches: Mapping[Any, bool]) -> set[str]:
        for name in switches:
            if str(name) not in self.switches:
                known = f"Its switches are {some(self.switches)}."
                if not self.switches:
                    known = "It has none: in a .gr file, a switch's number follows a rule, after a tab."
                raise TrainerError(f"{self.file} has no switch {name}. {known}")
        return {str(name) for name, is_on in switches.items() if is_on}

    def _check_growth(self, is_capped: bool) -> None:
        has_empty = any(not rule.right for rule in self.rules)  # a tree could then grow without words
        if math.isinf(self.expected.length) and (has_empty or not is_capped):
            rule = self.expected.culprit
            raise TrainerError(
                f"{rule.place}: the grammar's sentences have no finite mean length, since a category leads "
                f"to {self.expected.growth:.3g} further ones on average. Lower the weight of {rule.left} -> "
                f"{' '.join(each.name for each in rule.right)}{'' if has_empty else ', or set max_length'}."
            )

    def _check_lengths(self, too_long: float) -> None:
        if too_long > _RAREST:
            raise TrainerError(
                f"{self.file}: {too_long:.1%} of its sentences have over {LONGEST} words, which is the "
                "limit. Set max_length to draw only shorter ones."
            )
        if self.kept < _RAREST:
            share = f"only 1 in {1 / self.kept:,.0f}" if self.kept > 1e-12 else "next to none"
            raise TrainerError(
                f"{self.file}: {share} of its sentences have from {self.shortest} to {self.longest} words, "
                f"and at least 1 in {1 / _RAREST:,.0f} must. Widen min_length and max_length, or change the "
                "weights."
            )

    def sample(self, rng: np.random.Generator) -> dict[str, Any]:
        nodes, words, depth = self._sampler.tree(rng, self.shortest, self.longest)
        return {"text": " ".join(words), "tree": nodes, "groups": [f"depth={depth}", f"length={len(words)}"]}

    def log_probability(self, text: str) -> float:
        return self.log_probabilities([text])[0]

    def log_probabilities(self, texts: Sequence[str]) -> list[float]:
        """Quicker than one by one. A text that is no sentence of the language has minus infinity."""
        fitting = [
            text for text in dict.fromkeys(texts) if self.shortest <= len(text.split()) <= self.longest
        ]
        scores = self._inside.log_probabilities([text.split() for text in fitting]) - math.log(self.kept)
        found = dict(zip(fitting, np.minimum(scores, 0).tolist(), strict=True))
        return [found.get(text, -math.inf) for text in texts]

    def token_losses(self, text: str) -> np.ndarray | None:
        """In nats, for each word of a sentence and its end. None if it is too long to be worked out."""
        words = text.split()
        lengths = self._inside.lengths()[: self.longest + 1]
        beyond = np.cumsum(lengths[::-1])[::-1] / self.kept
        further = min(self.longest, int((beyond > _NEGLIGIBLE).sum()))
        if (beginnings := self._inside.beginnings(words, further)) is None:
            return None
        totals = np.add.outer(np.arange(len(words) + 1), np.arange(further + 1))
        is_allowed = (self.shortest <= totals) & (totals <= self.longest)
        masses = [self.kept, *(beginnings * is_allowed).sum(1)[1:], beginnings[-1, 0]]
        return -np.diff(np.log(masses))

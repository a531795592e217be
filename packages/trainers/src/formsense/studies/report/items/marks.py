"""How one item is shown: with its differing tokens marked, or with each token shaded by its surprisal."""

import bisect
import math
from collections import Counter
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np

from formsense.studies.builtin.custom.per_item.usual import RIVAL

MOST_TOKENS = 200  # of one line
SHADES = (0.5, 1.5, 3, 5, 8)  # the bits at which each darker shade starts
NOTABLE_BITS = 2  # above the ideal learner
_LONGEST_TOKEN = 40
_END = "(end)"


class Token(NamedTuple):
    text: str
    differs: bool = False
    bits: float | None = None
    ideal: float | None = None

    @property
    def shades(self) -> list[int]:
        return [bisect.bisect(SHADES, bits) for bits in (self.bits, self.ideal) if bits is not None]


def _cut(tokens: list[Token]) -> list[Token]:
    """A long line keeps the stretch around its first difference."""
    first = next((place for place, token in enumerate(tokens) if token.differs), 0)
    start = min(max(0, first - MOST_TOKENS // 2), max(0, len(tokens) - MOST_TOKENS))
    kept = [
        token._replace(text=f"{token.text[:_LONGEST_TOKEN]}…") if len(token.text) > _LONGEST_TOKEN else token
        for token in tokens[start : start + MOST_TOKENS]
    ]
    before = [Token("…")] if start else []
    after = [Token("…")] if start + MOST_TOKENS < len(tokens) else []
    return [*before, *kept, *after]


def plain_tokens(text: str) -> list[Token]:
    return _cut(list(map(Token, text.split())))


def differences(target: str, output: str) -> tuple[list[Token], list[Token]]:
    """Marks what is left of each once the longest stretches that they share are matched."""
    both = target.split(), output.split()
    matcher = SequenceMatcher(None, *both, autojunk=len(both[0]) > MOST_TOKENS)
    found = []
    for side, words in enumerate(both):
        shared = {block[side] + at for block in matcher.get_matching_blocks() for at in range(block.size)}
        found.append(_cut([Token(word, place not in shared) for place, word in enumerate(words)]))
    return found[0], found[1]


def shaded(text: str, losses: np.ndarray, ideal: np.ndarray | None) -> list[Token]:
    """The losses are in nats, and include the end's."""
    tokens = []
    for place, word in enumerate([*text.split(), _END]):
        bits = losses[place] / math.log(2)
        least = None if ideal is None else ideal[place] / math.log(2)
        tokens.append(Token(word, least is not None and bits - least >= NOTABLE_BITS, bits, least))
    return _cut(tokens)


def kind_of_error(row: Mapping[str, Any]) -> str:
    """The first that fits, to follow "the outputs"."""
    for name, value in row.items():
        if name.startswith(RIVAL) and value == 1:
            return f"follow “{name.removeprefix(RIVAL)}”"
    target = row["target"].split()
    output = row["output"].split()
    if len(output) != len(target):
        return "are too short" if len(output) < len(target) else "are too long"
    if len(target) == 1:
        return "give another answer"
    if Counter(output) == Counter(target):
        return "have the right tokens in another order"
    wrong = sum(ours != theirs for ours, theirs in zip(output, target, strict=True))
    return "have one wrong token" if wrong == 1 else "have several wrong tokens"

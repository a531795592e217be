"""A sentence's probability, summed over all its parses by the inside algorithm, and that of each length."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from formsense.trainers.errors import TrainerError

from .binary import Binary
from .rules import LONGEST

_BATCH_NUMBERS = 2_000_000  # in one chart, for several sentences
_MOST_NUMBERS = 100_000_000  # the same for one sentence: two such charts take 1.6 GB
_LONGEST_BEGINNING = 50  # words, whose probability needs no scaling
_MOST_WORK = 2e9  # about four times the multiplications for the beginnings of one sentence
_NOTHING = -1e30  # the logarithm of 0, such that differences stay numbers


class Inside:
    """Rules with one category, and children that come out empty, are summed over beforehand.

    So their cycles need no care later, where a span is either one word or two shorter spans.
    """

    def __init__(self, rules: Binary) -> None:
        self._size = len(rules.symbols)
        self._words = dict(rules.words)
        self._firsts, self._seconds = np.array(list(rules.pairs), int).reshape(-1, 2).T
        empty = rules.matrix(rules.empty, 1)[:, 0]
        branching = rules.matrix(rules.double, len(rules.pairs))
        self._empty, chains = self._emptiness(empty, rules.matrix(rules.single, self._size), branching)
        self._above = _closure(chains).T  # from a symbol to those that can stand over it, with no other word
        self._parents = branching.T @ self._above  # the same from a pair

    def _emptiness(
        self, empty: np.ndarray, single: np.ndarray, branching: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How likely each symbol is to give no word, and to leave all its words to each other symbol.

        The second is the derivative of the equation for the first, which Newton's method solves.
        """
        found = np.zeros(len(empty))
        chains = single
        for _ in range(60 if empty.any() else 0):
            error = empty + single @ found + branching @ (found[self._firsts] * found[self._seconds]) - found
            if (np.abs(error) <= 1e-14 * found).all():
                break
            found += _closure(chains) @ error
            chains = single.copy()
            np.add.at(chains.T, self._firsts, (branching * found[self._seconds]).T)
            np.add.at(chains.T, self._seconds, (branching * found[self._firsts]).T)
        return found, chains

    @cached_property
    def _by_length(self) -> np.ndarray:
        """How likely each symbol is to give 1 word, 2 words, and so on. The row for none is left at 0."""
        found = np.zeros((LONGEST + 1, self._size))
        for own in self._words.values():
            for place, weight in own:
                found[1, place] += weight
        found[1] = found[1] @ self._above
        for length in range(2, LONGEST + 1):
            both = found[1:length, self._firsts] * found[length - 1 : 0 : -1, self._seconds]
            found[length] = both.sum(0) @ self._parents
        return found

    def lengths(self) -> np.ndarray:
        """How likely a sentence is to have 0 words, 1 word, and so on up to the limit."""
        return np.array([self._empty[0], *self._by_length[1:, 0]])

    def beginnings(self, words: Sequence[str], further: int) -> np.ndarray | None:
        """At [i, k], how likely a sentence is to be the first i of these words and any k more.

        None if that would take too long. `further` is the highest k.
        """
        if len(words) > _LONGEST_BEGINNING or (len(words) * further) ** 2 * len(self._firsts) > _MOST_WORK:
            return None
        free = self._by_length[: further + 1, self._seconds]
        # By a span's width, then its start and the number of free words after it.
        spans: list[np.ndarray] = [np.empty(0)]
        for width in range(1, len(words) + 1):
            starts = len(words) - width + 1
            pairs = np.zeros((starts, further + 1, len(self._firsts)))
            for split in range(1, width):
                firsts = spans[split][:starts, :1, self._firsts]
                pairs += firsts * spans[width - split][split:, :, self._seconds]
            own = np.zeros((starts, further + 1, self._size))
            own[:, 0] = self._of_words([words])[0] if width == 1 else pairs[:, 0] @ self._parents
            firsts = np.zeros(pairs.shape)
            for more in range(1, further + 1):  # here the second of a pair has only free words
                firsts[:, more - 1] = own[:, more - 1, self._firsts]
                pairs[:, more] += np.einsum("skp,kp->sp", firsts[:, :more], free[more:0:-1])
                own[:, more] = pairs[:, more] @ self._parents
            spans.append(own)
        return np.array([self.lengths()[: further + 1], *(own[0, :, 0] for own in spans[1:])])

    def log_probabilities(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        by_length = defaultdict(list)
        for index, words in enumerate(sentences):
            by_length[len(words)].append(index)
        found = np.empty(len(sentences))
        with np.errstate(divide="ignore"):
            found[by_length.pop(0, [])] = np.log(self._empty[0])
            for length, own in by_length.items():
                numbers = (length + 1) ** 2 * max(1, len(self._firsts))
                if numbers > _MOST_NUMBERS:
                    raise TrainerError(
                        f"A sentence of {length} words is too long to be parsed with so large a grammar. Set "
                        f"max_length = {int((_MOST_NUMBERS / len(self._firsts)) ** 0.5) - 1} or less."
                    )
                step = max(1, _BATCH_NUMBERS // numbers)
                for at in range(0, len(own), step):
                    batch = own[at : at + step]
                    found[batch] = self._of_one_length([sentences[index] for index in batch])
        return found

    def _of_words(self, sentences: list[Sequence[str]]) -> np.ndarray:
        """How likely each symbol is to give just each word. The sentences have one length."""
        spans = np.zeros((len(sentences), len(sentences[0]), self._size))
        for index, words in enumerate(sentences):
            for at, word in enumerate(words):
                for place, weight in self._words.get(word, ()):
                    spans[index, at, place] += weight
        return spans @ self._above

    def _of_one_length(self, sentences: list[Sequence[str]]) -> np.ndarray:
        """A span's numbers are kept near 1, beside the logarithm of their scale, so that none underflows."""
        count = len(sentences)
        length = len(sentences[0])
        spans = self._of_words(sentences)
        scale = np.zeros((count, length))
        # Each span as the first of a pair, by its start and width, and as the second, by its end and width.
        firsts, seconds = np.empty((2, count, length + 1, length + 1, len(self._firsts)))
        first_scales, second_scales = np.empty((2, count, length + 1, length + 1))
        for width in range(1, length + 1):
            starts = length - width + 1
            if width > 1:
                before = np.s_[:, :starts, 1:width]
                after = np.s_[:, width:, width - 1 : 0 : -1]
                scales = first_scales[before] + second_scales[after]
                scale = scales.max(2)
                shares = np.exp(scales - scale[..., None])
                spans = (
                    np.einsum("bskp,bskp,bsk->bsp", firsts[before], seconds[after], shares) @ self._parents
                )
            largest = spans.max(2)
            spans /= np.where(largest > 0, largest, 1)[..., None]
            scale = np.maximum(scale + np.log(largest), _NOTHING)
            firsts[:, :starts, width] = spans[..., self._firsts]
            seconds[:, width:, width] = spans[..., self._seconds]
            first_scales[:, :starts, width] = scale
            second_scales[:, width:, width] = scale
        return scale[:, 0] + np.log(spans[:, 0, 0])


def _closure(chains: np.ndarray) -> np.ndarray:
    """The sum of all powers. Squaring only adds, so what is impossible stays at exactly 0."""
    found = np.eye(len(chains))
    linked = np.flatnonzero(chains.any(0) | chains.any(1))
    power = chains[np.ix_(linked, linked)]
    total = np.eye(len(linked))
    for _ in range(64):
        more = total @ power
        if (more <= 1e-17 * total).all():
            break
        total += more
        power = power @ power
    found[np.ix_(linked, linked)] = total
    return found

"""What the tagged learners weigh in a formula, whose symbols have been replaced by Y, N or U."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

LONGEST = 9  # tokens in an n-gram, among which the formula's start and end count
_BASE = np.uint64(0x9E3779B97F4A7C15)  # any large odd number
_GAP = 4  # tokens, to which the distance between two symbols is rounded
_DUALS = {"&": "|", "|": "&"}  # what each amounts to under a NOT
_VALUES = {"Y": 1, "N": -1, "U": 0}
# For each feature in any of the formulas: which formula, and a number that stands for the feature.
Features = tuple[np.ndarray, np.ndarray]


def ngrams(formulas: Sequence[str]) -> Features:
    words = [["<start>", *each.split(), "<end>"] for each in formulas]
    numbers = {word: zlib.crc32(word.encode()) for word in set(chain(*words))}
    tokens = np.array([numbers[word] for own in words for word in own], np.uint64)
    rows = np.repeat(np.arange(len(words), dtype=np.int32), [len(own) for own in words])
    codes = np.zeros(len(tokens) + 1, np.uint64)
    found = []
    for extra in range(min(LONGEST, len(tokens))):
        codes = codes[:-1] * _BASE + tokens[extra:]
        inside = rows[: len(codes)] == rows[extra:]
        found.append((rows[extra:][inside], codes[inside]))
    return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])


class _Leaf(NamedTuple):
    place: int
    value: int  # with its sign changed by each one-place connective above it
    above: tuple[str, ...]  # the two-place connectives, from the main one down


def _leaves(words: Iterator[tuple[int, str]]) -> list[_Leaf]:
    """Those of the formula with which the words begin."""
    place, word = next(words)
    if word in _VALUES:
        return [_Leaf(place, _VALUES[word], ())]
    if word == "(":
        left = _leaves(words)
        _, connective = next(words)
        found = [_Leaf(at, value, (connective, *above)) for at, value, above in left + _leaves(words)]
    else:
        next(words)
        found = [
            _Leaf(at, -value, tuple(_DUALS.get(each, each) for each in above))
            for at, value, above in _leaves(words)
        ]
    next(words)
    return found


def skip_grams(formulas: Sequence[str]) -> Features:
    """Each symbol with its place in the tree, and each two symbols with the distance between them."""
    rows, codes = [], []
    for row, formula in enumerate(formulas):
        leaves = _leaves(enumerate(formula.split()))
        main = leaves[0].above[:1]
        own = [f"{main}"]
        own += [f"{main} {each.value} {each.above[-1:]} {len(each.above)}" for each in leaves]
        for a, b in combinations(leaves, 2):
            kinds = sorted((len(each.above), each.above[-1]) for each in (a, b))
            own.append(f"{main} {a.value * b.value} {kinds} {(b.place - a.place) // _GAP}")
        rows += [row] * len(own)
        codes += [zlib.crc32(each.encode()) for each in own]
    return np.array(rows, np.int32), np.array(codes, np.uint64)

"""Baselines that count tokens: how frequent each is, and which share a sentence."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.rows import Sentences, split_words

from ..records.run import Run, Scorer
from ..sources.store import read_column, read_vocabulary

_CHUNK = 50_000


class _Counted(NamedTuple):
    frequency: float
    company: np.ndarray  # how often each token of the vocabulary shares a sentence with it


def count_vectors(train: Sentences, size: int, ids: Sequence[int]) -> dict[str, np.ndarray]:
    """By scorer, a vector for each of these tokens, from a vocabulary of `size`."""
    return _as_vectors(_count(train, size, ids))


def _count(train: Sentences, size: int, ids: Sequence[int]) -> list[_Counted]:
    from scipy import sparse  # planning needs no more than a scorer's name

    together = np.zeros((len(ids), size))
    frequency = np.zeros(size)
    for first in range(0, len(train), _CHUNK):
        ends = np.cumsum([0, *train.lengths[first : first + _CHUNK]])
        tokens = train.ids[train.starts[first] :][: ends[-1]]
        counts = sparse.csr_array((np.ones(len(tokens)), tokens, ends), (len(ends) - 1, size), copy=True)
        together += (counts[:, ids].T @ counts).toarray()
        frequency += np.bincount(tokens, minlength=size)
    together[np.arange(len(ids)), ids] -= frequency[ids]  # an occurrence does not keep itself company
    return list(map(_Counted, frequency[ids], together))


def _as_vectors(counted: Sequence[_Counted]) -> dict[str, np.ndarray]:
    together = np.array([each.company for each in counted])
    # The probe compares directions, so frequency becomes an angle: the nearest token is then the one whose
    # frequency is nearest in ratio. Tokens that never have company get a direction of their own.
    angles = np.log1p([each.frequency for each in counted])
    angles = (angles - angles.min()) / (np.ptp(angles) or 1)
    return {
        "frequency": np.column_stack((np.cos(angles), np.sin(angles))),
        "counts": np.column_stack((together, ~together.any(axis=1))),
    }


@lru_cache(maxsize=1)
def _counted_so_far(corpus: Path, written: int) -> dict[str, _Counted]:
    """A run's probes share their tokens. `written` tells apart two corpora that had one folder."""
    return {}


def _vectors(run: Run, tokens: Sequence[str]) -> np.ndarray:
    counted = _counted_so_far(run.corpus, run.corpus.stat().st_mtime_ns)
    if new := [token for token in tokens if token not in counted]:
        corpus = load_corpus(run.corpus)
        places = {token: place for place, token in enumerate(corpus.tokens)}
        ids = [places[token] for token in new]
        counted.update(zip(new, _count(corpus.splits["train"], len(places), ids), strict=True))
    return _as_vectors([counted[token] for token in tokens])[run.scorer.name]


def by_frequency(run: Run, texts: Sequence[str]) -> np.ndarray:
    """The log-probability of each text, if every token and the end were drawn by their frequencies."""
    train = read_column(run.corpus, "train", "text")
    counts = Counter(read_vocabulary(run.corpus))  # once each, so none is impossible
    for first in range(0, len(train), _CHUNK):
        for each in pc.value_counts(split_words(train[first : first + _CHUNK]).flatten()).to_pylist():
            counts[each["values"]] += each["counts"]
    total = counts.total() + len(train)
    end = math.log(len(train) / total)
    return np.array([sum(math.log(counts[word] / total) for word in text.split()) + end for text in texts])


FREQUENCY = Scorer("frequency", "token frequency", {"log_probabilities": by_frequency, "vectors": _vectors})
COUNTS = Scorer("counts", "token counts", {"vectors": _vectors})

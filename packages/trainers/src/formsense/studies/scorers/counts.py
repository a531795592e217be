"""Baselines that count tokens: how frequent each is, and which share a sentence."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.rows import Sentences, split_words

from ..records.run import Run, Scorer
from ..sources.store import read_column, read_vocabulary

_CHUNK = 50_000


def count_vectors(train: Sentences, size: int, ids: Sequence[int]) -> dict[str, np.ndarray]:
    """By scorer, a vector for each of these tokens, from a vocabulary of `size`."""
    together = np.zeros((len(ids), size))
    frequency = np.zeros(size)
    for first in range(0, len(train), _CHUNK):
        ends = np.cumsum([0, *train.lengths[first : first + _CHUNK]])
        tokens = train.ids[train.starts[first] :][: ends[-1]]
        counts = sparse.csr_array((np.ones(len(tokens)), tokens, ends), (len(ends) - 1, size), copy=True)
        together += (counts[:, ids].T @ counts).toarray()
        frequency += np.bincount(tokens, minlength=size)
    together[np.arange(len(ids)), ids] -= frequency[ids]  # an occurrence does not keep itself company
    # The probe compares directions, so frequency becomes an angle: the nearest token is then the one whose
    # frequency is nearest in ratio. Tokens that never have company get a direction of their own.
    angles = np.log1p(frequency[ids])
    angles = (angles - angles.min()) / (np.ptp(angles) or 1)
    return {
        "frequency": np.column_stack((np.cos(angles), np.sin(angles))),
        "counts": np.column_stack((together, ~together.any(axis=1))),
    }


def _vectors(run: Run, tokens: Sequence[str]) -> np.ndarray:
    corpus = load_corpus(run.corpus)
    places = {token: place for place, token in enumerate(corpus.tokens)}
    ids = [places[token] for token in tokens]
    return count_vectors(corpus.splits["train"], len(places), ids)[run.scorer.name]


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

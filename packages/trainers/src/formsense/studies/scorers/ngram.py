"""A Kneser-Ney n-gram model of the training rows, whose order is chosen on the validation rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.run import Run, Scorer
from ..sources.store import read_column, read_vocabulary

_MOST_COUNTED = 4_000_000  # tokens


def _log_probabilities(run: Run, texts: Sequence[str]) -> np.ndarray:
    from formsense.logic_corpora import ngram_baseline  # planning needs no more than a scorer's name

    train = read_column(run.corpus, "train", "text")
    validation = read_column(run.corpus, "validation", "text")
    room = np.searchsorted(np.cumsum(pc.count_substring(train, " ").to_numpy() + 1), _MOST_COUNTED)
    vocabulary = read_vocabulary(run.corpus)
    return ngram_baseline(train[: int(room)], validation, pa.array(texts, train.type), vocabulary).others


NGRAM = Scorer("ngram", "the n-gram model", {"log_probabilities": _log_probabilities})

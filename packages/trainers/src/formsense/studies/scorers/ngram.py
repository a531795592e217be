"""N-gram baselines, whose order is chosen on validation: Kneser-Ney for texts, a classifier for labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.item import END
from ..records.plan import Job
from ..records.run import Expected, Predicted, Run, Scorer
from ..sources.store import read_column, read_vocabulary
from . import bag

_MOST_COUNTED = 4_000_000  # tokens


def _counted(run: Run) -> pa.Array:
    train = read_column(run.corpus, "train", "text")
    room = np.searchsorted(np.cumsum(pc.count_substring(train, " ").to_numpy() + 1), _MOST_COUNTED)
    return train[: int(room)]


def _scored(run: Run, texts: Sequence[str]) -> Any:
    from formsense.logic_corpora import ngram_baseline  # planning needs no more than a scorer's name

    train = _counted(run)
    validation = read_column(run.corpus, "validation", "text")
    return ngram_baseline(train, validation, pa.array(texts, train.type), read_vocabulary(run.corpus))


def _by_text(values: np.ndarray, texts: Sequence[str]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(text.split()) + 1 for text in texts])[:-1])


def _losses(run: Run, rows: bag.Rows) -> Predicted:
    texts = [row["text"] for row in rows]
    return Predicted(_by_text(-_scored(run, texts).tokens, texts))


def _predictions(run: Run, rows: bag.Rows) -> Expected:
    from formsense.logic_corpora import ngram_predictions

    texts = [row["text"] for row in rows]
    train = _counted(run)
    vocabulary = read_vocabulary(run.corpus)
    found = ngram_predictions(train, pa.array(texts, train.type), vocabulary, _scored(run, texts[:1]).order)
    return Expected([END, *vocabulary], _by_text(found, texts))


def _applies(job: Job) -> bool:
    """Targets that are whole sentences are too many to be classes."""
    return not job.found.get("labelled") or 0 < job.found.get("labels", 0) <= bag.MOST_LABELS


NGRAM = Scorer(
    "ngram",
    "the n-gram model",
    {
        "log_probabilities": lambda run, texts: _scored(run, texts).others,
        "text_losses": _losses,
        "text_predictions": _predictions,
        "outputs": bag.outputs,
        "plausibilities": bag.plausibilities,
    },
    _applies,
)

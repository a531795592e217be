"""N-gram baselines, whose order is chosen on validation: Kneser-Ney for texts, a classifier for labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..records.plan import Job
from ..records.run import Predicted, Run, Scorer
from ..sources.store import read_column, read_vocabulary
from . import bag

_MOST_COUNTED = 4_000_000  # tokens


def _scored(run: Run, texts: Sequence[str]) -> Any:
    from formsense.logic_corpora import ngram_baseline  # planning needs no more than a scorer's name

    train = read_column(run.corpus, "train", "text")
    validation = read_column(run.corpus, "validation", "text")
    room = np.searchsorted(np.cumsum(pc.count_substring(train, " ").to_numpy() + 1), _MOST_COUNTED)
    vocabulary = read_vocabulary(run.corpus)
    return ngram_baseline(train[: int(room)], validation, pa.array(texts, train.type), vocabulary)


def _predictions(run: Run, rows: bag.Rows) -> Predicted:
    texts = [row["text"] for row in rows]
    ends = np.cumsum([len(text.split()) + 1 for text in texts])
    return Predicted(np.split(-_scored(run, texts).tokens, ends[:-1]))


def _applies(job: Job) -> bool:
    """Targets that are whole sentences are too many to be classes."""
    return not job.found.get("labelled") or 0 < job.found.get("labels", 0) <= bag.MOST_LABELS


NGRAM = Scorer(
    "ngram",
    "the n-gram model",
    {
        "log_probabilities": lambda run, texts: _scored(run, texts).others,
        "text_losses": _predictions,
        "outputs": bag.outputs,
        "plausibilities": bag.plausibilities,
    },
    _applies,
)

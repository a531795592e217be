"""The baseline for a language model's loss: an n-gram model of the same training rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsense.logic_corpora import ngram_baseline
from formsense.trainers.data.rows import split_words
from formsense.trainers.files import read_json

from ...corpora import once, read_column
from ...instrument import Instrument, Measurement, Metric, Run
from ...plan import Job
from ..scoring import FINAL, as_loss, declared, is_masked, ratios, trained_masked

_MOST_COUNTED = 4_000_000  # tokens


def log_probabilities(corpus: Path, sentences: pa.Array) -> Any:
    """Of each sentence, as `others`, and of each validation row."""
    train, validation = (read_column(corpus, split, "text") for split in ("train", "validation"))
    room = np.searchsorted(np.cumsum(pc.count_substring(train, " ").to_numpy() + 1), _MOST_COUNTED)
    return ngram_baseline(
        train[: int(room)], validation, sentences, read_json(corpus / "corpus.json")["vocabulary"]
    )


def measure(run: Run) -> Iterator[Measurement]:
    if not run.found["labelled"] and not trained_masked(run):
        for group, loss in once(run.corpus, "ngrams", lambda: _losses(run)).items():
            yield Measurement(None, group, "loss_ngram", loss, "the same rows as loss")


def _losses(run: Run) -> dict[str, float]:
    texts = {split: read_column(run.corpus, split, "text") for split in FINAL if split in run.found["rows"]}
    scores = log_probabilities(run.corpus, pa.concat_arrays(list(texts.values()))).others
    losses: dict[str, float] = {}
    for split, rows in texts.items():
        tokens = pc.list_value_length(split_words(rows)).to_numpy() + 1  # with the end
        losses |= ratios(run, split, -scores[: len(rows)], tokens)
        scores = scores[len(rows) :]
    return losses


def metrics(job: Job) -> Iterator[Metric]:
    if not job.found["labelled"] and not is_masked(job):
        meaning = "The loss of a Kneser-Ney n-gram model of the training rows."
        yield from declared(job, as_loss(job, Metric("loss_ngram", meaning)))


INSTRUMENT = Instrument("ngrams", 1, measure, metrics=metrics)

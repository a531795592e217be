"""The baseline for a language model's loss: an n-gram model of the same training rows."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsense.logic_corpora import ngram_baseline
from formsense.trainers.files import read_json

from ...corpora import once, read_column
from ...instrument import Instrument, Measurement, Metric, Run
from ...plan import Job, typical_config

_MOST_COUNTED = 4_000_000  # tokens


def log_probabilities(corpus: Path, sentences: pa.Array) -> Any:
    """Of each sentence, as `others`, and of each validation row."""
    train, validation = (read_column(corpus, split, "text") for split in ("train", "validation"))
    room = np.searchsorted(np.cumsum(pc.count_substring(train, " ").to_numpy() + 1), _MOST_COUNTED)
    return ngram_baseline(
        train[: int(room)], validation, sentences, read_json(corpus / "corpus.json")["vocabulary"]
    )


def measure(run: Run) -> Iterator[Measurement]:
    # A masked model sees both sides of a token, so its loss is another quantity.
    if (
        not run.found["labelled"]
        and read_json(run.folder / "run.json")["settings"]["architecture"] != "masked"
    ):
        for group, loss in once(run.corpus, "ngrams", lambda: _losses(run.corpus)).items():
            yield Measurement(None, group, "loss_ngram", loss, "the same rows as loss")


def _losses(corpus: Path) -> dict[str, float]:
    """As for the model, a group that the test split lacks is scored on validation."""
    found, losses = log_probabilities(corpus, read_column(corpus, "test", "text")), dict[str, float]()
    for split, scores in (("validation", found.validation), ("test", found.others)):
        tokens = pc.count_substring(read_column(corpus, split, "text"), " ").to_numpy() + 2  # with the end
        members = defaultdict(list)
        for index, groups in enumerate(read_column(corpus, split, "groups").to_pylist()):
            for group in ("all", *groups):
                members[group].append(index)
        losses |= {group: float(-scores[own].sum() / tokens[own].sum()) for group, own in members.items()}
    return losses


def metrics(job: Job) -> Iterator[Metric]:
    if not job.found["labelled"] and typical_config(job.training, job.search).objective != "masked":
        groups = ["all", *job.found["groups"]["test"], *job.found["groups"]["validation"]]
        yield Metric("loss_ngram", "The loss of a Kneser-Ney n-gram model of the training rows.", groups)


INSTRUMENT = Instrument("ngrams", 1, measure, metrics=metrics)

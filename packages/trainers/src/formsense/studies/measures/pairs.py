"""Minimal pairs: is the good sentence more probable than the bad one? A study's items are its pairs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from formsense.trainers.data.pair_files import groups_of
from formsense.trainers.data.pair_rows import SENTENCES

from ..records.instrument import Instrument
from ..records.metric import Measurement, Metric
from ..records.run import Run
from ..scorers.model import MODEL
from ..sources.store import read_column
from .items import items_of, members, planned, wins

METRIC = Metric(
    "pairs",
    "The share of minimal pairs whose good sentence the model finds the more probable. A tie counts half.",
    better="higher",
    chance=0.5,
    asks="log_probabilities",
    title="Minimal pairs",
)


def measure(run: Run) -> Iterator[Measurement]:
    if not (pairs := items_of(run, "pairs")):
        return
    if "preferences" in run.scorer.gives:  # a baseline that was worked out when the pairs were made
        won = np.array(run.ask("preferences", pairs))
    else:
        scores = run.ask("log_probabilities", [pair[key] for pair in pairs for key in SENTENCES])
        won = wins(scores[::2], scores[1::2])
    found = {"pairs": won}
    if run.scorer is MODEL:
        train = read_column(run.corpus, "train", "text")
        good = pa.array([" ".join(pair["sentence_good"].split()) for pair in pairs], train.type)
        found["pairs_seen"] = pc.is_in(good, train).to_numpy(zero_copy_only=False)
    for group, own in members(map(groups_of, pairs)).items():
        for metric, values in found.items():
            yield Measurement(None, group, metric, values[own].mean(), f"{len(own)} minimal pairs")


INSTRUMENT = Instrument("pairs", 1, measure, metrics=lambda job: planned(job, "pairs", METRIC))

"""Rung 2: each connective's truth table, read off the model."""

from collections.abc import Iterator

import numpy as np

from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..claims import meaning_test
from ..scorers import answers, questions

_VALUES = ("FF", "FT", "TF", "TT")


def _relative(scorer: str, scores: np.ndarray) -> np.ndarray:
    """Each world's weight as a share of the best world's. The baselines give counts, not logarithms."""
    if scorer == "polarity":
        scores = scores - scores.min(1, keepdims=True)
    weights = scores if scorer in ("polarity", "memory") else np.exp(scores)
    return weights / np.maximum(weights.max(1, keepdims=True), np.finfo(float).tiny)


def measure(run: Run) -> Iterator[Measurement]:
    items = questions(run, "tables")
    names = list(dict.fromkeys(item[0]["connective"] for item in items))
    true = np.array([[each["true"] for each in item] for item in items])
    over = f"{len(items) // len(names)} choices of symbols and synonyms"
    weights = _relative(run.scorer.name, answers(run, items))
    right = ((weights > 0.5) == true).reshape(-1, 4 * len(names)).all(1)
    yield Measurement(None, "all", "truth_table", right.mean(), over)
    for metric, own in (("weight", weights), ("true", true)):
        for name, row in zip(names, own.reshape(-1, len(names), 4).mean(0), strict=True):
            for values, weight in zip(_VALUES, row, strict=True):
                yield Measurement(None, f"{name} {values}", metric, weight, over)


def metrics(job: Job) -> Iterator[Metric]:
    meaning = "How often the truth tables of all the two-place connectives are read rightly together."
    metric = Metric("truth_table", meaning, title="Rung 2, truth tables")
    yield meaning_test(job, metric, ("untrained", "polarity"), ("memory", "ideal"))
    meaning = "The probability of a connective’s sentence in this world, as a share of that in the best."
    yield Metric("weight", meaning, ["…"], better="neither", scorers=("untrained",))
    yield Metric(
        "true", "1 if the connective is true of these values, and otherwise 0.", ["…"], better="neither"
    )


INSTRUMENT = Instrument("tables", 1, measure, metrics=metrics)

"""The entailment score of Merrill, Warstadt and Linzen."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from formsense.studies.measures.items import wins
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..claims import meaning_test
from ..design import EVALUATION
from ..scorers import Questions, answers, questions

KINDS = ("entailed", "open", "contradicted")


def measure(run: Run) -> Iterator[Measurement]:
    if not (items := questions(run, "entailments")):
        return
    over = f"{len(items)} conclusions"
    if run.scorer.name == "weighted":  # it judges each premise, and has no probabilities
        nearness = np.array([each["weighted"] for each in items])
    else:
        found = answers(run, list(map(_questions, items)))
        odds = found[:, ::2] - found[:, 1::2]  # of going on with the conclusion, against stopping
        scores = odds[:, :3] - odds[:, 3:]
        nearness = -np.abs(scores)
        for kind, mean in zip(KINDS, scores.mean(0), strict=True):
            if np.isfinite(mean):
                yield Measurement(None, kind, "score", mean, over)
    for group, column in (("all", 1), ("contradiction", 2)):
        yield Measurement(None, group, "entailment", wins(nearness[:, 0], nearness[:, column]).mean(), over)


def _questions(item: dict[str, Any]) -> Questions:
    starts = [*item["premises"], item["conclusion"]]
    return [{"given": start, "asked": then} for start in starts for then in (item["conclusion"], "")]


def metrics(job: Job) -> Iterator[Metric]:
    if job.corpus != EVALUATION:
        meaning = (
            "How often the entailment score is nearer 0 for a premise that entails the conclusion than for "
            "one that leaves it open or, in the group contradiction, contradicts it."
        )
        metric = Metric("entailment", meaning, ("all", "contradiction"), chance=0.5, title="Entailment")
        yield meaning_test(job, metric, ("untrained", "weighted"), ("ideal",))
        yield Metric(
            "score", "The mean entailment score.", KINDS, better="neither", scorers=("untrained", "ideal")
        )


INSTRUMENT = Instrument("entailment", 1, measure, metrics=metrics)

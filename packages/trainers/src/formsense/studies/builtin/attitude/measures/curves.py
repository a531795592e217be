"""Correctness on the validation split during training, by verb and by condition."""

from collections.abc import Iterable, Iterator

from formsense.studies.measures.items import validation_curves
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..languages import planned_groups, task_of
from ..scorers import WITHOUT_A_MODEL


def measure(run: Run) -> Iterable[Measurement]:
    return validation_curves(run, ("correct", "picked"), "validation rows")


def metrics(job: Job) -> Iterator[Metric]:
    meaning = "The share of validation rows that the model gets right."
    yield Metric(
        "correct", meaning, planned_groups(job), curve=True, baselines=WITHOUT_A_MODEL, better="higher"
    )
    if task_of(job) == "production":
        meaning = "How often a word is chosen where several are right."
        yield Metric("picked", meaning, ["…"], curve=True, better="neither")


INSTRUMENT = Instrument("curves", 1, measure, metrics=metrics)

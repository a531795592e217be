"""How far the model has come, from a learner that is blind to context to the ideal one."""

from collections.abc import Iterator

from formsense.studies.measures.rows import scores
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.trainers.files import read_json

from ..design import CONTROL, EVALUATION
from ..scorers import BLIND, IDEAL

_SETS = ("test", "validation")


def measure(run: Run) -> Iterator[Measurement]:
    for split in _SETS:
        loss = read_json(run.folder / "done.json")[split]["loss"]
        blind, ideal = (
            scores(run._replace(scorer=each), split)[split]["all"]["loss"] for each in (BLIND, IDEAL)
        )
        yield Measurement(None, split, "progress", (blind - loss) / (blind - ideal), f"{split} rows")


def metrics(job: Job) -> Iterator[Metric]:
    if job.corpus not in (EVALUATION, CONTROL):
        meaning = "The share of the way from the blind learner’s loss to the ideal one’s."
        yield Metric("progress", meaning, _SETS, better="higher")


INSTRUMENT = Instrument("progress", 1, measure, metrics=metrics)

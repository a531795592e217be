"""The verbs, and each one's share of the dataset."""

from collections.abc import Iterator

from formsense.attitude_corpora import stats
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run


def measure(run: Run) -> Iterator[Measurement]:
    described = stats(run.corpus.parent)[run.corpus.name]
    for verb, rows in described["verbs"].items():
        yield Measurement(None, f"verb={verb}", "share", rows / described["size"], "all rows of the dataset")


def metrics(job: Job) -> list[Metric]:
    return [Metric("share", "A verb's share of the dataset's rows.", ["verb=…"], better="neither")]


INSTRUMENT = Instrument("shares", 1, measure, metrics=metrics)

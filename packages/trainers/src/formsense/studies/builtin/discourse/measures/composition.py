"""Rung 3: is a formula of a form that was never seen more probable in a world where it is true?"""

from collections.abc import Iterator

from formsense.studies.measures.items import wins
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..claims import meaning_test
from ..scorers import answers, questions

_MEANING = "How often a formula of an unseen form is more probable where it is true than where it is false"
_COUNTS = ("polarity", "weighted", "parts", "memory")
# Each test, with the counts that it is made to defeat. The others are shown beside it.
_TESTS = [
    (
        Metric(
            "tied", f"{_MEANING}, in two worlds with the same polarity count.", title="Rung 3, tied worlds"
        ),
        ("polarity", "memory"),
    ),
    (
        Metric(
            "reversed",
            f"{_MEANING}, where one symbol helps it in one world and harms it in another.",
            title="Rung 3, reversals",
        ),
        ("weighted",),
    ),
    (
        Metric(
            "exchanged",
            "How often a reversal matters more to its formula than to the same two parts under another "
            "connective, which is true in both worlds.",
            title="Rung 3, exchanges",
        ),
        ("weighted", "parts"),
    ),
]


def measure(run: Run) -> Iterator[Measurement]:
    for metric, _ in _TESTS:
        if items := questions(run, metric.name):
            scores = answers(run, items)
            if metric.name == "exchanged":
                scores = scores[:, ::2] - scores[:, 1::2]
            yield Measurement(None, "all", metric.name, wins(*scores.T).mean(), f"{len(items)} items")


def metrics(job: Job) -> Iterator[Metric]:
    for metric, defeated in _TESTS:
        yield meaning_test(job, metric._replace(chance=0.5), ("untrained", *defeated), (*_COUNTS, "ideal"))


INSTRUMENT = Instrument("composition", 2, measure, metrics=metrics)

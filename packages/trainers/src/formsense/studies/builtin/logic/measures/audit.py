"""What the corpus gives away without a neural model: repeats, overlap and baselines."""

from collections.abc import Iterator

from formsense.logic_corpora import audit, stats
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.studies.sources.store import once


def measure(run: Run) -> Iterator[Measurement]:
    dataset = run.corpus.parent
    corpus = run.corpus.name
    for name, each in (stats(dataset)[corpus].connectives or {}).items():
        yield Measurement(
            None, f"connective={name}", "occurrences", each["occurrences"], "the training split"
        )
    for name, value in once(run.corpus, "audit", lambda: audit(dataset)[corpus]).items():
        if value is not None:
            yield Measurement(None, "audit", name, value, "the corpus")


def metrics(job: Job) -> Iterator[Metric]:
    yield Metric("occurrences", "How often a connective occurs in train.", ["connective=…"], better="neither")
    meaning = "A figure of the corpus’s audit, which `formsense-logic stats` prints."
    for name in ("train", "validation", "test", "contradictions", "tautolog", "swap"):
        yield Metric(f"{name}…", meaning, ["audit"], better="neither")
    for name in ("ngram", "best", "generator"):
        yield Metric(f"{name}…", meaning, ["audit"], better="lower")


INSTRUMENT = Instrument("audit", 1, measure, metrics=metrics)

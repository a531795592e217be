"""Free decoding of the whole test split, judged by the corpus's own package."""

from collections.abc import Iterator

from formsense.attitude_corpora import score
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.studies.sources.store import read_split

from ..languages import LABELS, planned_groups, task_of

ERRORS = {"production": ("verb", "clause", "both"), "comprehension": LABELS}


def measure(run: Run) -> Iterator[Measurement]:
    rows = read_split(run.corpus, "test")
    scored = score(rows, run.ask("outputs", rows), config=run.corpus_settings)
    by_verb = {f"verb={verb}": tally for verb, tally in scored.by_verb.items()}
    for group, tally in {"all": scored, **by_verb}.items():
        over = f"{tally.rows} test rows"
        yield Measurement(None, group, "test_correct", tally.accuracy, over)
        for kind, count in tally.errors.items():
            yield Measurement(None, group, f"{kind}_errors", count / tally.rows, over)


def metrics(job: Job) -> Iterator[Metric]:
    groups = [group for group in planned_groups(job) if group == "all" or group.startswith("verb=")]
    meaning = "The share of test rows that the best model decodes correctly."
    scorers = "lookup", "verb_only"
    yield Metric("test_correct", meaning, groups, better="higher", scorers=scorers, title="Test rows correct")
    for kind in (*ERRORS[task_of(job)], "other"):
        yield Metric(
            f"{kind}_errors", "The share of test rows with an error of this kind.", groups, better="lower"
        )


INSTRUMENT = Instrument("test", 1, measure, metrics=metrics)

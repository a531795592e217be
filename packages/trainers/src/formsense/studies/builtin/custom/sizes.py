"""What the corpus holds, and how much of what is tested was trained on."""

from collections.abc import Iterator

from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.trainers.files import read_json

_OF_EVERY_SPLIT = {
    "rows": "How many rows {} has.",
    "distinct": "How many different texts or sources {} has.",
}
_BESIDE_TRAIN = {
    "overlap": "The share of {} whose text or source is in train too.",
    "tokens": "The mean number of tokens in a row of {}.",
    "unknown": "The share of the tokens of {} that train lacks.",
    "dropped": "The share of the rows drawn for {} that overlap = false left out.",
}


def measure(run: Run) -> Iterator[Measurement]:
    for name, value in read_json(run.corpus / "corpus.json")["statistics"].items():
        yield Measurement(None, "corpus", name, value, "the corpus")


def metrics(job: Job) -> list[Metric]:
    meanings = {
        "tokens": "The mean number of tokens in a training row.",
        "vocabulary": "How many different tokens the corpus has.",
    }
    if "validation" in job.found.get("ideal", ()):
        meanings["entropy"] = (
            "The language’s entropy in nats a token: the ideal learner’s loss on validation."
        )
    for split in job.found["rows"]:
        own = _OF_EVERY_SPLIT if split == "train" else _OF_EVERY_SPLIT | _BESIDE_TRAIN
        meanings |= {f"{split}_{name}": meaning.format(split) for name, meaning in own.items()}
    return [Metric(name, meaning, ["corpus"], better="neither") for name, meaning in meanings.items()]


INSTRUMENT = Instrument("corpus", 1, measure, metrics=metrics)

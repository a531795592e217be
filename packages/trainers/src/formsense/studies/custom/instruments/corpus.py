"""What the corpus holds, and how much of what is tested was trained on."""

from collections.abc import Iterator

from formsense.trainers.files import read_json

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.blocks import each_corpus
from ...report.text import mean_of
from ...results import Results
from ..design import SPLITS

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
    for split in job.found["rows"]:
        own = _OF_EVERY_SPLIT if split == "train" else _OF_EVERY_SPLIT | _BESIDE_TRAIN
        meanings |= {f"{split}_{name}": meaning.format(split) for name, meaning in own.items()}
    return [Metric(name, meaning, ["corpus"], better="neither") for name, meaning in meanings.items()]


def blocks(results: Results) -> Iterator[Block]:
    sizes = []
    for name, _, rows in each_corpus(results):
        counts = [
            "{} ({})".format(*(mean_of(rows, "corpus", f"{split}_{n}", ",.0f") for n in ("rows", "distinct")))
            for split in SPLITS
        ]
        shares = [mean_of(rows, "corpus", each, ".1%") for each in ("test_overlap", "test_unknown")]
        words = mean_of(rows, "corpus", "tokens", ".1f"), mean_of(rows, "corpus", "vocabulary", ",.0f")
        sizes.append([name, *counts, *shares, *words])
    yield Block(
        "Sizes of the corpora",
        "Means over the seeds’ corpora. Each split has its number of rows, with the number of different "
        "ones in brackets. A test row is seen if it is in the training split too, and a token is unknown if "
        "it is not.",
        columns=(
            *("Corpus", "Train", "Validation", "Test", "Test rows seen", "Test tokens unknown"),
            *("Tokens a row", "Different tokens"),
        ),
        folded=True,
        rows=sizes,
    )


INSTRUMENT = Instrument("corpus", 1, measure, blocks=blocks, metrics=metrics)

"""What the corpus holds, and how much of what is tested was trained on."""

from collections.abc import Iterator

from formsense.trainers.files import read_json

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.blocks import each_corpus
from ...report.text import mean_of
from ...results import Results
from ..design import SPLITS

_MEANINGS = {
    "tokens": "The mean number of tokens in a training row.",
    "vocabulary": "How many different tokens the corpus has.",
    **{f"{split}_rows": f"How many rows {split} has." for split in SPLITS},
    **{f"{split}_distinct": f"How many different texts or sources {split} has." for split in SPLITS},
    **{
        f"{split}_overlap": f"The share of {split} whose text or source is in train too."
        for split in SPLITS[1:]
    },
}


def measure(run: Run) -> Iterator[Measurement]:
    for name, value in read_json(run.corpus / "corpus.json")["statistics"].items():
        yield Measurement(None, "corpus", name, value, "the corpus")


def metrics(job: Job) -> list[Metric]:
    return [Metric(name, meaning, ["corpus"]) for name, meaning in _MEANINGS.items()]


def blocks(results: Results) -> Iterator[Block]:
    sizes = []
    for name, _, rows in each_corpus(results):
        counts = [
            "{} ({})".format(*(mean_of(rows, "corpus", f"{split}_{n}", ",.0f") for n in ("rows", "distinct")))
            for split in SPLITS
        ]
        shares = [mean_of(rows, "corpus", f"{split}_overlap", ".1%") for split in SPLITS[1:]]
        words = mean_of(rows, "corpus", "tokens", ".1f"), mean_of(rows, "corpus", "vocabulary", ",.0f")
        sizes.append([name, *counts, *shares, *words])
    yield Block(
        "Sizes of the corpora",
        "Means over the seeds’ corpora. Each split has its number of rows, with the number of different "
        "ones in brackets. Overlap is the share of rows that are in the training split too.",
        columns=(
            *("Corpus", "Train", "Validation", "Test", "Validation overlap", "Test overlap"),
            *("Tokens a row", "Different tokens"),
        ),
        folded=True,
        rows=sizes,
    )


INSTRUMENT = Instrument("corpus", 1, measure, blocks=blocks, metrics=metrics)

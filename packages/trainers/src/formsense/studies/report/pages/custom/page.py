"""What the report of a user's own study shows, and in which order."""

from collections.abc import Iterator

from formsense.studies.records.display import Block
from formsense.studies.records.results import Results
from formsense.studies.report.blocks import each_corpus
from formsense.studies.report.text import mean_of
from formsense.studies.sources.settings import SPLITS

from . import ideal, methods, sets, stages


def _sizes(results: Results) -> Iterator[Block]:
    lines = []
    for name, _, rows in each_corpus(results):
        counts = [
            "{} ({})".format(*(mean_of(rows, "corpus", f"{split}_{n}", ",.0f") for n in ("rows", "distinct")))
            for split in SPLITS
        ]
        shares = [mean_of(rows, "corpus", each, ".1%") for each in ("test_overlap", "test_unknown")]
        words = mean_of(rows, "corpus", "tokens", ".1f"), mean_of(rows, "corpus", "vocabulary", ",.0f")
        lines.append([name, *counts, *shares, *words])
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
        rows=lines,
    )


def _items(results: Results) -> list[Block]:
    return [*ideal.blocks(results), *sets.items_blocks(results)]


TASK = methods.task
DESCRIBE = methods.describe
BLOCKS = {"corpus": _sizes, "items": _items, "pretraining": stages.blocks, "following": sets.following_blocks}
WORDS = {
    "methods": methods.methods,
    "lead": ("pretraining", "pairs", "classes", "items", "following", "rows"),
    "about_tests": "Each compares the model with one baseline, and is corrected by Holm’s method over the "
    "corpora, models and swept settings.",
}

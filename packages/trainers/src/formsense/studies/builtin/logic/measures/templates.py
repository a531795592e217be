"""The templates of the sentences that tell worlds apart, beside the paper's Table 4."""

import re
from collections import Counter
from collections.abc import Iterator

from formsense.logic_corpora import find_constraint
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.studies.sources.store import once, read_column

MOST_TEMPLATES = 10


def template(formula: str) -> str:
    """With the symbols renamed a, b and so on, in the order in which they occur."""
    names: dict[str, str] = {}
    return re.sub(r"sym\d+", lambda found: names.setdefault(found[0], chr(ord("a") + len(names))), formula)


def measure(run: Run) -> Iterator[Measurement]:
    if not find_constraint(run.corpus.name).from_worlds:
        return

    def count() -> list[tuple[str, int]]:
        return Counter(map(template, read_column(run.corpus, "train", "formula").to_pylist())).most_common()

    counts = once(run.corpus, "templates", count)
    yield Measurement(None, "corpus", "templates", len(counts), "training sentences")
    for name, sentences in counts[:MOST_TEMPLATES]:
        yield Measurement(None, f"template={name}", "sentences", sentences, "training sentences")


def metrics(job: Job) -> Iterator[Metric]:
    if find_constraint(job.corpus).from_worlds:
        yield Metric(
            "templates", "How many templates the training sentences have.", ["corpus"], better="neither"
        )
        yield Metric(
            "sentences", "How many training sentences have this template.", ["template=…"], better="neither"
        )


INSTRUMENT = Instrument("templates", 1, measure, metrics=metrics)

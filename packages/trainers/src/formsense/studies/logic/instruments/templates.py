"""The templates of the sentences that tell worlds apart, beside the paper's Table 4."""

import re
from collections import Counter
from collections.abc import Iterator

from formsense.logic_corpora import LogicConfig, find_constraint

from ...corpora import once, read_column
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.blocks import each_corpus
from ...report.text import mean_of, number
from ...results import Results
from ..paper import TEMPLATES

_MOST = 10
_PREFIX = "template="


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
    for name, sentences in counts[:_MOST]:
        yield Measurement(None, _PREFIX + name, "sentences", sentences, "training sentences")


def blocks(results: Results) -> Iterator[Block]:
    lines = []
    for name, cell, rows in each_corpus(results):
        config, own = (
            LogicConfig(**results.plan.cells[cell].corpus_settings),
            rows[rows["metric"] == "sentences"],
        )
        published = {} if config.connectives else TEMPLATES.get((config.targets, config.alternatives), {})
        if len(own):
            lines.append([f"{name}: {mean_of(rows, 'corpus', 'templates', ',.0f')} templates"])
        for group, mean in own.groupby("group")["value"].mean().nlargest(_MOST).items():
            form = str(group).removeprefix(_PREFIX)
            lines.append([form, number(mean, ",.0f"), number(published.get(form), ",.0f")])
    if lines:
        text = (
            "A template is a sentence with its symbols renamed a, b and so on, and without its synonyms. "
            f"These are the {_MOST} commonest at most, with their mean numbers of training sentences. The "
            "paper counts them only where there are fewer than four worlds."
        )
        columns = "Template", "Sentences", "Paper’s sentences"
        yield Block("Templates", text, columns=columns, rows=lines, folded=True)


def metrics(job: Job) -> Iterator[Metric]:
    if find_constraint(job.corpus).from_worlds:
        yield Metric(
            "templates", "How many templates the training sentences have.", ["corpus"], better="neither"
        )
        yield Metric(
            "sentences", "How many training sentences have this template.", [f"{_PREFIX}…"], better="neither"
        )


INSTRUMENT = Instrument("templates", 1, measure, blocks=blocks, metrics=metrics)

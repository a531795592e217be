"""The sizes of the corpus's sentences, beside the paper's."""

from collections.abc import Iterator

from formsense.logic_corpora import stats

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.blocks import each_corpus
from ...report.text import mean_of
from ...results import Results
from ..paper import PER_SYNONYM


def measure(run: Run) -> Iterator[Measurement]:
    described = stats(run.corpus.parent)[run.corpus.name]
    for name in ("tokens", "symbols", "operators", "distinct_symbols", "test_overlap"):
        over = "test sentences" if name == "test_overlap" else "training sentences"
        yield Measurement(None, "corpus", name, getattr(described, name), over)
    if described.worlds_redrawn is not None:
        yield Measurement(None, "corpus", "worlds_redrawn", described.worlds_redrawn, "draws of worlds")
    config = run.corpus_settings
    synonyms = sum(each.synonyms for each in config.language.connectives)
    yield Measurement(
        None, "corpus", "per_synonym", described.operators * described.sentences / synonyms, "synonyms"
    )
    if described.paper and (count := PER_SYNONYM.get((config.synonyms, run.corpus.name))):
        yield Measurement(None, "paper's corpus", "per_synonym", count, "synonyms")
    for name, value in (described.paper or {}).items():
        yield Measurement(None, "paper's corpus", name, value, "training sentences")


def blocks(results: Results) -> Iterator[Block]:
    def lines(form: str, *metrics: str) -> list[list[str]]:
        return [
            [name, *(mean_of(rows, g, m, form) for m in metrics for g in ("corpus", "paper's corpus"))]
            for name, _, rows in each_corpus(results)
        ]

    names = "Tokens", "Symbols", "Operators", "Different symbols"
    yield Block(
        "Corpora beside the paper",
        "Means per training sentence. The setting γ decides how readily a sentence branches. The paper’s "
        "stated 0.85 gives shorter sentences than its table shows; about 0.88 comes close.",
        columns=("Corpus", *(column for name in names for column in (name, f"Paper’s {name.lower()}"))),
        folded=True,
        rows=lines(".2f", "tokens", "symbols", "operators", "distinct_symbols"),
    )
    if any("corpus.synonyms" in job.swept for job in results.plan.cells.values()):
        yield Block(
            "Uses of a synonym",
            "How often one synonym occurs in training, on average. The paper has 100,000 training sentences.",
            columns=("Corpus", "Uses", "Paper’s uses"),
            folded=True,
            rows=lines(",.0f", "per_synonym"),
        )


def metrics(job: Job) -> Iterator[Metric]:
    for name in ("tokens", "symbols", "operators", "distinct_symbols"):
        meaning = f"The mean number of {name.replace('_', ' ')} in a training sentence."
        yield Metric(name, meaning, ["corpus", "paper's corpus"], better="neither")
    yield Metric(
        "per_synonym",
        "How often a synonym occurs in training, on average.",
        ["corpus", "paper's corpus"],
        better="neither",
    )
    yield Metric(
        "test_overlap", "The share of test formulas that are in train too.", ["corpus"], better="neither"
    )
    yield Metric(
        "worlds_redrawn",
        "The share of draws of worlds that the connectives could not separate.",
        ["corpus"],
        better="neither",
    )


INSTRUMENT = Instrument("corpus", 2, measure, blocks=blocks, metrics=metrics)

"""The sizes of the corpus's sentences, beside the paper's."""

from collections.abc import Iterator

from formsense.logic_corpora import stats

from ...instrument import Block, Instrument, Measurement, Run
from ...results import Results
from ..figures import each_corpus, mean_of


def measure(run: Run) -> Iterator[Measurement]:
    described = stats(run.corpus.parent)[run.corpus.name]
    for name in ("tokens", "symbols", "operators", "distinct_symbols", "test_overlap"):
        over = "test sentences" if name == "test_overlap" else "training sentences"
        yield Measurement(None, "corpus", name, getattr(described, name), over)
    if described.worlds_redrawn is not None:
        yield Measurement(None, "corpus", "worlds_redrawn", described.worlds_redrawn, "draws of worlds")
    for name, value in (described.paper or {}).items():
        yield Measurement(None, "paper's corpus", name, value, "training sentences")


def blocks(results: Results) -> Iterator[Block]:
    statistics = "tokens", "symbols", "operators", "distinct_symbols"
    sizes = [
        [name, *(mean_of(rows, g, m) for m in statistics for g in ("corpus", "paper's corpus"))]
        for name, rows in each_corpus(results)
    ]
    yield Block(
        "Corpora beside the paper",
        "Means per training sentence. The paper’s stated γ of 0.85 gives shorter sentences than its table "
        "shows; about 0.88 comes close.",
        columns=(
            "Corpus",
            *(c for m in ("Tokens", "Symbols", "Operators", "Distinct") for c in (m, "Paper")),
        ),
        rows=sizes,
    )


INSTRUMENT = Instrument("corpus", 1, measure, blocks=blocks)

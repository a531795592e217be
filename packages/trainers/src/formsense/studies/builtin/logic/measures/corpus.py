"""The sizes of the corpus's sentences, beside the paper's."""

from collections.abc import Iterator

from formsense.logic_corpora import stats
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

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


def metrics(job: Job) -> Iterator[Metric]:
    meanings = {
        name: f"The mean number of {name.replace('_', ' ')} in a training sentence."
        for name in ("tokens", "symbols", "operators", "distinct_symbols")
    }
    meanings["per_synonym"] = "How often a synonym occurs in training, on average."
    for name, meaning in meanings.items():
        yield Metric(name, meaning, ["corpus", "paper's corpus"], better="neither")
    ours = {
        "test_overlap": "The share of test formulas that are in train too.",
        "worlds_redrawn": "The share of draws of worlds that the connectives could not separate.",
    }
    for name, meaning in ours.items():
        yield Metric(name, meaning, ["corpus"], better="neither")


INSTRUMENT = Instrument("corpus", 2, measure, metrics=metrics)

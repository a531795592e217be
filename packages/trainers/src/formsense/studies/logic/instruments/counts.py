"""The exemplar probe's baselines: what it scores on counts of tokens, with no model."""

from collections.abc import Iterator

from formsense.probing import exemplar_probe
from formsense.trainers.data.corpus import load_corpus

from ...corpora import once
from ...counts import COUNTS, count_vectors
from ...instrument import Instrument, Measurement, Metric, Run
from ...plan import Job
from ..probes import all_probes, members, occurring, planned_probes


def measure(run: Run) -> Iterator[Measurement]:
    for probe, name, accuracy, folds in once(run.corpus, "counts", lambda: list(_scores(run))):
        yield Measurement(None, probe, name, accuracy, f"{folds} probe folds")


def _scores(run: Run) -> Iterator[tuple[str, str, float, int]]:
    (arities, classes), corpus = occurring(run), load_corpus(run.corpus)
    for probe, names in all_probes(arities).items():
        labels, ids = members(classes, names, corpus.tokens)
        for name, vectors in count_vectors(corpus.splits["train"], len(corpus.tokens), ids).items():
            found = exemplar_probe(vectors, labels, permutations=0)
            yield probe, name, found.accuracy, len(found.fold_accuracies)


def metrics(job: Job) -> list[Metric]:
    meaning = "The exemplar probe's accuracy, given only {}."
    return [
        Metric(name, meaning.format(what), planned_probes(job), better="higher")
        for name, what in COUNTS.items()
    ]


INSTRUMENT = Instrument("counts", 1, measure, metrics=metrics)

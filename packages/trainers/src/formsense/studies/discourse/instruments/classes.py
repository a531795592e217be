"""Rung 1: do the synonyms of a connective lie together?"""

from collections.abc import Iterator

import numpy as np

from formsense.logic_corpora import DiscourseConfig
from formsense.probing import exemplar_probe
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.runs.folder import read_tokens

from ...corpora import once
from ...counts import count_vectors
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import each_cell
from ...results import Results
from ..design import TESTED
from ..ladder import Test

TEST = Test(
    "classes",
    "Rung 1, classes",
    "The exemplar probe’s accuracy on the synonyms of the two-place connectives.",
    ("untrained", "frequency", "counts"),
    chance=None,
)


def _has_synonyms(config: DiscourseConfig) -> bool:
    return all(each.synonyms > 1 for each in config.language.binary)


def measure(run: Run) -> Iterator[Measurement]:
    if not _has_synonyms(run.corpus_settings):
        return
    tokens, binary = read_tokens(run.folder), run.corpus_settings.language.binary
    labels, ids = zip(
        *((each.name, tokens.index(token)) for each in binary for token in each.tokens), strict=True
    )

    def counted() -> dict[str, list[list[float]]]:
        vectors = count_vectors(load_corpus(run.corpus).splits["train"], len(tokens), list(ids))
        return {f"classes_{name}": matrix.tolist() for name, matrix in vectors.items()}

    with np.load(run.folder / "embeddings.npz") as arrays:
        vectors = {"classes": arrays["final"][list(ids)], "classes_untrained": arrays["initial"][list(ids)]}
    for metric, matrix in (vectors | once(run.corpus, "count-vectors", counted)).items():
        found = exemplar_probe(matrix, labels, permutations=0, rng=run.seed)
        yield Measurement(None, "all", metric, found.accuracy, f"{len(found.fold_accuracies)} probe folds")


def blocks(results: Results) -> Iterator[Block]:
    if each_cell(results, "all", TEST.metric):
        text = (
            "The probe picks one synonym of each two-place connective, and gives every other synonym to the "
            "pick whose embedding is nearest. Two baselines give the probe no model, but only each token’s "
            "frequency, or counts of the tokens that share a text with it. A truthful speaker uses OR more "
            "often than AND, so frequency can be enough."
        )
        yield Block(TEST.title, text, [TEST.plot(results)])
        yield from TEST.table(results)


def metrics(job: Job) -> list[Metric]:
    return list(TEST.metrics()) if _has_synonyms(DiscourseConfig(**job.corpus_settings)) else []


INSTRUMENT = Instrument(
    "classes", 1, measure, lambda results: TEST.compare(results, TESTED), blocks, metrics=metrics
)

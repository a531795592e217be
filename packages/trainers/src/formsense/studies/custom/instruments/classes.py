"""The exemplar probe on the user's classes of words, beside untrained weights and plain counts."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from formsense.probing import exemplar_probe
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.runs.folder import read_tokens

from ...comparisons import Comparison
from ...counts import COUNTS, count_vectors
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...results import Results
from ..baselines import Baselines

BASELINES = Baselines(
    "probe",
    "Classes of words",
    "sorting words into their classes",
    {
        "untrained": "the untrained model",
        "frequency": "token frequency",
        "counts": "counts of sentence-mates",
    },
)
_MEANINGS = {
    "probe": "The exemplar probe's accuracy on the model's input embeddings.",
    "probe_untrained": "The exemplar probe's accuracy on the embeddings before training.",
    **{
        f"probe_{name}": f"The exemplar probe's accuracy, given only {what}." for name, what in COUNTS.items()
    },
    "probe_p": "The share of random relabellings of the words on which this one model's probe does as well.",
}


def probes(classes: dict[str, list[str]]) -> dict[str, tuple[str, ...]]:
    """All classes together, and then each two: one easy class would lift the joint score."""
    two = {" versus ".join(names): names for names in combinations(classes, 2) if len(classes) > 2}
    return {"all": tuple(classes)} | two if classes else {}


def measure(run: Run) -> Iterator[Measurement]:
    if not (classes := run.found["classes"]):
        return
    places = {token: place for place, token in enumerate(read_tokens(run.folder))}
    ids = [places[word] for words in classes.values() for word in words]
    labels = np.array([name for name, words in classes.items() for _ in words])
    with np.load(run.folder / "embeddings.npz") as arrays:
        vectors = {"probe": arrays["final"][ids], "probe_untrained": arrays["initial"][ids]}
    counted = count_vectors(load_corpus(run.corpus).splits["train"], len(places), ids)
    vectors |= {f"probe_{name}": matrix for name, matrix in counted.items()}
    for group, names in probes(classes).items():
        kept = np.isin(labels, names)
        for metric, matrix in vectors.items():
            permutations = run.settings.permutations if metric == "probe" else 0
            found = exemplar_probe(matrix[kept], labels[kept], permutations=permutations, rng=run.seed)
            yield Measurement(
                None, group, metric, found.accuracy, f"{len(found.fold_accuracies)} probe folds"
            )
            if permutations:
                yield Measurement(None, group, "probe_p", found.p_value, "label permutations")


def metrics(job: Job) -> list[Metric]:
    return BASELINES.declared(_MEANINGS, list(probes(job.found["classes"])), {"probe_p": "lower"})


def compare(results: Results) -> Iterator[Comparison]:
    return BASELINES.compare(
        results, sum(bool(job.measure["classes"]) for job in results.plan.cells.values())
    )


def blocks(results: Results) -> Iterator[Block]:
    if lines := BASELINES.lines(results):
        yield Block(
            "Classes of words",
            "The exemplar probe picks one word of each class, and gives every other word the class of the "
            "pick whose vector is nearest its own. Chance is one over the number of classes. The model’s "
            "vectors are its input embeddings. The baselines are those embeddings before training, a "
            "word’s frequency alone, and counts of its sentence-mates, the tokens that it shares a "
            f"sentence with. The table has means and ranges over {results.seeds}.",
            [BASELINES.plot(results, "Probe accuracy")],
            ("Classes", "Model", "Untrained", "Frequency", "Counts"),
            lines,
        )


INSTRUMENT = Instrument("classes", 1, measure, compare, blocks, metrics=metrics)

"""The exemplar probe: do the words of a class have similar vectors?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from formsense import probing

from ..records.instrument import Instrument
from ..records.metric import Measurement, Metric
from ..records.plan import Job
from ..records.run import Run
from ..scorers.model import MODEL
from .items import items_of, planned

_METRIC = Metric(
    "probe",
    "How often the exemplar probe puts a word in its class, going by the model’s input embeddings.",
    better="higher",
    asks="vectors",
    title="Classes of words",
)
_P = "The share of random relabellings of the words on which this one model’s probe does as well."


class Classes(NamedTuple):
    """A study's items."""

    words: dict[str, list[str]]  # by class
    probes: Mapping[str, Sequence[str]]  # by group, the classes that are to be told apart
    permutations: int = 0  # behind each run's p-value


def metrics(job: Job) -> Iterator[Metric]:
    for metric in planned(job, "classes", _METRIC):
        yield metric
        if job.measure.get("permutations"):
            yield Metric("probe_p", _P, metric.groups, better="lower")


def measure(run: Run) -> Iterator[Measurement]:
    classes = items_of(run, "classes")
    permutations = classes.permutations if run.scorer is MODEL else 0
    for group, names in classes.probes.items():
        labels = [name for name in names for _ in classes.words[name]]
        vectors = run.ask("vectors", [word for name in names for word in classes.words[name]])
        found = probing.exemplar_probe(vectors, labels, permutations=permutations, rng=run.seed)
        yield Measurement(None, group, "probe", found.accuracy, f"{len(found.fold_accuracies)} probe folds")
        if permutations:
            yield Measurement(None, group, "probe_p", found.p_value, "label permutations")


INSTRUMENT = Instrument("classes", 1, measure, metrics=metrics)

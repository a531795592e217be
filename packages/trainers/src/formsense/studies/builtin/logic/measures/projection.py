"""The connectives' embeddings on their first two principal components, as in the paper's figure."""

from collections.abc import Iterator

from formsense import probing
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.run import Run

from ..probes import occurring


def measure(run: Run) -> Iterator[Measurement]:
    _, classes = occurring(run)
    groups = {word: f"{name}={word}" for name, words in classes.items() for word in words}
    vectors = run.ask("vectors", list(groups))
    if len(groups) > 2 and vectors.shape[1] > 1:
        projection = probing.pca(vectors, normalize=True)
        for axis, metric in enumerate(("pc1", "pc2")):
            yield Measurement(None, "pca", f"{metric}_variance", projection.explained[axis], "")
            for group, point in zip(groups.values(), projection.coordinates, strict=True):
                yield Measurement(None, group, metric, point[axis], "")


_MEANING = "A principal component of the operators' embeddings: a token's place, or its variance."
INSTRUMENT = Instrument(
    "projection", 1, measure, metrics=lambda job: [Metric("pc…", _MEANING, ["…"], better="neither")]
)

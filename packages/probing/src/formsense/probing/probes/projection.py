"""Principal components of embeddings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..checks import Floats
from ..errors import ProbingError
from ..results import Result
from .exemplars import unit_vectors


@dataclass(frozen=True, kw_only=True, eq=False)
class Projection(Result):
    """`coordinates` is vectors x components; `explained` is each component's share of the variance."""

    coordinates: Floats
    explained: tuple[float, ...]


def pca(vectors: ArrayLike, *, components: int = 2, normalize: bool = False) -> Projection:
    """Project onto the first principal components. `normalize` keeps only directions, as a cosine does.

    - `vectors`: a matrix with a row for each word.
    - `components`: how many to keep.

    Returns each word's `coordinates`, and the share of the variance that each component has `explained`.
    """
    from sklearn.decomposition import PCA  # a slow import, which most commands do not need

    array = checks.numbers(vectors, "vectors", ndim=2, shape="a matrix with one row per token")
    if normalize:
        array = unit_vectors(array)
    if not np.ptp(array, axis=0).any():
        raise ProbingError("PCA needs at least two different vectors.")
    model = PCA(checks.whole(components, "components", 1, min(array.shape)), svd_solver="full")
    coordinates = model.fit_transform(array)
    coordinates.flags.writeable = False
    return Projection(coordinates=coordinates, explained=tuple(model.explained_variance_ratio_.tolist()))

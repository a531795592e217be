"""The exemplar probe's two baselines: vectors made by counting tokens, with no model at all."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from formsense.trainers.data.rows import Sentences

COUNTS = {"frequency": "how frequent each token is", "counts": "which tokens share a sentence"}
_CHUNK = 50_000


def count_vectors(train: Sentences, size: int, ids: Sequence[int]) -> dict[str, np.ndarray]:
    """By the names of `COUNTS`, a vector for each of these tokens, from a vocabulary of `size`."""
    together, frequency = np.zeros((len(ids), size)), np.zeros(size)
    for first in range(0, len(train), _CHUNK):
        ends = np.cumsum([0, *train.lengths[first : first + _CHUNK]])
        tokens = train.ids[train.starts[first] :][: ends[-1]]
        counts = sparse.csr_array((np.ones(len(tokens)), tokens, ends), (len(ends) - 1, size), copy=True)
        together += (counts[:, ids].T @ counts).toarray()
        frequency += np.bincount(tokens, minlength=size)
    together[np.arange(len(ids)), ids] -= frequency[ids]  # an occurrence does not keep itself company
    # The probe compares directions, so frequency becomes an angle: the nearest token is then the one whose
    # frequency is nearest in ratio. Tokens that never have company get a direction of their own.
    angles = np.log1p(frequency[ids])
    angles = (angles - angles.min()) / (np.ptp(angles) or 1)
    return {
        "frequency": np.column_stack((np.cos(angles), np.sin(angles))),
        "counts": np.column_stack((together, ~together.any(axis=1))),
    }

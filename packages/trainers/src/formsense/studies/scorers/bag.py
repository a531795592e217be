"""A linear classifier on a bag of n-grams: it adds up a weight for each short run of tokens in a source."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..records.run import Run
from ..sources.store import read_column

MOST_LABELS = 100
_MOST_ROWS = 20_000
_MOST_GRAMS = 20_000
_ORDERS = (1, 2, 3)
_ROUNDS = 40
_PRIOR = 0.01  # times the sum of the squared weights, beside the summed loss
Rows = Sequence[Mapping[str, Any]]


class _Classifier(NamedTuple):
    labels: list[str]
    grams: dict[tuple[str, ...], int]
    order: int
    weights: np.ndarray

    def logits(self, sources: Sequence[str]) -> np.ndarray:
        return _counts([_grams(source, self.order) for source in sources], self.grams) @ self.weights


def _grams(source: str, order: int) -> list[tuple[str, ...]]:
    """The marks at both ends show which tokens come first and last, and give each label its bias."""
    words = ["<bos>", *source.split(), "<eos>"]
    return [
        gram for size in range(order) for gram in zip(*(words[at:] for at in range(size + 1)), strict=False)
    ]


def _counts(bags: list[list[tuple[str, ...]]], known: dict[tuple[str, ...], int]) -> Any:
    from scipy import sparse  # planning needs no more than a scorer's name

    columns = [[known[gram] for gram in bag if gram in known] for bag in bags]
    ends = np.cumsum([0, *map(len, columns)])
    flat = np.fromiter((column for own in columns for column in own), np.int32, ends[-1])
    counts = sparse.csr_array((np.ones(len(flat)), flat, ends), (len(bags), len(known)))
    counts.sum_duplicates()
    return counts


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def _fit(sources: list[str], answers: np.ndarray, labels: list[str], order: int) -> _Classifier:
    """Logistic regression. A worker has imported torch already, and not SciPy's optimisers."""
    import torch

    bags = [_grams(source, order) for source in sources]
    commonest = Counter(gram for bag in bags for gram in bag).most_common(_MOST_GRAMS)
    known = {gram: place for place, (gram, _) in enumerate(commonest)}
    counts = _counts(bags, known)
    each = np.arange(len(sources))
    weights = torch.zeros(len(known), len(labels), dtype=torch.double)

    def loss() -> float:
        now = weights.numpy()
        logs = _log_softmax(counts @ now)
        errors = np.exp(logs)
        errors[each, answers] -= 1
        weights.grad = torch.from_numpy(counts.T @ errors + 2 * _PRIOR * now).contiguous()
        return float(_PRIOR * (now**2).sum() - logs[each, answers].sum())

    torch.optim.LBFGS([weights], max_iter=_ROUNDS, history_size=10, line_search_fn="strong_wolfe").step(loss)
    return _Classifier(labels, known, order, weights.numpy())


@lru_cache(maxsize=1)
def _classifier(corpus: Path, written: int) -> _Classifier:
    """The order that does best on validation. `written` tells apart two corpora that had one folder."""
    sources, targets = (
        read_column(corpus, "train", name)[:_MOST_ROWS].to_pylist() for name in ("source", "target")
    )
    labels = [label for label, _ in Counter(targets).most_common(MOST_LABELS)]
    places = {label: place for place, label in enumerate(labels)}
    sources = [source for source, target in zip(sources, targets, strict=True) if target in places]
    answers = np.array([places[target] for target in targets if target in places])
    asked, wanted = (read_column(corpus, "validation", name).to_pylist() for name in ("source", "target"))
    tried = []
    for order in _ORDERS:
        found = _fit(sources, answers, labels, order)
        right = np.mean(found.logits(asked).argmax(1) == [places.get(target, -1) for target in wanted])
        tried.append((right, found))
        if right == 1:
            break
    return max(tried, key=lambda each: each[0])[1]


def outputs(run: Run, rows: Rows) -> list[str]:
    found = _classifier(run.corpus, run.corpus.stat().st_mtime_ns)
    return [found.labels[place] for place in found.logits([row["source"] for row in rows]).argmax(1)]


def plausibilities(run: Run, rows: Rows) -> np.ndarray:
    found = _classifier(run.corpus, run.corpus.stat().st_mtime_ns)
    logs = _log_softmax(found.logits([row["source"] for row in rows]))
    places = {label: place for place, label in enumerate(found.labels)}
    return np.array(
        [
            own[places[row["target"]]] if row["target"] in places else -np.inf
            for own, row in zip(logs, rows, strict=True)
        ]
    )

"""Predicting the next token."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from ..config import TrainConfig
from ..data.batching import Batch, make_batch
from ..data.rows import Sentences
from ..learners import as_learner
from .shards import Metric, sum_over_chunks


def prepare(model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig) -> Batch:
    return make_batch(sentences, rows, as_learner(model).layout(model.device)).to(model.device)


def summed_loss(model: Any, batch: Batch) -> torch.Tensor:
    return as_learner(model).summed_loss(batch)


def units(sentences: Sentences, rows: np.ndarray) -> int:
    """The tokens predicted: each word, and `<eos>`."""
    return int(sentences.lengths[rows].sum()) + len(rows)


def choose_rows(sentences: Sentences, most: int | None) -> np.ndarray:
    """A sample that is the same at every step and for every seed."""
    rows = np.random.default_rng(0).permutation(len(sentences))[:most]
    return rows[np.argsort(sentences.lengths[rows], kind="stable")]


def mean_loss(
    model: Any,
    rows: np.ndarray,
    batch_of: Callable[[np.ndarray], Batch],
    units_of: Callable[[np.ndarray], int],
    config: TrainConfig,
    accelerator: Any,
) -> tuple[float, float]:
    """The loss per predicted token, and the number of rows scored."""

    def score(part: slice) -> np.ndarray:
        return np.array(
            [summed_loss(model, batch_of(rows[part])).item(), units_of(rows[part]), len(rows[part])]
        )

    loss, tokens, counted = sum_over_chunks(len(rows), config.batch_size, score, 3, accelerator)
    return float(loss / tokens), float(counted)


def measure(
    model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig, accelerator: Any = None
) -> list[Metric]:
    batches = partial(prepare, model, sentences, config=config), partial(units, sentences)
    loss, counted = mean_loss(model, rows, *batches, config, accelerator)
    with np.errstate(over="ignore"):
        return [("all", "loss", loss), ("all", "perplexity", float(np.exp(loss))), ("all", "rows", counted)]

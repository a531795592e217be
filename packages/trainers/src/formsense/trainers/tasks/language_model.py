"""Predicting the next token."""

from typing import Any

import numpy as np
import torch

from ..config import TrainConfig
from ..data.batching import Batch, Layout, make_batch
from ..data.rows import Sentences
from .output_loss import summed_cross_entropy
from .shards import Metric, sum_over_chunks


def prepare(model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig) -> Batch:
    lstm = config.architecture == "lstm"
    layout: Layout = "tiers" if lstm else "blocks"
    if model.device.type != "cpu":
        layout = "padded" if lstm else "packed"
    return make_batch(sentences, rows, layout).to(model.device)


def summed_loss(model: Any, batch: Batch) -> torch.Tensor:
    return summed_cross_entropy(model.states(batch)[-1], model.output, batch.targets)


def units(sentences: Sentences, rows: np.ndarray) -> int:
    """The tokens predicted: each word, and `<eos>`."""
    return int(sentences.lengths[rows].sum()) + len(rows)


def choose_rows(sentences: Sentences, most: int | None) -> np.ndarray:
    """A sample that is the same at every step and for every seed."""
    rows = np.random.default_rng(0).permutation(len(sentences))[:most]
    return rows[np.argsort(sentences.lengths[rows], kind="stable")]


def measure(
    model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig, accelerator: Any = None
) -> list[Metric]:
    def score(part: slice) -> np.ndarray:
        loss = summed_loss(model, prepare(model, sentences, rows[part], config))
        return np.array([loss.item(), units(sentences, rows[part]), len(rows[part])])

    loss, tokens, counted = sum_over_chunks(len(rows), config.batch_size, score, 3, accelerator)
    with np.errstate(over="ignore"):
        values = {"loss": loss / tokens, "perplexity": np.exp(loss / tokens), "rows": counted}
    return [("all", name, float(value)) for name, value in values.items()]

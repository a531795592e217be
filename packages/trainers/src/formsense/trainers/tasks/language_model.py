"""Predicting the next token: every token of a text, or the target of a labelled row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..config import TrainConfig
from ..data.batching import Batch, Layout, make_batch
from ..data.groups import ALL, sums_by_group
from ..data.rows import Sentences
from ..kernels.output_loss import summed_cross_entropy, token_scores
from ..learners import as_learner
from .shards import Metric, sum_over_chunks

_FEW_WORDS = 128  # for which taking the logits in chunks costs more than it saves
SCORED_TOGETHER = 8192  # tokens, where a batch has fewer


def prepare(model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig) -> Batch:
    return make_batch(sentences, rows, as_learner(model).layout(model.device)).to(model.device)


def summed_loss(model: Any, batch: Batch) -> torch.Tensor:
    x, output = as_learner(model).outputs(batch)
    if output is not None and output.out_features <= _FEW_WORDS and not torch.is_autocast_enabled("cpu"):
        return summed_cross_entropy(output(x), None, batch.targets)
    return summed_cross_entropy(x, output, batch.targets)


def predicted_tokens(sentences: Sentences, rows: np.ndarray) -> np.ndarray:
    """The tokens predicted in each row: the words that are not given, and `<eos>`."""
    return sentences.lengths[rows] + 1 - (0 if sentences.given is None else sentences.given[rows])


def units(sentences: Sentences, rows: np.ndarray) -> int:
    return int(predicted_tokens(sentences, rows).sum())


def sample_of(count: int, most: int | None) -> np.ndarray:
    """The places of some rows, which are the same at every step and for every seed."""
    return np.random.default_rng(0).permutation(count)[:most]


def choose_rows(sentences: Sentences, most: int | None) -> np.ndarray:
    rows = sample_of(len(sentences), most)
    return rows[np.argsort(sentences.lengths[rows], kind="stable")]


def totals(
    model: Any,
    sentences: Sentences,
    rows: np.ndarray,
    batch_of: Callable[[np.ndarray, Layout], Batch],
    predicted: Callable[[Sentences, np.ndarray], np.ndarray],
    size: int,
    accelerator: Any,
) -> dict[str, np.ndarray]:
    """For each group that has rows: the summed loss, the tokens predicted, the rows, and the right rows."""
    learner, groups = as_learner(model), sentences.groups
    layout = learner.layout(model.device)

    def in_sum(part: slice) -> np.ndarray:
        loss = summed_loss(model, batch_of(rows[part], layout)).item()
        return np.array([loss, predicted(sentences, rows[part]).sum(), len(rows[part]), 0])

    def by_row(part: slice) -> np.ndarray:
        # Unless it is packed, a batch has its rows in this order.
        own = rows[part][np.argsort(-sentences.lengths[rows[part]], kind="stable")]
        batch, counts = batch_of(own, "blocks" if layout == "packed" else layout), predicted(sentences, own)
        losses, hits = (
            np.add.reduceat(each, np.cumsum(counts) - counts)
            for each in token_scores(*learner.outputs(batch), batch.targets)
        )
        # Greedy decoding gives the target just where each of its tokens is the likeliest after those before.
        return sums_by_group(
            groups, own, np.column_stack((losses, counts, np.ones(len(own)), hits == counts))
        ).ravel()

    names, score = (
        [ALL, *(groups.labels if groups else ())],
        by_row if groups or sentences.given is not None else in_sum,
    )
    size = max(size, SCORED_TOGETHER // (1 + int(sentences.lengths[rows].max(initial=0))))
    sums = sum_over_chunks(len(rows), size, score, 4 * len(names), accelerator).reshape(-1, 4)
    return {name: line for name, line in zip(names, sums, strict=True) if line[2]}


def measure(
    model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig, accelerator: Any = None
) -> list[Metric]:
    def batch_of(chosen: np.ndarray, layout: Layout) -> Batch:
        return make_batch(sentences, chosen, layout).to(model.device)

    metrics = []
    found = totals(model, sentences, rows, batch_of, predicted_tokens, config.batch_size, accelerator)
    for group, (loss, tokens, counted, right) in found.items():
        with np.errstate(over="ignore"):
            values = {"loss": loss / tokens, "perplexity": np.exp(loss / tokens), "rows": counted}
        if sentences.given is not None:
            values["correct"] = right / counted
        metrics += [(group, name, float(value)) for name, value in values.items()]
    return metrics

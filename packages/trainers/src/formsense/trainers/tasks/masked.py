"""Predicting hidden tokens from both sides, as in Devlin et al. (2019), "BERT"."""

from typing import Any

import numpy as np
import torch

from ..config import TrainConfig
from ..data.batching import IGNORED, Batch, Layout, make_batch
from ..data.rows import Sentences
from ..data.vocabulary import SPECIAL_TOKENS
from ..learners import as_learner
from . import language_model
from .language_model import choose_rows, summed_loss
from .shards import Metric

__all__ = ["choose_rows", "measure", "prepare", "summed_loss", "units"]
_HIDDEN_SHARE = 0.15


def _hidden(sentences: Sentences, rows: np.ndarray) -> np.ndarray:
    return np.maximum(1, np.rint(_HIDDEN_SHARE * sentences.lengths[rows])).astype(np.int64)


def prepare(model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig) -> Batch:
    """In training the places are drawn anew at each step. In evaluation they depend on the row alone."""
    rows = rows[np.argsort(-sentences.lengths[rows], kind="stable")]
    batch = make_batch(sentences, rows, as_learner(model).layout(model.device), masked=True)
    words = np.flatnonzero(batch.tokens.numpy() >= len(SPECIAL_TOKENS))
    lengths, mask = sentences.lengths[rows], model.config.vocab_size - 1
    if model.training:
        noise = torch.rand(len(words)).numpy()
    else:
        noise = np.concatenate([np.random.default_rng(row).random(sentences.lengths[row]) for row in rows])
    order = np.lexsort((noise, np.repeat(np.arange(len(rows)), lengths)))
    rank = np.arange(len(words)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    chosen = torch.from_numpy(words[order[rank < np.repeat(_hidden(sentences, rows), lengths)]])

    tokens, targets = batch.tokens.clone(), torch.full_like(batch.targets, IGNORED)
    targets[chosen], tokens[chosen] = tokens[chosen], mask
    if model.training:  # a tenth stay as they are, and a tenth become any word
        luck, others = torch.rand(len(chosen)), torch.randint(len(SPECIAL_TOKENS), mask, chosen.shape)
        tokens[chosen] = torch.where(luck < 0.1, targets[chosen], torch.where(luck < 0.2, others, mask))
    return batch._replace(tokens=tokens, targets=targets).to(model.device)


def units(sentences: Sentences, rows: np.ndarray) -> int:
    return int(_hidden(sentences, rows).sum())


def measure(
    model: Any, sentences: Sentences, rows: np.ndarray, config: TrainConfig, accelerator: Any = None
) -> list[Metric]:
    """There is no perplexity: the loss is that of the hidden tokens, and of no whole sentence."""

    def batch_of(chosen: np.ndarray, layout: Layout) -> Batch:
        return prepare(model, sentences, chosen, config)

    metrics = []
    found = language_model.totals(model, sentences, rows, batch_of, _hidden, config.batch_size, accelerator)
    for group, (loss, tokens, counted, _) in found.items():
        metrics += [(group, "loss", float(loss / tokens)), (group, "rows", float(counted))]
    return metrics

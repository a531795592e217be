"""Filling a fixed row of slots, where more than one output can be right."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..config import TrainConfig
from ..data.rows import SlotRows
from ..data.vocabulary import PAD
from .shards import Metric, sum_over_chunks

_CHUNK = 512


class SlotBatch(NamedTuple):
    source: Tensor
    mask: Tensor | None  # None where nothing is padded
    target: Tensor
    soft_targets: Tensor


def _per_slot(words: np.ndarray, offsets: list[int]) -> np.ndarray:
    """From rows x words to how many are set in each slot."""
    return np.add.reduceat(words, offsets[:-1], axis=1, dtype=np.int32)


def prepare(model: Any, data: SlotRows, rows: np.ndarray, config: TrainConfig) -> SlotBatch:
    sizes, accepted = np.diff(model.offsets), data.accepted[rows]
    is_open = np.repeat(_per_slot(accepted, model.offsets) == 0, sizes, axis=1)
    open_targets = np.where(data.forbidden[rows], config.forbidden_target, config.open_target)
    soft = np.where(is_open, open_targets, accepted).astype(np.float32)
    source = data.source.padded(rows)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(model.device, non_blocking=model.device.type == "cuda")

    mask = tensor(source != PAD) if (source == PAD).any() else None
    return SlotBatch(tensor(source), mask, tensor(data.target[rows]), tensor(soft))


def _row_losses(model: Any, memory: Any, batch: SlotBatch) -> Tensor:
    logits = model.forced_logits(memory, batch.target).float()
    return F.binary_cross_entropy_with_logits(logits, batch.soft_targets, reduction="none").mean(1)


def summed_loss(model: Any, batch: SlotBatch) -> Tensor:
    return _row_losses(model, model.encode(batch.source, batch.mask), batch).sum()


def units(data: SlotRows, rows: np.ndarray) -> int:
    return len(rows)


def choose_rows(data: SlotRows, most: int | None) -> np.ndarray:
    """A fixed sample with as even a share as possible of each stratum, the rows that have the same groups."""
    order = np.random.default_rng(0).permutation(len(data))
    order = order[np.argsort(data.strata[order], kind="stable")]
    sizes = np.bincount(data.strata)
    rank = np.arange(len(data)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.sort(order[np.argsort(rank, kind="stable")[: most and max(most, len(sizes))]])


def _fits(accepted: np.ndarray, output: np.ndarray, offsets: list[int]) -> np.ndarray:
    """For each row and slot, whether the word is one that the slot accepts."""
    return np.take_along_axis(accepted, output, 1) | (_per_slot(accepted, offsets) == 0)


def is_correct(data: SlotRows, rows: np.ndarray, output: np.ndarray, offsets: list[int]) -> np.ndarray:
    forbidden = data.forbidden[rows]
    banned, made = forbidden.sum(1), np.take_along_axis(forbidden, output, 1).sum(1)
    return _fits(data.accepted[rows], output, offsets).all(1) & ((banned == 0) | (made < banned))


def measure(
    model: Any,
    data: SlotRows,
    rows: np.ndarray,
    config: TrainConfig,
    accelerator: Any = None,
    *,
    with_loss: bool = True,
) -> list[Metric]:
    """Scores from free decoding. Each row is weighted back to its stratum's share of the split."""
    words = len(model.words)
    weights = np.bincount(data.strata)[data.strata[rows]] / np.bincount(data.strata[rows])[data.strata[rows]]
    members = np.column_stack((np.ones(len(rows)), data.groups[rows])) * weights[:, None]

    def score(part: slice) -> np.ndarray:
        batch, weight = prepare(model, data, rows[part], config), weights[part]
        memory = model.encode(batch.source, batch.mask)
        output = model.greedy(memory).cpu().numpy()
        losses = _row_losses(model, memory, batch).cpu().numpy() if with_loss else np.zeros(len(weight))
        has_choice = _per_slot(data.accepted[rows[part]], model.offsets) > 1
        picked = np.bincount(output.ravel(), (has_choice * weight[:, None]).ravel(), words)
        first = _fits(data.accepted[rows[part]], output, model.offsets)[:, 0]
        right = np.stack((is_correct(data, rows[part], output, model.offsets), first))
        sums = np.vstack((~right, losses)) @ members[part]
        return np.concatenate(([weight @ losses, len(weight)], picked, sums.ravel()))

    total = sum_over_chunks(len(rows), _CHUNK, score, 2 + words + 3 * members.shape[1], accelerator)
    # Counting errors makes a perfect score exactly 1, so that two perfect groups tie.
    picked, by_group = total[2 : 2 + words], total[2 + words :].reshape(3, -1)
    wrong, summed = by_group[:2], by_group[2]
    metrics: list[Metric] = [("all", "loss", total[0] / weights.sum())] if with_loss else []
    metrics.append(("all", "rows", total[1]))
    for k, group in enumerate(data.labels, 1):
        metrics += [(group, "loss", summed[k] / members[:, k].sum())] if with_loss else []
        metrics.append((group, "rows", (members[:, k] > 0).sum()))
    for name, shares in zip(
        ("correct", "first_correct"), (1 - wrong / members.sum(0)).clip(0, 1), strict=True
    ):
        if name == "correct" or len(model.config.slots) > 1:
            metrics += [
                (group, name, x) for group, x in zip(("all", *data.labels), shares.round(10), strict=True)
            ]
    for slot, counts in zip(model.config.slots, np.split(picked, model.offsets[1:-1]), strict=True):
        if counts.any():  # some rows accept several words here: which does the model prefer?
            picks = zip(slot["words"], counts / counts.sum(), strict=True)
            metrics += [(f"{slot['name']}={word}", "picked", share) for word, share in picks]
    return [(group, name, float(value)) for group, name, value in metrics]

"""Scoring a split across processes so that every row counts once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..kernels import quick_layers

# A row of metrics.csv without its step and split: group, metric, value.
Metric = tuple[str, str, float]


def sum_over_chunks(
    count: int, size: int, score: Callable[[slice], np.ndarray], width: int, accelerator: Any = None
) -> np.ndarray:
    """Add up `score` over chunks of `count` rows, dealt out among the processes.

    `gather_for_metrics` is no help here: with our own batches it keeps the rows that it repeats.
    """
    rank, processes = (accelerator.process_index, accelerator.num_processes) if accelerator else (0, 1)
    total = np.zeros(width)
    with torch.no_grad(), quick_layers():
        for start in range(rank * size, count, processes * size):
            total += score(slice(start, start + size))
    if processes > 1:
        total = accelerator.reduce(torch.from_numpy(total).to(accelerator.device), "sum").cpu().numpy()
    return total

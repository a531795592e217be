"""Sampling token by token from a model's whole distribution."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels.output_loss import CHUNK_LOGITS

# From the rows so far and the cache, which starts as None, to each row's next token and the cache.
Step = Callable[[Tensor, Any], tuple[Tensor, Any]]


def draw_rows(
    step: Step, count: int, together: int, max_tokens: int, ends: tuple[int, int], device: torch.device
) -> list[list[int]]:
    """Draw from the start token to the end token, `together` rows at a time. A row leaves when it ends."""
    (start, end), rows = ends, []
    for first in range(0, count, together):
        alive, cache = torch.arange(min(together, count - first), device=device), None
        drawn = alive.new_full((len(alive), max_tokens + 3), end)
        drawn[:, 0] = start
        for length in range(1, max_tokens + 2):
            tokens, cache = step(drawn[alive, :length], cache)
            drawn[alive, length] = tokens
            going = (tokens != end).nonzero()[:, 0]
            if not len(going):
                break
            if len(going) < len(alive):
                alive = alive[going]
                if cache is not None:
                    cache.reorder_cache(going)
        rows += [row[: row.index(end)] for row in drawn[:, 1 : length + 2].tolist()]
    return rows


def pick(weights: Tensor, generator: torch.Generator) -> Tensor:
    """A column of each row, with a chance in proportion to its weight."""
    running = weights.cumsum(1)
    # In (0, 1], so that a token of weight zero is never the first to reach the point.
    point = 1 - torch.rand(len(weights), 1, generator=generator, device=weights.device)
    return torch.searchsorted(running, point * running[:, -1:])[:, 0]


class Drawer:
    """Draws a token for each vector: first a block of the vocabulary, then a token within the block.

    That is the same distribution as one draw over all tokens, without a running sum over all of them.
    """

    def __init__(self, output: torch.nn.Linear, generator: torch.Generator) -> None:
        self.size = 16 * math.ceil(math.sqrt(output.out_features) / 16)
        extra = -output.out_features % self.size
        self.weight = F.pad(output.weight, (0, 0, 0, extra))
        self.bias = F.pad(output.bias, (0, extra), value=-math.inf)
        self.generator = generator

    def __call__(self, x: Tensor) -> Tensor:
        tokens = []
        for part in x.split(max(64, CHUNK_LOGITS // len(self.bias)) if x.is_cpu else len(x)):
            shares = F.linear(part, self.weight, self.bias).softmax(1).view(len(part), -1, self.size)
            block = pick(shares.sum(2), self.generator)
            within = shares[torch.arange(len(part), device=x.device), block]
            tokens.append(block * self.size + pick(within, self.generator))
        return torch.cat(tokens)

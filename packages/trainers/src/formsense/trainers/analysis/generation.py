"""Sampling sentences from a language model, one token at a time over a cache."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.vocabulary import BOS, EOS
from ..errors import TrainerError
from ..runs.folder import open_run
from ..tasks.output_loss import CHUNK_LOGITS

_BATCH = 1000


@dataclass(frozen=True)
class Samples:
    sentences: list[str]
    capped: list[bool]  # true where the length cap came before `<eos>`


def sample(run: str | Path, count: int = 1000, *, max_tokens: int = 500, seed: int = 0) -> Samples:
    """Draw sentences from `<bos>` to `<eos>`, from the model's whole distribution at temperature 1."""
    if count < 1 or max_tokens < 1:
        raise TrainerError("count and max_tokens must be at least 1.")
    opened = open_run(run, "language-model")
    generator = torch.Generator(opened.model.device).manual_seed(seed)
    drawn = [
        ids
        for start in range(0, count, _BATCH)
        for ids in sample_ids(opened.model, min(_BATCH, count - start), max_tokens, generator)
    ]
    return Samples(
        [" ".join(opened.tokens[i] for i in ids[:max_tokens]) for ids in drawn],
        [len(ids) > max_tokens for ids in drawn],
    )


@torch.inference_mode()
def sample_ids(model: Any, count: int, max_tokens: int, generator: torch.Generator) -> list[list[int]]:
    """Token ids without `<bos>` and `<eos>`. A row of `max_tokens + 1` ids did not end in time."""
    alive = torch.arange(count, device=model.device)
    tokens = torch.full_like(alive, BOS)
    drawn = alive.new_full((count, max_tokens + 2), EOS)
    caches: list[list[Tensor]] = [[] for _ in model.layers]
    draw = Drawer(model.output, generator)
    for position in range(max_tokens + 1):
        tokens = draw(model.step(tokens, position, caches))
        drawn[alive, position] = tokens
        going = (tokens != EOS).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(alive):
            alive, tokens = alive[going], tokens[going]
            caches = [[tensor.index_select(0, going) for tensor in cache] for cache in caches]
    return [row[: row.index(EOS)] for row in drawn[:, : position + 2].tolist()]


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
            block = self._pick(shares.sum(2))
            within = shares[torch.arange(len(part), device=x.device), block]
            tokens.append(block * self.size + self._pick(within))
        return torch.cat(tokens)

    def _pick(self, weights: Tensor) -> Tensor:
        running = weights.cumsum(1)
        # In (0, 1], so that a token of weight zero is never the first to reach the point.
        point = 1 - torch.rand(len(weights), 1, generator=self.generator, device=weights.device)
        return torch.searchsorted(running, point * running[:, -1:])[:, 0]

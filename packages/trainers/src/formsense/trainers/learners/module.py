"""The adapter for a user's own module. It has no cache, so decoding reads each row again at each token."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from ..data.batching import Batch, Layout
from ..models.module.parts import giving
from ..models.module.wrapper import ModuleLM
from .drawing import draw_rows, pick

_MOST_LOGITS = 1 << 24
_MOST_TOKENS = 1 << 14
_SAMPLED_TOGETHER = 1000


class Module:
    def __init__(self, model: ModuleLM) -> None:
        self.model = model

    def layout(self, device: torch.device) -> Layout:
        if device.type != "cpu":
            return "one-block"
        # Tiers are padded past the longest row, which a module with a limit may not be able to read.
        has_lstm = any(isinstance(part, nn.LSTM) for part in self.model.modules())
        return "tiers" if has_lstm and not self.model.config.max_position_embeddings else "few-blocks"

    def outputs(self, batch: Batch) -> tuple[Tensor, nn.Linear | None]:
        blocks = batch.tokens.split([rows * length for rows, length in batch.shapes])
        vectors = [
            self._before_output(ids.view(shape)).flatten(0, 1)
            for ids, shape in zip(blocks, batch.shapes, strict=True)
        ]
        return torch.cat(vectors), self.model.get_output_embeddings()

    def _before_output(self, ids: Tensor) -> Tensor:
        """The logits, or what a plain output layer would make them of. That layer is most of the work."""
        output = self.model.get_output_embeddings()
        with nullcontext() if output is None else giving(output, lambda x: x):
            return self.model.logits(ids)

    def next_logits(self, ids: Tensor) -> Tensor:
        """Of the token that follows each row."""
        output = self.model.get_output_embeddings()
        room = _MOST_TOKENS if output else min(_MOST_TOKENS, _MOST_LOGITS // self.model.config.vocab_size)
        parts = ids.split(max(1, room // ids.shape[1]))
        last = torch.cat([self._before_output(part)[:, -1].clone() for part in parts])
        return (last if output is None else output(last)).float()

    def sample(
        self, count: int, max_tokens: int, generator: torch.Generator, ends: tuple[int, int]
    ) -> list[list[int]]:
        def step(tokens: Tensor, cache: Any) -> tuple[Tensor, Any]:
            return pick(self.next_logits(tokens).softmax(1), generator), None

        return draw_rows(step, count, _SAMPLED_TOGETHER, max_tokens, ends, self.model.device)

    def sites(self) -> dict[str, nn.Module]:
        return {name: self.model.net.get_submodule(name) for name in self.model.config.layers}

"""The causal Transformer: post-norm, ReLU, an untied output layer, and by default sinusoidal positions."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .formsense_base import BaseConfig, CausalLM
from .formsense_convolution import Convolution
from .formsense_layers import EncoderLayer, Extras, dropout, embedding_table
from .formsense_positions import rotation, sinusoids


class LayersConfig(BaseConfig):
    intermediate_size: int = 128
    num_attention_heads: int = 4


class TransformerConfig(LayersConfig):
    model_type = "formsense-transformer"
    positions: str = "sinusoidal"
    # For learned positions: how many can be read, and how many there are, which with offsets is more.
    max_position_embeddings: int | None = None
    position_rows: int = 0
    convolution: int = 0


def stack(kind: type[nn.Module], depth: int, config: LayersConfig) -> Any:
    shape = config.hidden_size, config.num_attention_heads, config.intermediate_size, config.dropout
    return nn.ModuleList(kind(*shape, batch_first=True) for _ in range(depth))


class TransformerLM(CausalLM):
    config_class = TransformerConfig

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        self.embedding = embedding_table(config.vocab_size, config.hidden_size)
        self.layers = stack(EncoderLayer, config.num_hidden_layers, config)
        self.output = nn.Linear(config.hidden_size, config.vocab_size)
        # These are drawn last, so that a seed gives every variant the same weights in what they share.
        count = 2 * config.num_hidden_layers if config.convolution else 0
        self.convolutions = nn.ModuleList(
            Convolution(config.hidden_size, config.convolution) for _ in range(count)
        )
        if config.position_rows:
            self.positions = nn.Embedding(config.position_rows, config.hidden_size)
            nn.init.normal_(self.positions.weight, std=0.5)
        self.post_init()

    @property
    def draws_offsets(self) -> bool:
        return self.training and self.config.positions == "offset"

    def offsets(self, count: int) -> Tensor:
        """Where rows start in training. It must not depend on their lengths, or it would give those away."""
        return torch.randint(self.config.max_position_embeddings, (count,), device=self.device)

    def placed(self, vectors: Tensor, positions: Tensor, limit: int) -> Tensor:
        """The first layer's input: scaled embeddings, and any vectors of positions."""
        width = vectors.shape[-1]
        if self.config.position_rows:
            added = self.positions(positions)
        elif self.config.positions == "sinusoidal":
            added = sinusoids(positions, limit, width, vectors.dtype)
        else:
            return dropout(vectors * math.sqrt(width), self.rate)
        return dropout(added.add(vectors, alpha=math.sqrt(width)), self.rate)

    def extras(self, positions: Tensor, convolve: Callable[[int, Tensor], Tensor]) -> list[Extras]:
        """For each layer. `convolve` applies one of the `convolutions`, by its number."""
        shared = Extras()
        if self.config.positions == "rotary":
            turn = rotation(positions, self.config.hidden_size, self.config.num_attention_heads)
            shared = Extras(after_projection=turn)
        if not self.config.convolution:
            return [shared] * len(self.layers)
        return [
            Extras(partial(convolve, 2 * index), shared.after_projection, partial(convolve, 2 * index + 1))
            for index in range(len(self.layers))
        ]

    def _in_table(self, positions: Tensor, rows: int, cache: Any) -> Tensor:
        limit = self.config.max_position_embeddings
        if (needed := int(positions.max()) + 1) > limit:
            raise self.error(
                f"A row takes {needed} positions, and this model has learned {limit}. Train it with a higher "
                "max_length."
            )
        if not (self.draws_offsets and cache is None):
            return positions
        return positions + self.offsets(rows)[:, None].clamp(max=self.config.position_rows - needed)

    def states(
        self, vectors: Tensor, real: Tensor | None, cache: Any, attentions: list[Tensor] | None = None
    ) -> list[Tensor]:
        past, length = 0 if cache is None else cache.get_seq_length(), vectors.shape[1]
        columns = torch.arange(past + length, device=vectors.device)
        positions, visible = columns[past:], None
        if real is not None or (past and length > 1):
            visible = (columns <= positions[:, None])[None, None]
            if real is not None:
                # Padding sees itself, since attention over nothing is not a number.
                visible = visible & real[:, None, None] | (columns == positions[:, None])
                positions = (real.cumsum(1)[:, past:] - 1).clamp(min=0)
        if self.config.position_rows:
            positions = self._in_table(positions, len(vectors), cache)

        def convolve(number: int, x: Tensor) -> Tensor:
            return self.convolutions[number](x, real, cache, len(self.layers) + number)

        states = [self.placed(vectors, positions, past + length)]
        for index, (layer, extras) in enumerate(
            zip(self.layers, self.extras(positions, convolve), strict=True)
        ):
            causal = visible is None and not past
            states.append(layer(states[-1], visible, causal, cache, index, attentions, extras))
        return states

"""The causal Transformer: post-norm, ReLU, sinusoidal positions and an untied output layer."""

from typing import Any

import torch
from torch import Tensor, nn

from .formsense_base import BaseConfig, CausalLM
from .formsense_layers import EncoderLayer, add_positions, embedding_table


class TransformerConfig(BaseConfig):
    model_type = "formsense-transformer"
    intermediate_size: int = 128
    num_attention_heads: int = 4


def stack(kind: type[nn.Module], depth: int, config: TransformerConfig) -> Any:
    shape = config.hidden_size, config.num_attention_heads, config.intermediate_size, config.dropout
    return nn.ModuleList(kind(*shape, batch_first=True) for _ in range(depth))


class TransformerLM(CausalLM):
    config_class = TransformerConfig

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        self.embedding = embedding_table(config.vocab_size, config.hidden_size)
        self.layers = stack(EncoderLayer, config.num_hidden_layers, config)
        self.output = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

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
        states = [add_positions(vectors, positions, past + length, self.rate)]
        for index, layer in enumerate(self.layers):
            causal = visible is None and not past
            states.append(layer(states[-1], visible, causal, cache, index, attentions))
        return states

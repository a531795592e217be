"""The causal Transformer: post-norm, ReLU, sinusoidal positions and an untied output layer."""

from typing import Any

import torch
from torch import Tensor, nn

from ..data.batching import Batch
from . import layers
from .base import BaseConfig, CausalLM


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
        self.embedding = layers.embedding_table(config.vocab_size, config.hidden_size)
        self.layers = stack(nn.TransformerEncoderLayer, config.num_hidden_layers, config)
        self.output = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    def states(self, batch: Batch) -> list[Tensor]:
        rate, width = self.rate, batch.shapes[0][1]
        visible = None
        if batch.packed:
            # A token sees as many places back as it is far from the start of its own sentence.
            columns = torch.arange(width, device=batch.tokens.device)
            distance = columns[:, None] - columns
            visible = (distance >= 0) & (distance <= batch.positions.view(-1, 1, width, 1))
        sizes = [rows * length for rows, length in batch.shapes]
        states = [layers.embed(self.embedding, batch.tokens, batch.positions, width, rate)]
        for layer in self.layers:
            attended = []
            blocks = layers.project(layer.self_attn, states[-1]).split(sizes)
            for block, shape in zip(blocks, batch.shapes, strict=True):
                q, k, v = layers.split_heads(layer.self_attn, block.view(*shape, -1))
                out = layers.attend(q, k, v, rate, causal=not batch.packed, visible=visible)
                attended.append(out.flatten(0, 1))
            states.append(layers.finish_layer(layer, states[-1], torch.cat(attended), rate))
        return states

    def step(self, tokens: Tensor, position: int, caches: list[layers.Cache]) -> Tensor:
        rate, tokens = self.rate, tokens[:, None]
        x = layers.embed(self.embedding, tokens, torch.full_like(tokens, position), position + 1, rate)
        for layer, cache in zip(self.layers, caches, strict=True):
            x = layers.finish_layer(layer, x, layers.attend_with_cache(layer.self_attn, x, cache, rate), rate)
        return x[:, 0]

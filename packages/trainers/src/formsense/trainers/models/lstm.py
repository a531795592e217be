"""The LSTM language model, with dropout on the embeddings and after every layer."""

from typing import Any

import torch
from torch import Tensor, nn

from ..data.batching import Batch
from .base import BaseConfig, CausalLM
from .layers import Cache, dropout, embedding_table


class LstmConfig(BaseConfig):
    model_type = "formsense-lstm"
    embedding_size: int = 32


class LstmLM(CausalLM):
    config_class = LstmConfig

    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        self.embedding = embedding_table(config.vocab_size, config.embedding_size)
        # One module a layer, so that each layer's states can be read and the dropout between them is ours.
        inputs = [config.embedding_size] + [config.hidden_size] * (config.num_hidden_layers - 1)
        self.layers: Any = nn.ModuleList(nn.LSTM(n, config.hidden_size, batch_first=True) for n in inputs)
        self.output = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    def states(self, batch: Batch) -> list[Tensor]:
        sizes = [rows * length for rows, length in batch.shapes]
        states = [dropout(self.embedding(batch.tokens), self.rate)]
        for layer in self.layers:
            blocks = zip(states[-1].split(sizes), batch.shapes, strict=True)
            out = [layer(block.view(*shape, -1))[0].flatten(0, 1) for block, shape in blocks]
            states.append(dropout(torch.cat(out), self.rate))
        return states

    def step(self, tokens: Tensor, position: int, caches: list[Cache]) -> Tensor:
        x = dropout(self.embedding(tokens), self.rate)
        for layer, cache in zip(self.layers, caches, strict=True):
            state = cache or [x.new_zeros(len(x), layer.hidden_size)] * 2
            cache[:] = torch.lstm_cell(x, state, *layer.all_weights[0])
            x = dropout(cache[0], self.rate)
        return x

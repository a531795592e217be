"""The LSTM, GRU and Elman language models."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .formsense_base import BaseConfig, CausalLM
from .formsense_layers import dropout, embedding_table


class LstmConfig(BaseConfig):
    model_type = "formsense-lstm"
    embedding_size: int = 32
    outer_dropout: bool = True  # on the embeddings and after the last layer, as well as between layers


class GruConfig(LstmConfig):
    model_type = "formsense-gru"


class RnnConfig(LstmConfig):
    model_type = "formsense-rnn"


class RecurrentLayer(nn.RNNBase):
    """A layer that returns its outputs alone, as a hook expects, and keeps its state in the cache.

    The state is parts x rows x width: an LSTM's output and cell, or any other layer's output.
    """

    parts: int

    def read(self, x: Any, state: Tensor) -> tuple[Any, Tensor]:
        raise NotImplementedError

    def forward(self, x: Tensor, real: Tensor | None = None, cache: Any = None, index: int = 0) -> Any:
        if cache is not None and cache.get_seq_length(index):
            before = cache.layers[index].values[:, :, 0].transpose(0, 1).contiguous()
        else:
            before = x.new_zeros(self.parts, len(x), self.hidden_size)
        out, state = self.read(x, before) if real is None else self._skipping_padding(x, real, before)
        if cache is not None:
            # The keys only count the tokens. The latest state stands in place of all the values.
            kept = state.transpose(0, 1)[:, :, None]
            cache.update(x.new_zeros(len(x), 1, x.shape[1], 1), kept, index)
            cache.layers[index].values = kept
        return out

    def _skipping_padding(self, x: Tensor, real: Tensor, before: Tensor) -> tuple[Tensor, Tensor]:
        order, lengths = (~real).to(torch.uint8).argsort(dim=1, stable=True), real.sum(1)
        left = x.take_along_dim(order[..., None], 1)
        out, state = self.read(pack_padded_sequence(left, lengths.clamp(min=1).cpu(), True, False), before)
        out = pad_packed_sequence(out, batch_first=True, total_length=x.shape[1])[0]
        return out.take_along_dim(order.argsort(dim=1)[..., None], 1), state.where(
            lengths[:, None] > 0, before
        )


class LstmLayer(RecurrentLayer, nn.LSTM):  # type: ignore[misc]
    parts = 2

    def read(self, x: Any, state: Tensor) -> tuple[Any, Tensor]:
        if isinstance(x, Tensor) and x.shape[1] == 1:  # the general kernel is built anew for each shape
            after = torch.lstm_cell(x[:, 0], state.unbind(), *self.all_weights[0])
            return after[0][:, None], torch.stack(after)
        out, after = nn.LSTM.forward(self, x, (state[:1], state[1:]))
        return out, torch.cat(after)


class GruLayer(RecurrentLayer, nn.GRU):  # type: ignore[misc]
    parts = 1

    def read(self, x: Any, state: Tensor) -> tuple[Any, Tensor]:
        return nn.GRU.forward(self, x, state)


class RnnLayer(RecurrentLayer, nn.RNN):  # type: ignore[misc]
    parts = 1

    def read(self, x: Any, state: Tensor) -> tuple[Any, Tensor]:
        return nn.RNN.forward(self, x, state)


class LstmLM(CausalLM):
    config_class = LstmConfig
    layer_class: Any = LstmLayer
    _is_stateful = True  # its cache cannot be wound back

    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        self.embedding = embedding_table(config.vocab_size, config.embedding_size)
        # One module a layer, so that each layer's states can be read and the dropout between them is ours.
        inputs = [config.embedding_size] + [config.hidden_size] * (config.num_hidden_layers - 1)
        self.layers = nn.ModuleList(self.layer_class(n, config.hidden_size, batch_first=True) for n in inputs)
        self.output = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    def drop(self, x: Tensor, layers_done: int) -> Tensor:
        here = self.config.outer_dropout or 0 < layers_done < len(self.layers)
        return dropout(x, self.rate if here else 0.0)

    def states(
        self, vectors: Tensor, real: Tensor | None, cache: Any, attentions: list[Tensor] | None = None
    ) -> list[Tensor]:
        real = None if real is None else real[:, -vectors.shape[1] :]
        states = [self.drop(vectors, 0)]
        for index, layer in enumerate(self.layers):
            states.append(self.drop(layer(states[-1], real, cache, index), index + 1))
        return states


class GruLM(LstmLM):
    config_class = GruConfig
    layer_class = GruLayer


class RnnLM(LstmLM):
    config_class = RnnConfig
    layer_class = RnnLayer

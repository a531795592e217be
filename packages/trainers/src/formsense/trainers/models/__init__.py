"""The models. Importing this package registers our own with the `transformers` Auto classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from ..config import TrainConfig
from ..errors import TrainerError
from ..sizing import SLOT_POSITIONS, Extent, position_table, sized
from .module.building import build_module
from .module.wrapper import ModuleLM
from .portable.formsense_base import BaseModel
from .portable.formsense_recurrent import GruLM, LstmLM, RnnLM
from .portable.formsense_slots import SlotsModel
from .portable.formsense_transformer import TransformerLM
from .stock import build_stock

_OWN: dict[str, Any] = {
    "lstm": LstmLM,
    "gru": GruLM,
    "rnn": RnnLM,
    "transformer": TransformerLM,
    "slots": SlotsModel,
}

BaseModel.error = TrainerError
for _model in _OWN.values():
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)
    if _model is not SlotsModel:
        AutoModelForCausalLM.register(_model.config_class, _model)


def build_model(
    config: TrainConfig,
    vocab_size: int,
    slots: Sequence[Mapping[str, Any]] = (),
    longest: int = 0,
    longest_trained: int | None = None,
) -> Any:
    """The untrained model of a run, for a corpus of that `Extent`. The seed decides its weights."""
    if config.module:
        return build_module(config, vocab_size, longest)
    if config.stock:
        return build_stock(config, vocab_size, longest)
    extent = Extent(vocab_size, slots, longest, longest_trained)
    shape = _shape(sized(config, extent), extent)
    return fresh_own(_OWN[config.architecture].config_class(vocab_size=vocab_size, **shape), config)


def _shape(config: TrainConfig, extent: Extent) -> dict[str, Any]:
    shape: dict[str, Any] = {"num_hidden_layers": config.layers, "dropout": config.dropout}
    if config.recurrent:
        shape |= {"embedding_size": config.embedding, "hidden_size": config.hidden}
        return shape | {"outer_dropout": config.lstm_dropout == "everywhere"}
    shape |= {
        "hidden_size": config.embedding,
        "intermediate_size": config.hidden,
        "num_attention_heads": config.heads,
    }
    if config.architecture == "slots":
        shape |= {"decoder_layers": config.decoder_layers, "slots": list(extent.slots)}
        return shape | {"max_position_embeddings": SLOT_POSITIONS}
    if table := position_table(config, extent):
        shape |= {"max_position_embeddings": table.readable, "position_rows": table.rows}
    return shape | {"positions": config.positions or "sinusoidal", "convolution": config.convolution or 0}


def fresh_own(shape: Any, config: TrainConfig) -> Any:
    """One of our models, of a `transformers` configuration, with the weights that the run's seed gives it."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        model = _OWN[config.architecture](shape)
        if config.lstm_embeddings == "normal":
            torch.nn.init.normal_(model.embedding.weight)
    for layer in model.layers if config.gate_bias else ():
        # The second gate is an LSTM's forget gate, and a GRU's update gate.
        layer.bias_ih_l0.data[shape.hidden_size : 2 * shape.hidden_size] += config.gate_bias
    # Attention that starts out even gives a comparison of two words almost no gradient.
    for layer in model.modules():
        if isinstance(layer, torch.nn.TransformerEncoderLayer):
            layer.self_attn.in_proj_weight.data[: 2 * shape.hidden_size] *= config.attention_gain
    return model


def input_vectors(model: Any) -> Any:
    """A copy of the input embeddings, as a NumPy matrix of tokens x width."""
    return model.get_input_embeddings().weight.detach().cpu().numpy().copy()


def has_embeddings(model: Any) -> bool:
    return not isinstance(model, ModuleLM) or model.config.embedding is not None

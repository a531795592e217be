"""The models. Importing this package registers our own with the `transformers` Auto classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from ..config import TrainConfig
from ..errors import TrainerError
from .portable.formsense_base import BaseModel
from .portable.formsense_recurrent import GruLM, LstmLM
from .portable.formsense_slots import SlotsModel
from .portable.formsense_transformer import TransformerLM
from .stock import build_stock

_OWN: dict[str, Any] = {"lstm": LstmLM, "gru": GruLM, "transformer": TransformerLM, "slots": SlotsModel}

BaseModel.error = TrainerError
for _model in _OWN.values():
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)
    if _model is not SlotsModel:
        AutoModelForCausalLM.register(_model.config_class, _model)


def build_model(
    config: TrainConfig, vocab_size: int, slots: Sequence[Mapping[str, Any]] = (), longest: int = 0
) -> Any:
    """The untrained model of a run, for sentences of up to `longest` tokens. The seed decides its weights."""
    if config.architecture not in _OWN:
        return build_stock(config, vocab_size, longest)
    shape: dict[str, Any] = {"num_hidden_layers": config.layers, "dropout": config.dropout}
    if config.recurrent:
        shape |= {"embedding_size": config.embedding, "hidden_size": config.hidden}
        shape["outer_dropout"] = config.lstm_dropout == "everywhere"
    else:
        shape |= {
            "hidden_size": config.embedding,
            "intermediate_size": config.hidden,
            "num_attention_heads": config.heads,
        }
    if config.architecture == "slots":
        shape |= {"decoder_layers": config.decoder_layers, "slots": list(slots)}
    kind = _OWN[config.architecture]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        model = kind(kind.config_class(vocab_size=vocab_size, **shape))
        if config.lstm_embeddings == "normal":
            torch.nn.init.normal_(model.embedding.weight)
    for layer in model.layers if config.gate_bias else ():
        # The second gate is an LSTM's forget gate, and a GRU's update gate.
        layer.bias_ih_l0.data[config.hidden : 2 * config.hidden] += config.gate_bias
    # Attention that starts out even gives a comparison of two words almost no gradient.
    for layer in model.modules():
        if isinstance(layer, torch.nn.TransformerEncoderLayer):
            layer.self_attn.in_proj_weight.data[: 2 * config.embedding] *= config.attention_gain
    return model


def input_vectors(model: Any) -> Any:
    """A copy of the input embeddings, as a NumPy matrix of tokens x width."""
    return model.get_input_embeddings().weight.detach().cpu().numpy().copy()

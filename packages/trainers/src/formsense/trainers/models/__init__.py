"""The models. Importing this package registers them with the `transformers` Auto classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from ..config import TrainConfig
from .lstm import LstmConfig, LstmLM
from .slots import SlotsConfig, SlotsModel
from .transformer import TransformerConfig, TransformerLM

for _config, _model in ((LstmConfig, LstmLM), (TransformerConfig, TransformerLM), (SlotsConfig, SlotsModel)):
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    if _model is not SlotsModel:
        AutoModelForCausalLM.register(_config, _model)


def build_model(config: TrainConfig, vocab_size: int, slots: Sequence[Mapping[str, Any]] = ()) -> Any:
    """The untrained model of a run. Its weights depend on the seed alone."""
    shape: dict[str, Any] = {
        "vocab_size": vocab_size,
        "num_hidden_layers": config.layers,
        "dropout": config.dropout,
    }
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        if config.architecture == "lstm":
            return LstmLM(LstmConfig(embedding_size=config.embedding, hidden_size=config.hidden, **shape))
        shape |= {
            "hidden_size": config.embedding,
            "intermediate_size": config.hidden,
            "num_attention_heads": config.heads,
        }
        model: Any
        if config.architecture == "transformer":
            model = TransformerLM(TransformerConfig(**shape))
        else:
            shape |= {"decoder_layers": config.decoder_layers, "slots": list(slots)}
            model = SlotsModel(SlotsConfig(**shape))
    # Attention that starts out even gives a comparison of two words almost no gradient.
    for layer in model.modules():
        if isinstance(layer, torch.nn.TransformerEncoderLayer):
            layer.self_attn.in_proj_weight.data[: 2 * config.embedding] *= config.attention_gain
    return model

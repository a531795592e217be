"""Builds a stock `transformers` model from scratch, and checks that it is what a run needs."""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

from ..config import TrainConfig
from ..data.vocabulary import BOS, EOS, PAD
from ..errors import TrainerError, is_out_of_memory
from ..model_types import cannot_size, stock_config
from .behaviour import check_behaviour

_LEAST_POSITIONS = 512
_SPARE_POSITIONS = 4  # for <bos> and <eos>, and for models that do not count from 0
_SPECIAL = {"pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}


def auto_class(masked: bool) -> Any:
    return AutoModelForMaskedLM if masked else AutoModelForCausalLM


def fresh_copy(shape: Any, config: TrainConfig) -> Any:
    """A model of a `transformers` configuration, with the weights that the run's seed gives it."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        loader = auto_class(config.architecture == "masked")
        return loader.from_config(shape, trust_remote_code=False, dtype=torch.float32)


def build_stock(config: TrainConfig, vocab_size: int, longest: int) -> Any:
    masked, named = config.architecture == "masked", not config.transformers_config
    positions = max(_LEAST_POSITIONS, longest + _SPARE_POSITIONS)
    try:
        shape = stock_config(config, vocab_size, positions, _SPECIAL)
        if named:
            _check_small(config, shape, vocab_size + positions)
        model = fresh_copy(shape, config)
        _check_length(config, model, longest + 1 + masked)
        check_behaviour(model, config.model, masked, config.dropout, context_length(model))
    except Exception as error:  # any of hundreds of architectures may fail here, each in its own way
        if is_out_of_memory(error) or (isinstance(error, TrainerError) and "refuses" not in str(error)):
            raise
        reason = " ".join(str(error).split()).removeprefix("model: ")[:200].rstrip(".")
        if named:
            raise cannot_size(config.model, reason) from None
        raise TrainerError(f"model: {config.model} cannot be trained: {reason}.") from None
    return model.train()


def _check_length(config: TrainConfig, model: Any, needed: int) -> None:
    if needed > (limit := context_length(model) or needed):
        raise TrainerError(
            f"The longest sentence needs {needed:,} positions, and {config.model} has {limit:,}. Raise "
            "max_position_embeddings in its config."
        )


def _check_small(config: TrainConfig, shape: Any, table_rows: int) -> None:
    """Some types have further sizes, such as a number of experts, which would stay at a large model's."""
    with torch.device("meta"):
        model = auto_class(config.architecture == "masked").from_config(shape, trust_remote_code=False)
    width, hidden, layers = (getattr(config, key) for key in ("embedding", "hidden", "layers"))
    tables = sum(
        p.numel() for p in model.parameters() if p.shape[0] >= min(shape.vocab_size, _LEAST_POSITIONS)
    )
    plain = (layers + 1) * width * (4 * width + 3 * hidden + 20)
    if model.num_parameters() - tables > 2 * plain or tables > 2 * plain + 3 * table_rows * (width + 1):
        raise ValueError(f"its other sizes would give it {model.num_parameters():,} parameters")


def context_length(model: Any) -> int | None:
    """The most tokens that the model reads at once, if there is a limit."""
    limit = getattr(model.config, "max_position_embeddings", None)
    # RoBERTa and its kin number positions from just past the padding token.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return limit - (0 if padding is None else padding + 1) if limit and limit > 0 else None

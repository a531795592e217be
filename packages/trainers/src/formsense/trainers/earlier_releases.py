"""What stored settings meant in earlier releases, whose runs and searches are still on disk."""

from collections.abc import Collection, Mapping
from typing import Any

from .config import TrainConfig, has_authors_lstm
from .model_types import dropout_rates, file_sizes, make_config, sized_content

# These were trained on padded rows, which they can see. So can a MobileBERT with `trigram_input`.
_ONCE_PADDED = ("convbert", "fnet", "nystromformer", "yoso")


def as_released(stored: Mapping[str, Any], searched: Collection[str] = ()) -> dict[str, Any]:
    """Stored settings, with the defaults that they relied on. Those stored since are `spelled_out`."""
    earlier = {"recipe": "tuned"}
    if has_authors_lstm(stored):
        earlier |= {"lstm_embeddings": "uniform", "lstm_dropout": "everywhere"}
    return {key: value for key, value in earlier.items() if key not in searched} | dict(stored)


def build_mark(config: TrainConfig) -> dict[str, int]:
    """What to add to the settings in a run's id, if they once gave another model."""
    return {"build": 2} if config.stock and _was_built_otherwise(config) else {}


def _was_built_otherwise(config: TrainConfig) -> bool:
    content = config.transformers_config
    base = make_config(content or {"model_type": config.model})
    if base.model_type in _ONCE_PADDED or getattr(base, "trigram_input", False):
        return True
    if 0 < getattr(base, "rescale_every", 0) < (config.layers or 0):
        return True
    if scalar := getattr(base, "query_pre_attn_scalar", None):
        sized = make_config(sized_content(config))
        if sized.query_pre_attn_scalar != scalar:
            return True
    if not content:
        return False
    # A setting that equals the file's is not applied. The file's `hidden` was read at its own width,
    # and its `dropout` with the rates of classifiers.
    if config.hidden == file_sizes(content)["hidden"] != file_sizes(content, config.embedding)["hidden"]:
        return True
    rates = dropout_rates(base).values()
    was_left = config.dropout == max(dropout_rates(base, classifiers=True).values(), default=0)
    is_left = config.dropout == max(rates, default=0)
    return was_left != is_left and any(rate != config.dropout for rate in rates)

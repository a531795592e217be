"""Keeps apart the runs whose settings gave another model in earlier releases, which are still on disk."""

from .config import TrainConfig
from .model_types import dropout_rates, file_sizes, make_config, sized_content

# These were trained on padded rows, which they can see. So can a MobileBERT with `trigram_input`.
_ONCE_PADDED = ("convbert", "fnet", "nystromformer", "yoso")


def build_mark(config: TrainConfig) -> dict[str, int]:
    """What to add to the settings in a run's id and name. For most runs it is empty."""
    return {"build": 2} if config.stock and _was_built_otherwise(config) else {}


def _was_built_otherwise(config: TrainConfig) -> bool:
    content = config.transformers_config
    base = make_config(content or {"model_type": config.model})
    if base.model_type in _ONCE_PADDED or getattr(base, "trigram_input", False):
        return True
    if 0 < getattr(base, "rescale_every", 0) < config.layers:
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

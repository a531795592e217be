"""Stock `transformers` architectures: what `model = "gpt2"`, or the path of a config.json, stands for."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .errors import TrainerError
from .files import read_text

# Where configurations keep each of our sizes. Most reach their own names through the first of each.
_SIZES = {
    "embedding": ("hidden_size",),
    "hidden": ("intermediate_size", "n_inner", "ffn_dim", "hidden_dim", "ffn_hidden_size", "dff", "d_ff"),
    "layers": ("num_hidden_layers",),
    "heads": ("num_attention_heads",),
}
# Widths that follow the model's own, unless a config.json says otherwise.
_SAME_WIDTH = ("embedding_size", "word_embed_proj_dim")
# What a config.json says of saved weights, or of code to fetch. Neither concerns a model trained afresh.
_OF_A_CHECKPOINT = {
    *("_name_or_path", "architectures", "auto_map", "dtype", "torch_dtype", "quantization_config"),
    *("transformers_version", "transformers_weights", "attn_implementation", "experts_implementation"),
}


def names_a_file(model: str) -> bool:
    return model.lower().endswith(".json") or "/" in model or "\\" in model


def with_file_read(training: Mapping[str, Any], beside: Path = Path()) -> dict[str, Any]:
    """Put a config.json's content in place of its path, so that a run depends on no file outside it."""
    model = training.get("model")
    if (
        training.get("transformers_config")
        or not isinstance(model, str | Path)
        or not names_a_file(str(model))
    ):
        return dict(training)
    path = beside / Path(model).expanduser()
    path = path / "config.json" if path.is_dir() else path
    if not path.is_file():
        raise TrainerError(
            f"model: there is no file {path}. Models are trained from scratch: give a model type, such as "
            "gpt2, or a config.json on this machine."
        )
    try:
        content = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise TrainerError(f"model: {path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict) or not isinstance(content.get("model_type"), str):
        raise TrainerError(f"model: {path} has no model_type, so it is not a transformers config.")
    name = path.resolve().parent.name if path.name == "config.json" else path.stem
    kept = {key: value for key, value in content.items() if key not in _OF_A_CHECKPOINT and key[:1] != "_"}
    return {**training, "model": f"{name.lower()}.json", "transformers_config": kept}


def is_known(model_type: str) -> bool:
    from transformers import CONFIG_MAPPING

    return model_type in CONFIG_MAPPING and not model_type.startswith("formsense")


def _make(content: Mapping[str, Any]) -> Any:
    from transformers import AutoConfig

    if not is_known(str(content.get("model_type"))):
        raise TrainerError(f"model: transformers has no stock model_type {content.get('model_type')!r}.")
    try:
        return AutoConfig.for_model(**{k: v for k, v in content.items() if k not in _OF_A_CHECKPOINT})
    except Exception as error:  # each configuration checks its values in its own way
        raise TrainerError(
            f"model: transformers refuses this config: {' '.join(str(error).split())}"
        ) from None


def _key(config: Any, names: tuple[str, ...]) -> str | None:
    """The name under which the configuration itself stores a setting."""
    return next((k for name in names if (k := config.attribute_map.get(name, name)) in vars(config)), None)


def _dropouts(config: Any) -> dict[str, float]:
    return {
        key: value
        for key, value in vars(config).items()
        if ("dropout" in key or key.endswith("pdrop")) and type(value) in (int, float)
    }


def _shape(config: Any) -> dict[str, Any]:
    shape: dict[str, Any] = {
        name: getattr(config, _key(config, keys) or "", None) for name, keys in _SIZES.items()
    }
    shape = {name: size for name, size in shape.items() if type(size) is int}
    # A size that the architecture lacks stands at 1, and its heads at None.
    shape = {"embedding": 1, "hidden": 4 * shape.get("embedding", 1), "layers": 1, "heads": None} | shape
    return shape | {"dropout": float(max(_dropouts(config).values(), default=0))}


def describe(model: str, content: Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that a stock model decides: its `architecture`, and with a config.json its sizes too."""
    return dict(_describe(json.dumps(content or {"model_type": model}), bool(content)))


@cache
def _describe(text: str, from_file: bool) -> dict[str, Any]:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    config = _make(json.loads(text))
    causal, masked = (
        type(config) in each for each in (MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING)
    )
    if config.is_encoder_decoder or not (causal or masked):
        raise TrainerError(f"model: {config.model_type} is neither a causal nor a masked language model.")
    masked = masked and not (causal and getattr(config, "is_decoder", False))
    if not from_file and not all(_key(config, _SIZES[name]) for name in ("embedding", "layers", "heads")):
        raise cannot_size(config.model_type, "it has no such settings")
    return {"architecture": "masked" if masked else "causal"} | (_shape(config) if from_file else {})


def cannot_size(model_type: str, reason: str) -> TrainerError:
    return TrainerError(
        f"model: {model_type} cannot be sized by embedding, hidden, layers and heads ({reason}). Give the "
        "path of a config.json instead."
    )


def stock_config(settings: Any, vocab_size: int, positions: int, special: Mapping[str, int]) -> Any:
    """The `transformers` configuration for a run. Of a config.json, only what the run overrides changes."""
    from_file = bool(settings.transformers_config)
    content = dict(settings.transformers_config or {"model_type": settings.model})
    base = _make(content)
    before = _shape(base) if from_file else {}
    changed = {name for name in (*_SIZES, "dropout") if before.get(name) != getattr(settings, name)}
    for name in (name for name in _SIZES if name in changed):
        if key := _key(base, _SIZES[name]):
            content.pop(_SIZES[name][0], None)  # the same size under its general name
            content[key] = getattr(settings, name)
        elif name != "hidden" or settings.hidden != 4 * settings.embedding:
            advice = "Set it to 4 x embedding" if name == "hidden" else "Leave it out"
            raise TrainerError(f"model: {base.model_type} has no setting for {name}. {advice}.")
    following: dict[str, Any] = (
        dict.fromkeys(_dropouts(base), settings.dropout) if "dropout" in changed else {}
    )
    if changed & {"embedding", "heads"} and settings.heads:
        following |= dict.fromkeys(_SAME_WIDTH, settings.embedding)
        following |= dict.fromkeys(("head_dim", "rotary_dim"), settings.embedding // settings.heads)
        following["num_key_value_heads"] = settings.heads
    if not from_file:
        following["max_position_embeddings"] = positions
    content |= {key: value for name, value in following.items() if (key := _key(base, (name,)))}
    if "layers" in changed:
        content.pop("layer_types", None)
    return _make(content | {"vocab_size": vocab_size, **special})

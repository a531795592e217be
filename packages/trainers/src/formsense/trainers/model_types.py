"""Stock `transformers` architectures: what `model = "gpt2"`, or the path of a config.json, stands for."""

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from .errors import TrainerError
from .files import read_text
from .users_code.reading import is_users_model, located, read_code

# Where configurations keep each of our sizes. Most reach their own names through the first of each.
_SIZES = {
    "embedding": ("hidden_size",),
    "hidden": ("intermediate_size", "n_inner", "ffn_dim", "hidden_dim", "ffn_hidden_size", "dff", "d_ff"),
    "layers": ("num_hidden_layers",),
    "heads": ("num_attention_heads",),
}
# Widths that follow the model's own, unless a config.json says otherwise.
_SAME_WIDTH = ("embedding_size", "word_embed_proj_dim")
# Sizes that follow the width of one attention head.
_HEAD_WIDTH = ("head_dim", "rotary_dim", "query_pre_attn_scalar")
# Lists with an entry for each layer, which a configuration does not work out again by itself.
_PER_LAYER = ("attention_window", "layers_block_type", "mlp_layer_types", "no_rope_layers")
# How the dropout rates of classifiers begin. A language model is built without those.
_CLASSIFIERS = ("classifier_", "summary_", "pooler_", "qa_", "seq_classif_")
# What a config.json says of saved weights, or of code to fetch. Neither concerns a model trained afresh.
_OF_A_CHECKPOINT = {
    *("_name_or_path", "architectures", "auto_map", "dtype", "torch_dtype", "quantization_config"),
    *("transformers_version", "transformers_weights", "attn_implementation", "experts_implementation"),
}


def names_a_file(model: str) -> bool:
    return model.lower().endswith(".json") or "/" in model or "\\" in model


def with_file_read(training: Mapping[str, Any], beside: Path = Path()) -> dict[str, Any]:
    """Put a config.json's content, or the digest of a user's code, in place of its path."""
    model: Any = training.get("model")
    if is_users_model(model):
        code = read_code(located(model, beside), training.get("code_digest"))
        return {**training, "model": code.model, "code_digest": code.digest}
    if str(model).lower().endswith(".py"):
        raise TrainerError(f"model: name the class too, as in {model}:Net.")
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
    if "dropout" in training:
        kept |= _evened_rates(kept, training["dropout"])
    return {**training, "model": f"{name.lower()}.json", "transformers_config": kept}


def _evened_rates(content: Mapping[str, Any], dropout: Any) -> dict[str, float]:
    """A run that leaves a file's rates alone records the largest, so asking for just that must show here."""
    rates = dropout_rates(make_config(content))
    largest = max(rates.values(), default=0)
    return {key: largest for key, rate in rates.items() if rate < largest == dropout}


def is_known(model_type: str) -> bool:
    if "transformers" not in sys.modules and _is_never_mentioned(model_type):
        return False
    from transformers import CONFIG_MAPPING

    return model_type in CONFIG_MAPPING and not model_type.startswith("formsense")


def _is_never_mentioned(model_type: str) -> bool:
    """So that a mistyped name is refused without seconds of imports. In any doubt, the answer is no."""
    spec = PathFinder.find_spec("transformers")
    files = Path(spec.origin).parent.glob("models/auto/*.py") if spec and spec.origin else ()
    source = b"".join(file.read_bytes() for file in files)
    return b'("gpt2", "GPT2Config")' in source and model_type.encode(errors="replace") not in source


def make_config(content: Mapping[str, Any]) -> Any:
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


def dropout_rates(config: Any, *, classifiers: bool = False) -> dict[str, float]:
    return {
        key: value
        for key, value in vars(config).items()
        if ("dropout" in key or key.endswith("pdrop"))
        and type(value) in (int, float)
        and (classifiers or not key.startswith(_CLASSIFIERS))
    }


def _shape(config: Any) -> dict[str, Any]:
    shape: dict[str, Any] = {
        name: getattr(config, _key(config, keys) or "", None) for name, keys in _SIZES.items()
    }
    shape = {name: size for name, size in shape.items() if type(size) is int}
    # A size that the architecture lacks stands at 1, and its heads at None.
    shape = {"embedding": 1, "hidden": 4 * shape.get("embedding", 1), "layers": 1, "heads": None} | shape
    return shape | {"dropout": float(max(dropout_rates(config).values(), default=0))}


def file_sizes(content: Mapping[str, Any], embedding: int | None = None) -> dict[str, Any]:
    """A config.json's five settings. Where it leaves `hidden` to follow the width, `embedding` moves it."""
    config = make_config(content)
    sizes = _shape(config)
    width = sizes["embedding"]
    key = _key(config, _SIZES["embedding"])
    if not key or not embedding or embedding == width:
        return sizes
    doubled = {name: 2 * width for name in (key, *_SIZES["embedding"]) if name == key or name in content}
    with suppress(TrainerError):  # other sizes of the file may rule out that width
        if _shape(make_config({**content, **doubled}))["hidden"] != sizes["hidden"]:
            sizes["hidden"] = sizes["hidden"] * embedding // width
    return sizes


def describe(model: str, content: Mapping[str, Any] | None, embedding: Any) -> dict[str, Any]:
    """The settings that a stock model decides: its `architecture`, and with a config.json its sizes too."""
    text = json.dumps(content or {"model_type": model})
    return dict(_describe(text, bool(content), embedding if type(embedding) is int else None))


@cache
def _describe(text: str, from_file: bool, embedding: int | None) -> dict[str, Any]:
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING

    content = json.loads(text)
    config = make_config(content)
    causal, masked = (
        type(config) in each for each in (MODEL_FOR_CAUSAL_LM_MAPPING, MODEL_FOR_MASKED_LM_MAPPING)
    )
    if config.is_encoder_decoder or not (causal or masked):
        raise TrainerError(f"model: {config.model_type} is neither a causal nor a masked language model.")
    masked = masked and not (causal and getattr(config, "is_decoder", False))
    if not from_file and not all(_key(config, _SIZES[name]) for name in ("embedding", "layers", "heads")):
        raise cannot_size(config.model_type, "it has no such settings")
    sizes = file_sizes(content, embedding) if from_file else {}
    return {"architecture": "masked" if masked else "causal"} | sizes


def cannot_size(model_type: str, reason: str) -> TrainerError:
    return TrainerError(
        f"model: {model_type} cannot be sized by embedding, hidden, layers and heads ({reason}). Give the "
        "path of a config.json instead."
    )


def stock_config(settings: Any, vocab_size: int, positions: int, special: Mapping[str, int]) -> Any:
    """The `transformers` configuration for a run."""
    content = sized_content(settings)
    if not settings.transformers_config and (key := _key(make_config(content), ("max_position_embeddings",))):
        content[key] = positions
    return make_config(content | {"vocab_size": vocab_size, **special})


def sized_content(settings: Any) -> dict[str, Any]:
    """A config.json with the run's five settings. Of the user's own, only what the run overrides changes."""
    content = dict(settings.transformers_config or {"model_type": settings.model})
    base = make_config(content)
    before = file_sizes(content, settings.embedding) if settings.transformers_config else {}
    changed = {name for name in (*_SIZES, "dropout") if before.get(name) != getattr(settings, name)}
    for name in (name for name in _SIZES if name in changed):
        if key := _key(base, _SIZES[name]):
            content.pop(_SIZES[name][0], None)  # the same size under its general name
            content[key] = getattr(settings, name)
        elif name != "hidden" or settings.hidden != 4 * settings.embedding:
            advice = "Set it to 4 x embedding" if name == "hidden" else "Leave it out"
            raise TrainerError(f"model: {base.model_type} has no setting for {name}. {advice}.")
    # RWKV would divide its weights in place for scoring, and be saved that way.
    following: dict[str, Any] = {"rescale_every": 0}
    if "dropout" in changed:
        following |= dict.fromkeys(dropout_rates(base), settings.dropout)
    if changed & {"embedding", "heads"} and settings.heads:
        following |= dict.fromkeys(_SAME_WIDTH, settings.embedding)
        following |= dict.fromkeys(_HEAD_WIDTH, settings.embedding // settings.heads)
        following["num_key_value_heads"] = settings.heads
    content |= {key: value for name, value in following.items() if (key := _key(base, (name,)))}
    if "layers" in changed:
        _fit_layer_lists(content, base, settings.layers)
    return content


def _fit_layer_lists(content: dict[str, Any], base: Any, layers: int) -> None:
    def repeated(pattern: list[Any]) -> list[Any]:
        return list(islice(cycle(pattern), layers))

    content.pop("layer_types", None)
    for key in _PER_LAYER:
        if isinstance(content.get(key), list):
            content[key] = repeated(content[key])
    if hasattr(base, "attention_types"):  # GPT-Neo's: patterns of layers, and how often each comes
        content.pop("attention_layers", None)
        content["attention_types"] = [[repeated(base.attention_layers), 1]]

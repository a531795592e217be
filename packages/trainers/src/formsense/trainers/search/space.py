"""Search spaces: the attitude paper's, one for language models, and those that users write."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ..config import Settings, TrainConfig, check_alone, validated
from ..earlier_releases import build_mark
from ..errors import TrainerError

# From the appendix of "Transformers Learning Contrafactives". It gives no heads; 8 divide every width.
PAPER_SPACE: dict[str, Any] = {
    "embedding": {"low": 48, "high": 480, "step": 24},
    "hidden": {"low": 48, "high": 480, "step": 24},
    "layers": {"low": 5, "high": 25, "step": 5},
    "decoder_layers": {"low": 5, "high": 25, "step": 5},
    "heads": [8],
    "dropout": [0.1, 0.2, 0.3],
    "learning_rate": {"low": 1e-7, "high": 1e-3, "log": True},
    "max_epochs": {"low": 5, "high": 50},
    "batch_size": {"low": 8, "high": 3200, "step": 8},
}
# The logic paper ran no search. This one spans its models' sizes and the rates that suit Adam.
LANGUAGE_MODEL_SPACE: dict[str, Any] = {
    "embedding": {"low": 4, "high": 64, "step": 4},
    "hidden": {"low": 32, "high": 256, "step": 32},
    "layers": {"low": 1, "high": 4},
    "dropout": [0.0, 0.1, 0.2],
    "learning_rate": {"low": 5e-5, "high": 1e-2, "log": True},
    "batch_size": [32, 64, 128, 256],
}
_MUON_RATES = {"low": 1e-3, "high": 5e-2, "log": True}


class _Range(Settings):
    low: int | float
    high: int | float
    step: int | float | None = None
    log: bool = False


def task_of(base: Mapping[str, Any]) -> str:
    named = {key: base[key] for key in ("model", "transformers_config", "code_digest") if key in base}
    return validated(TrainConfig, named, "training").task


def default_space(base: Mapping[str, Any]) -> dict[str, Any]:
    """The task's space, less the settings that the user has fixed or that the model lacks."""
    slots = task_of(base) == "slots"
    space = PAPER_SPACE if slots else LANGUAGE_MODEL_SPACE
    if validated(TrainConfig, {key: base[key] for key in ("recipe", "muon") if key in base}, "training").muon:
        space = space | {"learning_rate": _MUON_RATES}
    if base.get("positions") == "rotary":  # which needs heads of an even width
        space = space | {"embedding": {"low": 8, "high": 64, "step": 8}}
    fixed = {*base, *(("embedding", "hidden") if base.get("parameters") else ())}
    if base.get("code_digest"):  # a user's module has no such settings
        fixed |= {"embedding", "hidden", "layers", "dropout"}
    return {key: value for key, value in space.items() if key not in fixed}


def lowest(choices: Any) -> Any:
    return choices[0] if isinstance(choices, list) else choices["low"]


def middle(choices: Any) -> Any:
    if isinstance(choices, list):
        return choices[len(choices) // 2]
    low, high, step = choices["low"], choices["high"], choices.get("step")
    if choices.get("log"):
        return type(low)(math.sqrt(low * high))
    return low + (high - low) // step // 2 * step if step else type(low)((low + high) / 2)


def search_mark(base: Mapping[str, Any], space: Mapping[str, Any]) -> dict[str, int]:
    """The `build_mark` that some trial may have: each setting is tried at its choices, or at its two ends."""
    start = {**base, **{key: lowest(choices) for key, choices in space.items()}}
    for key, choices in space.items():
        for value in choices if isinstance(choices, list) else (choices["low"], choices["high"]):
            with suppress(TrainerError):  # no trial can have these settings
                if mark := build_mark(validated(TrainConfig, start | {key: value}, "space")):
                    return mark
    return {}


def distributions(space: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """Optuna's form of a space, once its values and its first corner have passed as training settings."""
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not space:
        raise TrainerError("The search space is empty.")
    result: dict[str, Any] = {}
    for key, values in space.items():
        if key in base or key == "seed":
            raise TrainerError(
                f"space.{key}: this setting is fixed for the search, and cannot be searched too."
            )
        if isinstance(values, list) and values:
            result[key] = CategoricalDistribution(values)
            continue
        if not isinstance(values, dict):
            raise TrainerError(
                f"space.{key}: give a list of choices, or a range such as {{ low = 1, high = 4 }}."
            )
        span: Any = validated(_Range, values, f"space.{key}")
        whole = key in TrainConfig.model_fields and "float" not in str(
            TrainConfig.model_fields[key].annotation
        )
        try:
            if whole and all(isinstance(end, int) for end in (span.low, span.high, span.step or 1)):
                result[key] = IntDistribution(span.low, span.high, span.log, span.step or 1)
            elif whole:
                raise ValueError("low, high and step must be whole numbers.")
            else:
                result[key] = FloatDistribution(span.low, span.high, span.log, span.step)
        except ValueError as error:
            raise TrainerError(f"space.{key}: {error}") from None
    validated(TrainConfig, {**base, **{key: lowest(values) for key, values in space.items()}}, "space")
    for key, values in space.items():
        for value in values if isinstance(values, list) else (values["low"], values["high"]):
            check_alone(key, value, "space")  # whether it fits the other settings is for its trial to find
    return result

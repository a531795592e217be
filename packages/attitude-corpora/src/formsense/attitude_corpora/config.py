"""Settings, the paper's nine distributions, and the reader of settings files."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from .conditions import MAIN_VALUES, VERBS
from .errors import AttitudeError

PAPER_SIZE, PAPER_SIZE_MINIMUM = 160_000, 200
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")

# Table 1 of the paper.
_PRESETS: dict[str, dict[str, tuple[float, ...]]] = {
    "verbs": {"equal": (1, 1, 1), "c-light": (58, 21, 21), "c-heavy": (42, 42, 16)},
    "main_values": {"balanced": (1, 1, 1), "t-medium": (2, 1, 1), "t-heavy": (93, 3.5, 3.5)},
}
PARTS = {"verbs": [verb.name for verb in VERBS], "main_values": list(MAIN_VALUES)}
_LARGEST_FILE = 1_000_000

DISTRIBUTIONS = tuple(
    f"{verbs}_{values}" for verbs in _PRESETS["verbs"] for values in _PRESETS["main_values"]
)


def _whole_number(value: Any) -> Any:
    # Left alone, pydantic reads true as 1, and "160.000" as 160.
    if isinstance(value, bool) or (isinstance(value, str) and not value.strip().isdecimal()):
        raise ValueError("write a whole number in plain digits, such as 20000")
    return value


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("write a number")
    return value


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


_Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=0, lt=2**63)]
_Weight = Annotated[float, BeforeValidator(_number), Field(ge=0, le=1e12, allow_inf_nan=False)]


class Proportions(BaseModel):
    """Relative weights of the verbs and of the main values.

    Each is a mapping, a sequence, a ratio such as "2:1:1", or one of the paper's names such as "t-heavy".
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    verbs: dict[str, _Weight]
    main_values: dict[str, _Weight]

    @field_validator("verbs", "main_values", mode="before")
    @classmethod
    def _by_name(cls, value: Any, info: ValidationInfo) -> dict[str, Any]:
        parts, presets = PARTS[str(info.field_name)], _PRESETS[str(info.field_name)]
        if isinstance(value, str):
            value = presets.get(_folded(value)) or [weight.strip() for weight in value.split(":")]
        if isinstance(value, list | tuple) and len(value) == len(parts):
            return dict(zip(parts, value, strict=True))
        if isinstance(value, Mapping) and len(value) == len(parts):
            weights = {_folded(str(key)).replace("_", "-"): weight for key, weight in value.items()}
            if set(weights) == set(parts):
                return {part: weights[part] for part in parts}
        raise ValueError(
            f'give a weight for each of {", ".join(parts)}, as a table or as a ratio such as "2:1:1", '
            f"or one of the names {', '.join(presets)}"
        )

    @field_validator("verbs", "main_values")
    @classmethod
    def _not_all_zero(cls, weights: dict[str, float]) -> dict[str, float]:
        if not any(weights.values()):
            raise ValueError("at least one weight must be above 0")
        return weights

    def shares(self) -> dict[str, dict[str, float]]:
        """Both sets of weights, each scaled to sum to 1."""
        sets = {"verbs": self.verbs, "main_values": self.main_values}
        return {key: {part: w / sum(ws.values()) for part, w in ws.items()} for key, ws in sets.items()}


class AttitudeConfig(BaseModel):
    """Everything but the distribution's name that decides a dataset's rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: Annotated[_Count, Field(ge=1)] = PAPER_SIZE
    min_per_condition: _Count | None = None  # None: 200 in 160,000, scaled with the size
    value_tokens: Annotated[Literal["shared", "distinct"], BeforeValidator(_folded)] = "shared"
    seed: _Count = 0
    proportions: dict[str, Proportions] = Field(default_factory=dict)  # the user's distributions, by name

    @field_validator("proportions")
    @classmethod
    def _usable_names(cls, proportions: dict[str, Proportions]) -> dict[str, Proportions]:
        taken = set(DISTRIBUTIONS)
        for name in proportions:
            if not NAME.fullmatch(name):
                raise ValueError(f"{name!r} will name a folder: use up to 64 letters, digits, - and _")
            if name.lower() in taken:
                raise ValueError(f"there is a distribution {name.lower()!r} already: choose another name")
            taken.add(name.lower())
        return proportions


def minimum_rows(size: int, min_per_condition: int | None) -> int:
    if min_per_condition is not None:
        return min_per_condition
    return max(1, size * PAPER_SIZE_MINIMUM // PAPER_SIZE)


def find_distribution(name: str, config: AttitudeConfig) -> tuple[str, Proportions]:
    """The distribution's name in its own letter case, and its proportions."""
    for known in (*config.proportions, *DISTRIBUTIONS):
        if known.lower() == _folded(name):
            if known in config.proportions:
                return known, config.proportions[known]
            return known, Proportions.model_validate(dict(zip(_PRESETS, known.split("_"), strict=True)))
    raise AttitudeError(
        f"There is no distribution {name!r}. Choose from {', '.join((*config.proportions, *DISTRIBUTIONS))}, "
        "or define it in the settings as [proportions.NAME]."
    )


def checked_config(settings: Any, where: str) -> AttitudeConfig:
    try:
        return AttitudeConfig.model_validate(settings)
    except ValidationError as error:
        raise AttitudeError(f"{where}: {'; '.join(map(_describe, error.errors()[:5]))}.") from None


def _describe(error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        model = AttitudeConfig if len(error["loc"]) == 1 else Proportions
        return f"unknown key {key!r} (the keys here are {', '.join(model.model_fields)})"
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "model_type" and key:
        return f"{key}: expected a table [proportions.NAME] with verbs and main_values"
    return f"{key} = {error['input']!r:.60}: {error['msg'].removeprefix('Value error, ')}"


def read_config(path: str | Path) -> AttitudeConfig:
    """Read a TOML settings file. Keys may be in any letter case, and spelled with - as the flags are."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise AttitudeError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise AttitudeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > _LARGEST_FILE:
        raise AttitudeError(f"{path} is too long for a settings file: the limit is 1 MB.")
    try:
        # Decimals stay as typed until they are checked, or size = 160.000 would pass for 160.
        document = tomllib.loads(text, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise AttitudeError(
            f"{path} is not valid TOML: {error}. A setting looks like size = 20000."
        ) from None
    settings = _plain_keys(document.items(), path)
    if isinstance(tables := settings.get("proportions"), dict):
        if set(tables) & set(PARTS):
            raise AttitudeError(f"{path}: the proportions need a name. Head them [proportions.NAME].")
        for name, table in tables.items():
            tables[name] = _plain_keys(table.items(), path) if isinstance(table, dict) else table
    return checked_config(settings, str(path))


def _plain_keys(items: Iterable[tuple[str, Any]], path: str | Path) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in items:
        if (key := key.lower().replace("-", "_")) in plain:
            raise AttitudeError(f"{path} sets {key} twice. Keep one.")
        plain[key] = value
    return plain

"""Settings, the paper's nine distributions, and the reader of settings files."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .conditions import MAIN_VALUES
from .errors import AttitudeError
from .lexicon import Lexicon, folded, plain_keys
from .verbs import PAPER_VERBS, Meaning, OwnVerbs, meanings_of, verb_key

PAPER_SIZE, PAPER_SIZE_MINIMUM = 160_000, 200
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")

# Table 1 of the paper.
_PRESETS: dict[str, dict[str, tuple[float, ...]]] = {
    "verbs": {"equal": (1, 1, 1), "c-light": (58, 21, 21), "c-heavy": (42, 42, 16)},
    "main_values": {"balanced": (1, 1, 1), "t-medium": (2, 1, 1), "t-heavy": (93, 3.5, 3.5)},
}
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


_Count = Annotated[int, BeforeValidator(_whole_number), Field(ge=0, lt=2**63)]
_Weight = Annotated[float, BeforeValidator(_number), Field(ge=0, le=1e12, allow_inf_nan=False)]


class Proportions(BaseModel):
    """Relative weights of the verbs and of the main values.

    Each is a mapping, a sequence, a ratio such as "2:1:1", or one of the paper's names such as "t-heavy".
    It knows the paper's three verbs. For others, give `AttitudeConfig` a plain dict in its place.

    - `verbs`: the weights of the factive, the contrafactive and the non-factive.
    - `main_values`: the weights of true, false and failing ascriptions.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    verbs: dict[str, _Weight]
    main_values: dict[str, _Weight]

    @field_validator("verbs", "main_values", mode="before")
    @classmethod
    def _by_name(cls, value: Any, info: ValidationInfo) -> dict[str, Any]:
        verbs = (info.context or {}).get("verbs", PAPER_VERBS)
        parts = list(verbs if info.field_name == "verbs" else MAIN_VALUES)
        presets = _PRESETS[str(info.field_name)]
        if isinstance(value, str) and (preset := presets.get(folded(value))):
            # Each verb takes the weight of the paper's verb that presupposes the same, or else the third.
            places = [{"truth": 0, "falsity": 1}.get(meaning.presupposes, 2) for meaning in verbs.values()]
            value = [preset[place] for place in places] if info.field_name == "verbs" else preset
        elif isinstance(value, str):
            value = [weight.strip() for weight in value.split(":")]
        if isinstance(value, list | tuple) and len(value) == len(parts):
            return dict(zip(parts, value, strict=True))
        if isinstance(value, Mapping):
            weights = {verb_key(key): weight for key, weight in value.items()}
            if len(value) == len(parts) and set(weights) == set(map(verb_key, parts)):
                return {part: weights[verb_key(part)] for part in parts}
        ratio = ":".join("2" + "1" * (len(parts) - 1))
        raise ValueError(
            f'give a weight for each of {", ".join(parts)}, as a table or as a ratio such as "{ratio}", '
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


_TABLES = TypeAdapter(dict[str, Proportions])


class AttitudeConfig(BaseModel):
    """Everything but the distribution's name that decides a dataset's rows.

    - `size`: the rows of a dataset, over all its splits.
    - `min_per_condition`: the fewest rows of any kind. By default it is 1 in 800.
    - `value_tokens`: "shared", or "distinct" to spell the ascription's and the clause's values apart.
    - `seed`: decides every random draw.
    - `task`: "production" or "comprehension".
    - `spelling`: how comprehension writes a contradiction, "polarity" or "substitution".
    - `verbs`, `lexicon`, `proportions`: your own verbs, words and distributions. A word has up to 64
      characters, and a category up to 1,000 words. No input comes twice, so a small lexicon limits `size`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: Annotated[_Count, Field(ge=1)] = PAPER_SIZE
    min_per_condition: _Count | None = None  # None: 200 in 160,000, scaled with the size
    value_tokens: Annotated[Literal["shared", "distinct"], BeforeValidator(folded)] = "shared"
    seed: _Count = 0
    task: Annotated[Literal["production", "comprehension"], BeforeValidator(folded)] = "production"
    spelling: Annotated[Literal["polarity", "substitution"], BeforeValidator(folded)] = "polarity"
    verbs: OwnVerbs = Field(default_factory=dict)  # added to the paper's three; None takes one of those out
    lexicon: Lexicon = Lexicon()
    proportions: dict[str, Proportions] = Field(default_factory=dict)  # the user's distributions, by name

    @property
    def meanings(self) -> dict[str, Meaning]:
        """Every attitude verb of the language, by name: the paper's that remain, and then the user's."""
        return meanings_of(self.verbs)

    @model_validator(mode="after")
    def _each_word_once(self) -> "AttitudeConfig":
        seen = dict.fromkeys(self.meanings, "verbs")
        for word, place in self.lexicon.uses():
            if word in seen:
                where = f"twice in {place}" if seen[word] == place else f"in both {seen[word]} and {place}"
                raise ValueError(f"{word!r} is {where}, and a token can have only one meaning")
            seen[word] = place
        return self

    @field_validator("proportions", mode="before")
    @classmethod
    def _over_these_verbs(cls, tables: Any, info: ValidationInfo) -> Any:
        if "verbs" not in info.data:
            return {}  # their fault is reported, and would only be repeated here
        if isinstance(tables, Mapping):
            tables = {k: t.model_dump() if isinstance(t, Proportions) else t for k, t in tables.items()}
        return _TABLES.validate_python(tables, context={"verbs": meanings_of(info.data["verbs"])})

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
        if known.lower() == folded(name):
            if known in config.proportions:
                return known, config.proportions[known]
            presets = dict(zip(_PRESETS, known.split("_"), strict=True))
            return known, Proportions.model_validate(presets, context={"verbs": config.meanings})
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
    path = error["loc"]
    key, message = ".".join(map(str, path)), error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        inner: dict[str, type[BaseModel]] = {"verbs": Meaning, "lexicon": Lexicon, "proportions": Proportions}
        model = AttitudeConfig if len(path) == 1 else inner[path[0]]
        return f"unknown key {key!r} (the keys here are {', '.join(model.model_fields)})"
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "model_type" and path[:1] == ("proportions",):
        return f"{key}: expected a table [proportions.NAME] with verbs and main_values"
    if key in ("verbs", "lexicon"):
        return f"{key}: {message}"
    return f"{key} = {error['input']!r:.60}: {message}" if key else message


def read_config(path: str | Path) -> AttitudeConfig:
    """Read a TOML settings file. Keys may be in any letter case, and spelled with - as the flags are.

    - `path`: the file.

    Returns an `AttitudeConfig`.
    """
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
    try:
        settings = plain_keys(document)
        if isinstance(tables := settings.get("proportions"), dict):
            if set(tables) & set(_PRESETS):
                raise ValueError("gives proportions that need a name. Head them [proportions.NAME]")
            settings["proportions"] = {name: plain_keys(table) for name, table in tables.items()}
    except ValueError as error:
        raise AttitudeError(f"{path} {error}.") from None
    return checked_config(settings, str(path))

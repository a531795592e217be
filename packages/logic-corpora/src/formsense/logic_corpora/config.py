"""The settings of a corpus, and reading them from a TOML file."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from .errors import LogicError
from .files import read_text

CONSTRAINTS = ("syntactic", "truthfulness", "informativity", "grounding")


class LogicConfig(BaseModel):
    """Everything that decides a corpus's rows. The defaults are the paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    train_size: int = Field(default=100_000, ge=1, le=100_000_000)
    # `datasets` cannot load a corpus that has an empty split.
    validation_size: int = Field(default=1_000, ge=1, le=100_000_000)
    test_size: int = Field(default=1_000, ge=1, le=100_000_000)
    symbols: int = Field(default=5_000, ge=1, le=1_000_000)
    synonyms: int = Field(default=5, ge=1, le=10_000)
    gamma: float = Field(default=0.85, ge=0, le=1)
    max_depth: int = Field(default=10, ge=1, le=15)
    poisson_lambda: float = Field(default=2.0, ge=0, le=100)
    redraws: int = Field(default=5, ge=0, le=1_000)
    targets: int = Field(default=2, ge=1, le=15)
    alternatives: int = Field(default=2, ge=1, le=15)
    max_variables: int = Field(default=4, ge=1, le=16)
    seed: int = Field(default=0, ge=0, le=2**63 - 1)

    @field_validator("*", mode="before")
    @classmethod
    def _no_booleans(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("expected a number")
        return value


def make_config(settings: Mapping[str, Any], source: str) -> LogicConfig:
    """Validate settings, with one message that names the source, the key and what is allowed."""
    try:
        return LogicConfig.model_validate(settings)
    except ValidationError as error:
        fault, fields = error.errors()[0], LogicConfig.model_fields
    key = str(fault["loc"][0]) if fault["loc"] else ""
    if key not in fields:
        hint = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(key.lower(), fields, 1))
        raise LogicError(f"{source}: unknown setting {key!r}.{hint} The settings are {', '.join(fields)}.")
    kind = "a whole number" if fields[key].annotation is int else "a number"
    low, high = fields[key].metadata
    raise LogicError(f"{source}: {key} must be {kind} from {low.ge} to {high.le:,}, not {fault['input']!r}.")


def read_config(path: Path) -> LogicConfig:
    text = read_text(path)
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise LogicError(f"{path} is not TOML: {error}. Write one setting a line, as gamma = 0.8") from None
    if not text.strip():
        raise LogicError(f"{path} is empty. Write settings in it, or leave out --config for the defaults.")
    return make_config(settings, str(path))

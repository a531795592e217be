"""The settings of a corpus, and reading them from a TOML file."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .errors import LogicError
from .files import read_text
from .language.connectives import TABLES, Language, make_language, standard

_MAX_CONNECTIVES, _MAX_SYNONYMS = 20, 10_000
_DOTTED = re.compile(r"\s*\+?[1-9][0-9]{0,2}\.000\s*")  # 100.000 is a hundred to some, and 100,000 to others
_RESERVED = ("T", "F", "SYM", "SYMBOL", "OVER")


class ConnectiveConfig(BaseModel):
    """A truth table, and a number of synonyms if it is not the corpus's `synonyms`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    table: str
    synonyms: int | None = Field(default=None, ge=1, le=_MAX_SYNONYMS)


class LogicConfig(BaseModel):
    """Everything that decides a corpus's rows. The defaults are the paper's.

    - `train_size`, `validation_size`, `test_size`: the rows of each split.
    - `symbols`: how many symbols there are.
    - `synonyms`: how many tokens each connective has.
    - `gamma`: how readily a formula branches. A node at depth d is a connective with chance gamma to the
      power d.
    - `max_depth`: the greatest depth of a formula. A lone symbol has depth 1.
    - `poisson_lambda`: a sentence draws on 1 + Poisson(λ) different symbols.
    - `redraws`: further tries at making one tree satisfiable.
    - `targets`, `alternatives`: the worlds in which an `informativity` sentence must hold, and must fail.
    - `max_variables`: the most symbols that those worlds have.
    - `seed`: decides every random draw.
    - `connectives`: your own connectives, by name, in place of AND, OR and NOT.
    - `hold_out_depth`: sentences deeper than this are kept for the test split.
    - `hold_out_pairing`: so are those with this pairing of connectives, such as "NOT over OR".
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    train_size: int = Field(default=100_000, ge=1, le=100_000_000)
    # `datasets` cannot load a corpus that has an empty split.
    validation_size: int = Field(default=1_000, ge=1, le=100_000_000)
    test_size: int = Field(default=1_000, ge=1, le=100_000_000)
    symbols: int = Field(default=5_000, ge=1, le=1_000_000)
    synonyms: int = Field(default=5, ge=1, le=_MAX_SYNONYMS)
    gamma: float = Field(default=0.85, ge=0, le=1)
    max_depth: int = Field(default=10, ge=1, le=15)
    poisson_lambda: float = Field(default=2.0, ge=0, le=100)
    redraws: int = Field(default=5, ge=0, le=1_000)
    targets: int = Field(default=2, ge=1, le=15)
    alternatives: int = Field(default=2, ge=1, le=15)
    max_variables: int = Field(default=4, ge=1, le=16)
    seed: int = Field(default=0, ge=0, le=2**63 - 1)
    connectives: dict[str, ConnectiveConfig] | None = None  # in place of AND, OR and NOT
    hold_out_depth: int | None = Field(default=None, ge=1, le=100)
    hold_out_pairing: str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _plain_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        if value is False and str(info.field_name).startswith("hold_out"):
            return None  # TOML has no null, and a sweep needs its control
        if isinstance(value, bool):
            raise ValueError("expected a number")
        if _is_dotted(value) and cls.model_fields[str(info.field_name)].annotation is not float:
            raise ValueError("write a whole number in plain digits, such as 20000")
        return value

    @field_validator("connectives", mode="before")
    @classmethod
    def _connectives(cls, given: Any) -> dict[str, ConnectiveConfig] | None:
        return read_connectives(given)

    @field_validator("hold_out_pairing", mode="before")
    @classmethod
    def _pairing(cls, given: Any) -> str | None:
        if given is None or given is False:
            return None
        words = given.upper().split() if isinstance(given, str) else []
        if len(words) != 3 or words[1] != "OVER":
            raise ValueError(f'hold_out_pairing must name two connectives, as "NOT over OR", not {given!r}')
        return f"{words[0]} over {words[2]}"

    @model_validator(mode="after")
    def _pairing_is_in_the_language(self) -> Self:
        for name in self.hold_out_pairing.split(" over ") if self.hold_out_pairing else ():
            if name not in (names := self.language.by_name):
                raise ValueError(f"hold_out_pairing has {name!r}, and the connectives are {', '.join(names)}")
        return self

    def __hash__(self) -> int:
        return hash(self.model_dump_json())  # pydantic's own hash fails on the dict of connectives

    @property
    def language(self) -> Language:
        if self.connectives is None:
            return standard(self.synonyms)
        entries = self.connectives.items()
        return make_language(tuple((name, c.table, c.synonyms or self.synonyms) for name, c in entries))

    @property
    def holds_out(self) -> bool:
        return self.hold_out_depth is not None or self.hold_out_pairing is not None

    def operator_chance(self, depth: int) -> float:
        return self.gamma**depth if depth < self.max_depth else 0.0


def _is_dotted(value: Any) -> bool:
    return isinstance(value, str) and bool(_DOTTED.fullmatch(value))


def read_connectives(given: Any) -> dict[str, ConnectiveConfig] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or not 1 <= len(given) <= _MAX_CONNECTIVES:
        raise ValueError(
            f"connectives must be a table of 1 to {_MAX_CONNECTIVES} tables, such as [connectives.XOR]"
        )
    found = {str(name).upper(): _connective(str(name), entry) for name, entry in given.items()}
    if len(found) < len(given):
        raise ValueError("connectives has a name twice. Letter case does not tell names apart")
    return dict(sorted(found.items()))


def _connective(name: str, entry: Any) -> ConnectiveConfig:
    if not re.fullmatch("[A-Za-z][A-Za-z_]{0,29}", name) or name.upper() in _RESERVED:
        raise ValueError(
            f"connectives: {name!r} cannot be a name. Use up to 30 letters from A to Z or underscores, "
            f"and none of {', '.join(_RESERVED)}"
        )
    entry = entry.model_dump() if isinstance(entry, ConnectiveConfig) else entry
    if not isinstance(entry, Mapping):
        raise ValueError(f"connectives.{name} must be a table: write [connectives.{name}] above its settings")
    for key in entry:
        if key not in ConnectiveConfig.model_fields:
            hint = (
                f" Write {key} above the first [connectives] line." if key in LogicConfig.model_fields else ""
            )
            raise ValueError(f"connectives.{name} has the key {key!r}, and takes table and synonyms.{hint}")
    usual, synonyms = TABLES.get(name.upper()), entry.get("synonyms")
    order = "the results for the arguments 00, 01, 10 and 11, or for 0 and 1"
    if (written := entry.get("table", usual)) is None:
        raise ValueError(
            f'connectives.{name} needs a table, as "0110": {order}. Only {", ".join(TABLES)} do not'
        )
    table = re.sub(r"[\s,]", "", written) if isinstance(written, str) else ""
    if not re.fullmatch("([01]{2}){1,2}", table):
        raise ValueError(
            f'connectives.{name}.table must be 4 or 2 binary digits in quotes, as "0110", not {written!r}. '
            f"They are {order}"
        )
    if usual not in (None, table):  # most likely the rows are in another order
        raise ValueError(
            f'connectives.{name}.table is "{table}", but {name} is "{usual}": {order}. '
            "Leave the table out, or choose another name"
        )
    if not (isinstance(synonyms, bool) or _is_dotted(synonyms)):
        with suppress(ValidationError):
            return ConnectiveConfig(table=table, synonyms=synonyms)
    raise ValueError(
        f"connectives.{name}.synonyms must be a whole number from 1 to {_MAX_SYNONYMS:,}, not {synonyms!r}"
    )


def checked(config: LogicConfig | None) -> LogicConfig:
    """The argument of a public function, or the defaults."""
    if config is not None and not isinstance(config, LogicConfig):
        raise LogicError(f"config must be a LogicConfig, not {type(config).__name__}.")
    return LogicConfig() if config is None else config


def make_config(settings: Mapping[str, Any], source: str) -> LogicConfig:
    """Validate settings, with one message that names the source, the key and what is allowed."""
    try:
        return LogicConfig.model_validate(settings)
    except ValidationError as error:
        fault, fields = error.errors()[0], LogicConfig.model_fields
    key = str(fault["loc"][0]) if fault["loc"] else ""
    if key in ("", "connectives", "hold_out_pairing") and "error" in fault.get("ctx", {}):
        raise LogicError(f"{source}: {str(fault['ctx']['error']).rstrip('.')}.")
    if key not in fields:
        hint = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(key.lower(), fields, 1))
        raise LogicError(f"{source}: unknown setting {key!r}.{hint} The settings are {', '.join(fields)}.")
    kind = "a number" if fields[key].annotation is float else "a whole number"
    low, high = fields[key].metadata
    hint = " Write it in plain digits, such as 20000." if _is_dotted(fault["input"]) else ""
    raise LogicError(
        f"{source}: {key} must be {kind} from {low.ge} to {high.le:,}, not {fault['input']!r}.{hint}"
    )


def read_config(path: Path) -> LogicConfig:
    text = read_text(path)
    try:
        settings = tomllib.loads(text, parse_float=lambda typed: typed if _is_dotted(typed) else float(typed))
    except (ValueError, RecursionError) as error:
        raise LogicError(f"{path} is not TOML: {error}. Write one setting a line, as gamma = 0.8") from None
    if not text.strip():
        raise LogicError(f"{path} is empty. Write settings in it, or leave out --config for the defaults.")
    return make_config(settings, str(path))

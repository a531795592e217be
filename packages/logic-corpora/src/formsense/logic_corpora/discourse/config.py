"""The settings of the discourse corpora."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from ..config import ConnectiveConfig, LogicConfig, read_connectives
from ..language.connectives import Language

MOST_SYMBOLS, MOST_DEPTH = 4, 5
Rows = Annotated[int, Field(ge=1, le=10_000_000, strict=True)]


class DiscourseConfig(BaseModel):
    """Everything that decides the rows of a discourse corpus.

    - `train_size`, `validation_size`, `test_size`: the texts of each split.
    - `sentences`: the mean length of a truthful text, up to 24.
    - `alpha`: how much the informative speaker prefers sentences that rule out many worlds.
    - `symbols`: how many symbols there are, from 2 to 4.
    - `max_depth`: the greatest depth of a formula. A lone symbol has depth 1.
    - `synonyms`: how many tokens each connective has.
    - `gamma`: how readily a formula branches. A node at depth d is a connective with chance gamma to the
      power d.
    - `connectives`: your own connectives, by name, in place of AND, OR and NOT.
    - `seed`: decides the rows, and which forms are held out.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    train_size: Rows = 50_000
    validation_size: Rows = 500
    test_size: Rows = 1_000
    symbols: Annotated[int, Field(ge=2, strict=True)] = 3
    max_depth: Annotated[int, Field(ge=4, strict=True)] = 4
    synonyms: Annotated[int, Field(ge=1, le=100, strict=True)] = 5
    gamma: Annotated[float, Field(ge=0.5, le=0.95, strict=True)] = 0.85
    sentences: Annotated[int, Field(ge=2, le=24, strict=True)] = 8
    alpha: Annotated[float, Field(gt=0, le=10, strict=True)] = 2.0
    connectives: dict[str, ConnectiveConfig] | None = None
    seed: Annotated[int, Field(ge=0, le=2**63 - 1, strict=True)] = 0

    @field_validator("connectives", mode="before")
    @classmethod
    def _connectives(cls, given: Any) -> dict[str, ConnectiveConfig] | None:
        return read_connectives(given)

    @model_validator(mode="after")
    def _can_be_computed(self) -> Self:
        for key, limit in (("symbols", MOST_SYMBOLS), ("max_depth", MOST_DEPTH)):
            if getattr(self, key) > limit:
                raise ValueError(
                    f"{key} = {getattr(self, key)} is too large for the ideal learner, which goes through "
                    f"every truth table of every form. The limit is {limit}"
                )
        if not any(each.table == "10" for each in self.language.unary):
            raise ValueError('connectives needs NOT = { table = "10" }, to say that a symbol is false')
        if len({each.table for each in self.language.binary}) < 2:
            raise ValueError("connectives needs two different two-place connectives to tell apart")
        return self

    @property
    def language(self) -> Language:
        return LogicConfig(synonyms=self.synonyms, connectives=self.connectives).language

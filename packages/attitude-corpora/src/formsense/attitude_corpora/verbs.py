"""How the settings define an attitude verb."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from .conditions import VERBS, Verb
from .lexicon import checked_word, folded, plain_keys

_MOST_VERBS = 12
_CLAUSE_VALUES = {"truth": "true", "falsity": "false", "unknown": "unknown", "nothing": None}
_SYNONYMS = {"true": "truth", "false": "falsity", "none": "nothing"}


def _presupposition(value: Any) -> Any:
    # A bare false is refused: it could mean falsity, or no presupposition.
    return _SYNONYMS.get(folded(value), folded(value)) if isinstance(value, str) else value


class Meaning(BaseModel):
    """What a verb presupposes of its clause, and whether it asserts belief or its absence."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    presupposes: Annotated[
        Literal["truth", "falsity", "unknown", "nothing"], BeforeValidator(_presupposition)
    ]
    asserts: Annotated[Literal["belief", "absence"], BeforeValidator(folded)] = "belief"

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, table: Any) -> Any:
        return plain_keys(table)

    def verb(self, name: str) -> Verb:
        return Verb(name, _CLAUSE_VALUES[self.presupposes], self.asserts == "absence")


PAPER_VERBS = {verb.name: Meaning.model_validate({"presupposes": str(verb.presupposes)}) for verb in VERBS}


def verb_key(name: object) -> str:
    """Names are looked up in any letter case, and with _ for -."""
    return str(name).strip().lower().replace("_", "-")


def meanings_of(own: Mapping[str, Meaning | None]) -> dict[str, Meaning]:
    return {name: meaning for name, meaning in {**PAPER_VERBS, **own}.items() if meaning}


def _by_name(tables: Any) -> dict[str, Any]:
    if not isinstance(tables, Mapping) or not all(
        table is None or table is False or isinstance(table, Mapping | Meaning) for table in tables.values()
    ):
        raise ValueError(
            "define each verb in a table of its own, [verbs.NAME], with presupposes and asserts; or take out "
            "one of the paper's with NAME = false"
        )
    if len(set(map(verb_key, tables))) < len(tables):
        raise ValueError("the verbs' names must differ in more than letter case")
    return {
        verb_key(name) if verb_key(name) in PAPER_VERBS else checked_word(str(name)): (
            None if table is False else table
        )
        for name, table in tables.items()
    }


def _usable(own: dict[str, Meaning | None]) -> dict[str, Meaning | None]:
    for name, meaning in own.items():
        if not meaning and name not in PAPER_VERBS:
            raise ValueError(f"there is no verb {name!r} to take out, only {', '.join(PAPER_VERBS)}")
        if meaning and PAPER_VERBS.get(name, meaning) != meaning:
            raise ValueError(f"{name} has the paper's meaning: give your verb another name")
    if not 1 <= len(meanings_of(own)) <= _MOST_VERBS:
        raise ValueError(f"a language has from 1 to {_MOST_VERBS} attitude verbs")
    return {name: meaning for name, meaning in own.items() if PAPER_VERBS.get(name) != meaning}


OwnVerbs = Annotated[dict[str, Meaning | None], BeforeValidator(_by_name), AfterValidator(_usable)]

"""The words of the language: how a belief is spelled in the input, and as a clause in the output."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import product
from math import prod
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .conditions import MAIN_VALUES, SUB_VALUES

Belief = tuple[str, ...]

RELATION_TOKENS = {"compatible": "compatible", "incompatible": "incompatible", "unknown": "world-unknown"}
POLARITY_TOKENS = {"true": "holds", "false": "fails", "unknown": "unknown"}
_VALUE_TOKENS = {
    *RELATION_TOKENS.values(),
    *POLARITY_TOKENS.values(),
    *(prefix + value for prefix in ("", "main-", "sub-") for value in (*MAIN_VALUES, *SUB_VALUES)),
}
_SPECIAL_TOKENS = ("<pad>", "<bos>", "<eos>", "<unk>")  # a tokenizer finds these even inside a word
_TENSES = {"past": 0, "present": 1, "future": 2}
_MOST_BELIEFS, _MOST_COMPOUNDS, _MOST_LISTED = 10**12, 10_000, 200_000


def folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def plain_keys(table: Any) -> Any:
    """Keys may be in any letter case, and spelled with - as the flags are."""
    if not isinstance(table, Mapping):
        return table
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if (key := str(key).lower().replace("-", "_")) in plain:
            raise ValueError(f"sets {key} twice. Keep one")
        plain[key] = value
    return plain


def checked_word(word: str) -> str:
    word = word.strip()
    if not (0 < len(word) <= 64 and word.isprintable()) or " " in word:
        raise ValueError(f"{word!r:.70} must be one token of 1 to 64 visible characters: write - for a space")
    if word in _VALUE_TOKENS or any(token in word for token in _SPECIAL_TOKENS):
        raise ValueError(f"{word!r} is reserved for the task's own tokens: choose another word")
    return word


_Word = Annotated[str, AfterValidator(checked_word)]
_Words = Annotated[tuple[_Word, ...], Field(min_length=1, max_length=1000)]
_Tense = Annotated[Literal["past", "present", "future"], BeforeValidator(folded)]


class Lexicon(BaseModel):
    """The defaults are Table 4 of the paper. Beliefs are numbered in this order, so it decides the rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    verb: Annotated[dict[_Word, tuple[_Word, _Word, _Word]], Field(min_length=1, max_length=1000)] = {
        "eat": ("ate", "eats", "will-eat"),
        "cook": ("cooked", "cooks", "will-cook"),
        "order": ("ordered", "orders", "will-order"),
        "buy": ("bought", "buys", "will-buy"),
        "season": ("seasoned", "seasons", "will-season"),
    }
    agent: _Words = ("rory", "lorelai", "lane", "paris", "timon", "ahab")
    ingredient: _Words = ("tomato", "pumpkin", "mushroom", "carrot", "potato")
    spice: _Words = ("basil", "oregano", "pepper", "chili", "coconut")
    dish: _Words = ("soup", "pie", "rice", "stew", "curry")
    meal: _Words = ("lunch", "dinner", "breakfast", "brunch")
    day: Annotated[dict[_Word, _Tense], Field(min_length=1, max_length=1000)] = {
        "day-before-yesterday": "past",
        "yesterday": "past",
        "now": "present",
        "today": "present",
        "tomorrow": "future",
        "day-after-tomorrow": "future",
    }
    preposition: _Word = "for"

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, table: Any) -> Any:
        return plain_keys(table)

    @field_validator("verb", "agent", "ingredient", "spice", "dish", "meal", "day", mode="before")
    @classmethod
    def _shaped(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name == "verb":
            forms = value.values() if isinstance(value, Mapping) else [None]
            if not all(isinstance(each, list | tuple) and len(each) == len(_TENSES) for each in forms):
                raise ValueError('give past, present and future, as in { eat = ["ate", "eats", "will-eat"] }')
        elif info.field_name == "day":
            if not isinstance(value, Mapping):
                raise ValueError('give each day its tense, as in { today = "present", tomorrow = "future" }')
        elif not isinstance(value, list | tuple):
            raise ValueError('give a list of words, as in ["one", "another"]')
        return value

    @field_validator("verb", "day")
    @classmethod
    def _default_order(cls, table: dict[str, Any], info: ValidationInfo) -> Any:
        # A table equal to the default is not recorded, so it must not number the beliefs in another order.
        default = cls.model_fields[str(info.field_name)].default
        return dict(default) if table == default else table

    @model_validator(mode="after")
    def _within_limits(self) -> "Lexicon":
        if len(self.ingredient) * len(self.spice) > _MOST_COMPOUNDS:
            raise ValueError(f"ingredients times spices may come to {_MOST_COMPOUNDS:,} at most")
        if not 2 <= self.belief_count <= _MOST_BELIEFS:
            raise ValueError(f"it must make from 2 to {_MOST_BELIEFS:,} beliefs, not {self.belief_count:,}")
        return self

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(words) for name, words in self if name != "preposition"}

    @property
    def belief_count(self) -> int:
        return prod(map(len, self.categories.values()))

    @property
    def slots(self) -> dict[str, tuple[str, ...]]:
        """The words that each place of a clause can hold."""
        return {
            "agent": self.agent,
            "verb": tuple(dict.fromkeys(form for forms in self.verb.values() for form in forms)),
            "ingredient-spice": tuple(map("-".join, product(self.ingredient, self.spice))),
            "dish": self.dish,
            "preposition": (self.preposition,),
            "meal": self.meal,
            "day": tuple(self.day),
        }

    def uses(self) -> Iterator[tuple[str, str]]:
        """Every token, with where it comes from. Only a verb's own forms may coincide."""
        for verb, forms in self.verb.items():
            yield from ((word, f"lexicon.verb.{verb}") for word in dict.fromkeys((verb, *forms)))
        for name, words in (self.categories | self.slots).items():
            if name != "verb":
                yield from ((word, f"lexicon.{name}") for word in words)

    def beliefs(self) -> Callable[[int], Belief]:
        """From a belief's number to its words."""
        categories = tuple(self.categories.values())
        if self.belief_count <= _MOST_LISTED:
            return _listed(categories).__getitem__

        def belief(number: int) -> Belief:
            words = []
            for category in reversed(categories):
                number, place = divmod(number, len(category))
                words.append(category[place])
            return tuple(reversed(words))

        return belief

    def clauses(self) -> Callable[[Belief], list[str]]:
        """From a belief to the clause that matches it."""
        forms, preposition = self.verb, self.preposition
        tenses = {day: _TENSES[tense] for day, tense in self.day.items()}

        def clause(belief: Belief) -> list[str]:
            verb, agent, ingredient, spice, dish, meal, day = belief
            return [agent, forms[verb][tenses[day]], f"{ingredient}-{spice}", dish, preposition, meal, day]

        return clause


@lru_cache(maxsize=2)
def _listed(categories: tuple[tuple[str, ...], ...]) -> list[Belief]:
    return list(product(*categories))

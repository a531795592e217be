"""The words of the language: how a belief is spelled in the input, and as a clause in the output."""

from functools import cache
from itertools import product
from math import prod

from .conditions import MAIN_VALUES, SUB_VALUES, VERBS, Condition

_PAST, _PRESENT, _FUTURE = range(3)
_FORMS = {
    "eat": ("ate", "eats", "will-eat"),
    "cook": ("cooked", "cooks", "will-cook"),
    "order": ("ordered", "orders", "will-order"),
    "buy": ("bought", "buys", "will-buy"),
    "season": ("seasoned", "seasons", "will-season"),
}
_TENSES = {
    "day-before-yesterday": _PAST,
    "yesterday": _PAST,
    "now": _PRESENT,
    "today": _PRESENT,
    "tomorrow": _FUTURE,
    "day-after-tomorrow": _FUTURE,
}

# Table 4 of the paper. Beliefs are numbered in this order, so changing it changes every dataset.
CATEGORIES = {
    "verb": tuple(_FORMS),
    "agent": ("rory", "lorelai", "lane", "paris", "timon", "ahab"),
    "ingredient": ("tomato", "pumpkin", "mushroom", "carrot", "potato"),
    "spice": ("basil", "oregano", "pepper", "chili", "coconut"),
    "dish": ("soup", "pie", "rice", "stew", "curry"),
    "meal": ("lunch", "dinner", "breakfast", "brunch"),
    "day": tuple(_TENSES),
}
BELIEF_COUNT = prod(map(len, CATEGORIES.values()))

SLOTS = {
    "attitude": tuple(verb.name for verb in VERBS),
    "agent": CATEGORIES["agent"],
    "verb": tuple(form for forms in _FORMS.values() for form in forms),
    "ingredient-spice": tuple(map("-".join, product(CATEGORIES["ingredient"], CATEGORIES["spice"]))),
    "dish": CATEGORIES["dish"],
    "preposition": ("for",),
    "meal": CATEGORIES["meal"],
    "day": CATEGORIES["day"],
}

_RELATION_TOKENS = {"compatible": "compatible", "incompatible": "incompatible", "unknown": "world-unknown"}


@cache
def beliefs() -> list[tuple[str, ...]]:
    return list(product(*CATEGORIES.values()))


def matching_clause(belief: tuple[str, ...]) -> list[str]:
    verb, agent, ingredient, spice, dish, meal, day = belief
    return [agent, _FORMS[verb][_TENSES[day]], f"{ingredient}-{spice}", dish, "for", meal, day]


def _value_token(role: str, value: str, value_tokens: str) -> str:
    return value if value_tokens == "shared" else f"{role}-{value}"


def condition_tokens(condition: Condition, value_tokens: str) -> tuple[str, ...]:
    return (
        _RELATION_TOKENS[condition.relation],
        _value_token("main", condition.main_value, value_tokens),
        _value_token("sub", condition.sub_value, value_tokens),
    )


def token_classes(value_tokens: str) -> dict[str, list[str]]:
    """The input's tokens, each in exactly one class, as a probe needs them."""
    main = [_value_token("main", value, value_tokens) for value in MAIN_VALUES]
    sub = [_value_token("sub", value, value_tokens) for value in SUB_VALUES]
    shared = {"value": list(dict.fromkeys(main + sub))}
    return {
        "relation": list(_RELATION_TOKENS.values()),
        **(shared if value_tokens == "shared" else {"main_value": main, "sub_value": sub}),
        **{category: list(words) for category, words in CATEGORIES.items()},
    }

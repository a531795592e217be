"""Refuses the shorthand of textbooks and other programs, which would otherwise be read as words."""

import re
from collections.abc import Set

from formsense.trainers.data.cells import EMPTY
from formsense.trainers.errors import TrainerError

from .rules import Rule

_NOTHING = ("ε", "ϵ", "λ", "∅", "Ø", "epsilon")
_WEIGHT = re.compile(r"[(\[]?\d*\.\d+[)\]]?")
_OPTIONAL = re.compile(r"\(\w.*\)|\{\w.*\}|\w+,")
_CURLY = re.compile("[‘“].+[’”]")
_AS_A_WORD = "If it is a word, use rules with arrows, and put every word in straight quotation marks."


def refuse_shorthand(rule: Rule, categories: Set[str]) -> None:
    """In this rule, only what stood in quotation marks is a word yet."""
    names = [each.name for each in rule.right]
    for at, (name, is_quoted) in enumerate(rule.right):
        if not (is_quoted or name in categories) and (advice := _advice(names, at, categories)):
            raise TrainerError(f"{rule.place}: {name} would be read as a word. {advice} {_AS_A_WORD}")


def _advice(names: list[str], at: int, categories: Set[str]) -> str:
    name = names[at]
    if len(names) == 1 and name in _NOTHING:
        return f"Write {EMPTY} for no word."
    if len(names) > 1 and at in (0, len(names) - 1) and _WEIGHT.fullmatch(name):
        return "A weight comes first in a table, and last in a rule with an arrow, as in `S -> NP VP [0.9]`."
    if _CURLY.fullmatch(name):
        return "Its quotation marks are curly."
    neighbours = names[at - 1 : at + 2 : 2] if at else []
    is_between_words = len(neighbours) == 2 and all(
        each.isalpha() and each not in categories for each in neighbours
    )
    is_choice = (name == "|" and len(names) > 1) or (name == "/" and is_between_words)
    if is_choice or _OPTIONAL.fullmatch(name) or name.strip("(){}[]*+?,;.") in categories:
        return (
            "There is no shorthand for what is optional, repeated or a list, so write a rule for each case, "
            "as in `NP -> N | N PP`, with only spaces between the symbols."
        )
    return ""

"""The strict grammar that judges samples: S -> ( S &k S ) | ( S |k S ) | ~k ( S ) | symN."""

import re

from .formula import Formula
from .notation import check_length

SEPARATOR = "<sep>"
OPERATORS = {"and": "&", "or": "|", "not": "~"}

_OURS = re.compile(r"([&|~])[1-9][0-9]*|sym[1-9][0-9]*"), SEPARATOR, {"T": True, "F": False}
# The files of Traylor, Feiman and Pavlick spell the same grammar differently.
_ORIGINAL = re.compile(r"([&|~])[0-9]*|Symbol_[0-9]+"), "<grounding>", {"True": True, "False": False}


def token_classes(symbols: int, synonyms: int) -> dict[str, list[str]]:
    classes = {name: [f"{sign}{k + 1}" for k in range(synonyms)] for name, sign in OPERATORS.items()}
    return classes | {"symbol": [f"sym{n + 1}" for n in range(symbols)]}


def vocabulary(symbols: int, synonyms: int) -> list[str]:
    classes = token_classes(symbols, synonyms)
    return ["(", ")", SEPARATOR, "T", "F", *(token for tokens in classes.values() for token in tokens)]


def is_well_formed(text: str) -> bool:
    """Whether the text is a sentence of the corpora's grammar, alone or with a complete assignment."""
    formula, grounded, assignment = read_sentence(text)
    return formula is not None and (not grounded or assignment is not None)


def read_sentence(text: str) -> tuple[Formula | None, bool, dict[str, bool] | None]:
    """The formula before any separator, whether there is a separator, and the assignment after it.

    A part that breaks the grammar is None. An assignment must name each symbol once, and nothing else.
    """
    check_length(text)
    word, separator, values = _ORIGINAL if "Symbol_" in text else _OURS
    tokens = text.split()
    if separator not in tokens:
        return _formula(tokens, word), False, None
    cut = tokens.index(separator)
    formula, names, truths = _formula(tokens[:cut], word), tokens[cut + 1 :: 2], tokens[cut + 2 :: 2]
    if formula is None or sorted(names) != sorted(formula.variables):
        return formula, True, None
    if len(truths) != len(names) or not values.keys() >= set(truths):
        return formula, True, None
    return formula, True, {name: values[truth] for name, truth in zip(names, truths, strict=True)}


def _formula(tokens: list[str], word: re.Pattern[str]) -> Formula | None:
    output: list[str] = []
    expected = ["S"]  # last first: S, a binary operator, "(", or the operator that the next ")" completes
    for token in tokens:
        if not expected:
            return None
        wanted = expected.pop()
        if wanted == "S" and token == "(":
            expected += ["binary", "S"]
        elif wanted in ("S", "binary"):
            match = word.fullmatch(token)
            if not match or (match[1] in ("&", "|")) != (wanted == "binary"):
                return None
            if match[1]:
                expected += ["~", "S", "("] if match[1] == "~" else [match[1], "S"]
            else:
                output.append(token)
        elif token != ("(" if wanted == "(" else ")"):
            return None
        elif token == ")":
            output.append(wanted)
    return None if expected else Formula(tuple(output))

"""The strict grammar that judges samples: S -> ( S &k S ) | ( S |k S ) | ~k ( S ) | symN.

Another language has its own connectives in the same two frames, as ( S XORk S ).
"""

import re

from .connectives import STANDARD, Language
from .formula import Formula
from .notation import check_length

SEPARATOR = "<sep>"

_OURS = re.compile(r"([&|~]|[A-Z_]+)[1-9][0-9]*|sym[1-9][0-9]*"), SEPARATOR, {"T": True, "F": False}
# The files of Traylor, Feiman and Pavlick spell the same grammar differently.
_ORIGINAL = re.compile(r"([&|~])[0-9]*|Symbol_[0-9]+"), "<grounding>", {"True": True, "False": False}


def symbol_names(count: int) -> list[str]:
    return [f"sym{n + 1}" for n in range(count)]


def token_classes(symbols: int, language: Language) -> dict[str, list[str]]:
    return {each.name.lower(): each.tokens for each in language.connectives} | {
        "symbol": symbol_names(symbols)
    }


def vocabulary(symbols: int, language: Language) -> list[str]:
    classes = token_classes(symbols, language)
    return ["(", ")", SEPARATOR, "T", "F", *(token for tokens in classes.values() for token in tokens)]


def read_sentence(
    text: str, language: Language = STANDARD
) -> tuple[Formula | None, bool, dict[str, bool] | None]:
    """The formula before any separator, whether there is a separator, and the assignment after it.

    A part that breaks the grammar is None. An assignment must name each symbol once, and nothing else.
    """
    check_length(text)
    word, separator, values = _ORIGINAL if "Symbol_" in text else _OURS
    tokens = text.split()
    if separator not in tokens:
        return _formula(tokens, word, language), False, None
    cut = tokens.index(separator)
    formula, names, truths = (
        _formula(tokens[:cut], word, language),
        tokens[cut + 1 :: 2],
        tokens[cut + 2 :: 2],
    )
    if formula is None or sorted(names) != sorted(formula.variables):
        return formula, True, None
    if len(truths) != len(names) or not values.keys() >= set(truths):
        return formula, True, None
    return formula, True, {name: values[truth] for name, truth in zip(names, truths, strict=True)}


def _formula(tokens: list[str], word: re.Pattern[str], language: Language) -> Formula | None:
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
            connective = language.by_sign.get(match[1]) if match else None
            binary = connective is not None and connective.arity == 2
            if not match or (match[1] and not connective) or binary != (wanted == "binary"):
                return None
            if connective:
                expected += [connective.item, "S"] if binary else [connective.item, "S", "("]
            else:
                output.append(token)
        elif token != ("(" if wanted == "(" else ")"):
            return None
        elif token == ")":
            output.append(wanted)
    return None if expected else Formula(tuple(output))

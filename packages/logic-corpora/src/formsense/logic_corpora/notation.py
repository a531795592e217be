"""Reads formulas as people write them. The corpora's strict grammar is in `grammar`."""

import re

from .errors import MAX_CHARACTERS, MAX_DEPTH, LogicError
from .formula import ARITY, Formula

_SPELLINGS = {
    "~": r"~ ! ¬ - − ∼ not \neg \lnot",
    "&": r"& && ∧ /\ * · and \land \wedge",
    "|": r"| || ∨ \/ + or \lor \vee",
    "xor": r"xor ⊕ ⊻ \oplus",
    "->": r"-> --> => ==> > → ⇒ ⟹ ⊃ implies \to \rightarrow \implies",
    "<->": r"<-> <--> <=> <==> ↔ ⇔ ⟺ ≡ iff \leftrightarrow \iff \equiv",
    "true": r"true ⊤ \top",
    "false": r"false ⊥ \bot",
}
_MEANING = {spelling: item for item, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_BINDING = {"~": 6, "&": 5, "xor": 4, "|": 3, "->": 2, "<->": 1}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_SIGNS = sorted((sign for sign in _MEANING if not sign[-1].isalpha()), key=len, reverse=True)
_TOKEN = re.compile(
    rf"(?P<synonym>[&|~])[0-9]+|{'|'.join(map(re.escape, _SIGNS))}|\\[a-zA-Z]+|(?P<name>[^\W\d]\w*'*)|\S"
)
_SEPARATOR = re.compile("<sep>|<grounding>")
_VALUES = {"t": True, "true": True, "f": False, "false": False}


def check_length(text: str) -> None:
    if not isinstance(text, str):
        raise LogicError(f"Expected a formula as text, not {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise LogicError(f"The formula has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")


def parse(text: str) -> Formula:
    """Read a formula in any usual notation. Of a grounded sentence, read the part before the separator.

    From tightest to loosest the operators are NOT, AND, XOR, OR, implication (which groups to the right)
    and the biconditional. Synonyms such as `&3` are read as their operator.
    """
    return parse_grounded(text)[0]


def parse_grounded(text: str) -> tuple[Formula, dict[str, bool]]:
    """Read a formula and the assignment after it, which is empty if there is none."""
    check_length(text)
    text = text.replace("\ufeff", " ")
    separator = _SEPARATOR.search(text)
    if not separator:
        return _formula(text), {}
    formula, words = _formula(text[: separator.start()]), text[separator.end() :].split()
    values = [_VALUES.get(word.lower()) for word in words[1::2]]
    if len(words) % 2 or None in values or sorted(words[::2]) != sorted(formula.variables):
        raise _fault(text, separator.start(), "expected each symbol once after this, followed by T or F")
    return formula, dict(zip(words[::2], map(bool, values), strict=True))


def _formula(text: str) -> Formula:
    """Dijkstra's shunting yard, which needs no recursion."""
    output: list[str] = []
    waiting: list[tuple[str, int]] = []  # operators and opening brackets, with their positions
    brackets, wants_operand = 0, True

    def release(binding: int) -> None:
        while waiting and _BINDING.get(waiting[-1][0], -1) >= binding:
            output.append(waiting.pop()[0])

    for match in _TOKEN.finditer(text):
        token, at = match[0], match.start()
        item = match["synonym"] or _MEANING.get(token.lower(), token)
        if token == "^":
            raise _fault(text, at, "'^' means AND to some and XOR to others; write & or xor")
        if wants_operand:
            if item == "~" or item in _CLOSING:
                waiting.append((item, at))
                brackets += item != "~"
                if brackets > MAX_DEPTH:
                    raise _fault(text, at, f"brackets are nested past the limit of {MAX_DEPTH:,}")
            elif ARITY.get(item) == 0 or (match["name"] and item not in ARITY):
                output.append(item)
                wants_operand = False
            else:
                raise _fault(text, at, f"expected a variable, '~' or '(', found {token[:30]!r}")
        elif ARITY.get(item) == 2 or item in ("v", "V"):  # between two operands, v can only be the typed ∨
            item = item if item in ARITY else "|"
            release(_BINDING[item] + (item == "->"))
            waiting.append((item, at))
            wants_operand = True
        elif item in _CLOSING.values():
            release(0)
            if not waiting or _CLOSING[waiting.pop()[0]] != item:
                raise _fault(text, at, f"{item!r} has no opening bracket to match")
            brackets -= 1
        else:
            raise _fault(text, at, f"expected an operator (&, |, xor, -> or <->), found {token[:30]!r}")
    if wants_operand:
        raise _fault(text, len(text.rstrip()), "expected a variable, '~' or '(', but the formula ends")
    release(0)
    if waiting:
        raise _fault(text, waiting[-1][1], f"{waiting[-1][0]!r} is never closed")
    return Formula(tuple(output))


def _fault(text: str, at: int, reason: str) -> LogicError:
    start, stop = max(0, at - 30), at + 30
    excerpt = "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))
    return LogicError(f"At position {at + 1} of {excerpt!r}: {reason}.")

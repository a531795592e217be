"""Reads formulas as people write them. The corpora's strict grammar is in `grammar`."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from ..errors import MAX_CHARACTERS, MAX_DEPTH, LogicError
from .formula import ARITY, Formula

_SPELLINGS = {
    "~": r"~ ! ¬ - − ∼ not \neg \lnot",
    "&": r"& && ∧ /\ * · and \land \wedge",
    "|": r"| || ∨ \/ + or \lor \vee",
    "xor": r"xor ⊕ ⊻ != ⇎ \oplus \veebar \not\leftrightarrow",
    "->": r"-> --> => ==> > >> → ⇒ ⟹ ⊃ implies \to \rightarrow \implies",
    "-> ~": r"↛ \not\rightarrow",
    "<->": r"<-> <--> <=> <==> == ↔ ⇔ ⟺ ≡ iff \leftrightarrow \iff \equiv",
    "true": r"true 1 ⊤ \top \text{true}",
    "false": r"false 0 ⊥ \bot \text{false}",
}
_MEANING = {spelling: item for item, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_BINDING = {"~": 6, "&": 5, "xor": 4, "|": 3, "->": 2, "-> ~": 2, "<->": 1}
_PYTHON = {">>", "==", "!="}  # Python binds these otherwise than a logician would
# The functions of SymPy and Z3: what joins two arguments, what follows the last, and how many they take.
_FUNCTIONS = {
    "and": ("&", "", None),
    "or": ("|", "", None),
    "xor": ("xor", "", None),
    "nand": ("&", "~", None),
    "nor": ("|", "~", None),
    "implies": ("->", "", 2),
    "equivalent": ("<->", "", 2),
    "distinct": ("xor", "", 2),
    "if": ("&", "|", 3),
    "ite": ("&", "|", 3),
}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_SIGNS = sorted((sign for sign in _MEANING if not sign[-1].isalnum()), key=len, reverse=True)
_TOKEN = re.compile(
    r"(?P<layout>\\(?:left|right|[bB]igg?[lr]?|q?quad)(?![a-zA-Z])|\\[,;! ]|\$)"
    rf"|(?i:(?P<function>{'|'.join(_FUNCTIONS)}))(?=\s*\()"
    rf"|(?P<synonym>[&|~])[0-9]+|(?i:{'|'.join(map(re.escape, _SIGNS))})"
    r"|(?P<name>(?:\\not(?=\\))?(?:\\[a-zA-Z]+(?:_\{\w+\}|_\w+)?|[^\W\d]\w*(?:(?<=_)\{\w+\})?)'*)|\d+|\S"
)
_SEPARATOR = re.compile("<sep>|<grounding>")
_VALUES = {"t": True, "true": True, "f": False, "false": False}


@dataclass
class _Bracket:
    """An open bracket, or the formula as a whole, with the operators that wait inside it."""

    sign: str
    at: int
    start: int  # of its content in the output
    function: str = ""
    arguments: int = 0
    condition: list[str] = field(default_factory=list)  # of an `If`
    waiting: list[str] = field(default_factory=list)
    last_operator: str = ""


def check_length(text: str) -> None:
    if not isinstance(text, str):
        raise LogicError(f"Expected a formula as text, not {type(text).__name__}.")
    if len(text) > MAX_CHARACTERS:
        raise LogicError(f"The formula has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")


def parse(text: str) -> Formula:
    """Read a formula in any usual notation. Of a grounded sentence, read the part before the separator.

    From tightest to loosest the operators are NOT, AND, XOR, OR, implication (which groups to the right)
    and the biconditional. Synonyms such as `&3` are read as their operator.

    Operators may be words in either case, signs such as `¬`, `∧`, `⊕`, `v`, `->` and `<->`, LaTeX, or what
    SymPy and Z3 print. The constants are `true` and `false`, `⊤` and `⊥`, or `1` and `0`. What can be read
    two ways is refused: `a ^ b`, `A * A'` and `a & b >> c`. A formula may have a million characters, 20,000
    variables and a depth of 20,000.

    - `text`: the formula, such as "(p & q) -> ~r".

    Returns a `Formula`.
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


def check_primes(variables: Collection[str], text: str = "") -> None:
    """Refuse A' beside A. Engineers write it for NOT A, and logicians for another variable."""
    stems: dict[str, str] = {}
    for name in sorted(variables, key=len):
        if (other := stems.setdefault(name.rstrip("'"), name)) != name:
            reason = (
                f"the prime in {name} can be read two ways, since {other} occurs too. Write ~{other} for its "
                "negation, or give the other variable a name of its own"
            )
            found = re.search(rf"(?<!\w){re.escape(name)}", text)
            raise (
                _fault(text, found.start() if found else 0, reason) if text else LogicError(f"Here {reason}.")
            )


def _formula(text: str) -> Formula:
    """Dijkstra's shunting yard, which needs no recursion."""
    output: list[str] = []
    brackets, wants_operand, function = [_Bracket("", 0, 0)], True, ""

    def release(binding: int) -> None:
        waiting = brackets[-1].waiting
        while waiting and _BINDING[waiting[-1]] >= binding:
            output.extend(waiting.pop().split())

    for match in _TOKEN.finditer(text):
        if match["layout"]:
            continue
        token, at, inner = match[0], match.start(), brackets[-1]
        item = match["synonym"] or _MEANING.get(token.lower(), token)
        if token == "^":
            raise _fault(text, at, "'^' means AND to some and XOR to others; write & or xor")
        if wants_operand:
            if match["function"]:
                function = token
            elif item == "~":
                inner.waiting.append(item)
            elif item in _CLOSING:
                brackets.append(_Bracket(item, at, len(output), function))
                function = ""
                if len(brackets) > MAX_DEPTH + 1:
                    raise _fault(text, at, f"brackets are nested past the limit of {MAX_DEPTH:,}")
            elif ARITY.get(item) == 0 or (match["name"] and item not in _BINDING and (item := _name(item))):
                output.append(item)
                wants_operand = False
            else:
                raise _fault(text, at, f"expected a variable, '~' or '(', found {token[:30]!r}")
        elif (item in _BINDING and item != "~") or item in ("v", "V"):  # here, v can only be the typed ∨
            both = {token, inner.last_operator}  # among == and != alone, every grouping means the same
            if inner.last_operator and both & _PYTHON and not both <= {"==", "!="}:
                reason = f"add brackets to show which of {inner.last_operator} and {token} applies first"
                raise _fault(text, at, reason)
            item, inner.last_operator = item if item in _BINDING else "|", token
            release(_BINDING[item] + item.startswith("->"))
            inner.waiting.append(item)
            wants_operand = True
        elif item in _CLOSING.values() or (item == "," and inner.function):
            if item != "," and _CLOSING.get(inner.sign) != item:
                raise _fault(text, at, f"{item!r} has no opening bracket to match")
            release(0)
            if inner.function and (fault := _end_argument(inner, output, last=item != ",")):
                raise _fault(text, at, fault)
            if not (wants_operand := item == ","):
                brackets.pop()
        else:
            raise _fault(text, at, f"expected an operator (&, |, xor, -> or <->), found {token[:30]!r}")
    if wants_operand:
        raise _fault(text, len(text.rstrip()), "expected a variable, '~' or '(', but the formula ends")
    if len(brackets) > 1:
        raise _fault(text, brackets[-1].at, f"{brackets[-1].sign!r} is never closed")
    release(0)
    formula = Formula(tuple(output))
    check_primes(formula.variables, text)
    return formula


_OTHER_FORMS = {"\\phi": "ϕ", "\\epsilon": "ϵ"} | {
    f"\\var{name}": form for name, form in zip(("theta", "sigma", "pi", "rho", "kappa"), "ϑςϖϱϰ", strict=True)
}


def _name(token: str) -> str:
    r"""A variable's name without LaTeX: p_{1} is p_1 and \alpha is α. Empty for any other command."""
    token = token.replace("{", "").replace("}", "")
    if not (command := re.match(r"\\(?:var)?([a-zA-Z]+)(?![\\a-zA-Z])", token)):
        return "" if "\\" in token else token
    if command[0] in _OTHER_FORMS:  # LaTeX has two forms of these letters, and each is a variable of its own
        return _OTHER_FORMS[command[0]] + token[command.end() :]
    size, letter = "CAPITAL" if command[1][0].isupper() else "SMALL", command[1].replace("mbda", "mda")
    with suppress(KeyError):
        return unicodedata.lookup(f"GREEK {size} LETTER {letter}") + token[command.end() :]
    return ""


def _end_argument(call: _Bracket, output: list[str], last: bool) -> str | None:
    """Join a function's latest argument to those before it. Returns the fault, if there is one."""
    join, closing, count = _FUNCTIONS[call.function.lower()]
    call.arguments, call.last_operator = call.arguments + 1, ""
    if count and last != (call.arguments == count):
        return f"{call.function} is read with {count} arguments only"
    if call.arguments > 1:
        output.append(join)
    if count == 3 and call.arguments == 1:  # If(c, a, b) is (c & a) | (~c & b)
        call.condition = output[call.start :]
    elif count == 3 and call.arguments == 2:
        output += [*call.condition, "~"]
    if last and closing:
        output.append(closing)
    return (
        f"written out, it passes the limit of {MAX_CHARACTERS:,} items"
        if len(output) > MAX_CHARACTERS
        else None
    )


def _fault(text: str, at: int, reason: str) -> LogicError:
    start, stop = max(0, at - 30), at + 30
    excerpt = "…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))
    return LogicError(f"At position {at + 1} of {excerpt!r}: {reason}.")

"""From grammar files to rules: weighted tables (.gr), bare arrows, and NLTK's arrows with quoted words."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from formsense.trainers.data.cells import EMPTY
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import read_text

from .notation import refuse_shorthand
from .rules import MOST_BYTES, MOST_RULES, Rule, Symbol

_ARROW = re.compile(r"\s*([^\s#]+?)\s*(?:--?>|→)(.*)")
_START = re.compile(r"\s*%\s*start\s+(\S+)\s*(?:#.*)?", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_NUMBER = re.compile(r"[0-9]{1,9}(?:\.0+)?")  # a spreadsheet may add the zeros
_FEATURES = re.compile(r"\w\[\s*(?:[+-]\s*[^\W\d]|\w+\s*=)")
_LARK = re.compile(r"\s*(?:%(?:import|ignore|declare)\b|[?!]?[^\W\d][\w.]*\s*:(?!:))")
_PIECE = re.compile(
    r"""(?P<quoted>(?:'[^']*'|"[^"]*")(?=[\s|\[\#'"]|$))
    | (?P<comment>\#.*)
    | (?P<bar>\|)
    | \[(?P<weight>[^\s\[\]|]+|\s*[\d.]+\s*)\](?=\s*(?:\||\#|$))
    | (?P<name>[^\s|]+?(?=\[[\d.][\d.eE+-]*\]|[\s|]|$))""",
    re.VERBOSE,
)
_FORMS = (
    "A rule is like `S -> NP VP`, or else has a weight, a left side and a right side with tabs between them. "
    "Start any other line with #."
)
Lines = list[tuple[str, str]]  # each one's place and text


class Read(NamedTuple):
    rules: list[Rule]
    forms: list[str]  # of each file, in words
    starts: list[str]  # the categories at which a sentence may start, by the file's form or its own word
    quoted: frozenset[str] = frozenset()  # the words that stood in quotation marks, and so are no slips


def read_rules(paths: Sequence[Path]) -> Read:
    """A symbol without quotes is a word if it has no rule, unless its file quotes its words."""
    found = [_read_file(path) for path in paths]
    categories = {rule.left for each in found for rule in each.rules}
    rules = []
    for each in found:
        quoting = next((rule for rule in each.rules if rule.words), None)
        for rule in each.rules:
            refuse_shorthand(rule, categories)
            if quoting and (undefined := [name for name in rule.categories if name not in categories]):
                raise TrainerError(
                    f"{rule.place}: {undefined[0]} has no rule. Give it one, or if it is a word, put it in "
                    f"quotation marks, as {quoting.words[0]} is on {quoting.place.rpartition(', ')[2]}."
                )
            right = tuple(Symbol(name, is_word or name not in categories) for name, is_word in rule.right)
            rules.append(rule._replace(right=right))
    if len(rules) > MOST_RULES:
        raise TrainerError(f"{paths[0]} has {len(rules):,} rules, and the limit is {MOST_RULES:,}.")
    starts = [name for name in found[0].starts if name in categories]
    quoted = frozenset(word for each in found for rule in each.rules for word in rule.words)
    return Read(rules, [form for each in found for form in each.forms], starts, quoted)


def _read_file(path: Path) -> Read:
    if not path.is_file():
        raise TrainerError(f"There is no grammar at {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise TrainerError(f"{path} is larger than {MOST_BYTES // 10**6} MB, the limit for a grammar.")
    every = unicodedata.normalize("NFC", read_text(path)).split("\n")
    lines = [(f"{path}, line {at}", text) for at, text in enumerate(every, 1) if _bare(text)]
    _refuse_other_kinds(path, lines)
    has_arrows = any(_ARROW.fullmatch(text) for _, text in lines)
    found = _with_arrows(lines) if has_arrows else _as_table(lines)
    if not found.rules:
        raise TrainerError(f"{path} has no rules. {_FORMS}")
    return found


def _bare(line: str) -> str:
    return _COMMENT.sub("", line).strip()


def _refuse_other_kinds(path: Path, lines: Lines) -> None:
    only = "formsense reads only context-free rules"
    is_lark = len(lines) > 0 and sum(bool(_LARK.match(text)) for _, text in lines) >= len(lines) / 2
    if path.suffix.lower() == ".lark" or is_lark:
        raise TrainerError(f"{path} is a Lark grammar, and {only}, such as `S -> NP VP`.")
    for place, text in lines:
        if text.split()[1:2] == ["::="]:
            raise TrainerError(f"{place}: this is BNF. Write -> in place of ::=.")
        if _FEATURES.search(_bare(text)):
            raise TrainerError(
                f"{place}: this is a feature grammar, and {only}. Give each combination of features a "
                "category of its own, such as NP_sg and NP_pl."
            )


def _weight(text: str, place: str) -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise TrainerError(f"{place}: a weight is a number such as 0.5 or 2, and not {text!r:.40}.")
    return weight


def _right_side(symbols: list[Symbol]) -> tuple[Symbol, ...]:
    return tuple(each for each in symbols if each.name != EMPTY)


def _as_table(lines: Lines) -> Read:
    table = {place: _fields(text) for place, text in lines}
    for place, fields in table.items():
        if len(" ".join(fields).split()) < 3 or fields[0][0].isalpha():
            empty = f" Write {EMPTY} for an empty right side." if len(fields) == 2 else ""
            raise TrainerError(f"{place}: {' '.join(fields)!r:.60} is not a rule. {_FORMS}{empty}")
    switched = _switched(table)
    rules = []
    for place, fields in table.items():
        switch = str(int(float(fields.pop()))) if place in switched else None
        weight, left, *names = " ".join(fields).split()
        right = _right_side([Symbol(name, False) for name in names])
        rules.append(Rule(left, right, _weight(weight, place), switch, place))
    lefts = [rule.left for rule in rules]
    return Read(rules, ["a table of weighted rules"], ["ROOT"] if "ROOT" in lefts else ["S", *lefts[:1]])


def _fields(line: str) -> list[str]:
    return [field.strip() for field in _bare(line).split("\t") if field.strip()]


def _switched(table: dict[str, list[str]]) -> set[str]:
    """The lines that end in a switch's number. Some files have tabs within a right side too."""
    rights = {place: " ".join(fields).split()[2:] for place, fields in table.items()}
    inner = {name for right in rights.values() for name in (right[:-1] or right)}
    has_tabs_within = any(
        len(fields) > 3 and not _NUMBER.fullmatch(fields[3]) for fields in table.values()
    ) or any(len(fields) > 4 for fields in table.values())
    found = set()
    for place, fields in table.items():
        last = rights[place][-1]
        if len(fields) > 3 and " " in fields[2] and not (len(fields) == 4 and _NUMBER.fullmatch(fields[3])):
            raise TrainerError(
                f"{place}: only the number of a switch can follow the right side, and not "
                f"{' '.join(fields[3:])!r:.40}. Start a comment with #."
            )
        if len(rights[place]) < 2 or not _NUMBER.fullmatch(last):
            continue
        is_apart = fields[-1] == last
        if len(fields) == 4 and is_apart and len(rights[place]) > 2:
            found.add(place)
        elif (len(fields) < 3 or is_apart) and not (last in inner and (has_tabs_within or not is_apart)):
            raise TrainerError(
                f"{place}: the {last} at its end could be a word or a switch. Put tabs after the weight and "
                "the left side, spaces within the right side, and a tab before a switch. A switch needs two "
                "symbols to reverse."
            )
    return found


def _with_arrows(lines: Lines) -> Read:
    rules = []
    start = None
    gaps = []  # the places of alternatives with nothing in them
    weighted: dict[str, bool] = {}
    for place, text in _joined(lines):
        if declared := _START.fullmatch(text):
            start = declared[1], place
            continue
        if not (found := _ARROW.fullmatch(text)):
            raise TrainerError(f"{place}: {text.strip()!r:.60} is not a rule. {_FORMS}")
        left = found[1]
        for symbols, weight in _alternatives(found[2], place):
            if weighted.setdefault(left, weight is not None) != (weight is not None):
                raise TrainerError(f"{place}: give a weight to every rule for {left}, or to none.")
            gaps += [] if symbols else [place]
            rules.append(Rule(left, _right_side(symbols), 1 if weight is None else weight, None, place))
    if start and start[0] not in weighted:
        raise TrainerError(f"{start[1]}: {start[0]} has no rule, so no sentence can start there.")
    has_quotes = any(rule.words for rule in rules)
    if gaps and not has_quotes:
        raise TrainerError(
            f"{gaps[0]} has an alternative with nothing in it, or only a comment. Remove the spare bar, or "
            f"write {EMPTY} for no word. For the word #, put every word in quotation marks."
        )
    form = "NLTK’s rules, with quoted words" if has_quotes else "rules with arrows"
    return Read(rules, [form], [start[0] if start else rules[0].left])


def _joined(lines: Lines) -> Lines:
    """A line goes on after a backslash, and before a line that starts with a bar."""
    found: Lines = []
    for place, text in lines:
        if found and (found[-1][1].endswith("\\") or text.lstrip().startswith("|")):
            first, before = found.pop()
            kept = "".join(each[0] + " " for each in _PIECE.finditer(before) if not each["comment"]).strip()
            if text.lstrip().startswith("|"):
                kept = kept.removesuffix("\\").rstrip().removesuffix("|")
            found.append((first, kept.removesuffix("\\") + " " + text.strip()))
        else:
            found.append((place, text.strip()))
    return found


def _alternatives(text: str, place: str) -> Iterator[tuple[list[Symbol], float | None]]:
    symbols: list[Symbol] = []
    weight = None
    for piece in _PIECE.finditer(text):
        if piece["bar"]:
            yield symbols, weight
            symbols = []
            weight = None
        elif piece["quoted"]:
            symbols += [Symbol(word, True) for word in piece["quoted"][1:-1].split()]
        elif piece["weight"]:
            weight = _weight(piece["weight"], place)
        elif piece["name"] in ("->", "-->", "→"):
            raise TrainerError(f"{place} has two arrows. Give each rule a line of its own.")
        elif piece["name"]:
            symbols.append(Symbol(piece["name"], False))
    yield symbols, weight

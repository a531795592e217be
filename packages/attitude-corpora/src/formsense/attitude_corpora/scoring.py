"""The rule for a correct output, and counts of what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .conditions import MAIN_VALUES
from .config import AttitudeConfig
from .errors import AttitudeError

_OUTCOMES = {(True, True): "correct", (False, True): "verb", (True, False): "clause", (False, False): "both"}
_Task = tuple[tuple[str, ...], tuple[str, ...]]  # the columns that are read, and the kinds of error
_PRODUCTION: _Task = ("condition", "allowed_verbs", "matching", "matching_clause"), ("verb", "clause", "both")
_COMPREHENSION: _Task = ("condition", "verb", "matching", "label"), (*MAIN_VALUES, "other")


@dataclass(frozen=True)
class Tally:
    """Counts over some rows. No row is under two keys of `errors`.

    In production they are what was wrong: "verb", "clause" or "both". In comprehension they are the wrong
    answer that was given: "true", "false", "failure" or "other".

    - `rows`, `correct`: how many rows there are, and how many were right.
    """

    rows: int
    correct: int
    errors: dict[str, int]

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows


@dataclass(frozen=True)
class Score(Tally):
    """The tally of all rows, and its breakdowns. A row counts in full under every verb that it allows.

    - `rows`, `correct`, `errors`: as in a `Tally`.
    - `by_verb`, `by_condition`, `by_clause`: a `Tally` for each group that occurs.
    - `outcomes`: for each row, "correct" or its kind of error.
    """

    by_verb: dict[str, Tally]
    by_condition: dict[str, Tally]
    by_clause: dict[str, Tally]
    outcomes: tuple[str, ...] = field(repr=False)  # per row: "correct", or a key of `errors`


def score(
    rows: Iterable[Mapping[str, Any]], outputs: Iterable[str], *, config: AttitudeConfig | None = None
) -> Score:
    """Judge one output for each row: a verb and a clause separated by spaces or, in comprehension, a label.

    Production rows in a lexicon of your own need their `config`, which says what counts as a clause.

    - `rows`: rows of a dataset, such as its test split.
    - `outputs`: a string for each of them.

    Returns a `Score`.
    """
    slots = [frozenset(words) for words in (config or AttitudeConfig()).lexicon.slots.values()]
    columns, kinds = task = _PRODUCTION
    produced = [outputs] if isinstance(outputs, str) else list(outputs)
    outcomes, seen = [], 0
    groups: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
    for seen, row in enumerate(rows, 1):
        if seen > len(produced):
            continue
        if not isinstance(output := produced[seen - 1], str):
            raise AttitudeError(f"Output {seen - 1} is {output!r:.60}. Give its words as one string.")
        if seen == 1 and isinstance(row, Mapping) and "label" in row and "matching_clause" not in row:
            columns, kinds = task = _COMPREHENSION
        try:
            condition, allowed, matching, answer = (row[column] for column in columns)
        except (LookupError, TypeError):
            raise AttitudeError(f"Row {seen - 1} must be a mapping with {', '.join(columns)}.") from None
        if task is _COMPREHENSION:
            allowed, said = [allowed], output.strip()
            outcomes.append("correct" if said == answer else said if said in MAIN_VALUES else "other")
        elif _is_clause(believed := answer.split(), slots):
            outcomes.append(_judge(output.split(), allowed, matching, believed, slots))
        else:
            raise AttitudeError(
                f"Row {seen - 1} has the clause {answer!r:.80}, which is not in the lexicon. "
                "Pass the settings that built the dataset as config=."
            )
        labels = (allowed, [condition], ["matching" if matching else "non-matching"])
        for group, keys in zip(groups, labels, strict=True):
            for key in keys:
                group[key].append(outcomes[-1])
    if seen != len(produced) or not seen:
        raise AttitudeError(
            f"There are {seen:,} rows and {len(produced):,} outputs. Give one output per row, 1 or more."
        )
    by_verb, by_condition, by_clause = ({key: _tally(g[key], kinds) for key in sorted(g)} for g in groups)
    whole = _tally(outcomes, kinds)
    return Score(whole.rows, whole.correct, whole.errors, by_verb, by_condition, by_clause, tuple(outcomes))


def _is_clause(words: list[str], slots: list[frozenset[str]]) -> bool:
    return len(words) == len(slots) and all(map(frozenset.__contains__, slots, words))


def _judge(
    words: list[str], allowed: Iterable[str], matching: bool, believed: list[str], slots: list[frozenset[str]]
) -> str:
    verb, clause = (words[0] if words else ""), words[1:]
    # Differing from the belief is not enough: noise, or nothing at all, is not a non-matching clause.
    right = _is_clause(clause, slots) and (clause == believed) == bool(matching)
    return _OUTCOMES[verb in list(allowed), right]


def _tally(outcomes: list[str], kinds: Iterable[str]) -> Tally:
    counts = Counter(outcomes)
    return Tally(len(outcomes), counts["correct"], {kind: counts[kind] for kind in kinds})

"""The rule for a correct output, and counts of what went wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import AttitudeError
from .lexicon import SLOTS

_CLAUSE_WORDS = [frozenset(words) for words in list(SLOTS.values())[1:]]
_OUTCOMES = {(True, True): "correct", (False, True): "verb", (True, False): "clause", (False, False): "both"}
_COLUMNS = ("condition", "allowed_verbs", "matching", "matching_clause")


@dataclass(frozen=True)
class Tally:
    """Counts over some rows. `errors` has the keys "verb", "clause" and "both"; no row is under two."""

    rows: int
    correct: int
    errors: dict[str, int]

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows


@dataclass(frozen=True)
class Score(Tally):
    """The tally of all rows, and its breakdowns. A row counts in full under every verb that it allows."""

    by_verb: dict[str, Tally]
    by_condition: dict[str, Tally]
    by_clause: dict[str, Tally]
    outcomes: tuple[str, ...] = field(repr=False)  # per row: "correct", "verb", "clause" or "both"


def score(rows: Iterable[Mapping[str, Any]], outputs: Iterable[str]) -> Score:
    """Judge one output, a verb and a clause separated by spaces, for each row of a dataset."""
    produced = [outputs] if isinstance(outputs, str) else list(outputs)
    outcomes, seen = [], 0
    groups: list[defaultdict[str, list[str]]] = [defaultdict(list) for _ in range(3)]
    for seen, row in enumerate(rows, 1):
        if seen > len(produced):
            continue
        if not isinstance(output := produced[seen - 1], str):
            raise AttitudeError(f"Output {seen - 1} is {output!r:.60}. Give its words as one string.")
        try:
            condition, allowed, matching, clause = (row[column] for column in _COLUMNS)
        except (LookupError, TypeError):
            raise AttitudeError(f"Row {seen - 1} must be a mapping with {', '.join(_COLUMNS)}.") from None
        outcomes.append(_judge(output.split(), allowed, matching, clause.split()))
        labels = (allowed, [condition], ["matching" if matching else "non-matching"])
        for group, keys in zip(groups, labels, strict=True):
            for key in keys:
                group[key].append(outcomes[-1])
    if seen != len(produced) or not seen:
        raise AttitudeError(
            f"There are {seen:,} rows and {len(produced):,} outputs. Give one output per row, 1 or more."
        )
    by_verb, by_condition, by_clause = ({key: _tally(g[key]) for key in sorted(g)} for g in groups)
    whole = _tally(outcomes)
    return Score(whole.rows, whole.correct, whole.errors, by_verb, by_condition, by_clause, tuple(outcomes))


def _judge(words: list[str], allowed: Iterable[str], matching: bool, believed: list[str]) -> str:
    verb, clause = (words[0] if words else ""), words[1:]
    # Differing from the belief is not enough: noise, or nothing at all, is not a non-matching clause.
    is_clause = len(clause) == len(_CLAUSE_WORDS) and all(map(frozenset.__contains__, _CLAUSE_WORDS, clause))
    return _OUTCOMES[verb in list(allowed), is_clause and (clause == believed) == bool(matching)]


def _tally(outcomes: list[str]) -> Tally:
    counts = Counter(outcomes)
    return Tally(
        len(outcomes), counts["correct"], {kind: counts[kind] for kind in ("verb", "clause", "both")}
    )

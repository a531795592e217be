"""Finds a study's metrics, tries them before any training, and applies them to items."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from formsense.studies.records.item import END, Item, about, target_of
from formsense.studies.records.row_sets import naturally
from formsense.studies.sources.users_code import (
    SPEC,
    Loaded,
    code_beside,
    data_read,
    file_of,
    hash_of,
    loaded,
    users_errors,
)
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint

from .answers import Row, Unavailable
from .usual import RIVAL, USUAL, rival

_TRIED = 10  # rows of each set
_MOST_GROUPS = 1000
_GROUP = re.compile(r"[^=&;]+=[^&;]+")


class Described(NamedTuple):
    """What planning and the report know of a metric, neither of which may run it."""

    name: str
    meaning: str = ""
    better: Any = None
    chance: float | None = None
    reads: Sequence[str] = ()  # the parts of an item that only a scorer can give
    code: str = ""
    behaviour: str = ""  # a hash of its values on made-up answers, and of what it imported meanwhile
    groups: Mapping[str, Sequence[str]] = {}  # by set, those that it gives its values itself


def name_of(spec: str) -> str:
    found = SPEC.fullmatch(spec)
    return found["function"] or Path(found["file"]).stem if found else spec


@contextmanager
def opened(spec: str) -> Iterator[Loaded]:
    if SPEC.fullmatch(spec):
        with loaded(spec, what="file of metrics") as own:
            yield own
    else:
        function = USUAL.get(spec) or rival(spec.removeprefix(RIVAL))
        yield Loaded(function, spec, Path(spec), "")


class Scores(NamedTuple):
    """Each value that a metric gave, with the place of its item, and the group that the metric gave it."""

    items: np.ndarray
    groups: np.ndarray  # "" for a plain number
    values: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray) -> "Scores":
        """From a value for each item, or NaN."""
        items = np.flatnonzero(~np.isnan(column))
        return cls(items, np.full(len(items), ""), column[items])

    def column(self, length: int) -> np.ndarray:
        """Each item's mean, or NaN for one that is left out."""
        counts = np.bincount(self.items, minlength=length)
        return np.bincount(self.items, self.values, length) / np.where(counts, counts, np.nan)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)


def _is_part(part: Any) -> bool:
    is_pair = isinstance(part, tuple) and len(part) == 2
    return is_pair and isinstance(part[0], str) and bool(_GROUP.fullmatch(part[0])) and _is_number(part[1])


def _parts(own: Loaded, item: Item, context: Callable[[Item], str]) -> list[tuple[str, Any]]:
    value = own.function(item)
    if value is None:
        return []
    if _is_number(value):
        return [("", value)]
    parts = list(value) if isinstance(value, list | Iterator) else None
    if parts is not None and all(map(_is_part, parts)):
        return parts
    wrong = value if parts is None else next(part for part in parts if not _is_part(part))
    raise TrainerError(
        f"{own.place}: the metric {own.name} returned {wrong!r:.60}. It must return a finite number, True or "
        'False, or None to leave the item out. Or it may yield pairs such as ("distance=3", True). '
        f"{context(item)}"
    )


def applied(own: Loaded, items: Iterable[Item], context: Callable[[Item], str]) -> Scores:
    """`context` says in a message which item it was."""
    places, groups, values = [], [], []
    item: Item
    with users_errors(own.path, lambda: context(item)):
        for place, item in enumerate(items):
            for group, value in _parts(own, item, context):
                places.append(place)
                groups.append(group)
                values.append(float(value))
    return Scores(np.array(places, int), np.array(groups, str), np.array(values))


def in_words(item: Item, test: str, output: list[str] | None = None) -> str:
    said = "" if output is None else f", with the output {output!r:.200}"
    return f"The item was {item.row!r:.300} of the set {test}{said}."


class _Trial(NamedTuple):
    expected: dict[str, float]  # a made-up prediction
    reads: set[str]
    groups: dict[str, set[str]]  # by set


class _MadeUp:
    """Answers such as a model may give, which note what a metric reads."""

    def __init__(self, row: Row, output: list[str] | None, trial: _Trial) -> None:
        self.row = row
        self.written = output
        self.reads = trial.reads
        self.expected = trial.expected

    def output(self, index: int) -> list[str]:
        if self.written is None:
            raise Unavailable("output")
        self.reads.add("output")
        return list(self.written)

    def surprisals(self, index: int) -> list[float]:
        self.reads.add("surprisals")
        count = len(target_of(self.row).split()) + 1
        return [1 + place / 7 for place in range(count)]

    def predictions(self, index: int) -> list[dict[str, float]]:
        self.reads.add("predictions")
        return [self.expected] * (len(target_of(self.row).split()) + 1)

    def choice(self, index: int) -> float:
        self.reads.add("choice")
        return 1.0


def tried(spec: str, sets: dict[str, list[Row]], vocabulary: Iterable[str]) -> Described:
    """An edit to a file of data that it reads makes it another metric, as one to its code does."""
    if not SPEC.fullmatch(spec):
        return _tried(spec, sets, vocabulary)
    with data_read(file_of(spec, "file of metrics")) as files:
        found = _tried(spec, sets, vocabulary)
    return found._replace(behaviour=fingerprint(found.behaviour, hash_of(files))) if files else found


def _tried(spec: str, sets: dict[str, list[Row]], vocabulary: Iterable[str]) -> Described:
    """On every row with the right output, and on a few that it scores with a wrong one and with none.

    So a metric for rare rows shows what it reads, and an edit to a file that it uses shows in its values.
    """
    tokens = [END, *vocabulary]
    trial = _Trial(dict.fromkeys(tokens, 1 / len(tokens)), set(), {})
    values = []
    with opened(spec) as own:
        for test, rows in sets.items():
            scored = 0
            for row in rows:
                right = row["target"].split() if "target" in row else None
                values.append(_on(own, row, test, right, trial))
                scored += not math.isnan(values[-1])
                if right is not None and scored <= _TRIED and not math.isnan(values[-1]):
                    values += [
                        _on(own, row, test, wrong, trial) for wrong in ([*right[::-1], *right[:1]], [])
                    ]
        inner = getattr(own.function, "func", own.function)
        written = inspect.getdoc(inner) if inspect.isfunction(inner) else None
        meaning = " ".join((written or "").partition("\n\n")[0].split()).rstrip(".")
        meaning = f"{meaning or f'The mean of the function {own.name} over the rows'}."
        behaviour = fingerprint(str(values), code_beside(own.path))
        groups = {test: sorted(own, key=naturally) for test, own in trial.groups.items()}
        reads = sorted(trial.reads)
        return Described(own.name, meaning, *about(own.function), reads, own.code, behaviour, groups)


def _on(own: Loaded, row: Row, test: str, output: list[str] | None, trial: _Trial) -> float:
    item = Item(dict(row), _MadeUp(row, output, trial), 0)
    try:
        scores = applied(own, [item], lambda _: in_words(item, test, output))
    except Unavailable:
        raise TrainerError(
            f"The metric {own.name} reads item.output, and rows of plain text have no output. Use "
            "item.surprisals, or give rows a source and a target."
        ) from None
    if groups := set(scores.groups.tolist()) - {""}:
        trial.groups.setdefault(test, set()).update(groups)
        if len(trial.groups[test]) > _MOST_GROUPS:
            raise TrainerError(
                f"The metric {own.name} names over {_MOST_GROUPS:,} groups, which is the limit."
            )
    return float(scores.column(1)[0])

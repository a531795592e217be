"""Finds a study's metrics, tries them before any training, and applies them to items."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from formsense.studies.records.item import Item, about, target_of
from formsense.studies.sources.users_code import SPEC, Loaded, code_beside, loaded, users_errors
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint

from .answers import Row, Unavailable
from .usual import RIVAL, USUAL, rival

_TRIED = 10  # rows of each set


class Described(NamedTuple):
    """What planning and the report know of a metric, neither of which may run it."""

    name: str
    meaning: str = ""
    better: Any = None
    chance: float | None = None
    reads: Sequence[str] = ()  # the parts of an item that only a scorer can give
    code: str = ""
    behaviour: str = ""  # a hash of its values on made-up answers, and of what it imported meanwhile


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


def applied(own: Loaded, items: Iterable[Item], context: Callable[[Item], str]) -> np.ndarray:
    """NaN for an item that is left out. `context` says in a message which item it was."""
    values = []
    item: Item
    with users_errors(own.path, lambda: context(item)):
        for item in items:
            value = own.function(item)
            is_number = isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)
            if value is not None and not is_number:
                raise TrainerError(
                    f"{own.place}: the metric {own.name} returned {value!r:.60}. It must return a finite "
                    f"number, True or False, or None to leave the item out. {context(item)}"
                )
            values.append(math.nan if value is None else float(value))
    return np.array(values)


def in_words(item: Item, test: str, output: list[str] | None = None) -> str:
    said = "" if output is None else f", with the output {output!r:.200}"
    return f"The item was {item.row!r:.300} of the set {test}{said}."


class _MadeUp:
    """Answers such as a model may give, which note what a metric reads."""

    def __init__(self, row: Row, output: list[str] | None, reads: set[str]) -> None:
        self.row = row
        self.written = output
        self.reads = reads

    def output(self, index: int) -> list[str]:
        if self.written is None:
            raise Unavailable("output")
        self.reads.add("output")
        return list(self.written)

    def surprisals(self, index: int) -> list[float]:
        self.reads.add("surprisals")
        count = len(target_of(self.row).split()) + 1
        return [1 + place / 7 for place in range(count)]

    def choice(self, index: int) -> float:
        self.reads.add("choice")
        return 1.0


def tried(spec: str, sets: dict[str, list[Row]]) -> Described:
    """On every row with the right output, and on a few that it scores with a wrong one and with none.

    So a metric for rare rows shows what it reads, and an edit to a file that it uses shows in its values.
    """
    reads: set[str] = set()
    values = []
    with opened(spec) as own:
        for test, rows in sets.items():
            scored = 0
            for row in rows:
                right = row["target"].split() if "target" in row else None
                values.append(_on(own, row, test, right, reads))
                scored += not math.isnan(values[-1])
                if right is not None and scored <= _TRIED and not math.isnan(values[-1]):
                    values += [
                        _on(own, row, test, wrong, reads) for wrong in ([*right[::-1], *right[:1]], [])
                    ]
        inner = getattr(own.function, "func", own.function)
        written = inspect.getdoc(inner) if inspect.isfunction(inner) else None
        meaning = " ".join((written or "").partition("\n\n")[0].split()).rstrip(".")
        meaning = f"{meaning or f'The mean of the function {own.name} over the rows'}."
        behaviour = fingerprint(str(values), code_beside(own.path))
        return Described(own.name, meaning, *about(own.function), sorted(reads), own.code, behaviour)


def _on(own: Loaded, row: Row, test: str, output: list[str] | None, reads: set[str]) -> float:
    item = Item(dict(row), _MadeUp(row, output, reads), 0)
    try:
        return float(applied(own, [item], lambda _: in_words(item, test, output))[0])
    except Unavailable:
        raise TrainerError(
            f"The metric {own.name} reads item.output, and rows of plain text have no output. Use "
            "item.surprisals, or give rows a source and a target."
        ) from None

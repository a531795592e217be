"""The groups that a row belongs to, such as "depth=2", for each of which every metric is kept."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

ALL = "all"
MAX_GROUPS = 1000
Labels = tuple[str, ...]
_QUOTED = r"'([^']*)'|\"([^\"]*)\""
_LIST = re.compile(rf"\[(?:[\s,]|{_QUOTED})*\]")  # as pandas writes a list into a cell
_LABEL = re.compile(r"(?:(?<=\w)\([^()=]*\)|[^;])+")


def labels_of(value: Any) -> Labels:
    """From a list, a mapping of names to values, or a cell of a table, such as `a; b` or `['a', 'b']`."""
    if isinstance(value, str):
        return _from_cell(value)
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items() if each is not None]
    elif not isinstance(value, list | tuple | set | frozenset | np.ndarray):
        value = [value]
    return _tidy(tuple(str(each) for each in value if each is not None))


@lru_cache(maxsize=1 << 16)
def _from_cell(cell: str) -> Labels:
    """Only a semicolon separates, and not within brackets: `order=S,V,O` and `NOM(3;SG)` stay whole."""
    if _LIST.fullmatch(cell.strip()):
        return _tidy(tuple(single or double for single, double in re.findall(_QUOTED, cell)))
    return _tidy(tuple(_LABEL.findall(cell)))


@lru_cache(maxsize=1 << 16)  # which also lets rows share one tuple
def _tidy(labels: Labels) -> Labels:
    """A user's group named "all" must not pass for the whole split."""
    stripped = (unicodedata.normalize("NFC", label.strip()) for label in labels)
    return tuple(sorted({f"groups={ALL}" if label == ALL else label for label in stripped if label}))


@dataclass(frozen=True)
class Groups:
    sets: list[Labels]  # each combination that occurs
    of_row: np.ndarray  # an index into `sets`

    @classmethod
    def of(cls, rows: Iterable[Labels]) -> "Groups | None":
        """None if no row has a group."""
        numbers: dict[Labels, int] = {}
        of_row = np.fromiter((numbers.setdefault(labels, len(numbers)) for labels in rows), np.int32)
        return cls(list(numbers), of_row) if any(numbers) else None

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for labels in self.sets for label in labels})

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.sets).encode() + self.of_row.tobytes()).hexdigest()[:16]


def sums_by_group(groups: Groups | None, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """From a line of values for each of `rows`, a line for all of them and then one for each label."""
    sums = np.zeros((1 + len(groups.labels if groups else ()), values.shape[1]))
    sums[0] = values.sum(0)
    if groups:
        place = {label: 1 + i for i, label in enumerate(groups.labels)}
        for kind, line in zip(groups.of_row[rows].tolist(), values, strict=True):
            sums[[place[label] for label in groups.sets[kind]]] += line
    return sums

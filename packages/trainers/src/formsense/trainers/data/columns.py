"""The `columns` setting, and finding a column by its name."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..errors import TrainerError

SKIPPED = "-"  # in a list of columns, one that is not to be read
Given = str | Sequence[str] | Mapping[str, str] | None


class Columns(NamedTuple):
    """`names` says what the file calls each column that is to be read, as in {"source": "input"}.

    `in_order` is the setting where it was a list, which can stand in for a header.
    """

    names: Mapping[str, str] = {}
    in_order: tuple[str, ...] = ()


def parse_columns(given: Given, known: Sequence[str]) -> Columns:
    """From a list, a mapping, or a flag such as "source,target" or "source=input,target=output"."""
    if isinstance(given, str):
        parts = [part.strip() for part in given.split(",")]
        given = dict(part.split("=", 1) for part in parts) if all("=" in part for part in parts) else parts
    if not given:
        return Columns()

    def spelt(name: str) -> str:
        name = name.strip()
        return name.lower() if name.lower() in known else name

    if isinstance(given, Mapping):
        return Columns({spelt(role): name.strip() for role, name in given.items()})
    in_order = tuple(map(spelt, given))
    names = [name for name in in_order if name != SKIPPED]
    if len(set(names)) < len(names) or not all(name and "=" not in name for name in names):
        raise TrainerError(
            f"columns: give each column a name of its own, or {SKIPPED} to leave it out. These are "
            f"{', '.join(map(repr, in_order))}."
        )
    return Columns({name: name for name in names}, in_order)


@lru_cache(maxsize=256)
def columns_named(names: tuple[str, ...], column: str) -> tuple[int, ...]:
    """Those spelt exactly so or, with none, those of the same words: "Good sentence" for sentence_good."""

    def words(name: str) -> list[str]:
        return sorted(re.split(r"[\s_]+", name.strip().casefold()))

    exact = tuple(i for i, name in enumerate(names) if name == column)
    return exact or tuple(i for i, name in enumerate(names) if words(name) == words(column))


def find_column(names: Sequence[str], column: str, where: object, advice: str) -> int:
    found = columns_named(tuple(names), column)
    if len(found) != 1:
        raise TrainerError(
            f"{where}: {len(found) or 'no'} columns are named {column!r}; there are "
            f"{', '.join(map(repr, names[:12]))}. {advice}"
        )
    return found[0]

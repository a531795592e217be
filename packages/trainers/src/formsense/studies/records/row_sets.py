"""The sets of rows that a model is scored on, and how the tables name the groups within them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

HELD_OUT = "held_out"  # the set of the rows that `hold_out` keeps from training
_IN_WORDS = {"validation": "validation", "test": "test", HELD_OUT: "held-out"}
_AND = " & "
SET_OF_ROWS = re.compile(rf"(\b(?:{'|'.join(_IN_WORDS.values())})|“[^“”]+”) rows$")  # ends `averaged_over`


def in_words(split: str) -> str:
    """To stand before "rows"."""
    return _IN_WORDS.get(split, f"“{split}”")


def sets_of(found: Mapping[str, Any]) -> dict[str, str]:
    """A run's test sets, each with the label that its groups' names start with, so that none is mistaken."""
    held = {HELD_OUT: found[HELD_OUT]} if found.get(HELD_OUT) else {}
    return {"test": ""} | held | {name: f"test={name}" for name in found.get("tests", ())}


def within(label: str, group: str) -> str:
    """The name for a group's rows among those that have `label`, such as "unseen & depth=2"."""
    if not label:
        return group
    return label if group in ("all", label) else f"{label}{_AND}{group}"


def groups_within(label: str, groups: Iterable[str]) -> list[str]:
    """With the whole set first."""
    return list(dict.fromkeys(within(label, group) for group in ("all", *groups)))


def is_within(label: str, group: str) -> bool:
    return group.startswith(f"{label}{_AND}")


def naturally(name: str) -> list[Any]:
    """A key that sorts length=9 before length=10."""
    return [
        float(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", name))
    ]


def as_number(group: str) -> tuple[str, float] | None:
    """("length", 12) for length=12."""
    found = re.fullmatch(r"([^=&]+)=(-?\d+(?:\.\d+)?)", group)
    return (found[1], float(found[2])) if found else None

"""How both tasks draw rows. All randomness is SHAKE-256 output, so no library's version can change them."""

import hashlib
import json
import struct
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import pyarrow as pa

from .language import Language

Row = dict[str, Any]
Splits = Mapping[str, Mapping[str, int]]  # each split's rows in each condition
WORDS = pa.list_(pa.string())
COLUMNS = {  # those that both tasks have
    "source": pa.string(),
    "target": pa.string(),
    "accepted": pa.list_(WORDS),
    "forbidden": WORDS,
    "groups": WORDS,
    "condition": pa.string(),
}


def numbers(key: str, count: int) -> tuple[int, ...]:
    """Uniform 64-bit numbers. Taken modulo a number of beliefs, they are biased by less than 1e-7."""
    return struct.unpack(f"<{count}Q", hashlib.shake_256(key.encode()).digest(8 * count))


def sample(key: str, population: int, count: int) -> list[int]:
    """The first `count` places of a Fisher-Yates shuffle, keeping only the places that it has touched."""
    moved: dict[int, int] = {}
    chosen = []
    for i, number in enumerate(numbers(key, count)):
        j = i + number % (population - i)
        chosen.append(moved.get(j, j))
        moved[j] = moved.get(i, i)
    return chosen


def deal(
    language: Language, splits: Splits, choose: Callable[[Any, str, int], Iterator[Any]]
) -> dict[str, list[Any]]:
    """The random choices behind each split's rows, shuffled. `choose` makes them for one condition."""
    totals = [sum(counts[c.name] for counts in splits.values()) for c in language.conditions]
    # With the counts in the key, two distributions built with one seed are independent samples.
    key = f"{language.config.seed}/{','.join(map(str, totals))}"
    draws: dict[str, list[Any]] = {split: [] for split in splits}
    for condition, count in zip(language.conditions, totals, strict=True):
        chosen = choose(condition, f"{key}/{condition.name}", count)
        for split, counts in splits.items():
            draws[split] += islice(chosen, counts[condition.name])
    return {
        split: [rows[i] for i in sample(f"{key}/{split}", len(rows), len(rows))]
        for split, rows in draws.items()
    }


def hashed_form(split: str, rows: list[Row]) -> bytes:
    """What the content hash reads: each row as a JSON array, split first, followed by a comma."""
    arrays = [(split, *row.values()) for row in rows]
    return json.dumps(arrays, separators=(",", ":"), check_circular=False)[1:-1].encode() + b","

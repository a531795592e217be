"""Draws a dataset's rows. All randomness is SHAKE-256 output, so no library's version can change them."""

import hashlib
import json
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from .conditions import CONDITIONS, Condition
from .lexicon import BELIEF_COUNT, SLOTS, beliefs, condition_tokens, matching_clause

Row = dict[str, Any]
Draw = tuple[Condition, int, int, str]  # the condition, the belief, the belief in the target, the verb

_WORDS = pa.list_(pa.string())
SCHEMA = pa.schema(
    {
        "source": pa.string(),
        "target": pa.string(),
        "accepted": pa.list_(_WORDS),
        "forbidden": _WORDS,
        "groups": _WORDS,
        "condition": pa.string(),
        "allowed_verbs": _WORDS,
        "matching": pa.bool_(),
        "matching_clause": pa.string(),
    }
)
_FIXED = [words[0] if len(words) == 1 else None for words in list(SLOTS.values())[1:]]
_ANY_CLAUSE = [[word] if word else [] for word in _FIXED]


def _numbers(key: str, count: int) -> tuple[int, ...]:
    """Uniform 64-bit numbers. Taken modulo a number of rows, they are biased by less than 1e-12."""
    return struct.unpack(f"<{count}Q", hashlib.shake_256(key.encode()).digest(8 * count))


def _sample(key: str, population: int, count: int) -> list[int]:
    """The first `count` places of a Fisher-Yates shuffle, keeping only the places that it has touched."""
    moved: dict[int, int] = {}
    chosen = []
    for i, number in enumerate(_numbers(key, count)):
        j = i + number % (population - i)
        chosen.append(moved.get(j, j))
        moved[j] = moved.get(i, i)
    return chosen


def draw(splits: Mapping[str, Mapping[str, int]], seed: int) -> dict[str, list[Draw]]:
    """The random choices behind each split's rows, shuffled. `splits` has the rows of each condition."""
    totals = [sum(counts[condition.name] for counts in splits.values()) for condition in CONDITIONS]
    # With the counts in the key, two distributions built with one seed are independent samples.
    key = f"{seed}/{','.join(map(str, totals))}"
    draws: dict[str, list[Draw]] = {split: [] for split in splits}
    for condition, count in zip(CONDITIONS, totals, strict=True):
        stream, allowed = f"{key}/{condition.name}", condition.allowed_verbs
        believed = stated = _sample(f"{stream}/beliefs", BELIEF_COUNT, count)
        if not condition.matching:
            steps = zip(believed, _numbers(f"{stream}/clauses", count), strict=True)
            stated = [(belief + 1 + number % (BELIEF_COUNT - 1)) % BELIEF_COUNT for belief, number in steps]
        verbs = [allowed[number % len(allowed)] for number in _numbers(f"{stream}/verbs", count)]
        rows = zip(believed, stated, verbs, strict=True)
        for split, counts in splits.items():
            draws[split] += [(condition, *next(rows)) for _ in range(counts[condition.name])]
    return {
        split: [rows[i] for i in _sample(f"{key}/{split}", len(rows), len(rows))]
        for split, rows in draws.items()
    }


def spell(draws: list[Draw], value_tokens: str) -> Iterator[Row]:
    """The rows in full. Lists that are the same in many rows are shared between them."""
    every = beliefs()
    common = {
        c.name: (
            condition_tokens(c, value_tokens),
            list(c.allowed_verbs),
            [*(f"verb={verb}" for verb in c.allowed_verbs), f"condition={c.name}", f"clause={c.clause}"],
        )
        for c in CONDITIONS
    }
    for condition, believed, stated, verb in draws:
        name = condition.name
        tokens, allowed, groups = common[name]
        clause = target = matching_clause(every[believed])
        if condition.matching:
            accepted, forbidden = [[word] for word in clause], None
        else:
            target, accepted = matching_clause(every[stated]), _ANY_CLAUSE
            forbidden = ["", *("" if fixed else word for word, fixed in zip(clause, _FIXED, strict=True))]
        yield {
            "source": " ".join(tokens + every[believed]),
            "target": " ".join([verb, *target]),
            "accepted": [allowed, *accepted],
            "forbidden": forbidden,
            "groups": groups,
            "condition": name,
            "allowed_verbs": allowed,
            "matching": condition.matching,
            "matching_clause": " ".join(clause),
        }


def hashed_form(split: str, rows: list[Row]) -> bytes:
    """What the content hash reads: each row as a JSON array, split first, followed by a comma."""
    arrays = [(split, *row.values()) for row in rows]
    return json.dumps(arrays, separators=(",", ":"), check_circular=False)[1:-1].encode() + b","

"""What a row may carry besides its tokens and groups: rival outputs, candidates, a region, and more."""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

EXTRAS = ("rivals", "candidates", "region")


def as_tokens(value: Any) -> Any:
    """A label that is a truth value or a whole number stands for the token that spells it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value) if isinstance(value, int | np.integer) else value


def packed(extras: Mapping[str, Any], source: str, target: str | None) -> str:
    """As JSON, or nothing if there are none. A `ValueError` says what is wrong with them."""
    found = {key: value for key, value in extras.items() if value is not None}
    if "rivals" in found:
        if target is None or not isinstance(found["rivals"], Mapping):
            raise ValueError('rivals are other targets by name, as in {"move-first": "is the dog barking"}.')
        rivals = found["rivals"].items()
        found["rivals"] = {str(name): _text(each, "rival") for name, each in rivals if each is not None}
    if "candidates" in found:
        if not isinstance(found["candidates"], list | tuple | np.ndarray):
            raise ValueError('candidates must be a list of strings, as in ["runs", "run"].')
        found["candidates"] = [_text(each, "candidate") for each in found["candidates"]]
    if "region" in found:
        found["region"] = _region(found["region"], (source if target is None else target).split())
    try:
        return json.dumps(found, default=_plain, sort_keys=True) if found else ""
    except TypeError:
        raise ValueError(
            "Its other fields may hold only strings, numbers, lists and dicts of those."
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError


def _text(value: Any, what: str) -> str:
    if not isinstance(text := as_tokens(value), str):
        raise ValueError(f'Each {what} must be one string, with spaces between the tokens: " ".join(tokens).')
    return " ".join(unicodedata.normalize("NFC", text).split())


def _region(given: Any, words: list[str]) -> list[int]:
    """Its first token, and the one after its last."""
    if isinstance(given, str):
        own = _text(given, "region").split()
        starts = [at for at in range(len(words)) if own and words[at : at + len(own)] == own]
        if len(starts) == 1:
            return [starts[0], starts[0] + len(own)]
        raise ValueError(
            f"Its region occurs {len(starts)} times in its text or target, and must occur once. Or give its "
            "places, as in [2, 4] for the third and fourth tokens."
        )
    ends = list(given) if isinstance(given, list | tuple | np.ndarray) else []
    if len(ends) != 2 or not all(isinstance(end, int | np.integer) for end in ends):
        raise ValueError("Its region must be some of its words, or two places, as in [2, 4].")
    if not 0 <= ends[0] < ends[1] <= len(words):
        raise ValueError(f"Its region must lie within its {len(words)} tokens, which count from 0.")
    return [int(end) for end in ends]

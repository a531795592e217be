"""The things that vary between a study's cells, and how a contrast names them."""

import json
from collections.abc import Sequence
from typing import Any

from formsense.trainers.errors import TrainerError, some
from formsense.trainers.users_code.reading import is_users_model, without_folder

from ..records.contrast import ONE_SET
from ..records.plan import PRETRAINING, Job, short_name

_ALIASES = {"corpus.names": "corpus", "training.model": "model"}


def factors_of(job: Job) -> dict[str, Any]:
    return {"corpus": job.corpus, "model": job.model, **job.swept}


def same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.lower() == other.lower()
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def label(values: dict[str, Any]) -> str:
    return ", ".join(
        shown(value) if name in ("corpus", "model") else f"{short_name(name)}={shown(value)}"
        for name, value in values.items()
    )


def fitting(typed: str, known: Sequence[str]) -> list[str]:
    """The full names that it could be. dropout will do for training.dropout."""
    name = _ALIASES.get(typed.lower(), typed.lower())
    exact = [each for each in known if each.lower() == name]
    return exact or [each for each in known if each.lower().endswith(f".{name}") or short_name(each) == name]


def resolved(side: dict[str, Any], factors: Sequence[str], prefix: str = "") -> dict[str, Any]:
    """By full name. TOML reads an unquoted training.dropout as a table."""
    found: dict[str, Any] = {}
    known = ("group", *factors)
    for key, value in side.items():
        name = prefix + key
        names = fitting(name, known)
        if isinstance(value, dict) and value and (not names or name.lower() in ("corpus", PRETRAINING)):
            found |= resolved(value, factors, f"{name}.")
        elif len(names) == 1:
            is_file = names[0] == "model" and is_users_model(value)
            found[names[0]] = without_folder(value) if is_file else value
        else:
            problem = f"could be {' or '.join(names)}" if names else "is not swept in this study"
            hint = f" {ONE_SET}" if name.lower() == "test" else ""
            raise TrainerError(f"{name} {problem}. A side can select by {some(known)}.{hint}")
    return found


def averaged(over: Sequence[str], varying: Sequence[str], taken: set[str], in_name: set[str]) -> list[str]:
    """By full name. A table's name, such as switches, stands for those of its keys that are not `taken`.

    `in_name` has the settings that a corpus is named by. If one is taken, corpus stands for the others.
    """
    found = []
    for typed in over:
        names = fitting(typed, varying)
        if len(names) > 1:
            raise TrainerError(f"over: {typed} could be {' or '.join(names)}.")
        if taken.intersection(names):
            raise TrainerError(f"over names {typed}, which the contrast selects by or runs along.")
        inside = [name for name in varying if f".{typed.lower()}." in f".{name.lower()}"]
        if typed.lower() == "corpus":
            inside = [name for name in inside if name in in_name]
            names = [] if taken & in_name else names
        names = names or [name for name in inside if name not in taken]
        if not names:
            left = some(name for name in varying if name not in taken) or "nothing"
            raise TrainerError(f"over: {typed} is not swept in this study. It can average over {left}.")
        found += names
    return list(dict.fromkeys(found))


def left_free(varying: Sequence[str], named: set[str], in_name: set[str], along: str) -> list[str]:
    """What gives a test for each of its values, since the contrast has not `named` it.

    A corpus's name and the settings that it is named by say one thing, so only one of the two counts.
    """
    hidden = {"corpus"} if in_name & named and "corpus" not in named else in_name
    free = [name for name in varying if name not in named | hidden]
    if along and along not in varying:  # a number of each corpus, so every language is a point of the trend
        return [name for name in free if not _makes_a_language(name)]
    return free


def _makes_a_language(name: str) -> bool:
    """And not only another sample of one."""
    is_of_sample = name.endswith("_size") or name in ("corpus.overlap", "corpus.hold_out")
    return name.partition(".")[0] == "corpus" and (name.count(".") > 1 or not is_of_sample)

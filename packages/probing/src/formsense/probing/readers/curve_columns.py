"""Chooses the columns of steps and values, and the split and metric: once, for all the files."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import ProbingError, listed
from .curve_layouts import RUNS, STEPS, Part, Request, step_names
from .files import key
from .numerals import is_number
from .tables import Table

VALUES = {"value", "accuracy", "score", "correct"}
# Rows that differ in these columns measure different things, and must never join into one curve.
KINDS = {"split": "validation", "metric": "correct"}
_SAME = {"acc": "accuracy", "training": "train"} | dict.fromkeys(
    ("valid", "validation", "dev", "eval"), "val"
)
_SPLITS = {"val", "test", "heldout", "holdout", "held"}
_NO_VALUES = {*RUNS, *(name for names in STEPS for name in names), "", key("Unnamed: 0")}


def step_columns(tables: Sequence[Table], request: Request) -> list[int | None]:
    """Each table's column of the first kind of step that all have. None where the header holds the steps."""
    kinds = [[table.find(names) for names in step_names(request)] for table in tables]
    counted = {t: found for t, found in zip(tables, kinds, strict=True) if set(found) != {None}}
    for kind in range(len(kinds[0])):
        if all(found[kind] is not None for found in counted.values()):
            return [found[kind] for found in kinds]
    units = {next(t.header[c] for c in found if c is not None): t.path for t, found in counted.items()}
    raise ProbingError(
        f"The files count training in different units: {_where(units)}. If these are the same, give the "
        "columns one name."
    )


def _where(paths: dict[str, Path]) -> str:
    return "; ".join(f"{name!r} in {path}" for name, path in list(paths.items())[:4])


def one_kind(parts: list[Part], request: Request) -> list[Part]:
    """Keep one split and one metric, where the rows have several."""
    for name, usual in KINDS.items():
        seen: dict[str, None] = {}
        for at, part in enumerate(parts):
            column = part.table.find([name])
            if column is None or column == part.groups:
                continue
            rows = part.table.rows_by_label(column)
            kinds = list(dict.fromkeys(map(key, rows)))
            if len(kinds) > 1 and usual in kinds:
                kept = np.sort(np.concatenate([own for label, own in rows.items() if key(label) == usual]))
                parts[at], kinds = part._replace(table=part.table.only(kept)), [usual]
                request.notes[f"Only rows with {name}={usual} were read. Choose others with --where."] = None
            if len(seen := seen | dict.fromkeys(kinds)) > 1:
                raise ProbingError(
                    f"{part.table.path}: the curves would mix {listed(seen)}. "
                    f"Choose with --where {name}=VALUE."
                )
    return parts


def with_values(parts: list[Part], request: Request) -> list[Part]:
    """Give a column of values to each part that needs one. It has the same name in all."""
    lacking = [at for at, part in enumerate(parts) if part.value is None and part.step is not None]
    if request.value and not lacking:
        request.notes["--value has no effect here: the layout says where the values are."] = None
    if request.value or not lacking:
        chosen = [parts[at].table.need(request.value or "") for at in lacking]
    else:
        chosen = _choose([parts[at] for at in lacking], request)
    for at, column in zip(lacking, chosen, strict=True):
        parts[at] = parts[at]._replace(value=column)
    return parts


def _words(name: str, group: str) -> tuple[str, ...]:
    """val_acc, validation/accuracy and ValAccuracy have the same, as has lstm_val_acc in the group lstm."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"[^\W_]+", spaced)
    return tuple(sorted(_SAME.get(word, word) for word in words if word != group.casefold()))


def _choose(parts: list[Part], request: Request) -> list[int]:
    offers = [
        {
            column: _words(name, part.group)
            for column, name in enumerate(part.table.header)
            if column not in (part.run, part.step, part.groups) and part.table.keys[column] not in _NO_VALUES
            if part.table.keys[column] in VALUES or any(map(is_number, part.table.distinct(column)))
        }
        for part in parts
    ]
    first, names = (
        parts[0].table,
        {p.table.header[c]: p.table.path for p, o in zip(parts, offers, strict=True) for c in o},
    )
    shared = [words for words in offers[0].values() if all(words in offer.values() for offer in offers)]
    if all(offers) and not shared:
        raise ProbingError(
            f"The files have no column of values in common: {_where(names)}. If these are one measure, "
            "give the columns one name."
        )
    # Beside val_accuracy, plain accuracy is that of the training data. Beside test_accuracy, who knows?
    scores = [words for words in shared if VALUES & set(words) and (len(words) == 1 or _SPLITS & set(words))]
    validation = [words for words in scores if "val" in words]
    kinds = {words for offer in offers for words in offer.values()}
    best = validation or scores or (shared if len(shared) == 1 and "loss" in shared[0] else list(kinds))
    chosen = [[column for column, words in offer.items() if words in best] for offer in offers]
    if len(best) != 1 or any(len(columns) != 1 for columns in chosen):
        raise ProbingError(
            f"{first.path}: name the column to compare with --value. It has {listed(names) or 'none'}. "
            "If each column is a run, give --runs-in columns."
        )
    name = first.header[chosen[0][0]]
    taken = {part.table.header[column] for part, (column,) in zip(parts, chosen, strict=True)}
    if others := [other for other in names if other not in taken]:
        in_doubt = len(shared) < len(kinds) or any(_SPLITS & set(words) for words in kinds)
        message = f"The values are those of {name!r}, and not of {listed(others)}. Choose with --value."
        (request.notes if in_doubt else request.read)[message] = None
    return [column for (column,) in chosen]

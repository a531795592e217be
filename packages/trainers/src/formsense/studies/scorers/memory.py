"""Baselines that only remember the training rows: each group's commonest target, and a lookup of rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from ..records.run import Run, Scorer
from ..sources.store import read_column
from .counts import by_frequency

Rows = Sequence[Mapping[str, Any]]


def _targets_by(run: Run, column: str, wanted: Set[str] | None = None) -> dict[str, Counter[str]]:
    """For each value of a column, or each of the values in its lists, the targets that it has in train."""
    found = defaultdict[str, Counter[str]](Counter)
    targets = read_column(run.corpus, "train", "target").to_pylist()
    values = read_column(run.corpus, "train", column).to_pylist() if column else ["all"] * len(targets)
    for value, target in zip(values, targets, strict=True):
        for key in ("all", *value) if isinstance(value, list) else [value]:
            if wanted is None or key in wanted:
                found[key][target] += 1
    return dict(found)


def commonest_by(run: Run, column: str, rows: Rows) -> list[str | None]:
    """For each row, the commonest target of the training rows that share its value of a column."""
    counted = _targets_by(run, column, {row[column] for row in rows})
    commonest = {value: counts.most_common(1)[0][0] for value, counts in counted.items()}
    return [commonest.get(row[column]) for row in rows]


def _of_group(run: Run, rows: Rows) -> list[tuple[float, str, str]]:
    """Of each row's groups, that whose targets agree most: how far they do, their commonest, and its name."""
    guesses = {}
    for group, counts in _targets_by(run, "groups" if "groups" in rows[0] else "").items():
        if group not in run.found.get("telling", ()):  # to be told such a group is to be told the answer
            target, count = counts.most_common(1)[0]
            guesses[group] = count / (counts.total() + 1), target, group  # the 1 keeps a tiny group unsure
    own = ([guesses[group] for group in row.get("groups", ()) if group in guesses] for row in rows)
    return [max(each, default=guesses["all"]) for each in own]


def _by_group(run: Run, rows: Rows) -> list[str]:
    return [target for _, target, _ in _of_group(run, rows)]


def _looked_up(run: Run, rows: Rows) -> list[str]:
    both = zip(commonest_by(run, "source", rows), _by_group(run, rows), strict=True)
    return [guess if remembered is None else remembered for remembered, guess in both]


def _times_in_group(run: Run, rows: Rows) -> np.ndarray:
    counts = _targets_by(run, "groups" if "groups" in rows[0] else "")
    both = zip(rows, _of_group(run, rows), strict=True)
    return np.array([counts[group][row["target"]] for row, (*_, group) in both], float)


def _times_with_source(run: Run, rows: Rows) -> np.ndarray:
    counts = _targets_by(run, "source", {row["source"] for row in rows})
    both = zip(rows, _times_in_group(run, rows), strict=True)
    return np.array(
        [counts[row["source"]][row["target"]] if row["source"] in counts else own for row, own in both], float
    )


def _log_probabilities(run: Run, texts: Sequence[str]) -> np.ndarray:
    """Each row of train gives up a little of its count, and that is shared out by the tokens' frequencies."""
    rows = Counter(read_column(run.corpus, "train", "text").to_pylist())
    total = rows.total()
    kinds = Counter(rows.values())
    discount = kinds[1] / (kinds[1] + 2 * kinds[2]) if kinds[1] and kinds[2] else 0.5  # as in Kneser-Ney
    found = math.log(discount * len(rows) / total) + by_frequency(run, texts)
    for index, text in enumerate(texts):
        if text in rows:
            found[index] = math.log((rows[text] - discount) / total + math.exp(found[index]))
    return found


COMMONEST = Scorer(
    "commonest", "the group’s commonest target", {"outputs": _by_group, "plausibilities": _times_in_group}
)
LOOKUP = Scorer(
    "lookup",
    "lookup",
    {"outputs": _looked_up, "plausibilities": _times_with_source, "log_probabilities": _log_probabilities},
)

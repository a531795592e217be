"""Chooses the items that the page shows. However many there are, it takes a bounded number of tokens."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from formsense.studies.builtin.custom.per_item.usual import RIVAL
from formsense.studies.folder.item_files import BY_TOKEN, FIRST, items_of
from formsense.studies.records.plan import Cell, Job
from formsense.studies.records.results import Results
from formsense.studies.records.row_sets import naturally
from formsense.studies.report.panels import MOST_CELLS
from formsense.studies.report.text import number, sentences
from formsense.studies.scorers.ideal import IDEAL

from .marks import Token, differences, kind_of_error, plain_tokens, shaded

T = TypeVar("T")
_MOST_READ = 50_000  # rows of one condition, in whole runs
_MOST_LISTED = 100_000  # rows of the full table, likewise
_WRONG = 20  # of one set in one condition
_RIGHT = 8
_TEXTS = 20
_CLASSIFIED = 2000
_ROOM = 800_000  # about so many bytes of the page


class Shown(NamedTuple):
    condition: str
    seed: int
    test: str
    groups: list[str]
    outcome: str  # "wrong" or "right", or nothing for a text
    lines: dict[str, list[Token]]
    note: str

    @property
    def size(self) -> int:
        tokens = list(chain.from_iterable(self.lines.values()))
        tags = sum(60 * len(token.shades) + 13 * token.differs for token in tokens)
        labels = len(self.condition) + len(self.test) + len(self.note) + sum(map(len, self.groups))
        # A character takes up to five bytes once it is escaped, and most take one.
        return 300 + tags + 3 * (labels + sum(len(token.text) + 1 for token in tokens))


class Errors(NamedTuple):
    """Of one set in one condition."""

    rows: int
    wrong: int
    kinds: dict[str, float]  # the share of each among the wrong outputs, from the largest down


class Sample(NamedTuple):
    items: list[Shown]
    errors: dict[tuple[Cell, str], Errors]
    method: str

    @property
    def has_ideal(self) -> bool:
        return any(
            token.ideal is not None for item in self.items for own in item.lines.values() for token in own
        )

    def values(self, field: str) -> list[str]:
        """For a filter."""
        every = (each.groups if field == "groups" else [getattr(each, field)] for each in self.items)
        return sorted(set(chain.from_iterable(every)) - {""}, key=naturally)


def _in_turn(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    return (each for row in zip_longest(*lists) for each in row if each is not None)


def _done(results: Results) -> list[Job]:
    return [job for job in results.plan.jobs if job.seed in results.endings.get(job.cell, ())]


def _read(folder: Path, jobs: list[Job]) -> pd.DataFrame | None:
    tables: list[pd.DataFrame] = []
    for job in jobs:
        if sum(map(len, tables)) >= _MOST_READ or (table := items_of(folder, job, None)) is None:
            continue
        if BY_TOKEN in table:
            table = table[table[BY_TOKEN].notna()]
            if (ideal := items_of(folder, job, IDEAL)) is not None and BY_TOKEN in ideal:
                ideal = ideal[["test", "item", BY_TOKEN]].rename(columns={BY_TOKEN: "of the ideal learner"})
                table = table.merge(ideal, how="left", on=["test", "item"])
        tables.append(table.assign(**{"of seed": job.seed}))  # no metric's name has a space
    return pd.concat(tables, ignore_index=True) if tables else None


def _drawn(rows: pd.DataFrame, most: int, seed: int) -> list[dict[Any, Any]]:
    """At random, but from each combination of groups in turn, so that a rare one is seen."""
    rows = rows.sample(frac=1, random_state=seed).drop_duplicates(["source", "target"])
    turns = rows.groupby("groups", observed=True).cumcount()
    return rows.iloc[np.argsort(turns.to_numpy(), kind="stable")[:most]].to_dict("records")


def _shown(condition: str, row: dict[str, Any]) -> Shown:
    scores = [
        f"{name} {number(value, '.3g')}"
        for name, value in row.items()
        if name not in FIRST and " " not in name and not name.startswith(RIVAL) and pd.notna(value)
    ]
    if "output" in row:
        target, output = differences(row["target"], row["output"])
        lines = {"Source": plain_tokens(row["source"]), "Target": target, "Output": output}
        outcome = "right" if row["correct"] else "wrong"
        kind = "" if row["correct"] else kind_of_error(row)
        scores += [kind.replace("follow", "follows", 1)] if kind.startswith("follow") else []
    else:
        ideal = row.get("of the ideal learner")
        lines = {"": shaded(row["target"], row[BY_TOKEN], ideal if isinstance(ideal, np.ndarray) else None)}
        outcome = ""
        names = {"loss": "loss", "excess_loss": "excess loss"}
        scores[:0] = [f"{names[name]} {number(row[name])}" for name in names if pd.notna(row.get(name))]
    groups = [group for group in row["groups"].split("; ") if group and " & " not in group]
    return Shown(condition, row["of seed"], row["test"], groups, outcome, lines, ", ".join(scores))


def _errors(rows: pd.DataFrame) -> Errors:
    wrong = rows[~rows["correct"]]
    some = wrong.sample(min(len(wrong), _CLASSIFIED), random_state=0).to_dict("records")
    kinds = Counter(map(kind_of_error, some))
    return Errors(len(rows), len(wrong), {kind: count / len(some) for kind, count in kinds.most_common()})


def sample(folder: Path, results: Results) -> Sample:
    jobs = defaultdict(list)
    for job in _done(results):
        jobs[job.cell].append(job)
    cells = list(jobs)
    if len(cells) > MOST_CELLS:
        cells = sorted(Random(0).sample(cells, MOST_CELLS), key=cells.index)
    errors = {}
    piles: list[tuple[float, list[Shown]]] = []  # each with how badly the model did there
    for cell in cells:
        if (table := _read(folder, jobs[cell])) is None:
            continue
        for test, rows in table.groupby("test", sort=False, observed=True):
            if "correct" in rows:
                own = errors[cell, str(test)] = _errors(rows)
                wrong = _drawn(rows[~rows["correct"]], _WRONG, len(piles))
                right = _drawn(rows[rows["correct"]], _RIGHT, len(piles))
                chosen = list(_in_turn([wrong, right]))
                badness = own.wrong / own.rows
            elif BY_TOKEN in rows:
                chosen = _drawn(rows, _TEXTS, len(piles))
                badness = float(test != "test")
            else:
                continue
            piles.append((badness, [_shown(results.names[cell], row) for row in chosen]))
    items = []
    room = _ROOM
    for item in _in_turn(pile for _, pile in sorted(piles, key=lambda each: -each[0])):
        if (room := room - item.size) < 0:
            break
        items.append(item)
    return Sample(items, errors, _method(len(cells), len(jobs), bool(errors), room < 0))


def _method(shown: int, cells: int, labelled: bool, is_full: bool) -> str:
    what = f"{_WRONG} wrong outputs and {_RIGHT} right ones" if labelled else f"{_TEXTS} texts"
    return sentences(
        f"For each set and condition, up to {what} were drawn at random from its seeds, "
        "taking each group in turn.",
        labelled and "So the sample does not show how common an error is.",
        shown < cells and f"These are of {shown} of the {cells:,} conditions, also drawn at random.",
        is_full and "Some were left out to keep the page small.",
    )


def full_table(folder: Path, results: Results) -> tuple[pd.DataFrame, bool]:
    """The models' items, seed by seed, and whether those are all."""
    tables: list[pd.DataFrame] = []
    count = 0
    for job in sorted(_done(results), key=lambda job: job.seed):
        if count >= _MOST_LISTED:
            return pd.concat(tables), False
        if (table := items_of(folder, job, None)) is not None:
            table = table.drop(columns=BY_TOKEN, errors="ignore")
            table.insert(0, "condition", results.names[job.cell], allow_duplicates=True)
            table.insert(1, "seed", job.seed, allow_duplicates=True)
            tables.append(table.loc[:, ~table.columns.duplicated()])
            count += len(table)
    return pd.concat(tables), True

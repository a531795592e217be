"""Finds the runs, groups, steps and values in one file: long, wide, or a bare matrix."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from . import files
from .errors import ProbingError
from .files import Table, key, listed

# In order of preference. `seed` comes before `run`, because a seed is what two conditions share.
STEPS: tuple[str, ...] = (
    "step",
    "global_step",
    "steps",
    "training_step",
    "train/global_step",
    "iteration",
    "iter",
    "update",
)
STEPS += ("checkpoint", "epoch", "epochs", "batch", "time")
RUNS = ("seed", "run", "run_id", "trial", "replicate", "rep", "subject", "participant")
VALUES = ("value", "accuracy", "acc", "score", "correct")
# Rows that differ in these columns measure different things, and must never join into one curve.
KINDS = {"split": "validation", "metric": "correct"}
GROUPS = "\0"  # replaces the name of the column of groups, so that it is taken for nothing else


class Point(NamedTuple):
    line: int
    run: str | None
    file_run: str  # the run's name where no column gives one
    group: str
    step: tuple[str, str]  # the column's name, and the cell
    value: tuple[str, str]


@dataclass(frozen=True)
class Request:
    groups: Sequence[str]
    run: str | None
    step: str | None
    value: str | None
    where: Mapping[str, str]
    # Filled in while reading: what to tell the user (in order, once each), and the split and metric in use.
    notes: dict[str, None] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)


def read_points(path: Path, request: Request) -> tuple[str, list[Point]]:
    steps = [request.step] if request.step else STEPS
    runs = [request.run] if request.run else RUNS
    named = [name for name in request.groups if _without(path, name) != str(path.with_suffix(""))]
    if len(named) == 1 and (matrix := _matrix(path, named[0])):
        request.notes["Files with no header were read as a row per run and a column per checkpoint."] = None
        return matrix

    def is_header(cells: list[str]) -> bool:
        keys = set(map(key, cells))
        by_step = sum(map(files.is_number, cells)) > 1 and not keys.isdisjoint(map(key, runs))
        return by_step or not keys.isdisjoint(map(key, steps))

    wanted = f"a column {request.step!r}" if request.step else "a column of steps (name yours with --step)"
    table = files.read_table(path, is_header, wanted)
    for name, wish in request.where.items():
        table = _select(table, table.need(name), wish)
    run = table.need(request.run) if request.run else table.find(RUNS)
    step = table.find(steps)
    members = _members(table, request, named, taken={run, step})
    return table.delimiter, list(_points(members, request, run, step))


def _members(
    table: Table, request: Request, named: list[str], taken: set[int | None]
) -> list[tuple[str, Table, int | None, str | None]]:
    """Per group in this file: its name, its rows, its own column of values if any, and the file's run."""
    columns = {name: table.find([name]) for name in request.groups}
    if any(column is not None for column in columns.values()):
        if len(named) != 1:  # a file holds all the groups, unless its path gives it to one
            columns = {name: table.need(name) for name in request.groups}
        if len(set(columns.values())) < len(columns):
            raise ProbingError(f"{table.path}: {listed(request.groups)} name the same column.")
        run = _without(table.path, named[0]) if None in columns.values() else None
        return [(name, table, column, run) for name, column in columns.items() if column is not None]

    spell = key if len(set(map(key, request.groups))) == len(request.groups) else str
    free = [column for column in range(len(table.header)) if column not in taken]
    held = {column: set(map(spell, table.values(column))) for column in free}
    held = {column: cells & set(map(spell, request.groups)) for column, cells in held.items()}
    # A column of numbers may hold a group's name by accident: an accuracy of 1 beside the groups 1 and 2.
    column = max(free, key=lambda c: (len(held[c]), -len(table.values(c))), default=None)
    if column is not None and held[column]:
        for line, cells in table.rows:
            if not cells[column]:
                raise ProbingError(f"{table.path}, line {line}: column {table.header[column]!r} is empty.")
        present = [name for name in request.groups if spell(name) in held[column]]
        others = [cell for cell in table.values(column) if spell(cell) not in held[column]]
        if others and len(present) < len(request.groups):
            raise ProbingError(
                f"{table.path}: column {table.header[column]!r} lacks "
                f"{listed(name for name in request.groups if name not in present)}. "
                f"It has {listed(table.values(column))}."
            )
        counts = Counter(spell(cells[column]) for _, cells in table.rows)
        least = min(counts[spell(name)] for name in present)
        alike = [cell for cell in others if get_close_matches(cell, present)]
        if rare := [cell for cell in alike if 2 * counts[spell(cell)] < least]:
            request.notes[f"Rows labelled {listed(rare)} are few, and were not read. Are they typos?"] = None
        run = _without(table.path, named[0]) if len(named) == len(present) == 1 else None
        header = [name if c != column else GROUPS for c, name in enumerate(table.header)]
        members = []
        for name in present:
            rows = [row for row in table.rows if spell(row[1][column]) == spell(name)]
            members.append((name, replace(table, header=header, rows=rows), None, run))
        return list(members)
    if len(named) == 1:
        return [(named[0], table, None, _without(table.path, named[0]))]
    labels = [cell for column in free for cell in table.values(column) if not files.is_number(cell)]
    raise ProbingError(
        f"{table.path} has nothing named {listed(request.groups)}. Its columns are {listed(table.header)}"
        + (f", and its labels are {listed(labels, 30)}." if any(labels) else ".")
    )


def _points(
    members: list[tuple[str, Table, int | None, str | None]],
    request: Request,
    run: int | None,
    step: int | None,
) -> Iterator[Point]:
    for group, table, value, file_run in members:
        table = _one_kind(table, request)
        if step is None:
            columns = [column for column, name in enumerate(table.header) if files.is_number(name)]
            for column in set(range(len(table.header))) - {run, *columns}:
                if all(map(files.is_number, table.values(column))) and table.header[column] != GROUPS:
                    request.notes[f"Column {table.header[column]!r} is not a step, and was not read."] = None
        else:
            columns = [_value_column(table, request, {run, step}) if value is None else value]
        for line, cells in table.rows:
            seed = None if run is None else cells[run]
            if run is not None and not seed:
                raise ProbingError(f"{table.path}, line {line}: column {table.header[run]!r} is empty.")
            for column in columns:
                name = table.header[column]
                at = ("header", name) if step is None else (table.header[step], cells[step])
                yield Point(line, seed, file_run or str(table.path), group, at, (name, cells[column]))


def _one_kind(table: Table, request: Request) -> Table:
    for name, usual in KINDS.items():
        column = table.find([name])
        if column is None:
            continue
        kinds = list(dict.fromkeys(map(key, table.values(column))))
        if len(kinds) > 1 and usual in kinds:
            table, kinds = _select(table, column, usual), [usual]
            request.notes[f"Only rows with {name}={usual} were read. Choose others with --where."] = None
        kinds = list(dict.fromkeys([request.kinds.setdefault(name, kinds[0]), *kinds]))
        if len(kinds) > 1:
            raise ProbingError(
                f"{table.path}: the curves would mix {listed(kinds)}. Choose with --where {name}=VALUE."
            )
    return table


def _value_column(table: Table, request: Request, taken: set[int | None]) -> int:
    if request.value:
        return table.need(request.value)
    free = [
        c
        for c, name in enumerate(table.header)
        if name not in ("", GROUPS) and c not in taken and key(name) not in STEPS + RUNS
    ]
    numeric = [column for column in free if any(map(files.is_number, table.values(column)))]
    usual = [column for column in free if key(table.header[column]) in VALUES]
    if len(usual or numeric) != 1:
        choices = listed(table.header[column] for column in numeric or free)
        raise ProbingError(
            f"{table.path}: name the column to compare with --value. It has {choices or 'none'}."
        )
    return (usual or numeric)[0]


def _select(table: Table, column: int, wish: str) -> Table:
    rows = [row for row in table.rows if row[1][column].casefold() == str(wish).casefold()]
    if not rows:
        raise ProbingError(
            f"{table.path} has no row with {table.header[column]}={wish}. "
            f"It has {listed(table.values(column))}."
        )
    return replace(table, rows=rows)


def _without(path: Path, group: str) -> str:
    """The path with the group's name blanked out, which names a run alike in both groups."""
    name = re.compile(rf"^{re.escape(group)}(?=$|[_ .-](seed|run|trial|s)?[_=-]?\d+$)")  # lstm, or lstm_seed3
    return str(Path(*(name.sub("*", part) for part in path.with_suffix("").parts)))


def _matrix(path: Path, group: str) -> tuple[str, list[Point]] | None:
    """A bare array of numbers, as numpy.savetxt writes it."""
    text = files.read_text(path)
    delimiter = next((mark for mark in "\t;," if mark in text), " ")
    rows = files.split_rows(path, text, delimiter)
    if not rows or not all(files.is_number(cell) for cell in rows[0][1] if cell):
        return None
    return delimiter, [
        Point(line, None, f"row {run}", group, ("position", str(step)), (str(step), cell))
        for run, (line, cells) in enumerate(rows, start=1)
        for step, cell in enumerate(cells, start=1)
    ]

"""Turns the parts of one file into numbers, and says how it was read."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Floats
from ..errors import ProbingError, listed
from .curve_layouts import BLANK, Part, Request
from .numerals import is_number, parse_numbers


class Points(NamedTuple):
    """Some or all of one curve. A value that is NaN was not evaluated."""

    group: str
    label: str
    run: str
    steps: Floats
    values: Floats
    lines: NDArray[np.int32]
    path: Path


def _columns(part: Part) -> list[int]:
    if part.value is not None:
        return [part.value]
    return [c for c, name in enumerate(part.table.header) if is_number(name)]


def read_points(parts: list[Part], layout: str, request: Request) -> Iterator[Points]:
    """`parts` are all of one file, and `layout` is as `open_table` gave it."""
    across = _columns(parts[0]) if parts[0].step is None else []
    numbers, header = _numbers(parts, across, request)
    for part in parts:
        table = part.table
        values = numbers[table.cells[:, _columns(part)]]
        if layout != "header" and not request.runs_in:
            _check_orientation(values, table.path)
        steps = header if part.step is None else numbers[table.cells[:, [part.step]]]
        steps, lines = (
            np.broadcast_to(steps, values.shape),
            np.broadcast_to(table.lines[:, None], values.shape),
        )
        runs = {part.name: np.arange(len(values))} if part.run is None else table.rows_by_label(part.run)
        if part.run is not None and "" in runs:
            line = table.lines[runs[""][0]]
            raise ProbingError(f"{table.path}, line {line}: column {table.header[part.run]!r} is empty.")
        for run, rows in runs.items():
            own = steps[rows].ravel(), values[rows].ravel(), lines[rows].ravel()
            yield Points(part.group, part.label, re.sub(r"^(\d+)\.0+$", r"\1", run), *own, table.path)
    if across:
        table, taken = parts[0].table, {*across, parts[0].run, parts[0].groups}
        for column, name in enumerate(table.header):
            if column not in taken and all(map(is_number, table.distinct(column))):
                request.notes[f"Column {name!r} is not a step, and was not read."] = None


def _numbers(parts: list[Part], across: list[int], request: Request) -> tuple[Floats, Floats]:
    """The number for each of the file's texts that is a step or a value, and for the header's steps."""
    table = parts[0].table
    is_value, is_step = np.zeros((2, len(table.texts)), dtype=bool)
    for part in parts:
        is_value[part.table.cells[:, _columns(part)]] = True
    short = np.flatnonzero(is_value & (np.strings.str_len(table.texts) <= 4))
    blanks = {*BLANK, "nan"} if request.skip_nan else BLANK
    is_value[short] = [text.casefold() not in blanks for text in table.texts[short].tolist()]
    for part in parts:
        if part.step is not None:
            # A row with no value needs no step.
            is_step[part.table.cells[is_value[part.table.cells[:, part.value]], part.step]] = True
    used = np.flatnonzero(is_value | is_step)
    texts = np.append(np.array([table.header[c] for c in across], dtype=table.texts.dtype), table.texts[used])

    def place(index: int) -> str:
        for part in parts if index >= len(across) else ():
            columns = _columns(part) + ([] if part.step is None else [part.step])
            for row, column in np.argwhere(part.table.cells[:, columns] == used[index - len(across)]):
                name = table.header[columns[column]]
                return f"{table.path}, line {part.table.lines[row]}: {texts[index]!r} in column {name!r}"
        return f"{table.path}: {texts[index]!r} in the header"

    found, numbers = parse_numbers(texts, table.delimiter, place), np.full(len(table.texts), np.nan)
    numbers[used] = found[len(across) :]
    return numbers, found[: len(across)]


def _check_orientation(values: Floats, path: Path) -> None:
    """Seeds come in no order, and checkpoints do: neighbours are more alike than others."""

    def jumpiness(array: Floats) -> float:
        jumps = np.diff(array, axis=0) ** 2
        filled = array[:, np.isfinite(array).any(axis=0)]
        spread = np.nansum((filled - np.nanmean(filled, axis=0)) ** 2)
        return float(np.nansum(jumps) / spread / 2) if spread else 1.0  # von Neumann's ratio: 1 for no order

    if min(values.shape) > 1 and jumpiness(values) < min(0.9, jumpiness(values.T)):
        raise ProbingError(
            f"{path} does not say which way round it is, and its columns look more like curves than its rows "
            "do. Give --runs-in columns if each column is a run, or --runs-in rows if each row is."
        )


def describe(parts: list[Part], layout: str) -> str:
    """How one file was read, in words that are the same for files of one layout."""
    part, header = parts[0], parts[0].table.header
    values = list(dict.fromkeys(header[each.value] for each in parts if each.value is not None))
    if part.step is None:
        steps = "numbered from 1" if layout == "bare" else "named in the header"
        runs = "a run" if part.run is None or layout != "header" else f"a run, named in {header[part.run]!r}"
        return f"each row is {runs}, and each column a step, {steps}"
    steps = "each row is a step" if layout != "header" else f"steps from {header[part.step]!r}"
    if part.run is not None:
        runs = f"runs from {header[part.run]!r}"
    else:
        runs = "each column is a run" if len({each.name for each in parts}) > 1 else "each file is a run"
    groups = "" if part.groups is None else f"groups from {header[part.groups]!r}, "
    return f"{groups}{runs}, {steps}, values from {listed(values, 4)}"

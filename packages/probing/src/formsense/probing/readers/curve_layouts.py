"""Finds the runs, groups and steps in one file: long, wide, or a bare matrix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import ProbingError, listed
from . import tables
from .files import key, read_text
from .numerals import is_nan, is_number
from .tables import Table

# In order of preference, each with its other spellings.
STEPS = (
    ("step", "global_step", "steps", "training_step", "train/global_step", "trainer/global_step"),
    ("iteration", "iter"),
    ("update",),
    ("checkpoint",),
    ("epoch", "epochs"),
    ("batch",),
    ("time",),
)
# `seed` comes before `run`, because a seed is what two conditions share.
RUNS = ("seed", "run", "run_id", "trial", "replicate", "rep", "subject", "participant")
_NO_RUNS = {name for names in STEPS for name in names} | {
    *("mean", "average", "avg", "median", "std", "sd", "se", "sem", "min", "max", "total"),
    *("tokens", "lr", "learning_rate", "wall_time", key("Unnamed: 0")),
}
BLANK = ("", "na", "n/a", "#n/a")
_MOST_LABELS = 100_000
_PATTERN_HINT = (
    "If the group is part of a longer column or file name, give --pattern, as in '{group}_seed{run} - acc'."
)


@dataclass(frozen=True)
class Request:
    groups: Sequence[str]
    run: str | None
    step: str | None
    value: str | None
    where: Mapping[str, str]
    pattern: str | None
    runs_in: str | None
    skip_nan: bool
    # Filled in while reading, in order and once each: what may surprise the user, and what was read.
    notes: dict[str, None] = field(default_factory=dict)
    read: dict[str, None] = field(default_factory=dict)
    stars: dict[str, set[str]] = field(default_factory=dict)  # by group, what the pattern's * stood for

    @cached_property
    def names(self) -> re.Pattern[str]:
        """`pattern` as a regular expression. A run is letters and digits, so it cannot swallow a suffix."""
        pieces = re.split(r"(\{group\}|\{run\}|\*)", self.pattern or "")
        if pieces.count("{group}") != 1 or pieces.count("{run}") > 1 or pieces.count("*") > 4:
            raise ProbingError(
                "--pattern needs {group} once, and may have {run} once and * up to four times, as in "
                f"'{{group}}_seed{{run}}', not {self.pattern!r}."
            )
        groups = "|".join(map(re.escape, sorted(self.groups, key=len, reverse=True)))
        parts = {"{group}": f"(?P<group>{groups})", "{run}": r"(?P<run>[^\W_]+)", "*": "(.*?)"}
        return re.compile("".join(parts.get(piece) or re.escape(piece) for piece in pieces))

    def fit(self, name: str) -> re.Match[str] | None:
        if found := self.names.fullmatch(name):
            own = self.names.groupindex.values()
            stars = [text for at, text in enumerate(found.groups(), 1) if at not in own]
            self.stars.setdefault(found["group"], set()).add(" ".join(stars))
        return found


class Named(NamedTuple):
    """The group that a file's path gives it to, and a name for its run that is alike in both groups."""

    group: str
    run: str


class Part(NamedTuple):
    """The rows of a table that belong to one group."""

    table: Table
    group: str
    label: str  # the group as these rows spell it
    name: str  # of the run, where `run` is None
    run: int | None
    step: int | None  # None: the numbers in the header are the steps
    value: int | None = None  # None: still to be chosen
    groups: int | None = None


def named_by_path(path: Path, request: Request) -> Named | None:
    stem = path.with_suffix("")
    if request.pattern:
        depth = request.pattern.count("/") + 1
        for whole in (stem, path):
            name = "/".join(whole.parts[-depth:])
            if found := request.fit(name):
                folder = whole.parts[:-depth]
                rest = found.groupdict().get("run") or name.replace(found["group"], "*", 1)
                return Named(found["group"], str(Path(*(_blanked(p, found["group"]) for p in folder), rest)))
        return None
    exact = [group for group in request.groups if group in stem.parts]
    runs = {g: str(Path(*(_blanked(part, g) for part in stem.parts))) for g in exact or request.groups}
    named = [Named(group, run) for group, run in runs.items() if run != str(stem)]
    return named[0] if len(named) == 1 else None


def _blanked(part: str, group: str) -> str:
    """lstm, or the lstm of lstm_seed3, as a star."""
    return re.sub(rf"^{re.escape(group)}(?=$|[_ .-](seed|run|trial|s)?[_=-]?\d+$)", "*", part)


def step_names(request: Request) -> Sequence[Sequence[str]]:
    return [(request.step,)] if request.step else STEPS


def open_table(path: Path, named: Named | None, request: Request) -> tuple[Table, str]:
    """The table, and "header" if that names things, "matrix" if it only numbers them, or else "bare"."""
    steps = {key(name) for names in step_names(request) for name in names}
    runs = set(map(key, [request.run] if request.run else RUNS))

    def is_header(cells: list[str]) -> bool:
        keys = set(map(key, cells))
        return bool(keys & steps or (keys & runs and sum(map(is_number, cells)) > 1))

    text = read_text(path)
    if named and (matrix := _matrix(path, text, request, steps | runs)):
        return matrix
    wanted = f"a column {request.step!r}" if request.step else "a column of steps (name yours with --step)"
    wanted += ", and is not a matrix of numbers alone" if named else ""
    return tables.read_table(path, text, is_header, wanted), "header"


def _matrix(path: Path, text: str, request: Request, known: set[str]) -> tuple[Table, str] | None:
    """An array as NumPy, pandas or R writes it, given a header whose first column is `run` or `step`."""

    def numeric(cells: list[str]) -> bool:
        return all(is_number(cell) or is_nan(cell) or cell.casefold() in BLANK for cell in cells)

    lines = list(tables.opening_lines(text))
    delimiter = next((mark for mark in "\t;|," if any(mark in line for _, line in lines[-2:])), " ")
    opening = [(n, cells) for n, line in lines if (cells := tables.split_line(line, delimiter))]

    def is_title(cells: list[str]) -> bool:
        short = cells[0].startswith("#") or len(cells) < min(3, len(opening[-1][1]))
        return short and not numeric(cells) and known.isdisjoint(map(key, cells))

    if not (opening := list(dropwhile(lambda line: is_title(line[1]), opening))):
        return None
    (number, first), by_column = opening[0], request.runs_in == "columns"
    width = max(line.rstrip(" ").count(delimiter) for line in text.split("\n")[number - 1 :]) + 1
    indexed = not first[0] and numeric(first[1:])  # pandas leaves the corner empty
    titled = bool(request.runs_in and not numeric(first) and known.isdisjoint(map(key, first)))
    if not (numeric(first) or (titled and len(opening) > 1 and len(first) == len(opening[1][1]))):
        return None
    table = tables.read_rows(path, text, delimiter, number, width)
    if indexed or titled:
        table = table.headed()
    else:
        _refuse_labels(table, table.cells[0], table.cells[1:], "first row", "header")
    names, corner = table.header or [""] * width, "step" if by_column else "run"
    if table.header and not table.header[0]:
        names = names[1:]
    else:
        _refuse_labels(table, table.cells[:, 0], table.cells[:, 1:], "first column", "index")
        index = [str(n) if by_column else f"row {n}" for n in range(1, len(table.cells) + 1)]
        codes = len(table.texts) + np.arange(len(index), dtype=np.int32)
        texts = np.append(table.texts, np.array(index, dtype=table.texts.dtype))
        table = replace(table, texts=texts, cells=np.column_stack([codes, table.cells]))
    if indexed and _has_fractions(names) and _has_fractions(table.distinct(0).tolist()):
        raise ProbingError(
            f"{path}, line {number}: the empty first cell may be a missing value, or the corner of a header "
            "and an index. Write NA there for a missing value, or else 'seed' or 'step'."
        )
    if by_column:
        names = [name or f"column {n}" for n, name in enumerate(names, start=1)]
    elif not indexed:
        names = [str(n) for n in range(1, len(names) + 1)]
    return replace(table, header=[corner, *names]), "matrix" if indexed else "bare"


def _has_fractions(texts: list[str]) -> bool:
    return bool((pd.to_numeric(texts, errors="coerce") % 1 > 0).any())


def _refuse_labels(table: Table, line: np.ndarray, rest: np.ndarray, where: str, what: str) -> None:
    """0, 1, 2 or 42, 7, 123 or 0.5, 1, 1.5 along an edge would be read as one more run or checkpoint."""

    def numbers(codes: np.ndarray) -> np.ndarray:
        texts = table.texts[codes.flat[:10_000]].tolist()
        return np.array([float(t) for t in texts if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", t)])

    edge, others = numbers(line), numbers(rest)
    if len(set(edge)) < max(3, len(edge)):
        return
    gaps, top = np.diff(np.sort(edge)), others.max(initial=0)
    even, whole = np.allclose(gaps, gaps[0]), not (edge % 1).any()
    apart = edge.max() > 2 * top or 2 * np.count_nonzero(others % 1) > len(others)
    if (even or apart) if whole else (even and edge.max() > top and edge[0] == gaps[0]):
        raise ProbingError(
            f"{table.path}: its {where} ({', '.join(f'{n:g}' for n in edge[:3])}, ...) may be results or "
            f"the table's {what}. Say which with a header whose first cell is 'seed' or 'step', or save the "
            "table with both its header and its index."
        )


def parts(table: Table, named: Named | None, step: int | None, request: Request) -> Iterator[Part]:
    for name, wish in request.where.items():
        table = select(table, table.need(name), wish, request)
    run = table.need(request.run) if request.run else table.find(RUNS)
    free = [column for column in range(len(table.header)) if column not in (run, step)]
    whole = Part(table, "", "", str(table.path), run, step)
    if request.pattern and not named:
        yield from _by_pattern(whole, free, request)
    elif request.runs_in == "columns":
        if not named or step is None:
            raise ProbingError(
                f"{table.path}: --runs-in columns needs a file named after its group, with a row for each "
                f"step. {_PATTERN_HINT}"
            )
        if others := [table.header[column] for column in free if table.keys[column] in _NO_RUNS]:
            request.notes[f"These columns were not read as runs: {listed(others)}."] = None
        for column in (column for column in free if table.header[column] not in ("", *others)):
            yield whole._replace(
                group=named.group, label=named.group, name=table.header[column], value=column
            )
    elif step is not None and any(table.find([group]) in free for group in request.groups):
        yield from _by_column(whole, named, request)
    elif (groups := _column_of_groups(table, free, step, request)) is not None:
        yield from _by_label(whole._replace(groups=groups), groups, named, request)
    elif named:
        yield whole._replace(group=named.group, label=named.group, name=named.run)
    else:
        labels = [cell for c in free for cell in table.distinct(c)[:100].tolist() if not is_number(cell)]
        raise ProbingError(
            f"{table.path} has nothing named {listed(request.groups)}. Its columns are {listed(table.header)}"
            + (f", and its labels are {listed(labels, 30)}. " if any(labels) else ". ")
            + _PATTERN_HINT
        )


def _by_pattern(whole: Part, free: list[int], request: Request) -> Iterator[Part]:
    header = whole.table.header
    found = {column: match for column in free if (match := request.fit(header[column]))}
    if not found or whole.step is None:
        raise ProbingError(
            f"--pattern {request.pattern!r} fits neither the name of {whole.table.path} nor any of its "
            f"columns, for {listed(request.groups)}. Its columns are {listed(header)}."
        )
    if others := [header[column] for column in free if column not in found]:
        request.read[f"Columns that do not fit the pattern were not read: {listed(others, 4)}."] = None
    for column, match in found.items():
        part = whole._replace(group=match["group"], label=match["group"], value=column)
        yield part._replace(name=match["run"], run=None) if "run" in match.groupdict() else part


def _by_column(whole: Part, named: Named | None, request: Request) -> Iterator[Part]:
    table = whole.table
    # A file holds all the groups, unless its path gives it to one.
    columns = {group: table.find([group]) if named else table.need(group) for group in request.groups}
    if len(set(columns.values())) < len(columns):
        raise ProbingError(f"{table.path}: {listed(request.groups)} name the same column.")
    name = named.run if named and None in columns.values() else whole.name
    for group, column in columns.items():
        if column is not None:
            yield whole._replace(group=group, label=group, name=name, value=column)


def _group_of(label: str, request: Request) -> str | None:
    if label in request.groups:
        return label
    alike = [group for group in request.groups if key(group) == key(label)]
    return alike[0] if len(alike) == 1 else None


def _column_of_groups(table: Table, free: list[int], step: int | None, request: Request) -> int | None:
    """A column of numbers may hold a group's name by accident: an accuracy of 1 beside the groups 1 and 2."""
    ranks = {}
    for column in (c for c in free if step is not None or not is_number(table.header[c])):
        if len(distinct := table.distinct(column)) <= _MOST_LABELS:
            labels = set(distinct.tolist())
            # Lenient matching is slow, and changes nothing in a number but for a closing .0.
            likely = (x for x in labels if x in request.groups or x.endswith("0") or not is_number(x))
            if held := {_group_of(label, request) for label in likely} - {None}:
                ranks[column] = len(held), -len(labels)
    best = [column for column, rank in ranks.items() if rank == max(ranks.values())]
    if (
        len(best) > 1
        and not (table.texts[table.cells[:, best]] == table.texts[table.cells[:, best[:1]]]).all()
    ):
        raise ProbingError(
            f"{table.path}: the columns {listed(table.header[c] for c in best)} each have "
            f"{listed(request.groups)}. Set one aside with --where COLUMN=VALUE."
        )
    return best[0] if best else None


def _by_label(whole: Part, column: int, named: Named | None, request: Request) -> Iterator[Part]:
    table, rows = whole.table, whole.table.rows_by_label(column)
    if "" in rows:
        raise ProbingError(
            f"{table.path}, line {table.lines[rows[''][0]]}: column {table.header[column]!r} is empty."
        )
    groups = {label: group for label in rows if (group := _group_of(label, request))}
    others, present = [label for label in rows if label not in groups], set(groups.values())
    if others and len(present) < len(request.groups):
        raise ProbingError(
            f"{table.path}: column {table.header[column]!r} lacks "
            f"{listed(group for group in request.groups if group not in present)}. It has {listed(rows)}."
        )
    least = min(sum(len(rows[label]) for label in groups if groups[label] == group) for group in present)
    if rare := [x for x in others if 2 * len(rows[x]) < least and get_close_matches(x, present)]:
        request.notes[f"Rows labelled {listed(rare)} are few, and were not read. Are they typos?"] = None
    elif others:
        request.read[f"Rows labelled {listed(others)} are not part of this comparison."] = None
    name = named.run if named and len(present) == 1 else whole.name
    for label, group in groups.items():
        yield whole._replace(table=table.only(rows[label]), group=group, label=label, name=name)


def select(table: Table, column: int, wish: str, request: Request) -> Table:
    """The rows with this value. Beside the exact spelling, another counts only as a rare slip."""
    rows, wish = table.rows_by_label(column), str(wish)
    alike = [label for label in rows if label.casefold() == wish.casefold()]
    if not alike:
        raise ProbingError(
            f"{table.path} has no row with {table.header[column]}={wish}. It has {listed(rows)}."
        )
    apart = [x for x in alike if x != wish and wish in rows and 2 * len(rows[x]) >= len(rows[wish])]
    if apart:
        request.notes[f"Rows with {listed(apart)} were not read as {table.header[column]}={wish}."] = None
    return table.only(np.sort(np.concatenate([rows[label] for label in alike if label not in apart])))

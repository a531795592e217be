"""Gathers learning curves from CSV and TSV files into one tidy table."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..checks import Floats
from ..errors import ProbingError, listed
from . import curve_columns, curve_layouts, files
from .curve_layouts import Part, Request
from .curve_points import Points, describe, read_points
from .files import key

_NOT_DATA = (".pdf", ".svg", ".png", ".md")
Curves = dict[tuple[str, str], tuple[Floats, Floats]]  # steps and values, by group and run


def read_curves(
    paths: str | Path | Iterable[str | Path],
    groups: Sequence[str],
    *,
    run: str | None = None,
    step: str | None = None,
    value: str | None = None,
    where: Mapping[str, str] | None = None,
    pattern: str | None = None,
    runs_in: str | None = None,
    skip_nan: bool = False,
) -> pd.DataFrame:
    """The curves named in `groups`, as a table with the columns run, group, step and value.

    A group is the name of a column, a value in a column, or else the name of a file or of a folder above it.
    `pattern`, such as "{group}_seed{run} - acc", finds it within longer column or file names. A file with no
    column of seeds is one run, unless `runs_in` is "rows" or "columns". `run`, `step` and `value` name
    columns where the usual names do not apply, and `where` keeps only the rows with these values. A folder
    stands for its `metrics.csv`, or else for its CSV and TSV files.

    A table may be long, or have a column for each group or for each step, or be a bare matrix. One with
    several splits or metrics is read at split=validation and metric=correct. A cell that is empty or NA was
    not evaluated, and `95%` is 0.95. An ambiguous number, such as a lone `1,000`, is refused.

    The table's `attrs["read"]` says which files and columns were used. Whatever may surprise is a warning.

    - `paths`: the files or folders.
    - `skip_nan`: take NaN for "not evaluated". Otherwise it is an error, since training may have diverged.

    Returns a data frame.
    """
    if isinstance(groups, str) or not groups or len(set(groups)) < len(groups):
        raise ProbingError(f"Name different groups to compare, not {groups!r}.")
    if runs_in not in (None, "rows", "columns"):
        raise ProbingError(f"--runs-in takes rows or columns, not {runs_in!r}.")
    request = Request(groups, run, step, value, where or {}, pattern, runs_in, skip_nan)
    points, measure = _read_files(_expand(paths, request), request)
    curves = _join(_settle_spellings(points, request), request)
    if absent := [name for name in groups if name not in {group for group, _ in curves}]:
        raise ProbingError(f"No file has values for {listed(absent)}.")
    _check_coverage(curves, request)
    stars = list(request.stars.values())
    if all(len(own) == 1 for own in stars) and len(differing := sorted(set().union(*stars))) > 1:
        request.notes[f"The pattern's * stands for {listed(differing)}, by group. Is it one measure?"] = None
    for note in request.notes:
        warnings.warn(note, stacklevel=2)
    # The order of rows and files must not decide which random sign flips each run receives.
    order = sorted(curves, key=lambda name: (list(groups).index(name[0]), name[1]))
    names = np.array(order, dtype=object).repeat([len(curves[name][0]) for name in order], axis=0)
    columns = {name: pd.Series(names[:, at], dtype=object) for name, at in (("run", 1), ("group", 0))}
    columns |= {
        name: np.concatenate([curves[c][at] for c in order]) for at, name in enumerate(("step", "value"))
    }
    table = pd.DataFrame(columns, copy=False)
    table.attrs = {"read": list(request.read), "measure": measure}
    return table


def _read_files(paths: list[Path], request: Request) -> tuple[list[Points], str | None]:
    """The points, and the name of the column of values if there is just one."""
    named = {path: curve_layouts.named_by_path(path, request) for path in paths}
    if request.pattern and any(named.values()):
        if others := [str(path) for path in paths if not named[path]]:
            request.notes[f"Files that do not fit the pattern were not read: {listed(others)}."] = None
        named = {path: name for path, name in named.items() if name}
    opened = {path: curve_layouts.open_table(path, name, request) for path, name in named.items()}
    layouts = {layout == "bare": path for path, (_, layout) in opened.items()}
    if len(layouts) > 1:
        raise ProbingError(f"{layouts[False]} names its steps and {layouts[True]} does not. Save both alike.")
    tables = [table for table, _ in opened.values()]
    parts = [
        part
        for table, step in zip(tables, curve_columns.step_columns(tables, request), strict=True)
        for part in curve_layouts.parts(table, named[table.path], step, request)
    ]
    by_file: dict[Path, list[Part]] = defaultdict(list)
    for part in curve_columns.with_values(curve_columns.one_kind(parts, request), request):
        by_file[part.table.path].append(part)
    points, readings = list[Points](), defaultdict(list)
    for path, own in by_file.items():
        found = list(read_points(own, opened[path][1], request))
        if not any(np.isfinite(each.values).any() for each in found):
            raise ProbingError(f"{path} has no values for {listed(request.groups)}.")
        points += found
        readings[describe(own, opened[path][1])].append(str(path))
    details = list(request.read)
    request.read.clear()
    request.read.update(
        dict.fromkeys([*(f"{listed(p, 3)}: {how}." for how, p in readings.items()), *details])
    )
    measures = {p.table.header[p.value] for own in by_file.values() for p in own if p.value is not None}
    return points, measures.pop() if len(measures) == 1 else None


def _settle_spellings(points: list[Points], request: Request) -> list[Points]:
    """Beside `lstm`, `LSTM` is a slip if it fills gaps in known runs, and otherwise a group of its own."""
    spellings: dict[str, str] = {}
    points = [each._replace(run=spellings.setdefault(_run_key(each), each.run)) for each in points]
    exact = defaultdict(list)
    for each in points:
        if each.label == each.group:
            exact[each.group, each.run].append(each.steps)
    spelt, runs = {group for group, _ in exact}, {run for _, run in exact}
    apart = {
        each.label
        for each in points
        if each.label != each.group and each.group in spelt
        if each.run not in runs or any(np.isin(each.steps, s).any() for s in exact[each.group, each.run])
    }
    for label, group in {each.label: each.group for each in points if each.label != each.group}.items():
        if label in apart:
            request.notes[
                f"Rows labelled {label!r} were not read as {group!r}, which has rows of its own."
            ] = None
        else:
            request.read[f"Rows labelled {label!r} were read as {group!r}."] = None
    return [each for each in points if each.label not in apart]


def _run_key(points: Points) -> str:
    return points.run if "/" in points.run or points.run == str(points.path) else key(points.run)


def _join(points: list[Points], request: Request) -> Curves:
    pieces, curves, blanks, first_blank = defaultdict(list), Curves(), 0, ""
    for each in points:
        pieces[each.group, each.run].append(each)
        if count := int(np.isnan(each.values).sum()):
            blanks += count
            first_blank = first_blank or f"{each.path}, line {each.lines[np.isnan(each.values)][0]}"
    for (group, run), own in pieces.items():
        steps, values = (
            np.concatenate([getattr(each, name) for each in own]) for name in ("steps", "values")
        )
        order = np.argsort(steps, kind="stable")
        order = order[~np.isnan(values[order])]
        if len(repeats := np.flatnonzero(np.diff(steps[order]) == 0)):
            places = [f"{each.path}, line {line}" for each in own for line in each.lines]
            first, second = order[repeats[0] :][:2]
            raise ProbingError(
                f"{places[second]}: a second value for {group!r} at step {steps[first]:g} of run {run!r} "
                f"(the first: {places[first]}). Name the column that tells runs apart with --run, select "
                "rows with --where COLUMN=VALUE, or remove the repeat."
            )
        if len(order):
            curves[group, run] = steps[order], values[order]
        else:
            request.notes[f"Run {run!r} has no values for {group!r}, and was left out."] = None
    if blanks:
        request.notes[f"{blanks} empty values were read as not evaluated (the first: {first_blank})."] = None
    return curves


def _check_coverage(curves: Curves, request: Request) -> None:
    """A total, a mistyped name or a lost row shows as a curve that lacks the steps of the others."""
    seen, counts = np.unique(np.concatenate([steps for steps, _ in curves.values()]), return_counts=True)
    usual, gaps = seen[2 * counts > len(curves)], []
    for (group, run), (steps, _) in curves.items():
        if len(steps) == 1 and len(usual) > 1:
            raise ProbingError(
                f"Run {run!r} has a single value for {group!r}, where the others have curves. "
                "Remove it if it is a total or a run that failed, or correct its name."
            )
        if len(missing := np.setdiff1d(usual[usual < steps[-1]], steps, assume_unique=True)):
            gaps.append(f"run {run!r}, {group!r}, step {missing[0]:g}")
    if gaps:
        request.notes[f"{len(gaps)} curves lack steps that most others have (the first: {gaps[0]})."] = None


def _expand(paths: str | Path | Iterable[str | Path], request: Request) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        for member in _members(path, request) if path.is_dir() else [path]:
            if member.resolve() in found:
                raise ProbingError(f"{member} is given twice, and would count as two runs.")
            found[member.resolve()] = member
            if member.name == "metrics.csv" and member.with_name("run.json").exists():
                files.read_json(member.with_name("run.json"))  # refuses a newer format
                if not member.with_name("done.json").exists():
                    note = f"The run in {member.parent} is unfinished. Its curves so far were read."
                    request.notes[note] = None
    if not found:
        raise ProbingError("Give at least one file of curves.")
    return list(found.values())


def _members(folder: Path, request: Request) -> Iterator[Path]:
    entries = sorted(folder.glob("[!.]*"))
    tables = [path for path in entries if path.suffix.lower() in (".csv", ".tsv")]
    runs = [path / "metrics.csv" for path in entries if (path / "metrics.csv").is_file()]
    members = [path for path in tables if path.name == "metrics.csv"] or tables or runs
    if not members:
        raise ProbingError(f"The folder {folder} has no .csv or .tsv files and no run folders.")
    used = {*members, *(member.parent for member in members)}
    others = [path.name for path in entries if path not in used and path.suffix.lower() not in _NOT_DATA]
    if others and not (folder / "run.json").exists():
        request.notes[f"In {folder}, these were not read: {listed(others)}. Name any that should be."] = None
    yield from members

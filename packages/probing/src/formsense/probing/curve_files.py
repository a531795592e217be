"""Gathers learning curves from CSV and TSV files into one tidy table."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from . import files
from .curve_layouts import Request, read_points
from .errors import ProbingError
from .files import key, listed

BLANK = ("", "na", "n/a", "#n/a")


def read_curves(
    paths: str | Path | Iterable[str | Path],
    groups: Sequence[str],
    *,
    run: str | None = None,
    step: str | None = None,
    value: str | None = None,
    where: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The curves named in `groups`, as a table with the columns run, group, step and value.

    A group is the name of a column, a value in a column, or else the name of a file or of a folder above it.
    A file with no column of seeds is one run. `run`, `step` and `value` name columns where the usual names do
    not apply, and `where` keeps only the rows with these values. A folder stands for its `metrics.csv`, or
    else for its CSV and TSV files. Whatever is assumed or skipped is reported in a warning.
    """
    if isinstance(groups, str) or not groups or len(set(groups)) < len(groups):
        raise ProbingError(f"Name different groups to compare, not {groups!r}.")
    request = Request(groups, run, step, value, where or {})
    records: dict[tuple[str, str, float], tuple[float, Path, int]] = {}
    spellings: dict[str, str] = {}
    notes, blanks = request.notes, []
    for path in _expand(paths):
        if path.name == "metrics.csv" and path.with_name("run.json").exists():
            files.read_json(path.with_name("run.json"))  # refuses a newer format
            if not path.with_name("done.json").exists():
                notes[f"The run in {path.parent} is unfinished. Its curves so far were read."] = None
        delimiter, points = read_points(path, request)
        blanks += [f"{path}, line {point.line}" for point in points if point.value[1].casefold() in BLANK]
        points = [point for point in points if point.value[1].casefold() not in BLANK]
        if not points:
            raise ProbingError(f"{path} has no values for {listed(groups)}.")
        cells = [(point.line, *cell) for point in points for cell in (point.step, point.value)]
        numbers = files.parse_numbers(path, delimiter, cells)
        for point, x, y in zip(points, numbers[::2], numbers[1::2], strict=True):
            name = spellings.setdefault(key(point.run), point.run) if point.run else point.file_run
            place = (name, point.group, x)
            if place in records:
                _, other, line = records[place]
                raise ProbingError(
                    f"{path}, line {point.line}: a second value for {point.group!r} at step {x:g} of run "
                    f"{place[0]!r} (the first: {other}, line {line}). Name the column that tells runs apart "
                    "with --run, select rows with --where COLUMN=VALUE, or remove the repeat."
                )
            records[place] = y, path, point.line
    rows = [(*place, record[0]) for place, record in records.items()]
    table = pd.DataFrame(rows, columns=["run", "group", "step", "value"])
    if absent := [name for name in groups if name not in set(table["group"])]:
        raise ProbingError(f"No file has values for {listed(absent)}.")
    if blanks:
        notes[f"{len(blanks)} empty values were read as not evaluated (the first: {blanks[0]})."] = None
    _check_coverage(table, notes)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    # The order of rows and files must not decide which random sign flips each run receives.
    table["order"] = table["group"].map(list(groups).index)
    return table.sort_values(["order", "run", "step"], ignore_index=True).drop(columns="order")


def _check_coverage(table: pd.DataFrame, notes: dict[str, None]) -> None:
    """A total, a mistyped name or a lost row shows as a curve that lacks the steps of the others."""
    curves = {name: set(rows) for name, rows in table.groupby(["run", "group"], sort=False)["step"]}
    usual = {step for step, count in table["step"].value_counts().items() if 2 * count > len(curves)}
    gaps = []
    for (run, group), steps in curves.items():
        if len(steps) == 1 and len(usual) > 1:
            raise ProbingError(
                f"Run {run!r} has a single value for {group!r}, where the others have curves. "
                "Remove it if it is a total or a run that failed, or correct its name."
            )
        last = max(steps)
        if missing := [step for step in usual - steps if step < last]:
            gaps.append(f"run {run!r}, {group!r}, step {min(missing):g}")
    if gaps:
        notes[f"{len(gaps)} curves lack steps that most others have (the first: {gaps[0]})."] = None


def _expand(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        members = [path]
        if (path / "metrics.csv").is_file():
            members = [path / "metrics.csv"]
        elif path.is_dir():
            members = sorted(p for p in path.glob("[!.]*") if p.suffix.lower() in (".csv", ".tsv"))
            members = members or sorted(path.glob("*/metrics.csv"))
            if not members:
                raise ProbingError(f"The folder {path} has no .csv or .tsv files and no run folders.")
        for member in members:
            if member.resolve() in found:
                raise ProbingError(f"{member} is given twice, and would count as two runs.")
            found[member.resolve()] = member
    if not found:
        raise ProbingError("Give at least one file of curves.")
    return list(found.values())

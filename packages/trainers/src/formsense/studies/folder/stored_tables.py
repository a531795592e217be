"""Reads a study's tables back, as a spreadsheet may have saved them, and finds the results in them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

from formsense.trainers.data.columns import find_column
from formsense.trainers.data.delimited import Wanted, header_of, read_rows
from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import read_if_whole, read_text

from ..records.metric import Measurement
from ..records.plan import CELL, FOLDER_VERSION, Job

STATES = ("done", "running", "failed", "pending")
KEYS = ["study", *CELL, "seed"]
SUMMARY = ["steps", "best_step", "parameters", "seconds"]
RUNS = [*KEYS, "run", "status", "error", *SUMMARY]
ORIGIN = ["date", "device", "versions"]
LATER = ["result", "measurements", "instruments", *ORIGIN, "ending"]  # columns that older folders lack
MEASUREMENTS = [*KEYS, *Measurement._fields]
_WHOLE = {"seed", "step", "steps", "best_step", "parameters", "measurements"}
_ADVICE = "Put back an intact copy. Or delete runs.csv and measurements.csv, to go on without what they hold."
log = logging.getLogger(__package__)

Row = dict[str, Any]


def key_of(row: Row) -> tuple[Any, ...]:
    return tuple(row[key] for key in KEYS)


def _read(path: Path, columns: list[str], optional: list[str]) -> Iterator[Row]:
    try:
        lines = read_text(path).split("\n")
        header = header_of(lines, path, Wanted([columns[:2]], ""), [])
        wanted = [*columns, *(name for name in optional if name in map(str.lower, header.names))]
        places = {name: find_column(header.names, name, path, "") for name in wanted}
        rows = list(read_rows(lines, header, path, []))
    except TrainerError as error:
        raise Damaged(f"{str(error).strip()} {_ADVICE}") from None
    for line, cells in (row for row in rows if any(map(str.strip, row[1]))):
        row: Row = {name: cells[at].strip().removeprefix("'") for name, at in places.items()}
        for name in row.keys() & {*_WHOLE, "value", "seconds"}:
            try:
                row[name] = _number(row[name], name, header.separator)
            except ValueError:
                problem = f"{row[name]!r} is not a number" if row[name] else "the row is cut short"
                raise Damaged(f"{path}, line {line}, column {name}: {problem}. {_ADVICE}") from None
        if row.get("status", "done").lower() not in STATES or row.get("measurements", 0) is None:
            raise Damaged(f"{path}, line {line}: the row is cut short. {_ADVICE}")
        yield row


def _number(cell: str, column: str, separator: str) -> float | None:
    if not cell and column not in ("seed", "value"):
        return None
    cell = cell if separator == "," else cell.replace(",", ".")
    if column in _WHOLE:
        return int(cell.removesuffix(".0"))
    return int(cell) if re.fullmatch(r"-?[0-9]+", cell) else float(cell)


def read_runs(out: Path) -> dict[Any, Row]:
    return {key_of(row): row for row in _read(out / "runs.csv", RUNS, LATER)}


def results_in_tables(out: Path, jobs: list[Job], whole: Set[str]) -> dict[str, dict[str, Any]]:
    """By name, the results that only the tables have. `whole` names the jobs' results that have a file.

    It is an error if the tables may hold something that has no other copy, and that cannot be read.
    """
    by_key = {key_of(vars(job)): job for job in jobs}
    lacking = {key for key, job in by_key.items() if job.result not in whole}
    if not any((out / name).exists() for name in ("runs.csv", "measurements.csv")):
        return {}
    try:
        runs = read_runs(out)
        damage = None
    except Damaged as error:
        runs = {}
        damage = error
    on_disk = defaultdict(set)
    for path in out.glob("results/*-??????.json"):
        on_disk[path.stem.rpartition("-")[0]].add(path.stem)
    wanted: dict[Any, Row] = {}
    # Without it, nothing says how the runs were measured.
    planned = read_if_whole(out / "study.json", "studies", newest=FOLDER_VERSION)
    for key, row in ((key, row) for key, row in runs.items() if row["status"].lower() == "done"):
        # An older table does not name the result, and so is of whichever result of that run has a file.
        names = {row["result"]} if row.get("result") else on_disk[row["run"]]
        job = by_key.get(key)
        if job and job.run == row["run"] and (job.result in names if names else planned):
            wanted |= {key: row} if key in lacking else {}
        elif not names & on_disk[row["run"]]:
            raise Damaged(
                f"{out / 'runs.csv'} has the run {row['run']}, which neither study.json nor results/ has, "
                f"and which would be lost. {_ADVICE}"
            )
    if not wanted and lacking <= runs.keys():
        return {}

    rows = defaultdict(list)
    for row in _read(out / "measurements.csv", MEASUREMENTS, []):
        rows[key_of(row)].append([row[name] for name in Measurement._fields])
    if unlisted := lacking & rows.keys() - runs.keys():
        run = by_key[min(unlisted)].run
        raise damage or Damaged(f"{out / 'runs.csv'} is cut short: it lacks the run {run}. {_ADVICE}")
    cells = defaultdict(list)
    for key, own in rows.items():
        cells[key[:-1]].append(own)
    for key, row in wanted.items():
        _check_count(out / "measurements.csv", row, rows[key], cells[key[:-1]])
    return {by_key[key].result: _result(row, rows[key]) for key, row in wanted.items()}


def _result(run: Row, rows: list[Any]) -> dict[str, Any]:
    versions = {name: int(number) for name, number in re.findall(r"(\S+)=(\d+)", run.get("instruments", ""))}
    summary = {name: run.get(name) for name in (*SUMMARY, *ORIGIN, "ending")}
    return {"run": summary, "measurements": rows, "instruments": versions, "from_tables": True}


def _check_count(path: Path, run: Row, rows: list[Any], siblings: list[list[Any]]) -> None:
    count = run.get("measurements")
    if not rows or count not in (None, len(rows)):
        expected = f"says that it has {count:,}" if count else "calls it done"
        raise Damaged(
            f"{path} has {len(rows):,} rows of the run {run['run']}, and runs.csv {expected}. {_ADVICE}"
        )
    if len({tuple(row[:3]) for row in rows}) < len(rows):
        raise Damaged(f"{path} has some measurement of the run {run['run']} twice. {_ADVICE}")
    fewest = min((len(other) for other in siblings if other is not rows), default=0)
    if count is None and len(rows) < fewest:
        log.warning("Note: %s has fewer rows of %s than of its other seeds. Was it cut?", path, run["run"])

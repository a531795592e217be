"""Writes the study folder's three tidy tables, which are all that the report shows."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from formsense.trainers.files import write_users_table

from .comparisons import corrected
from .contrasts.testing import judge_contrasts
from .folder import is_tables_only, outcomes
from .origin import trained_with
from .plan import CELL, Plan
from .results import Results
from .stored_tables import LATER, MEASUREMENTS, ORIGIN, RUNS, SUMMARY, key_of
from .study import find_study

_FIGURES = ["seeds", "effect", "low", "high", "p_value", "p_adjusted"]
COMPARISONS = ["study", *CELL, "question", "test", "family", *_FIGURES, "note", "key", "status"]
_NUMBERS = {"seed", "step", "value", "measurements", *SUMMARY, *_FIGURES}


class Rows(NamedTuple):
    runs: list[list[Any]]
    measurements: list[list[Any]]
    lacking: dict[str, dict[str, list[str]]]  # by study and run, the instruments to come


def _frame(rows: list[Any], columns: list[str], study: str) -> pd.DataFrame:
    table = pd.DataFrame([row for row in rows if row[0] == study], columns=columns)
    return table.astype(dict.fromkeys(_NUMBERS.intersection(columns), float))


def gather(out: Path, plans: list[Plan]) -> Rows:
    """Measurements follow the plan's order and hold no times, so it does not show who ran them, or when."""
    runs, measurements = [], []
    lacking = {plan.settings.name: dict[str, list[str]]() for plan in plans}
    for job, state, error, result in outcomes(out, plans):
        keys, found = key_of(vars(job)), result or {"run": {}, "measurements": [], "instruments": {}}
        made_by = " ".join(f"{name}={version}" for name, version in found["instruments"].items())
        summary, rows = map(found["run"].get, SUMMARY), found["measurements"]
        # Results of earlier releases leave this to the run's own folder.
        known = trained_with(out / "runs" / job.run) if result and not found["run"].get("versions") else {}
        origin = [found["run"].get(key) or known.get(key, "") for key in ORIGIN]
        runs.append([*keys, job.run, state, error, *summary, job.result, len(rows), made_by, *origin])
        measurements += [[*keys, *row[:5]] for row in rows]
        if result and (names := find_study(job.kind).lacking(job, result)):
            lacking[job.study][job.run] = names
    return Rows(runs, measurements, lacking)


def tested(plan: Plan, rows: Rows) -> tuple[Results, list[list[Any]]]:
    """One study's results, and its rows of comparisons.csv: the user's contrasts, then the study's tests."""
    name, study = plan.settings.name, find_study(plan.settings.study)
    tables = _frame(rows.runs, RUNS + LATER, name), _frame(rows.measurements, MEASUREMENTS, name)
    results = Results(plan, *tables, lacking=rows.lacking[name])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # each such row says so in its note
        contrasts = judge_contrasts(results, study)
        tests = [test for each in study.instruments if results.cells for test in each.compare(results)]
    found = [*(row for each in contrasts for row in each.rows), *corrected(tests)]
    lines = [[name, *(row[column] for column in COMPARISONS[1:])] for row in found]
    own = {(test.cell, test.key): test.result for test in tests}
    return replace(
        results, comparisons=_frame(lines, COMPARISONS, name), contrasts=contrasts, found=own
    ), lines


def write_tables(out: Path, plans: list[Plan]) -> list[Results]:
    rows = gather(out, plans)
    if not is_tables_only(out):  # there they are the source, and stay as the user saved them
        write_users_table(out / "measurements.csv", MEASUREMENTS, rows.measurements)
        write_users_table(out / "runs.csv", RUNS + LATER, rows.runs)
    studies = [tested(plan, rows) for plan in plans]
    write_users_table(out / "comparisons.csv", COMPARISONS, [line for _, lines in studies for line in lines])
    return [results for results, _ in studies]

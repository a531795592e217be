"""Writes the study folder's three tidy tables, which are all that the report shows."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from formsense.trainers.files import write_table

from .comparisons import corrected
from .folder import is_tables_only, outcomes
from .plan import CELL, Plan
from .results import Results
from .stored_tables import LATER, MEASUREMENTS, RUNS, SUMMARY, key_of
from .study import find_study

_FIGURES = ["seeds", "effect", "low", "high", "p_value", "p_adjusted"]
_COMPARISONS = ["study", *CELL, "question", "test", "family", *_FIGURES, "note", "key", "status"]
_NUMBERS = {"seed", "step", "value", "measurements", *SUMMARY, *_FIGURES}


def _frame(rows: list[Any], columns: list[str], study: str) -> pd.DataFrame:
    table = pd.DataFrame([row for row in rows if row[0] == study], columns=columns)
    return table.astype(dict.fromkeys(_NUMBERS.intersection(columns), float))


def write_tables(out: Path, plans: list[Plan]) -> list[Results]:
    """Measurements follow the plan's order and hold no times, so it does not show who ran them, or when."""
    studies = {plan.settings.name: find_study(plan.settings.study) for plan in plans}
    runs, measurements, lacking = [], [], {name: dict[str, list[str]]() for name in studies}
    for job, state, error, result in outcomes(out, plans):
        keys, found = key_of(vars(job)), result or {"run": {}, "measurements": [], "instruments": {}}
        made_by = " ".join(f"{name}={version}" for name, version in found["instruments"].items())
        summary, rows = map(found["run"].get, SUMMARY), found["measurements"]
        runs.append([*keys, job.run, state, error, *summary, job.result, len(rows), made_by])
        measurements += [[*keys, *row[:5]] for row in rows]
        if result and (names := studies[job.study].lacking(job, result)):
            lacking[job.study][job.run] = names
    if not is_tables_only(out):  # there they are the source, and stay as the user saved them
        write_table(out / "measurements.csv", MEASUREMENTS, measurements)
        write_table(out / "runs.csv", RUNS + LATER, runs)
    gathered, comparisons = [], []
    for plan, (name, study) in zip(plans, studies.items(), strict=True):
        tables = _frame(runs, RUNS + LATER, name), _frame(measurements, MEASUREMENTS, name)
        results = Results(plan, *tables, lacking=lacking[name])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # each such row says so in its note
            tests = [test for each in study.instruments if results.cells for test in each.compare(results)]
        comparisons += [[name, *(row[column] for column in _COMPARISONS[1:])] for row in corrected(tests)]
        gathered.append(replace(results, comparisons=_frame(comparisons, _COMPARISONS, name)))
    write_table(out / "comparisons.csv", _COMPARISONS, comparisons)
    return gathered

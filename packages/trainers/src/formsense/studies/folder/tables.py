"""Gathers a folder's results as tables, and has each study's contrasts judged."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..contrasts.judging import judged
from ..records.installed import find_study
from ..records.plan import Plan
from ..records.results import Results
from . import migration
from .outcomes import outcomes
from .stored_tables import LATER, MEASUREMENTS, ORIGIN, RUNS, SUMMARY, key_of

_NUMBERS = {"seed", "step", "value", "measurements", *SUMMARY}


class Gathered(NamedTuple):
    runs: list[list[Any]]
    measurements: list[list[Any]]
    lacking: dict[str, dict[str, list[str]]]  # by study and run, the instruments to come


def gather(out: Path, plans: list[Plan]) -> Gathered:
    """Measurements follow the plan's order and hold no times, so it does not show who ran them, or when."""
    gathered = Gathered([], [], {plan.settings.name: {} for plan in plans})
    for job, state, error, result in outcomes(out, plans):
        keys = key_of(vars(job))
        found = result or {"run": {}, "measurements": [], "instruments": {}}
        rows = found["measurements"]
        made_by = " ".join(f"{name}={version}" for name, version in found["instruments"].items())
        summary = [found["run"].get(key) for key in SUMMARY]
        origin = [found["run"].get(key) or "" for key in ORIGIN]
        ending = found["run"].get("ending") or migration.ending(job, rows)
        gathered.runs.append(
            [*keys, job.run, state, error, *summary, job.result, len(rows), made_by, *origin, ending]
        )
        gathered.measurements.extend([*keys, *row[:5]] for row in rows)
        if result and (names := find_study(job.kind).lacking(job, result)):
            gathered.lacking[job.study][job.run] = names
    return gathered


def results_of(plan: Plan, gathered: Gathered) -> Results:
    name = plan.settings.name
    study = find_study(plan.settings.study)
    runs = _frame(gathered.runs, RUNS + LATER, name)
    measurements = _frame(gathered.measurements, MEASUREMENTS, name)
    metrics = {cell: study.declared(job) for cell, job in plan.cells.items()}
    return judged(Results(plan, runs, measurements, lacking=gathered.lacking[name], metrics=metrics), study)


def _frame(rows: list[Any], columns: list[str], study: str) -> pd.DataFrame:
    table = pd.DataFrame([row for row in rows if row[0] == study], columns=columns)
    return table.astype(dict.fromkeys(_NUMBERS.intersection(columns), float))

"""The study folder's three tidy tables, which are all that the report shows."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from formsense.probing import adjust_p_values

from ..files import write_table
from .folder import is_tables_only, outcomes
from .kinds import part
from .plan import Plan
from .stored_tables import CELL, LATER, MEASUREMENTS, RUNS, SUMMARY, key_of

ALPHA = 0.05
TOO_FEW = "Too few seeds"
_RESULTS = ["seeds", "effect", "low", "high", "p_value", "p_adjusted"]
_COMPARISONS = ["study", *CELL, "question", "test", "family", *_RESULTS, "note"]
_NUMBERS = {"seed", "step", "value", "measurements", *SUMMARY, *_RESULTS}


class Tables(NamedTuple):
    runs: pd.DataFrame
    measurements: pd.DataFrame
    comparisons: pd.DataFrame

    def of(self, study: str) -> "Tables":
        return Tables(*(table[table["study"] == study] for table in self))


def _frame(rows: list[Any], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_NUMBERS.intersection(columns), float))


def write_tables(out: Path, plans: list[Plan]) -> Tables:
    """Measurements follow the plan's order and hold no times, so it does not show who ran them, or when."""
    runs, measurements = [], []
    for job, state, error, result in outcomes(out, plans):
        keys = key_of(vars(job))
        summary, rows = (result["run"], result["measurements"]) if result else ({}, [])
        runs.append([*keys, job.run, state, error, *map(summary.get, SUMMARY), job.result, len(rows)])
        measurements += [[*keys, *row] for row in rows]
    if not is_tables_only(out):  # there they are the source, and stay as the user saved them
        write_table(out / "measurements.csv", MEASUREMENTS, measurements)
        write_table(out / "runs.csv", RUNS + LATER, runs)
    table = _frame(measurements, MEASUREMENTS)
    comparisons = [
        row for plan in plans for row in _compare(plan, table[table["study"] == plan.settings.name])
    ]
    write_table(out / "comparisons.csv", _COMPARISONS, comparisons)
    return Tables(_frame(runs, RUNS + LATER), table, _frame(comparisons, _COMPARISONS))


def _compare(plan: Plan, measurements: pd.DataFrame) -> list[list[Any]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # each such row says so in its note
        rows = list(part(plan.settings.study, "compare").compare(plan, measurements))
    for family in {row["family"] for row in rows}:
        members = [row for row in rows if row["family"] == family]
        # Tests that are still missing count as p = 1, so that an unfinished study is not corrected less.
        p_values = [row["p_value"] for row in members] + [1.0] * (members[0]["size"] - len(members))
        for row, adjusted in zip(members, adjust_p_values(p_values), strict=False):
            row |= {"study": plan.settings.name, "p_adjusted": float(adjusted)}
            # Holm's level rises with each rejection, and so can reach a test that had no power at first.
            if row["caveat"] and adjusted > ALPHA:
                row["note"] = f"{row['caveat']} {row['note']}".strip()
    return [[row.get(column) for column in _COMPARISONS] for row in rows]


def family_of(size: int, resamples: int = 99_999) -> dict[str, Any]:
    """Arguments for one of `size` tests. A strict level needs more resamples to be reached at all."""
    return {"comparisons": size, "resamples": min(1_000_000, max(resamples, round(20 * size / ALPHA)))}


def cells(measurements: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
    return iter(measurements.groupby(CELL, sort=False))


def by_seed(measurements: pd.DataFrame, group: str, metric: str) -> pd.Series:
    """A measurement of the best model, by seed."""
    rows = measurements[(measurements["group"] == group) & (measurements["metric"] == metric)]
    return rows[rows["step"].isna()].set_index("seed")["value"]


def comparison(
    cell: Any, question: str, test: str, family: str, size: int, seeds: int, result: Any, note: str = ""
) -> dict[str, Any]:
    """A row of comparisons.csv from a result of `formsense.probing`. `size` counts the family's tests."""
    low, high = getattr(result, "interval", (None, None))
    caveat = ""
    if result.smallest_p > result.level:
        tied = hasattr(result, "paired") and 2 * 0.5**seeds <= result.level
        caveat = f"{'Too few untied seeds' if tied else TOO_FEW} for this test ever to reject."
    return dict(zip(CELL, cell, strict=True)) | {
        "question": question,
        "test": test,
        "family": family,
        "size": size,
        "seeds": seeds,
        "effect": getattr(result, "effect", None),
        "low": low,
        "high": high,
        "p_value": result.p_value,
        "note": note,
        "caveat": caveat,
    }

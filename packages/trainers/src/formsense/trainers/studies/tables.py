"""The study folder's three tidy tables, which are all that the report reads."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from formsense.probing import TooFewSeedsWarning, adjust_p_values

from ..files import read_json, read_table, write_table
from .folder import result_path, state_of
from .kinds import part
from .measurements import Measurement
from .plan import Plan

ALPHA = 0.05
TOO_FEW = "Too few seeds"
CELL = ["corpus", "model", "variant"]  # runs that agree on these differ only in their seed
_KEYS = ["study", *CELL, "seed"]
_SUMMARY = ["steps", "best_step", "parameters", "seconds"]
_RESULTS = ["seeds", "effect", "low", "high", "p_value", "p_adjusted"]
_COLUMNS = {
    "runs": [*_KEYS, "run", "status", "error", *_SUMMARY],
    "measurements": [*_KEYS, *Measurement._fields],
    "comparisons": ["study", *CELL, "question", "test", "family", *_RESULTS, "note"],
}
_NUMBERS = {"seed", "step", "value", *_SUMMARY, *_RESULTS}


class Tables(NamedTuple):
    runs: pd.DataFrame
    measurements: pd.DataFrame
    comparisons: pd.DataFrame

    def of(self, study: str) -> "Tables":
        return Tables(*(table[table["study"] == study] for table in self))


def _read(out: Path, name: str) -> pd.DataFrame:
    table = pd.DataFrame(read_table(out / f"{name}.csv"), columns=_COLUMNS[name])
    for column in _NUMBERS.intersection(table.columns):
        table[column] = [float(cell or "nan") for cell in table[column]]
    return table


def read_tables(out: Path) -> Tables:
    return Tables(*(_read(out, name) for name in _COLUMNS))


def write_tables(out: Path, plans: list[Plan]) -> None:
    """Measurements follow the plan's order and hold no times, so it does not show who ran them, or when."""
    runs, measurements = [], []
    for job in (job for plan in plans for job in plan.jobs):
        keys, (state, error) = [getattr(job, key) for key in _KEYS], state_of(out, job)
        result = read_json(result_path(out, job)) if state == "done" else {"run": {}, "measurements": []}
        runs.append([*keys, job.run, state, error, *map(result["run"].get, _SUMMARY)])
        measurements += [[*keys, *row] for row in result["measurements"]]
    write_table(out / "runs.csv", _COLUMNS["runs"], runs)
    write_table(out / "measurements.csv", _COLUMNS["measurements"], measurements)

    table, comparisons = pd.DataFrame(measurements, columns=_COLUMNS["measurements"]), []
    for plan in plans:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TooFewSeedsWarning)  # each such row says so in its note
            rows = list(
                part(plan.settings.study, "compare").compare(
                    plan, table[table["study"] == plan.settings.name]
                )
            )
        for family in {row["family"] for row in rows}:
            members = [row for row in rows if row["family"] == family]
            # Tests that are still missing count as p = 1, so that an unfinished study is not corrected less.
            p_values = [row["p_value"] for row in members] + [1.0] * (members[0]["size"] - len(members))
            for row, adjusted in zip(members, adjust_p_values(p_values), strict=False):
                row |= {"study": plan.settings.name, "p_adjusted": float(adjusted)}
                # Holm's level rises with each rejection, and so can reach a test that had no power at first.
                if row["caveat"] and adjusted > ALPHA:
                    row["note"] = f"{row['caveat']} {row['note']}".strip()
        comparisons += [[row.get(column) for column in _COLUMNS["comparisons"]] for row in rows]
    write_table(out / "comparisons.csv", _COLUMNS["comparisons"], comparisons)


def planned_cells(plan: Plan) -> list[tuple[str, str, str]]:
    return list(dict.fromkeys((job.corpus, job.model, job.variant) for job in plan.jobs))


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

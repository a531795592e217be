"""Writes the study folder's three tidy tables, which are all that the report shows."""

from pathlib import Path

from formsense.trainers.files import write_users_table

from ..folder.outcomes import is_tables_only
from ..folder.stored_tables import LATER, MEASUREMENTS, RUNS
from ..folder.tables import gather, results_of
from ..records.plan import Plan
from ..records.results import Results
from .comparisons import COMPARISONS, comparison_rows, with_comparisons


def write_tables(out: Path, plans: list[Plan]) -> list[Results]:
    gathered = gather(out, plans)
    if not is_tables_only(out):  # there they are the source, and stay as the user saved them
        write_users_table(out / "measurements.csv", MEASUREMENTS, gathered.measurements)
        write_users_table(out / "runs.csv", RUNS + LATER, gathered.runs)
    studies = [results_of(plan, gathered) for plan in plans]
    write_users_table(
        out / "comparisons.csv", COMPARISONS, [row for each in studies for row in comparison_rows(each)]
    )
    return list(map(with_comparisons, studies))

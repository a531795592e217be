"""A study folder's results as data frames."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..folder.item_files import read_items
from ..folder.stored_tables import KEYS
from ..folder.study_json import read_plans
from ..folder.tables import gather, results_of
from ..records.plan import CELL
from ..records.results import Results
from ..report.codebook import codebook
from ..report.comparisons import with_comparisons

_WHOLE = ("seed", "step", "steps", "best_step", "parameters", "measurements", "seeds")


@dataclass(frozen=True)
class StudyTables:
    """The three tables, with a column for each swept setting. `codebook` says what everything means."""

    runs: pd.DataFrame
    measurements: pd.DataFrame
    comparisons: pd.DataFrame
    codebook: pd.DataFrame
    _read_items: Callable[[], pd.DataFrame] = field(repr=False)

    @cached_property
    def items(self) -> pd.DataFrame:
        return self._read_items()


def load_study(folder: str | Path) -> StudyTables:
    """Read a study folder as it stands, finished or not. This writes nothing, and runs none of your code.

    A row of `runs` or `measurements` has its run's `folder`, and one of `comparisons` its `folders`.

    Returns data frames: `runs`, `measurements`, `comparisons`, and a `codebook` of their columns and metrics.
    For a study of your own, `items` has a row for each test row, run and scorer. Its `test` and `item` give
    the row's set and its place there, and each kind of group has a column. Its `loss` is the mean over the
    row's `tokens`, which are the weights of the reported loss.
    """
    out = Path(folder).absolute()
    plans = read_plans(out)
    gathered = gather(out, plans)
    parts = [_tables(with_comparisons(results_of(plan, gathered)), out / "runs") for plan in plans]
    runs, measurements, comparisons = (
        pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        for tables in zip(*parts, strict=True)
    )
    tables = {
        name: table.astype({column: "Int64" for column in _WHOLE if column in table})
        for name, table in (("runs", runs), ("measurements", measurements), ("comparisons", comparisons))
    }
    return StudyTables(
        **tables, codebook=codebook(tables, plans), _read_items=partial(read_items, out, plans)
    )


def _tables(results: Results, place: Path) -> tuple[pd.DataFrame, ...]:
    jobs = results.plan.jobs
    swept = list(dict.fromkeys(name for job in jobs for name in job.swept))
    own = pd.DataFrame([job.swept for job in jobs], columns=swept)
    runs = results.runs.join(own).assign(folder=[place / job.run for job in jobs])
    measurements = results.measurements.merge(runs[[*KEYS, *swept, "run", "folder"]], "left", on=KEYS)

    asked = [each for each in results.contrasts for _ in each.tests]
    cells: list[Any] = [set(each.match.cells) for each in asked]
    declared = [each.declared for each in asked]
    others = results.comparisons.iloc[len(cells) :]
    cells += [{tuple(cell)} for cell in others[CELL].to_numpy()]
    done = [job for job, status in zip(jobs, runs["status"], strict=True) if status == "done"]
    shared = []
    for each in cells:  # a setting in which its runs differ is left empty
        one, *rest = (results.plan.cells[cell].swept for cell in each)
        shared.append({name: one[name] for name in one if all(own.get(name) == one[name] for own in rest)})
    comparisons = results.comparisons.join(pd.DataFrame(shared, columns=swept)).assign(
        declared=pd.array(declared + [True] * len(others), "bool"),
        folders=pd.Series(
            [tuple(place / j.run for j in done if j.cell in each) for each in cells], dtype=object
        ),
    )
    return runs, measurements, comparisons

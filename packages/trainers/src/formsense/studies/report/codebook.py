"""What each column of a study's tables means, and each metric in them."""

import pandas as pd

from ..records.installed import find_study
from ..records.metric import fits
from ..records.plan import Plan

_COLUMNS = {
    "study": "The study's name. Several studies can share a folder.",
    "corpus": "The corpus that was trained on. Empty where a contrast compares two.",
    "model": "The model that was trained. Empty where a contrast compares two.",
    "variant": "The other swept settings, as text. Empty where a contrast's sides differ in one.",
    "seed": "The number that decides the starting weights, the order of the rows and usually the corpus.",
    "run": "The name of the run's folder.",
    "folder": "The path of the run's folder, which holds its model, unless that was deleted or not shared.",
    "runs.status": "done, running, failed or pending.",
    "error": "Why the run failed, if it did.",
    "steps": "How many times training updated the weights.",
    "best_step": "The step with the lowest validation loss. The model of that step is the best model.",
    "ending": "How training ended: perfect, levelled or memorised if it had finished, or else cut-short.",
    "parameters": "How many weights the model has.",
    "seconds": "How long training took.",
    "result": "The name of the file in results/ that holds the run's measurements.",
    "runs.measurements": "How many rows of measurements the run has.",
    "instruments": "The instruments that measured the run, each with its version.",
    "date": "The day, in UTC, on which training ended.",
    "device": "What the run was trained on, in which precision, and whether it was compiled.",
    "versions": "The versions of Python and of the libraries that trained the run.",
    "step": "How many updates the model had had. Empty for the best model.",
    "group": "Which rows, pairs or tokens the number is about, such as depth=2. `all` is all of them.",
    "metric": "What was measured. Each metric has a row of its own in this codebook.",
    "value": "The measurement.",
    "averaged_over": "What the value is a mean or a share of.",
    "question": "What was tested, in words.",
    "test": "The statistical method.",
    "family": "Tests of one family are corrected together, by Holm's method.",
    "seeds": "How many seeds the test had, on its smaller side.",
    "effect": "The mean of the first side minus that of the second.",
    "low": "The lower end of the effect's interval. A family's intervals hold together at 95%.",
    "high": "The upper end of that interval. For a test of equivalence the intervals are of 90%.",
    "p_value": "The p-value, before correction. Where a test could never reject, this, `p_adjusted` and the "
    "interval are empty, and `note` says why.",
    "p_adjusted": "The p-value after correction, to be compared with 0.05.",
    "note": "Remarks for a reader.",
    "key": "The test's name for programs: a contrast's name, with :equivalence for the test of its margin.",
    "comparisons.status": "significant, fragile, unfinished, not-significant, too-few-seeds, tied, "
    "censored or coarse.",
    "declared": "False for a contrast that was added or changed after the study's first result.",
    "folders": "The folders of the finished runs that the test is about.",
}
_SWEPT = "The value of this setting, which the study file sweeps."


def meaning_of(table: str, column: str) -> str:
    return _COLUMNS.get(f"{table}.{column}") or _COLUMNS.get(column, _SWEPT)


def codebook(tables: dict[str, pd.DataFrame], plans: list[Plan]) -> pd.DataFrame:
    """A row for each column of each table, and then one for each metric that was measured."""
    rows = [
        (name, column, None, None, meaning_of(name, column))
        for name, table in tables.items()
        for column in table.columns
    ]
    measurements = tables["measurements"]
    for plan in plans:
        study = find_study(plan.settings.study)
        name = plan.settings.name
        known = [metric for job in plan.cells.values() for metric in study.metrics(job)[0]]
        for metric in measurements[measurements["study"] == name]["metric"].unique():
            meanings = dict.fromkeys(each.meaning for each in known if fits(each.name, metric))
            rows.append(("measurements", "metric", name, metric, " ".join(meanings)))  # type: ignore[arg-type]
    return pd.DataFrame(rows, columns=["table", "column", "study", "metric", "meaning"])

"""Loss and correctness by group: on the validation split during training, and on the test split after it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from formsense.probing import plot_curves
from formsense.trainers.files import read_table

from ...instrument import Block, Instrument, Measurement, Metric, Plot, Run, validation_curves
from ...plan import Job
from ...report.panels import MOST_CELLS, cell_panels, plots
from ...report.text import mean_of, sentences, spread
from ...results import Results, by_seed
from ...row_sets import IN_WORDS, is_within
from .. import memory
from ..scoring import FINAL, as_loss, declared, is_masked, stored_name

_MEANINGS = {
    "correct": "The share of rows for which the model’s likeliest answer, token by token, is the target.",
    "loss": "How surprised the model is by each token that it predicts, in nats.",
    "perplexity": "e to the power of the loss: among how many tokens the model is, in effect, choosing.",
}
BASELINES = {
    "correct": {"commonest_target": "the group’s commonest target", "lookup": "lookup"},
    "loss": {"loss_ngram": "the n-gram model", "loss_lookup": "lookup"},
}
_MOST_LINES = 7


def measure(run: Run) -> Iterator[Measurement]:
    yield from validation_curves(run, tuple(_MEANINGS), "validation rows")
    final = {
        (stored_name(run.found, row["split"], row["group"]), row["metric"]): row
        for row in read_table(run.folder / "metrics.csv")
        if row["split"] in FINAL
    }
    for (group, metric), row in final.items():
        if metric in _MEANINGS:
            over = f"{float(final[group, 'rows']['value']):.0f} {IN_WORDS[row['split']]} rows"
            yield Measurement(None, group, metric, float(row["value"]), over)
    yield from memory.measure(run)


def metrics(job: Job) -> Iterator[Metric]:
    masked = is_masked(job)
    for name, meaning in _MEANINGS.items():
        if (name == "correct" and not job.found["labelled"]) or (name == "perplexity" and masked):
            continue
        metric = Metric(name, meaning, baselines=BASELINES.get(name, {}), better="higher")
        if name != "correct":
            metric = as_loss(job, metric)
        yield metric._replace(
            groups=["all", *job.found["groups"]["validation"]], curve=True, test="validation"
        )
        yield from declared(job, metric)
    yield from memory.metrics(job)


def main_metric(rows: pd.DataFrame) -> str:
    return "correct" if (rows["metric"] == "correct").any() else "loss"


def blocks(results: Results) -> Iterator[Block]:
    drawn, note = _curves(results)
    text = f"Scores on the validation rows during training: means over {results.seeds}, with their intervals."
    yield Block("Learning curves", sentences(text, note), drawn)
    metric = main_metric(results.measurements)
    shown = ["correct"] * (metric == "correct")
    lines = []
    for cell, rows in results.cells.items():
        lines.append([results.names[cell]])
        final = _plain_groups(results, rows[rows["step"].isna() & (rows["metric"] == "loss")])
        for group, own in final.groupby("group", sort=False):
            count, _, where = own["averaged_over"].str.partition(" ").T.to_numpy()
            ours = [spread(by_seed(rows, str(group), name), ".3f") for name in ("loss", *shown)]
            theirs = [mean_of(rows, str(group), name, ".3f") for name in BASELINES[metric]]
            lines.append([group, f"{count.astype(int).mean():,.0f} {where[0]}", *ours, *theirs])
    scores = ("Correct", "Commonest target", "Lookup") if shown else ("N-gram model’s loss", "Lookup’s loss")
    yield Block(
        "Scores by group",
        f"Of each run’s best model: means and ranges over {results.seeds}. A test row is seen if training "
        "had it too, and otherwise unseen. The last two columns are baselines.",
        columns=("Group", "Scored on", "Loss", *scores),
        rows=lines,
        folded=True,
    )


def _plain_groups(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Less the unseen part of each of the user's groups, which would double every table and figure."""
    unseen = {job.found["memory"][1] for job in results.plan.cells.values() if "memory" in job.found}
    crossed = [group for group in rows["group"].unique() if any(is_within(each, group) for each in unseen)]
    return rows[~rows["group"].isin(crossed)]


def _curves(results: Results) -> tuple[list[Plot], str]:
    """For each cell, a figure for each kind of group: depth=1 and depth=2 share one."""
    during = _plain_groups(results, results.measurements[results.measurements["step"].notna()])
    ours = {name for job in results.plan.cells.values() for name in job.found.get("memory", ())}
    (cells, note), wanted, left_out = cell_panels(results, during), [], False
    later = []  # seen beside unseen
    for name, rows in cells:
        curves = rows[rows["metric"] == (metric := main_metric(rows))]
        if metric == "loss" and curves["step"].nunique() > 2:  # the first would flatten the rest
            curves = curves[curves["step"] > 0]
        by_memory = curves["group"].isin(ours)
        if curves[by_memory]["group"].nunique() > 1:
            later.append((name, curves[by_memory]))
        curves = curves[~by_memory]
        if curves["group"].nunique() > 1:
            curves = curves[curves["group"] != "all"]
        for _, own in curves.groupby(
            curves["group"].str.extract("^(.*?)=", expand=False).fillna(""), sort=False
        ):
            groups = own["group"].unique()
            left_out |= len(groups) > _MOST_LINES
            wanted.append((name, own[own["group"].isin(groups[:_MOST_LINES])]))
    wanted += later
    if left_out or len(wanted) > MOST_CELLS:
        note += " Some groups do not fit in the figures, and are in measurements.csv."

    def draw(ax: Any, rows: pd.DataFrame) -> None:
        plot_curves(rows, run="seed", ylabel=rows["metric"].iloc[0].capitalize(), ax=ax)

    return plots(wanted[:MOST_CELLS], draw, each=1), note.strip()


INSTRUMENT = Instrument("scores", 1, measure, blocks=blocks, metrics=metrics)

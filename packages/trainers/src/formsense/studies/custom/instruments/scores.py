"""Loss and correctness by group: on the validation split during training, and on the test split after it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from formsense.probing import plot_curves
from formsense.trainers.files import read_json, read_table

from ...corpora import once, read_split
from ...instrument import Block, Instrument, Measurement, Metric, Plot, Run, validation_curves
from ...plan import Job, typical_config
from ...report.panels import MOST_CELLS, cell_panels, plots
from ...report.text import mean_of, sentences, spread
from ...results import Results, by_seed

_MEANINGS = {
    "correct": ("The share of rows for which the model’s likeliest answer, token by token, is the target."),
    "loss": ("How surprised the model is by each token that it predicts, in nats. Lower is better."),
    "perplexity": "e to the power of the loss: among how many tokens the model is, in effect, choosing.",
}
BASELINES = {
    "correct": {"commonest_target": "always giving the commonest target"},
    "loss": {"loss_ngram": "the n-gram model"},
}
_MOST_LINES = 7


def measure(run: Run) -> Iterator[Measurement]:
    yield from validation_curves(run, tuple(_MEANINGS), "validation rows")
    best = read_json(run.folder / "done.json")["best_step"]
    # A group that the test split lacks, as under hold_out, is scored on validation.
    final = {
        (row["group"], row["metric"]): row
        for row in read_table(run.folder / "metrics.csv")
        if int(row["step"]) == best and row["split"] != "train"
    }
    for (group, metric), row in final.items():
        if metric in _MEANINGS:
            over = f"{float(final[group, 'rows']['value']):.0f} {row['split']} rows"
            yield Measurement(None, group, metric, float(row["value"]), over)
    if run.found["labelled"]:
        for group, share in once(run.corpus, "commonest", lambda: _commonest(run)).items():
            yield Measurement(None, group, "commonest_target", share, "the same rows as correct")


def _commonest(run: Run) -> dict[str, float]:
    guess = Counter(row["target"] for row in read_split(run.corpus, "train", ["target"])).most_common(1)[0][0]
    shares: dict[str, float] = {}
    for split in ("validation", "test"):
        hits = defaultdict(list)
        for row in read_split(run.corpus, split, ["target", "groups"]):
            for group in ("all", *row["groups"]):
                hits[group].append(row["target"] == guess)
        shares |= {group: sum(own) / len(own) for group, own in hits.items()}
    return shares


def metrics(job: Job) -> Iterator[Metric]:
    validation, test = (["all", *job.found["groups"][split]] for split in ("validation", "test"))
    masked = typical_config(job.training, job.search).objective == "masked"
    for name, meaning in _MEANINGS.items():
        if {"correct": job.found["labelled"], "perplexity": not masked}.get(name, True):
            yield Metric(name, meaning, validation, curve=True, baselines=BASELINES.get(name, {}))
            yield Metric(name, meaning, [*test, *validation], baselines=BASELINES.get(name, {}))
    if job.found["labelled"]:
        meaning = "The share of rows that is correct if the answer is always the commonest target of train."
        yield Metric("commonest_target", meaning, [*test, *validation])


def main_metric(rows: pd.DataFrame) -> str:
    return "correct" if (rows["metric"] == "correct").any() else "loss"


def blocks(results: Results) -> Iterator[Block]:
    drawn, note = _curves(results)
    text = f"Scores on the validation rows during training: means over {results.seeds}, with their intervals."
    yield Block("Learning curves", sentences(text, note), drawn)
    labelled, lines = main_metric(results.measurements) == "correct", []
    for cell, rows in results.cells.items():
        lines.append([results.names[cell]])
        for group, own in rows[rows["step"].isna() & (rows["metric"] == "loss")].groupby("group", sort=False):
            counts = [int(over.split()[0]) for over in own["averaged_over"]]
            line = [
                group,
                f"{sum(counts) / len(counts):,.0f} {own['averaged_over'].iloc[0].partition(' ')[2]}",
            ]
            if labelled:
                line += [
                    spread(by_seed(rows, str(group), "correct"), ".3f"),
                    mean_of(rows, str(group), "commonest_target", ".3f"),
                ]
            line.append(spread(own["value"], ".3f"))
            lines.append(line if labelled else [*line, mean_of(rows, str(group), "loss_ngram", ".3f")])
    yield Block(
        "Scores by group",
        "Of each run’s best model: means and ranges over "
        f"{results.seeds}."
        + (" The baseline always answers with the commonest target in training." if labelled else ""),
        columns=(
            "Group",
            "Scored on",
            *(("Correct", "Baseline", "Loss") if labelled else ("Loss", "N-gram model’s loss")),
        ),
        rows=lines,
        folded=True,
    )


def _curves(results: Results) -> tuple[list[Plot], str]:
    """For each cell, a figure for each kind of group: depth=1 and depth=2 share one."""
    during = results.measurements[results.measurements["step"].notna()]
    (cells, note), wanted, left_out = cell_panels(results, during), [], False
    for name, rows in cells:
        curves = rows[rows["metric"] == (metric := main_metric(rows))]
        if metric == "loss" and curves["step"].nunique() > 2:  # the first would flatten the rest
            curves = curves[curves["step"] > 0]
        if curves["group"].nunique() > 1:
            curves = curves[curves["group"] != "all"]
        for _, own in curves.groupby(
            curves["group"].str.extract("^(.*?)=", expand=False).fillna(""), sort=False
        ):
            groups = own["group"].unique()
            left_out |= len(groups) > _MOST_LINES
            wanted.append((name, own[own["group"].isin(groups[:_MOST_LINES])]))
    if left_out or len(wanted) > MOST_CELLS:
        note += " Some groups do not fit in the figures, and are in measurements.csv."

    def draw(ax: Any, rows: pd.DataFrame) -> None:
        plot_curves(rows, run="seed", ylabel=rows["metric"].iloc[0].capitalize(), ax=ax)

    return plots(wanted[:MOST_CELLS], draw, each=1), note.strip()


INSTRUMENT = Instrument("scores", 1, measure, blocks=blocks, metrics=metrics)

"""Loss and correctness by group: on the validation split during training, and on the test split after it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_curves
from formsense.trainers.files import read_json, read_table

from ...corpora import once, read_split
from ...instrument import Block, Instrument, Measurement, Metric, Run, validation_curves
from ...plan import Job, typical_config
from ...report.blocks import mean_of, spread
from ...report.panels import legend_inside, panels, wrapped
from ...results import Results, by_seed

_MEANINGS = {
    "correct": (
        "The share of rows for which the model, taking its likeliest token at each step, gives the target."
    ),
    "loss": (
        "Cross-entropy: how surprised the model is by each token that it predicts, in nats. Lower is better."
    ),
    "perplexity": "e to the power of the loss: among how many tokens the model is, in effect, choosing.",
}
_MOST_LINES, _MOST_PANELS = 7, 24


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
            yield Metric(name, meaning, validation, curve=True)
            yield Metric(name, meaning, [*test, *validation])
    if job.found["labelled"]:
        meaning = "The share of rows that is correct if the answer is always the commonest target of train."
        yield Metric("commonest_target", meaning, [*test, *validation])


def main_metric(rows: pd.DataFrame) -> str:
    return "correct" if (rows["metric"] == "correct").any() else "loss"


def blocks(results: Results) -> Iterator[Block]:
    figure, left_out = _curves(results)
    yield Block(
        "Learning curves",
        f"Scores on the validation rows during training: means over {results.seeds}. "
        + " ".join(
            f"“{name}” is {_MEANINGS[name][0].lower()}{_MEANINGS[name][1:]}"
            for name in dict.fromkeys(map(main_metric, results.cells.values()))
        )
        + (" Some groups do not fit in the figure, and are in measurements.csv." if left_out else ""),
        figure,
    )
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
            lines.append([*line, spread(own["value"], ".3f")])
    yield Block(
        "Scores by group",
        "Of each run’s best model, the one with the lowest validation loss: means and ranges over "
        f"{results.seeds}."
        + (" The baseline always answers with the commonest target in training." if labelled else ""),
        columns=("Group", "Scored on", *(("Correct", "Baseline") if labelled else ()), "Loss"),
        rows=lines,
        folded=len(lines) > 30,
    )


def _curves(results: Results) -> tuple[Figure, bool]:
    """For each cell, a panel for each kind of group: depth=1 and depth=2 share one."""
    wanted: list[tuple[Any, str, pd.DataFrame]] = []
    left_out = False
    for cell, rows in results.cells.items():
        metric = main_metric(rows)
        curves = rows[(rows["metric"] == metric) & rows["step"].notna()]
        if (
            metric == "loss" and curves["step"].nunique() > 2
        ):  # the loss before training would flatten the rest
            curves = curves[curves["step"] > 0]
        if curves["group"].nunique() > 1:
            curves = curves[curves["group"] != "all"]
        for _, own in curves.groupby(
            curves["group"].str.extract("^(.*?)=", expand=False).fillna(""), sort=False
        ):
            groups = own["group"].unique()
            left_out |= len(groups) > _MOST_LINES
            wanted.append((cell, metric, own[own["group"].isin(groups[:_MOST_LINES])]))
    figure, axes = panels(min(len(wanted), _MOST_PANELS), 2, (4.9, 3.0))
    for ax, (cell, metric, own) in zip(axes, wanted, strict=False):
        plot_curves(own, run="seed", ylabel=metric, title=wrapped(results.names[cell], 50), ax=ax)
        legend_inside(ax)
    return figure, left_out or len(wanted) > _MOST_PANELS


INSTRUMENT = Instrument("scores", 1, measure, blocks=blocks, metrics=metrics)

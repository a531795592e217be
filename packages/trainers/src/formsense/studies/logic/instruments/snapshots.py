"""The exemplar probe and the minimal pairs again, at each evaluation during training."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from formsense.probing import exemplar_probe
from formsense.trainers.runs.folder import open_run

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.panels import COLOURS, GREY, cell_panels, plots
from ...results import Results, seeds_phrase
from ..probes import all_probes, measured_rivals, members, occurring, planned_probes, title
from .pairs import PAIR_KINDS, pairs_and_judge, planned_kinds


def measure(run: Run) -> Iterator[Measurement]:
    from formsense.trainers.models import input_vectors
    from formsense.trainers.runs.snapshots import replay

    opened = open_run(run.folder)
    if not opened.config.snapshots:
        return
    (arities, classes), (_, scores) = occurring(run), pairs_and_judge(run, opened)
    for step in replay(run.folder, opened.model):
        yield from scores(opened.model, step, "snapshot_accuracy")
        vectors = input_vectors(opened.model)
        for probe, names in all_probes(arities).items():
            labels, rows = members(classes, names, opened.tokens)
            found = exemplar_probe(vectors[rows], labels, permutations=0, rng=run.seed)
            over = f"{len(found.fold_accuracies)} probe folds"
            yield Measurement(step, probe, "snapshot_accuracy", found.accuracy, over)


def blocks(results: Results) -> Iterator[Block]:
    own = results.measurements.query("metric == 'snapshot_accuracy'")
    if len(own := own[own["group"].isin([*measured_rivals(results.measurements), *PAIR_KINDS])]):
        text = (
            f"The probe and the pairs at each evaluation: the mean over {seeds_phrase(own)}, and their range."
        )
        panels, note = cell_panels(results, own)
        if any(rows.groupby("seed")["step"].max().nunique() > 1 for _, rows in panels):
            text += " Once the first run has stopped, each of the others goes on as a thin line."
        groups = sorted(own["group"].unique(), key=lambda name: name in PAIR_KINDS)
        drawn = plots(panels, lambda ax, rows: _tracked(ax, rows, groups))
        yield Block("Over training", f"{text} {note}".strip(), drawn)


def _tracked(ax: Any, rows: pd.DataFrame, groups: list[str]) -> None:
    """Drawn here, since a measure has to keep its colour in the panels that lack some of the others."""
    shortest = rows.groupby("seed")["step"].max().min()  # past it, a mean would jump whenever a run ends
    for index, group in enumerate(groups):
        if len(points := rows[rows["group"] == group]):
            curve = points[points["step"] <= shortest].groupby("step")["value"].agg(["mean", "min", "max"])
            colour, dash = COLOURS[index % len(COLOURS)], "--" if group in PAIR_KINDS else "-"
            label = PAIR_KINDS.get(group) or f"Probe: {title(group)}"
            ax.plot(curve.index, curve["mean"], color=colour, ls=dash, lw=1.5, label=label)
            ax.fill_between(curve.index, curve["min"], curve["max"], color=colour, alpha=0.15, lw=0)
            for _, run in points[points["step"] >= shortest].sort_values("step").groupby("seed"):
                if len(run) > 1:
                    ax.plot(run["step"], run["value"], color=colour, ls=dash, lw=0.6)
    ax.axhline(0.5, color=GREY, ls=":", lw=1, label="chance")
    ax.set(xlabel="Training step", ylabel="Accuracy", ylim=(0, 1.03))
    ax.legend()


def metrics(job: Job) -> Iterator[Metric]:
    if job.training.get("snapshots"):
        groups = [*planned_probes(job), *planned_kinds(job)]
        meaning = "The accuracy of the exemplar probe, or on a kind of minimal pair, during training."
        yield Metric("snapshot_accuracy", meaning, groups, curve=True, better="higher")


INSTRUMENT = Instrument("snapshots", 2, measure, blocks=blocks, metrics=metrics)

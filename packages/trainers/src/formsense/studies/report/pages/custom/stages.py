"""What the report says and shows of pretraining."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean
from typing import Any

import pandas as pd

from formsense.studies.builtin.custom.first_stage import LOSS, STEPS
from formsense.studies.records.display import Block
from formsense.studies.records.plan import PRETRAINING, Job
from formsense.studies.records.results import Results, curves_by_seed, through_both_stages
from formsense.studies.records.row_sets import in_words
from formsense.studies.report.curves import draw_curves
from formsense.studies.report.methods import either
from formsense.studies.report.panels import cell_panels, plots
from formsense.studies.report.scores import where
from formsense.studies.report.text import cite_cells, each_cell, listed, mean_of, number, sentences

_NOTABLE = 0.005  # the least share of rows that is worth a sentence
_MOST_TOLD = 3
_EMBEDDINGS = {
    "kept": "The embeddings and the output layer were kept for the second stage.",
    "new": "The embeddings and the output layer started afresh in the second stage.",
}


def _stages(results: Results) -> list[dict[str, Any]]:
    return [job.pretraining for job in results.plan.cells.values() if job.pretraining]


def point(results: Results) -> str:
    if not (steps := each_cell(results, PRETRAINING, STEPS.name)):
        return ""
    names = listed(dict.fromkeys(each["name"] for each in _stages(results)), "or", most=_MOST_TOLD)
    return (
        f"The models{where(results, list(steps), results.cells)} first had "
        f"{cite_cells(results, 'Steps of pretraining', steps, ',.0f')} steps on {names}. The baselines had "
        "only the second corpus."
    )


def cautions(results: Results) -> Iterator[str]:
    shares = defaultdict[str, dict[Any, list[float]]](lambda: defaultdict(list))
    for job in results.plan.jobs:
        for split, share in job.found.get(PRETRAINING, {}).get("overlap", {}).items():
            shares[split][job.cell].append(share)
    jobs = [job for job in results.plan.cells.values() if job.pretraining]
    if beyond := dict.fromkeys(in_words(name) for job in jobs for name in _longer_before(job)):
        yield (
            f"The first stage trained on longer rows than the second, so the length of the {listed(beyond)} "
            "rows is less new to a pretrained model."
        )
    for split, own in shares.items():
        if split != "validation" and (most := max(map(mean, own.values()))) >= _NOTABLE:
            yield (
                f"Up to {most:.1%} of the {in_words(split)} rows were trained on, in the first stage only. "
                "They count as unseen, but for a pretrained model memory is enough."
            )


def _longer_before(job: Job) -> list[str]:
    """The sets that go beyond the second stage's training rows, and not beyond the first's."""
    longest = job.found["longest"]
    first = job.found[PRETRAINING]["longest"]["train"]
    return [name for name in job.found["tests"] if longest["train"] < min(first, longest[name])]


def methods(results: Results) -> str:
    if not (stages := _stages(results)):
        return ""
    steps = [own.mean() for own in each_cell(results, PRETRAINING, STEPS.name).values()]
    kinds = dict.fromkeys(each["embeddings"] for each in stages)
    own = dict.fromkeys(f"{key} = {value}" for each in stages for key, value in each["training"].items())
    return sentences(
        f"{'All' if len(stages) == len(results.plan.cells) else 'Some'} models were first trained on "
        f"{either(each['name'] for each in stages)}, for a mean of {either(map(round, steps or [0]))} steps, "
        f"with the recipe’s settings{f' except for {listed(own)}' if own else ''}.",
        _EMBEDDINGS[next(iter(kinds))]
        if len(kinds) == 1
        else "Their embeddings were then kept, or started afresh.",
    )


def blocks(results: Results) -> Iterator[Block]:
    if not each_cell(results, PRETRAINING, STEPS.name):
        return
    rows = results.measurements
    is_shown = rows["metric"].isin([LOSS.name, STEPS.name]) | (
        (rows["metric"] == "loss") & (rows["group"] == "all")
    )
    panels, note = cell_panels(results, rows[is_shown])
    lines = []
    for cell, own in results.cells.items():
        stage = results.plan.cells[cell].pretraining or {"name": "none", "embeddings": "–"}
        first = [mean_of(own, PRETRAINING, STEPS.name, ",.0f"), mean_of(own, PRETRAINING, LOSS.name, ".3f")]
        second = results.runs["steps"][[job.cell == cell for job in results.plan.jobs]].mean()
        lines.append(
            [results.names[cell], stage["name"], *first, stage["embeddings"], number(second, ",.0f")]
        )
    text = sentences(
        "Validation loss through both stages, whose steps are counted on from the first. Each stage has a "
        f"corpus of its own, so their losses cannot be compared. The table has means over {results.seeds}.",
        note,
    )
    columns = "Condition", "First corpus", "Its steps", "Its loss", "Embeddings", "Steps of the second stage"
    yield Block("The two stages", text, plots(panels, _draw), columns, lines)


def _draw(ax: Any, rows: pd.DataFrame) -> None:
    curves = {
        "the study’s corpus": list(through_both_stages(rows, "all", "loss").values()),
        "first stage": list(curves_by_seed(rows, PRETRAINING, LOSS.name).values()),
    }
    drawn = {label: own for label, own in curves.items() if own}
    draw_curves(ax, drawn, ylabel="Loss", band=None, show_runs=True, legend=True)

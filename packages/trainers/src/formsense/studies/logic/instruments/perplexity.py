"""Perplexity during training, and of the best model."""

from collections.abc import Iterator
from typing import Any

from formsense.probing import plot_curves
from formsense.trainers.files import read_json

from ...instrument import Block, Instrument, Measurement, Metric, Run, causal_only, validation_curves
from ...plan import Job
from ...results import Results
from ..figures import grid, panel_title


def measure(run: Run) -> Iterator[Measurement]:
    yield from validation_curves(run, ("perplexity",), "validation tokens")
    done = read_json(run.folder / "done.json")
    for split in ("test", "validation"):
        yield Measurement(None, split, "perplexity", done[split]["perplexity"], f"{split} tokens")


def blocks(results: Results) -> Iterator[Block]:
    # Before training, perplexity is the size of the vocabulary, which would flatten the rest.
    if len(curves := results.measurements.query("metric == 'perplexity' and step > 0")):
        figure, places = grid(curves, 2.1)
        for ax, (cell, rows) in places:
            options: dict[str, Any] = {"ylabel": "Perplexity", "band": "range", "legend": False}
            plot_curves(rows, run="seed", title=panel_title(results.names, cell), ax=ax, **options)
        text = f"Validation perplexity: the mean over {results.seeds}, and their range."
        yield Block("Learning curves", text, figure)


def metrics(job: Job) -> list[Metric]:
    meaning = "Among how many tokens the model is, in effect, choosing. During training it is on validation."
    return [Metric("perplexity", meaning, curve=True), Metric("perplexity", meaning, ["test", "validation"])]


INSTRUMENT = Instrument("perplexity", 1, measure, blocks=blocks, skip=causal_only, metrics=metrics)

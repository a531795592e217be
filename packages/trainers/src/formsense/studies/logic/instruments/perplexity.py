"""Perplexity during training, and of the best model."""

from collections.abc import Iterator
from typing import Any

from formsense.probing import plot_curves
from formsense.trainers.files import read_json

from ...instrument import Block, Instrument, Measurement, Metric, Run, causal_only, validation_curves
from ...plan import Job
from ...report.panels import cell_panels, plots
from ...results import Results


def measure(run: Run) -> Iterator[Measurement]:
    yield from validation_curves(run, ("perplexity",), "validation tokens")
    done = read_json(run.folder / "done.json")
    for split in ("test", "validation"):
        yield Measurement(None, split, "perplexity", done[split]["perplexity"], f"{split} tokens")


def blocks(results: Results) -> Iterator[Block]:
    # Before training, perplexity is the size of the vocabulary, which would flatten the rest.
    if len(curves := results.measurements.query("metric == 'perplexity' and step > 0")):
        panels, note = cell_panels(results, curves)
        options: dict[str, Any] = {"run": "seed", "ylabel": "Perplexity", "band": "range", "legend": False}
        drawn = plots(panels, lambda ax, rows: plot_curves(rows, ax=ax, **options), sharey=False)
        text = f"Validation perplexity: the mean over {results.seeds}, and their range. {note}"
        yield Block("Learning curves", text.strip(), drawn, folded=True)


def metrics(job: Job) -> list[Metric]:
    meaning = "Among how many tokens the model is, in effect, choosing. During training it is on validation."
    return [
        Metric("perplexity", meaning, curve=True, better="lower"),
        Metric("perplexity", meaning, ["test", "validation"], better="lower"),
    ]


INSTRUMENT = Instrument("perplexity", 1, measure, blocks=blocks, skip=causal_only, metrics=metrics)

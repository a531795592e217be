"""The linear probes: a figure of each task by layer, and a table of the last layer."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from formsense.probing import plot_layers

from ..measures.layers import tasks
from ..records.display import Block
from ..records.plan import Cell
from ..records.results import LAST_LAYER, Results, by_seed
from .panels import cell_panels, plots
from .text import mean_of, number, sentences

_TEXTS = {
    "operator": "A linear probe reads which two-place connective it is from the state at the operator, for "
    "synonyms and sentences that it was not trained on. With few synonyms an untrained model can fall below "
    "chance, so a gain over it counts only where the trained one is above chance too.",
    "satisfiable": "A linear probe reads from the state at a sentence’s last token whether the sentence can "
    "be true. The sentences are fresh draws from the grammar, in pairs of equal size. Surface cues other "
    "than size remain, so judge the trained model against the untrained one.",
    "word-class": "A linear probe reads a word’s class from the state at that word, for words and sentences "
    "that it was not trained on.",
}

_OF_A_GROUP = (
    "A linear probe reads a row’s group from the state at the last token of its text or source. A group may "
    "show in a row’s length or in one word, so judge the trained model against the untrained one."
)
_HEADINGS = ("Accuracy", "Untrained accuracy", "Compression", "Untrained compression", "Bits")


def layers_blocks(results: Results) -> Iterator[Block]:
    planned = {cell: tasks(results.plan.cells[cell]) for cell in results.cells}
    titles = {task: title for own in planned.values() for task, title in own.items()}
    if not titles:
        return
    rows = results.measurements
    rows = rows[rows["metric"].isin(["accuracy", "control_accuracy", "chance"])]
    for task, title in titles.items():
        if len(own := rows[rows["group"].str.startswith((f"{task}/trained/", f"{task}/untrained/"))]):
            panels, note = cell_panels(results, own)
            text = sentences(
                _TEXTS.get(task, _OF_A_GROUP),
                "A state is the vector that a layer holds for a token, and layer 0 is the input. The control "
                "task has arbitrary labels, and shows what the probe can learn by itself.",
                f"Lines are means over {results.seeds}, and each faint point is one seed.",
                note,
            )
            yield Block(f"{title} by layer", text, plots(panels, _by_layer), folded=True)
    text = (
        "Means over the seeds that had enough items to probe. Bits are what it costs to send the right "
        "labels to someone who has the model’s states and learns a probe as they arrive. Compression is "
        "how many times cheaper that is than guessing."
    )
    lines = [
        _line(results, cell, task, title) for cell, own in planned.items() for task, title in own.items()
    ]
    columns = "Condition", "Probe", "Seeds", *_HEADINGS
    yield Block("Linear probes at the last layer", text, columns=columns, rows=lines, folded=True)


def _line(results: Results, cell: Cell, task: str, title: str) -> list[Any]:
    rows = results.cells[cell]
    groups = [f"{task}/{weights}{LAST_LAYER}" for weights in ("trained", "untrained")]
    means = [mean_of(rows, group, metric) for metric in ("accuracy", "compression") for group in groups]
    bits = by_seed(rows, groups[0], "description_length")
    return [results.names[cell], title, len(bits), *means, number(bits.mean(), ".0f")]


def _by_layer(ax: Any, rows: pd.DataFrame) -> None:
    table = rows.pivot_table("value", ["seed", "group"], "metric").reset_index()
    parts = table["group"].str.rsplit("/", n=2)
    table = table.assign(weights=parts.str[1], layer=parts.str[2].astype(int))
    plot_layers(table, ax=ax)

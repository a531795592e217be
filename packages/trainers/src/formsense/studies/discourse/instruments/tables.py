"""Rung 2: each connective's truth table, read off the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.panels import COLOURS, GREY, cell_panels, plots
from ...report.text import sentences
from ...results import Results
from ..design import TESTED
from ..ladder import Test
from ..reading import questions, scores_of

TEST = Test(
    "truth_table",
    "Rung 2, truth tables",
    "How often the truth tables of all the two-place connectives are read rightly together.",
    ("control", "untrained", "polarity"),
    ("memory", "ideal"),
    chance=None,
)
_VALUES = ("FF", "FT", "TF", "TT")


def _relative(ending: str, scores: np.ndarray) -> np.ndarray:
    """Each world's weight as a share of the best world's. The baselines give counts, not logarithms."""
    if ending == "_polarity":
        scores = scores - scores.min(1, keepdims=True)
    weights = scores if ending in ("_polarity", "_memory") else np.exp(scores)
    return weights / np.maximum(weights.max(1, keepdims=True), np.finfo(float).tiny)


def measure(run: Run) -> Iterator[Measurement]:
    items = questions(run, "tables")
    names = list(dict.fromkeys(item[0]["connective"] for item in items))
    true = np.array([[each["true"] for each in item] for item in items])
    over = f"{len(items) // len(names)} choices of symbols and synonyms"
    weights = {end: _relative(end, own) for end, own in scores_of(run, items, ("polarity", "memory")).items()}
    for ending, own in weights.items():
        right = ((own > 0.5) == true).reshape(-1, 4 * len(names)).all(1)
        yield Measurement(None, "all", f"truth_table{ending}", right.mean(), over)
    for metric, own in (("weight", weights[""]), ("weight_untrained", weights["_untrained"]), ("true", true)):
        for name, row in zip(names, own.reshape(-1, len(names), 4).mean(0), strict=True):
            for values, weight in zip(_VALUES, row, strict=True):
                yield Measurement(None, f"{name} {values}", metric, weight, over)


def _draw(ax: Any, rows: pd.DataFrame) -> None:
    means = rows.pivot_table("value", "group", "metric", sort=False)
    names = list(dict.fromkeys(group.split()[0] for group in means.index))
    places = pd.Series(np.arange(len(means)) * 1.0 + np.arange(len(means)) // 4 * 0.7, means.index)
    for true, colour in ((1, COLOURS[5]), (0, COLOURS[4])):
        own = means[means["true"] == true]
        ax.bar(
            places[own.index], own["weight"], color=colour, label=f"sentence is {'true' if true else 'false'}"
        )
    seeds = rows[rows["metric"] == "weight"]
    ax.plot(places[seeds["group"]], seeds["value"], "k.", ms=1.5, label="one seed")
    ax.plot(
        places,
        means["weight_untrained"],
        "D",
        color=GREY,
        mfc="none",
        ms=2.5,
        mew=0.5,
        label="untrained model",
    )
    ax.axhline(0.5, color=GREY, ls=":", lw=1)
    ax.set_xticks(places, ["\n".join(group.split()[1]) for group in means.index])
    ax.secondary_xaxis(-0.3).set_xticks(places.to_numpy().reshape(-1, 4).mean(1), names)
    ax.child_axes[0].tick_params(length=0)
    ax.child_axes[0].spines["bottom"].set_visible(False)
    ax.set(ylabel="Relative probability", ylim=(0, 1.05))
    ax.legend()


def blocks(results: Results) -> Iterator[Block]:
    rows = results.measurements
    panels, note = cell_panels(results, rows[rows["metric"].isin(["weight", "weight_untrained", "true"])])
    text = sentences(
        "A text first gives the value of every symbol, by saying it or its negation. How probable is “( x "
        "AND y )” next? A bar is that probability as a share of the highest of the four, and the letters "
        "under it are the values of x and y. On the evaluation corpus it is the probability of the answer T. "
        "A bar above the dotted line is read as “true”. The score is how often every table is read rightly, "
        "so a model that treats two connectives alike gets 0. These short sentences all occur in training, "
        "and so memory can pass.",
        note,
    )
    yield Block(TEST.title, text, [*plots(panels, _draw, height=1.35), TEST.plot(results)])
    yield from TEST.table(results)


def metrics(job: Job) -> Iterator[Metric]:
    yield from TEST.metrics()
    meaning = (
        "The probability of a connective’s sentence in this world, as a share of that in the best world."
    )
    yield Metric("weight", meaning, ["…"], untrained="weight_untrained", better="neither")
    yield Metric("weight_untrained", "“weight” for the untrained model.", ["…"], better="neither")
    yield Metric(
        "true", "1 if the connective is true of these values, and otherwise 0.", ["…"], better="neither"
    )


INSTRUMENT = Instrument(
    "tables", 1, measure, lambda results: TEST.compare(results, TESTED), blocks, metrics=metrics
)

"""Figures of a few panels with one legend, each as wide as a paper's column."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..instrument import Plot
from ..plan import CELL
from ..results import Results, by_cell

COLUMN = 3.03  # inches, on a page of the ACL's journals and conferences
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
GREY = "#666666"
MOST_CELLS = 12  # a study with more is a large sweep
_PER_FIGURE = 4
_LINE = 0.125  # inches, for a line of text

Panel = tuple[str, pd.DataFrame]  # a title, and the measurements under it


def wrapped(text: str, width: int) -> str:
    """A user's label, on as many lines as a figure has room for."""
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def cell_panels(results: Results, rows: pd.DataFrame, sample: int = _PER_FIGURE) -> tuple[list[Panel], str]:
    """A panel for each cell of `rows`. A large sweep gets a sample, and a sentence that says so."""
    found = list(by_cell(rows))
    note = ""
    if len(found) > MOST_CELLS:
        note = (
            f"Of {len(found):,} conditions, {sample} are drawn, at even steps through the study file’s lists."
        )
        found = [found[round(index * (len(found) - 1) / (sample - 1))] for index in range(sample)]
    return [(results.names[cell], own) for cell, own in found], note


def plots(
    panels: Sequence[Panel],
    draw: Callable[[Any, pd.DataFrame], object],
    *,
    height: float = 1.15,
    each: int = _PER_FIGURE,
    sharey: bool = True,
) -> list[Plot]:
    """`draw` fills a panel's axes. A figure has `each` panels, two across."""
    return [_plot(panels[at : at + each], draw, height, sharey) for at in range(0, len(panels), each)]


def _plot(
    panels: Sequence[Panel], draw: Callable[[Any, pd.DataFrame], object], height: float, sharey: bool
) -> Plot:
    across = min(2, len(panels))
    down, titles = math.ceil(len(panels) / across), [wrapped(title, 44 // across) for title, _ in panels]
    above = _LINE * (1 + max(title.count("\n") for title in titles))
    figure = Figure(
        (COLUMN, down * (height * (1.4 if across == 1 else 1) + above) + 0.2), layout="constrained"
    )
    axes: list[Any] = list(figure.subplots(down, across, squeeze=False, sharey=sharey).flat)
    for index, (ax, title, (_, rows)) in enumerate(zip(axes, titles, panels, strict=False)):
        draw(ax, rows)
        ax.set_title(title, loc="left", parse_math=False, fontsize=ax.get_xticklabels()[0].get_fontsize())
        ax.spines[["top", "right"]].set_visible(False)
        if across > 1 and isinstance(ax.xaxis.get_major_locator(), MaxNLocator):
            ax.locator_params(nbins=3)
        if index % across:
            ax.set_ylabel("")
        if index + across < len(panels):
            ax.set_xlabel("")
    for spare in axes[len(panels) :]:
        spare.remove()
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        if legend := ax.get_legend():
            entries |= dict(
                zip((text.get_text() for text in legend.texts), legend.legend_handles, strict=True)
            )
            legend.remove()
    return Plot(legend_below(figure, entries), tidy(pd.concat([rows for _, rows in panels])))


def tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """For a figure's CSV file: measurements, less the columns that say nothing."""
    table = rows[[column for column in (*CELL, "seed", "step", "group", "metric", "value") if column in rows]]
    table = table.drop(
        columns=[name for name in table if table[name].isna().all() or (table[name] == "").all()]
    )
    return table.astype({name: "Int64" for name in ("seed", "step") if name in table})


def legend_below(figure: Figure, entries: dict[str, Any]) -> Figure:
    if entries:
        labels = [wrapped(label, 44) for label in entries]
        columns = max(1, int(58 / (7 + max(map(len, labels)))))
        look: dict[str, Any] = {
            "frameon": False,
            "columnspacing": 1,
            "handlelength": 1.6,
            "handletextpad": 0.5,
        }
        # The texts go in afterwards, because matplotlib drops a label that starts with an underscore.
        box = figure.legend(
            entries.values(), "." * len(labels), loc="outside lower center", ncols=columns, **look
        )
        for text, label in zip(box.texts, labels, strict=True):
            text.set(text=label, parse_math=False)
        lines = math.ceil(sum(1 + label.count("\n") for label in labels) / columns)
        figure.set_figheight(figure.get_figheight() + 1.2 * _LINE * lines)
    return figure

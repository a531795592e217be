"""Figures of a few panels with one legend, each as wide as a paper's column."""

import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from ..records.display import Plot
from ..records.plan import CELL
from ..records.results import Results, by_cell

COLUMN = 3.03  # inches, on a page of the ACL's journals and conferences
MOST_CELLS = 12  # a study with more is a large sweep
_PER_FIGURE = 4
_LINE = 0.125  # inches, for a line of text

Panel = tuple[str, pd.DataFrame]  # a title, and the measurements under it


def wrapped(text: str, inches: float, size: Any = "xtick.labelsize") -> str:
    """A user's label, on as many lines as it needs at a size of matplotlib's settings, and at most five."""
    font = FontProperties(size=rcParams[size])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # drawing will say if the font lacks a letter
        for letters in range(round(72 * inches / (0.45 * font.get_size_in_points())), 3, -1):
            lines = _lines(text, letters)
            widths = (text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)
            if max(widths, default=0) <= 72 * inches:
                return "\n".join(lines)
    return text[:3]


def _lines(text: str, letters: int) -> list[str]:
    """A name such as depth=very_deep breaks after its signs, sooner than within a word."""
    lines = [""]
    for piece in re.findall(rf"[^\s=_-]{{1,{letters}}}[\s=_-]?|.", text):
        if len(lines[-1] + piece.rstrip()) > letters and lines[-1]:
            lines.append("")
        lines[-1] += piece
    lines = [line.strip() for line in lines]
    return lines if len(lines) <= 5 else [*lines[:4], f"{lines[4][:-1]}…"]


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
    down = math.ceil(len(panels) / across)
    titles = [wrapped(title, 2.3 if across == 1 else 1.05) for title, _ in panels]
    above = _LINE * (1 + max(title.count("\n") for title in titles))
    figure = Figure(
        (COLUMN, down * (height * (1.4 if across == 1 else 1) + above) + 0.2), layout="constrained"
    )
    axes: list[Any] = list(figure.subplots(down, across, squeeze=False, sharey=sharey).flat)
    for index, (ax, title, (_, rows)) in enumerate(zip(axes, titles, panels, strict=False)):
        draw(ax, rows)
        ax.set_title(title, loc="left", parse_math=False, fontsize=rcParams["xtick.labelsize"])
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
        labels = [wrapped(label, 2.5, "legend.fontsize") for label in entries]
        columns = max(1, int(52 / (6 + max(map(len, labels)))))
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

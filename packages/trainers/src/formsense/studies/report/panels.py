"""Grids of axes with one legend."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito


def wrapped(text: str, width: int) -> str:
    """A user's label, on as many lines as a figure has room for."""
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def panels(count: int, columns: int, size: tuple[float, float], **shared: bool) -> tuple[Figure, list[Any]]:
    """A grid of `count` axes, each of about `size` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.3), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def plot_seeds(
    ax: Any, sides: list[tuple[str, list[float]]], ylabel: str, title: str, *, joined: bool = False
) -> None:
    """For each label, a point for each seed and a bar at their mean. `joined` links the points of a seed."""
    values = [side for _, side in sides]
    across = [place + np.linspace(-0.2, 0.2, len(side) + 2)[1:-1] for place, side in enumerate(values)]
    if joined:
        ax.plot(across, values, color="0.75", lw=0.6, zorder=1)
    for place, (x, y) in enumerate(zip(across, values, strict=True)):
        ax.scatter(x, y, s=20, c=COLOURS[place], edgecolors="white", lw=0.3, zorder=3)
        ax.hlines(np.mean(y), place - 0.3, place + 0.3, color="black", lw=1.2, zorder=2)
    ax.set_xticks(
        range(len(sides)), [wrapped(label, 56 // len(sides)) for label, _ in sides], parse_math=False
    )
    ax.set_xlim(-0.5, len(sides) - 0.5)
    ax.set_ylabel(wrapped(ylabel, 28), fontsize=9, parse_math=False)
    ax.set_title(title, fontsize=10, loc="left", parse_math=False)
    ax.tick_params(labelsize=8)
    ax.spines[["top", "right"]].set_visible(False)


def legend_inside(ax: Any) -> None:
    """For panels whose lines differ, and which have no room for a legend beside them."""
    legend = ax.get_legend()
    legend.set_bbox_to_anchor(None)
    legend.set_loc("best")
    legend.set_in_layout(False)
    for text in legend.texts:
        text.set(text=wrapped(text.get_text(), 50), fontsize=7)


def legend_below(figure: Figure) -> Figure:
    """Replace the panels' legends, which repeat each other, with one under the whole figure."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        if legend := ax.get_legend():
            entries |= {
                text.get_text(): handle
                for text, handle in zip(legend.texts, legend.legend_handles, strict=True)
            }
            legend.remove()
    width = figure.get_figwidth() * 11 // (6 + max(map(len, entries)))
    options: dict[str, Any] = {"ncols": max(1, int(width)), "frameon": False, "fontsize": 8}
    box = figure.legend(list(entries.values()), list(entries), loc="outside lower center", **options)
    for text in box.texts:
        text.set_parse_math(False)
    return figure

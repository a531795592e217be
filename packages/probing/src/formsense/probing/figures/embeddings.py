"""Figures of input embeddings: the exemplar probe across seeds, and principal components."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .. import checks
from ..curves import need_columns
from ..errors import ProbingError
from ..probes.projection import pca
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_probe_accuracy(
    table: pd.DataFrame,
    *,
    x: str = "corpus",
    hue: str | None = "model",
    value: str = "accuracy",
    untrained: str | None = "untrained",
    chance: float | None = None,
    ylabel: str = "Probe accuracy",
    title: str | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """Box plots from a table with one row per seed: every seed a point, its untrained control a grey cross.

    `x`, `hue`, `value` and `untrained` name columns. The default `hue` and `untrained` may be absent, and
    `chance` defaults to the table's column of that name.

    - `table`: a data frame.
    - `ylabel`: the label of the vertical axis.
    - `title`: a heading for the plot.
    - `legend`: whether to draw a legend.
    - `ax`: matplotlib axes to draw on. By default there is a new figure.

    Returns the matplotlib figure.
    """
    hue = None if hue == "model" and hue not in table else hue
    untrained = None if untrained == "untrained" and untrained not in table else untrained
    need_columns(table, [name for name in (x, hue, value, untrained) if name])
    if chance is None and "chance" in table:
        if table["chance"].nunique() > 1:
            raise ProbingError("The table mixes probes with different chance levels. Draw one at a time.")
        chance = float(table["chance"].iloc[0])
    places, place = checks.labelled(table[x], x, len(table))
    series, member = checks.labelled(table[hue] if hue else ["trained"] * len(table), "hue", len(table))
    scores = checks.numbers(table[value], value, ndim=1, shape="a column of numbers")
    ax = style.axes(ax, 2.4, wide=len(places) * len(series) > 12)
    slot = 0.84 / len(series)
    width = min(0.8 * slot, 0.4)
    entries: dict[int, tuple[Any, Any]] = {}
    for i, j in sorted(set(zip(place.tolist(), member.tolist(), strict=True))):
        rows = (place == i) & (member == j)
        centre, colour = i + (j - (len(series) - 1) / 2) * slot, style.colour(j)
        line = {"color": colour, "linewidth": 0.9}
        ax.boxplot(
            scores[rows],
            positions=[centre],
            widths=width,
            showfliers=False,
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": colour + "26", "edgecolor": colour, "linewidth": 0.9},
            medianprops={"color": colour, "linewidth": 1.6},
            whiskerprops=line,
            capprops=line,
        )
        spread = centre + np.linspace(-0.45, 0.45, rows.sum() + 2)[1:-1] * width
        points = ax.scatter(
            spread, scores[rows], s=16, c=colour, marker=style.marker(j), edgecolors="white", lw=0.3, zorder=4
        )
        entries[j] = points, series[j]
        if untrained:
            crosses = ax.scatter(
                spread, table[untrained][rows], s=10, c=style.GREY, marker="x", lw=0.7, zorder=3
            )
            entries[len(series)] = crosses, "untrained"
    if chance is not None:
        entries[len(series) + 1] = ax.axhline(chance, color=style.GREY, ls=":", lw=1, zorder=1), "chance"
    names = [str(name) for name in places]
    crowded = 0.55 * style.size_of("xtick.labelsize") * max(map(len, names)) * len(names) > (
        72 * ax.bbox.width / ax.figure.dpi
    )
    slant: Any = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(places)), names, parse_math=False, **slant)
    ax.set_xlim(-0.5, len(places) - 0.5)
    if scores.min() >= 0 and scores.max() <= 1:
        ax.set_ylim(0, 1.04)
    ax.grid(axis="y", color="#EBEBEB", lw=0.6)
    ordered = [entries[key] for key in sorted(entries)]
    return style.finish(ax, ordered, xlabel=x[:1].upper() + x[1:], ylabel=ylabel, title=title, legend=legend)


def plot_pca(
    vectors: ArrayLike,
    labels: ArrayLike,
    *,
    tokens: Sequence[str] | None = None,
    normalize: bool = False,
    title: str | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """The first two principal components, coloured by class. `tokens` are written beside their points.

    - `vectors`, `labels`: a matrix with a row for each word, and each word's class.
    - `normalize`: keep only the vectors' directions, as a cosine does.
    - `title`: a heading for the plot.
    - `legend`: whether to draw a legend.
    - `ax`: matplotlib axes to draw on. By default there is a new figure.

    Returns the matplotlib figure.
    """
    checks.same_order(vectors=vectors, labels=labels)
    projection = pca(vectors, normalize=normalize)
    points = projection.coordinates
    classes, codes = checks.labelled(labels, "labels", len(points))
    if tokens is not None and len(tokens) != len(points):
        raise ProbingError(f"There are {len(points)} vectors but {len(tokens)} tokens.")
    wide = tokens is not None and len(tokens) > 20
    ax = style.axes(ax, 4.4 if wide else 2.8, wide=wide)
    entries = []
    for code, name in enumerate(classes):
        x, y = points[codes == code].T
        dots = ax.scatter(
            x, y, s=30, c=style.colour(code), marker=style.marker(code), edgecolors="white", lw=0.4
        )
        entries.append((dots, name))
    ax.margins(0.12)
    ax.set_aspect("equal", adjustable="datalim")  # distances mean the same along both components
    first, second = (f"PC{i + 1} ({share:.0%} of variance)" for i, share in enumerate(projection.explained))
    figure = style.finish(ax, entries, xlabel=first, ylabel=second, title=title, legend=legend)
    if tokens is not None:
        with style.one_font_note():
            figure.draw_without_rendering()  # settles the layout, and so where the points are on the page
            _name_points(ax, points, [str(token) for token in tokens])
    return figure


def _name_points(ax: Axes, points: np.ndarray, names: list[str]) -> None:
    """Put each name in the nearest place that covers the least, with a line to its point unless beside it."""
    per_point = ax.figure.dpi / 72
    centres = ax.transData.transform(points) / per_point
    frame = ax.bbox.get_points() / per_point
    taken = [np.array([*centre, 3.5, 3.5]) for centre in centres]  # boxes, as centre and half sizes
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ways = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (5, 1))
    reaches = np.repeat([5.0, 12.0, 20.0, 30.0, 42.0], len(angles))[:, None]
    for name, point, centre in zip(names, points, centres, strict=True):
        look: Any = {"textcoords": "offset points", "ha": "center", "va": "center", "parse_math": False}
        text = ax.annotate(
            name, point, xytext=(0, 0), fontsize=style.size_of("xtick.labelsize"), in_layout=False, **look
        )
        half = np.array(text.get_window_extent().size) / per_point / 2 + 0.5
        offsets = ways * reaches + np.clip(1.5 * ways, -1, 1) * half
        places, boxes = centre + offsets, np.array(taken)
        overlap = (boxes[:, 2:] + half - np.abs(places[:, None] - boxes[:, :2])).clip(0).prod(axis=2)
        outside = ((places - half < frame[0]) | (places + half > frame[1])).any(axis=1)
        best = int(np.argmin(overlap.sum(axis=1) + 1e6 * outside))
        text.set_position(offsets[best])
        taken.append(np.concatenate([places[best], half]))
        if best not in (0, len(angles) // 2):  # anywhere but right beside it
            line = {"arrowstyle": "-", "lw": 0.4, "color": style.GREY, "shrinkA": 0, "shrinkB": 2}
            ax.annotate("", point, xytext=ways[best] * reaches[best], arrowprops=line, **look)

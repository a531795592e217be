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
from ..projection import pca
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
    ax = style.axes(ax, (min(12.0, 2.8 + len(places) * max(0.95, 0.36 * len(series))), 2.9))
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
    ax.set_xticks(range(len(places)), [str(name) for name in places], parse_math=False)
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
    """The first two principal components, coloured by class. `tokens` are written beside their points."""
    projection = pca(vectors, normalize=normalize)
    points = projection.coordinates
    classes, codes = checks.labelled(labels, "labels", len(points))
    if tokens is not None and len(tokens) != len(points):
        raise ProbingError(f"There are {len(points)} vectors but {len(tokens)} tokens.")
    ax = style.axes(ax, (4.4, 3.2) if tokens is None else (5.6, 4.2))
    entries = []
    for code, name in enumerate(classes):
        x, y = points[codes == code].T
        dots = ax.scatter(
            x, y, s=30, c=style.colour(code), marker=style.marker(code), edgecolors="white", lw=0.4
        )
        entries.append((dots, name))
    for token, (x, y) in zip(() if tokens is None else tokens, points, strict=False):
        ax.annotate(
            str(token), (x, y), xytext=(3, 3), textcoords="offset points", fontsize=7, parse_math=False
        )
    ax.margins(0.12)
    ax.set_aspect("equal", adjustable="datalim")  # distances mean the same along both components
    first, second = (f"PC{i + 1} ({share:.0%} of variance)" for i, share in enumerate(projection.explained))
    return style.finish(ax, entries, xlabel=first, ylabel=second, title=title, legend=legend)

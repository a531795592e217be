"""Learning curves with bands across seeds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..checks import Floats
from ..curves import Runs, as_curves, from_table
from ..errors import ProbingError
from ..significance.clusters import ClusterTest
from ..significance.permutation import t_beyond
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BANDS = {"ci": "95% CI of the mean", "sd": "± 1 SD", "range": "range of seeds"}


def plot_curves(
    curves: pd.DataFrame | Mapping[str, Runs],
    *,
    steps: ArrayLike | None = None,
    run: str = "run",
    group: str = "group",
    step: str = "step",
    value: str = "value",
    band: str | None = "ci",
    show_runs: bool = False,
    clusters: ClusterTest | None = None,
    criterion: float | None = None,
    xlabel: str = "Training step",
    ylabel: str = "Accuracy",
    title: str | None = None,
    legend: bool = True,
    colours: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Each group's mean across seeds, from a tidy table or from {group: seeds x steps}.

    `band` is "ci" (pointwise, Student's t), "sd", "range" or None. Once a group's first run has ended, its
    mean goes on as a thin line without a band, because the runs that last longest are not a fair sample.
    The significant clusters of `clusters`, which must have been given the same steps, are shaded.

    - `curves`: the table or dictionary.
    - `steps`: the training step of each column. By default the columns count from 0.
    - `run`, `group`, `step`, `value`: the names of the table's columns.
    - `show_runs`: whether each seed gets a thin line too.
    - `criterion`: a value at which to draw a line.
    - `xlabel`, `ylabel`: the labels of the axes.
    - `title`: a heading for the plot.
    - `legend`: whether to draw a legend.
    - `colours`: a matplotlib colour for each group. By default they go by the groups' order.
    - `ax`: matplotlib axes to draw on. By default there is a new figure.

    Returns the matplotlib figure.
    """
    if band is not None and band not in BANDS:
        raise ProbingError(f"band must be 'ci', 'sd', 'range' or None, not {band!r}.")
    if isinstance(curves, pd.DataFrame):
        groups = {
            name: list(runs.values()) for name, runs in from_table(curves, run, group, step, value).items()
        }
    else:
        groups = {name: as_curves(runs, str(name), steps) for name, runs in curves.items()}
    if not groups:
        raise ProbingError("There are no curves to draw.")
    ax = style.axes(ax, 2.0)
    entries: list[tuple[Any, Any]] = []
    notes: dict[str, Any] = {}
    every = np.concatenate([curve.values for runs in groups.values() for curve in runs])
    limits = (0, 1) if every.min() >= 0 and every.max() <= 1 else (-np.inf, np.inf)
    for index, (name, runs) in enumerate(groups.items()):
        colour = (colours or {}).get(name) or style.colour(index)
        dash = style.DASHES[index % len(style.DASHES)]
        grid = np.unique(np.concatenate([curve.steps for curve in runs]))
        values = np.array([np.interp(grid, c.steps, c.values, left=np.nan, right=np.nan) for c in runs])
        mean, full = np.nanmean(values, axis=0), ~np.isnan(values).any(axis=0)
        for curve in runs if show_runs else ():
            ax.plot(curve.steps, curve.values, color=colour, lw=0.4, alpha=0.3)
        dot = style.marker(index) if full.sum() == 1 else ""
        (line,) = ax.plot(grid[full], mean[full], color=colour, ls=dash, lw=1.5, marker=dot, zorder=3)
        entries.append((line, f"{name} (n = {len(runs)})"))
        if not full.all():
            partial = np.convolve(~full, [1, 1, 1])[1:-1] > 0  # with a neighbour, so that the lines join
            ax.plot(grid, np.where(partial, mean, np.nan), color=colour, lw=0.6, zorder=3)
            notes["mean of remaining runs"] = ax.plot([], [], color=style.GREY, lw=0.6)[0]
        if band and len(runs) > 1 and full.any():
            low, high = np.clip(band_edges(values[:, full], band), *limits)
            ax.fill_between(grid[full], low, high, color=colour, alpha=0.2, lw=0)
            notes[BANDS[band]] = ax.fill_between([], [], [], color=style.GREY, alpha=0.35, lw=0)
    if clusters is not None:
        edges = np.array(clusters.steps)
        edges = np.concatenate([edges[:1], (edges[:-1] + edges[1:]) / 2, edges[-1:]])
        for cluster in clusters.clusters:
            if cluster.p_value <= clusters.level:
                span = ax.axvspan(
                    edges[cluster.start], edges[cluster.stop], color="#F0E442", alpha=0.25, lw=0
                )
                span.set_zorder(0)
                notes[f"cluster, p ≤ {clusters.level:.2g}"] = span
    if criterion is not None:
        notes[f"criterion {criterion:g}"] = ax.axhline(criterion, color=style.GREY, ls=":", lw=1)
    ax.margins(x=0.01)
    ax.grid(axis="y", color="#EBEBEB", lw=0.6)
    entries += [(artist, text) for text, artist in notes.items()]
    return style.finish(ax, entries, xlabel=xlabel, ylabel=ylabel, title=title, legend=legend)


def band_edges(values: Floats, band: str) -> Floats:
    """The lower and upper edge for a seeds x steps array."""
    if band == "range":
        return np.array([values.min(axis=0), values.max(axis=0)])
    reach = values.std(axis=0, ddof=1)
    if band == "ci":
        reach *= t_beyond(0.025, len(values) - 1) / np.sqrt(len(values))
    return np.array([values.mean(axis=0) - reach, values.mean(axis=0) + reach])

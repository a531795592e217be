"""The attitude study's figures, from its measurements."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_curves

from ..report.panels import legend_below, panels
from ..results import by_cell, by_seed
from .contrasts import curves


def by_group(
    measurements: pd.DataFrame,
    names: dict[Any, str],
    groups: Sequence[str],
    metric: str,
    ylabel: str,
    *,
    show_baseline: bool = False,
) -> Figure:
    """A panel for each dataset, with a line for each group."""
    found = [(cell, rows) for cell, rows in by_cell(measurements) if (rows["metric"] == metric).any()]
    figure, axes = panels(len(found), 3, (6.4, 2.9) if len(found) == 1 else (3.3, 2.3), sharey=True)
    for ax, (cell, rows) in zip(axes, found, strict=True):
        lines = {group.partition("=")[2]: runs for group in groups if (runs := curves(rows, group, metric))}
        plot_curves(lines, ylabel=ylabel, title=names[cell].replace(", ", "\n"), show_runs=True, ax=ax)
        if len(baseline := by_seed(rows, "all", "verb_only_baseline")) and show_baseline:
            ax.axhline(baseline.mean(), color="0.4", lw=0.8, ls=":")
        ax.set_ylim(-0.02, 1.02)
    return legend_below(figure)


def by_condition(rows: pd.DataFrame, columns: int, width: float) -> Figure:
    groups = [group for group in rows["group"].unique() if group.startswith("condition=")]
    figure, axes = panels(len(groups), columns, (width, 1.25), sharex=True, sharey=True)
    for ax, group in zip(axes, groups, strict=True):
        title = group.partition("=")[2]
        plot_curves({title: curves(rows, group)}, xlabel="", ylabel="", title=title, legend=False, ax=ax)
        ax.set_ylim(-0.04, 1.04)
    figure.supxlabel("Training step", fontsize=9)
    figure.supylabel("Correct", fontsize=9)
    return figure

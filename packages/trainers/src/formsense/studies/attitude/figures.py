"""The attitude study's figures of correctness during training."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_curves

from ..instrument import Block, Plot
from ..report.panels import COLUMN, GREY, cell_panels, plots, tidy, wrapped
from ..report.text import sentences
from ..results import Results, by_seed
from .contrasts import curves


def by_group(
    results: Results,
    title: str,
    text: str,
    groups: Sequence[str],
    *,
    metric: str = "correct",
    baseline: str = "",
    folded: bool = False,
) -> Block:
    """A panel for each dataset, with a line for each group."""

    def draw(ax: Any, rows: pd.DataFrame) -> None:
        lines = {group.partition("=")[2]: runs for group in groups if (runs := curves(rows, group, metric))}
        plot_curves(lines, ylabel=f"Share {metric.rpartition('_')[2]}", show_runs=True, ax=ax)
        if len(level := by_seed(rows, "all", baseline)):
            ax.axhline(level.mean(), color=GREY, lw=0.8, ls=":")
        ax.set_ylim(-0.02, 1.02)

    rows = results.measurements
    shown = rows["group"].isin(groups) & (rows["metric"] == metric)
    panels, note = cell_panels(
        results,
        rows[shown | (rows["metric"] == baseline) & (rows["group"] == "all")],
        sample=2 if folded else 4,
    )
    text = sentences(
        text.strip(),
        f"Bold lines are means over {results.seeds}, and faint ones single seeds.",
        baseline and "The grey dotted line is a baseline that sees only the verb.",
        note,
    )
    return Block(title, text, plots(panels, draw), folded=folded)


def by_condition(results: Results, title: str, text: str) -> Block:
    """A map for each dataset: kinds of row down, and training across."""
    rows = results.measurements
    panels, note = cell_panels(
        results, rows[rows["group"].str.startswith("condition=") & (rows["metric"] == "correct")], sample=2
    )
    text = sentences(
        text, f"The colour is the share of validation rows correct, as a mean over {results.seeds}.", note
    )
    return Block(title, text, [_map(name, own) for name, own in panels], folded=True)


def _map(name: str, rows: pd.DataFrame) -> Plot:
    means = rows.groupby(["group", "step"], sort=False)["value"].mean().reset_index()
    table = means.pivot_table("value", "group", "step").reindex(means["group"].unique())
    figure = Figure((COLUMN, 1.0 + 0.125 * len(table)), layout="constrained")
    ax = figure.add_subplot()
    mesh = ax.pcolormesh(
        table.columns, range(len(table)), table, cmap="Blues", vmin=0, vmax=1, rasterized=True
    )
    ax.set_yticks(
        range(len(table)), [wrapped(group.partition("=")[2], 1.2) for group in table.index], parse_math=False
    )
    ax.set(xlabel="Training step", ylim=(len(table) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=4)
    figure.suptitle(wrapped(name, 2.8, "font.size"), parse_math=False, fontsize="medium")
    figure.colorbar(mesh, label="Share correct", aspect=30)
    return Plot(figure, tidy(means))

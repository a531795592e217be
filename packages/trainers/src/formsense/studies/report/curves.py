"""Learning curves: a panel for each condition, and a line for each group."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from formsense.probing import Curve, plot_curves

from ..records.display import Plot
from ..records.results import Results, by_seed, curves_by_seed
from .colours import GREY, colours
from .panels import cell_panels, plots
from .text import sentences

_LOSSES = ("loss", "perplexity")
_DASHES = (":", "--")
Levels = Mapping[str, tuple[str, str]]  # by its label, the group and the metric of a horizontal line


def draw_curves(ax: Any, curves: Mapping[str, list[Curve]], **options: Any) -> None:
    plot_curves(curves, colours=colours(curves), ax=ax, **options)


def curve_plots(
    results: Results,
    metric: str,
    lines: Mapping[str, str],
    axis: str,
    levels: Levels | None = None,
    few: bool = False,
    zoomed: bool = True,
) -> tuple[list[Plot], str]:
    """The figures, and what to say of them. `lines` has each group's label."""
    levels = levels or {}
    rows = results.measurements
    shown = (rows["metric"] == metric) & rows["group"].isin(list(lines)) & rows["step"].notna()
    if metric in _LOSSES and rows[shown]["step"].nunique() > 2:  # the first would flatten the rest
        shown &= rows["step"] > 0
    if not shown.any():
        return [], ""
    for group, name in levels.values():
        shown |= (rows["metric"] == name) & (rows["group"] == group) & rows["step"].isna()
    panels, note = cell_panels(results, rows[shown], sample=2 if few else 4)
    panels = [(name, own) for name, own in panels if own["step"].notna().any()]

    def drawn(own: pd.DataFrame) -> dict[str, list[Curve]]:
        every = {label: list(curves_by_seed(own, group, metric).values()) for group, label in lines.items()}
        return {label: curves for label, curves in every.items() if curves}

    def draw(ax: Any, own: pd.DataFrame) -> None:
        draw_curves(ax, drawn(own), ylabel=axis, band=None, show_runs=True, legend=len(lines) > 1)
        heights = {label: by_seed(own, *level).mean() for label, level in levels.items()}
        _add_levels(ax, {label: height for label, height in heights.items() if pd.notna(height)})
        if metric not in _LOSSES and own["value"].between(0, 1).all():
            ax.set_ylim(-0.02, 1.02)
        elif (
            zoomed and pd.notna(list(heights.values())).any()
        ):  # the levels lie close together, far below the start
            last = own[own["step"] == own["step"].max()]["value"]
            ax.set_ylim(min(*heights.values(), *last) - 0.005, max(*heights.values(), *last) + 0.04)

    colours(lines.values())  # all at once, so that none of them share one
    # Panels share a legend only if each line has one kind of dash in all of them.
    labels = [list(drawn(own)) for _, own in panels]
    longest = max(labels, key=len)
    each = 4 if all(own == longest[: len(own)] for own in labels) else 1
    text = sentences(f"Bold lines are means over {results.seeds}, and faint ones single seeds.", note)
    return plots(panels, draw, each=each, sharey=metric not in _LOSSES), text


def _add_levels(ax: Any, heights: dict[str, float]) -> None:
    legend = ax.get_legend()
    handles = list(legend.legend_handles) if legend else []
    labels = [text.get_text() for text in legend.texts] if legend else []
    for height, dash in zip(heights.values(), _DASHES, strict=False):
        handles.append(ax.axhline(height, color=GREY, lw=0.8, ls=dash))
    if heights:
        ax.legend(handles, [*labels, *heights])

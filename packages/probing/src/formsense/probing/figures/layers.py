"""Linear probes by layer, beside their controls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..curves import need_columns
from ..errors import ProbingError
from ..probes.linear import LayerProbes
from . import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MEASURES = {"accuracy": "Probe accuracy", "compression": "Compression (online code)"}


def plot_layers(
    probes: LayerProbes | Sequence[LayerProbes] | pd.DataFrame,
    *,
    measure: str = "accuracy",
    title: str | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Figure:
    """`measure` ("accuracy" or "compression") for the trained model, the untrained one and the control task.

    Pass one result, one per seed, or their `table()`s joined. Lines are means, and small points are seeds.

    - `probes`: what `linear_probes` gave.
    - `title`: a heading for the plot.
    - `legend`: whether to draw a legend.
    - `ax`: matplotlib axes to draw on. By default there is a new figure.

    Returns the matplotlib figure.
    """
    if measure not in MEASURES:
        raise ProbingError(f"measure must be 'accuracy' or 'compression', not {measure!r}.")
    if isinstance(probes, pd.DataFrame):
        table = probes
    else:
        tables = [result.table() for result in ([probes] if isinstance(probes, LayerProbes) else probes)]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    need_columns(table, ["weights", "layer", measure, f"control_{measure}", "chance"])
    ax = style.axes(ax, 2.0)
    entries: list[tuple[Any, Any]] = []
    series = [
        ("trained", measure, "trained", style.colour(0)),
        ("untrained", measure, "untrained", style.GREY),
        ("trained", f"control_{measure}", "control task", style.colour(1)),
    ]
    for index, (weights, column, name, colour) in enumerate(series):
        rows = table[table["weights"] == weights]
        if rows.empty:
            continue
        means, shift, marker = rows.groupby("layer")[column].mean(), 0.04 * (index - 1), style.marker(index)
        look: Any = {"color": colour, "ls": style.DASHES[index], "lw": 1.4, "marker": marker, "ms": 4}
        entries.append((ax.plot(means.index + shift, means, zorder=4 - index / 4, **look)[0], name))
        if len(rows) > len(means):
            ax.scatter(rows["layer"] + shift, rows[column], s=9, c=colour, marker=marker, alpha=0.4, lw=0)
    floor, name = (table["chance"].mean(), "chance") if measure == "accuracy" else (1.0, "uniform code")
    entries.append((ax.axhline(floor, color=style.GREY, ls=":", lw=1, zorder=1), name))
    ax.set_ylim(0, 1.04 if measure == "accuracy" else None)
    layers = sorted(table["layer"].unique())
    ax.set_xticks(layers[:: 1 + len(layers) // 14])
    ax.grid(axis="y", color="#EBEBEB", lw=0.6)
    return style.finish(ax, entries, xlabel="Layer", ylabel=MEASURES[measure], title=title, legend=legend)

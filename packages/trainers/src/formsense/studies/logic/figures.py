"""Layouts that the logic study's instruments share."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_probe_accuracy

from ..plan import CELL
from ..report.panels import panels
from ..results import by_cell


def panel_title(names: dict[Any, str], cell: Any) -> str:
    return names[cell].replace(", ", "\n")


def grid(measurements: pd.DataFrame, height: float, **shared: bool) -> tuple[Figure, Any]:
    """A panel for each cell: corpora across, everything else down."""
    found, order = list(by_cell(measurements)), list(measurements["corpus"].unique())
    settings = list(dict.fromkeys(cell[1:] for cell, _ in found))
    found.sort(key=lambda item: (settings.index(item[0][1:]), order.index(item[0][0])))
    figure, axes = panels(len(found), len(order) if len(order) > 1 else 3, (2.45, height), **shared)
    return figure, zip(axes, found, strict=True)


def boxes(
    measurements: pd.DataFrame, groups: dict[str, tuple[str, float | None]], ylabel: str
) -> tuple[Figure, list[Any]]:
    """A panel for each group, with its title and its chance level."""
    series = len(measurements[["model", "variant"]].drop_duplicates())
    figure, axes = panels(len(groups), *((2, (4.9, 2.9)) if series <= 2 else (1, (9.8, 2.7))))
    for ax, (group, (heading, chance)) in zip(axes, groups.items(), strict=True):
        rows = measurements[(measurements["group"] == group) & measurements["step"].isna()]
        table = rows.pivot_table("value", [*CELL, "seed"], "metric", sort=False).reset_index()
        table["model"] = (table["model"] + " " + table["variant"]).str.strip()
        plot_probe_accuracy(table, chance=chance, title=heading, ylabel=ylabel, ax=ax)
    return figure, axes

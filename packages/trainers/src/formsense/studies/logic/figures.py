"""Layouts that the logic study's instruments share."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_probe_accuracy

from ..plan import CELL
from ..report.blocks import number
from ..report.panels import panels
from ..results import Results, by_cell, by_seed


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


def mean_of(rows: pd.DataFrame, group: str, metric: str, form: str = ".2f") -> str:
    return number(by_seed(rows, group, metric).mean(), form)


def each_corpus(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each corpus once, however many models and recipes were trained on it."""
    settings = {cell: job.corpus_folder for cell, job in results.plan.cells.items()}
    first: dict[str, tuple[str, pd.DataFrame]] = {}
    varied = len(set(settings.values())) > len({cell[0] for cell in settings})
    for cell, rows in results.cells.items():
        first.setdefault(settings[cell], (f"{cell[0]} {cell[2] if varied else ''}".strip(), rows))
    return iter(first.values())

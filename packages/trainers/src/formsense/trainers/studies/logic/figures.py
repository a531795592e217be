"""The logic study's figures, from its measurements."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_curves, plot_layers, plot_pca, plot_probe_accuracy

from ..page import legend_below, panels
from ..tables import CELL, cells


def _title(names: dict[Any, str], cell: Any) -> str:
    return names[cell].replace(", ", "\n")


def _grid(measurements: pd.DataFrame, height: float, **shared: bool) -> tuple[Figure, Any]:
    """A panel for each cell: corpora across, everything else down."""
    found, order = list(cells(measurements)), list(measurements["corpus"].unique())
    settings = list(dict.fromkeys(cell[1:] for cell, _ in found))
    found.sort(key=lambda item: (settings.index(item[0][1:]), order.index(item[0][0])))
    figure, axes = panels(len(found), len(order) if len(order) > 1 else 3, (2.45, height), **shared)
    return figure, zip(axes, found, strict=True)


def probe_boxes(measurements: pd.DataFrame) -> Figure:
    series = len(measurements[["model", "variant"]].drop_duplicates())
    figure, axes = panels(2, *((2, (4.9, 2.9)) if series <= 2 else (1, (9.8, 2.7))))
    probes = ("and-or", "AND versus OR", 1 / 2), ("three-way", "AND, OR and NOT", 1 / 3)
    for ax, (probe, title, chance) in zip(axes, probes, strict=True):
        rows = measurements[measurements["group"] == probe]
        table = rows.pivot_table("value", [*CELL, "seed"], "metric", sort=False).reset_index()
        table["model"] = (table["model"] + " " + table["variant"]).str.strip()
        plot_probe_accuracy(table, chance=chance, title=title, ax=ax)
    return legend_below(figure)


def projections(measurements: pd.DataFrame, names: dict[Any, str]) -> Figure:
    figure, grid = _grid(measurements[measurements["metric"].str.match("pc[12]")], 2.4)
    for ax, (cell, rows) in grid:
        rows = rows[rows["seed"] == rows["seed"].min()]
        x, y = (rows[rows["metric"] == metric] for metric in ("pc1", "pc2"))
        labels = [group.partition("=")[0].upper() for group in x["group"]]
        plot_pca(list(zip(x["value"], y["value"], strict=True)), labels, title=_title(names, cell), ax=ax)
        shares = rows[rows["group"] == "pca"]["value"].tolist()
        ax.set(xlabel=f"PC1 ({shares[0]:.0%} of variance)", ylabel=f"PC2 ({shares[1]:.0%})")
    return legend_below(figure)


def layer_probes(rows: pd.DataFrame, names: dict[Any, str]) -> Figure:
    figure, grid = _grid(rows, 2.2, sharey=True)
    for ax, (cell, own) in grid:
        table = own.pivot_table("value", ["seed", "group"], "metric").reset_index()
        parts = table["group"].str.split("/")
        table = table.assign(weights=parts.str[1], layer=parts.str[2].astype(int))
        plot_layers(table, title=_title(names, cell), ax=ax)
    return legend_below(figure)


def learning_curves(measurements: pd.DataFrame, names: dict[Any, str]) -> Figure:
    # Before training, perplexity is the size of the vocabulary, which would flatten the rest.
    figure, grid = _grid(measurements[measurements["step"] > 0], 2.1)
    for ax, (cell, rows) in grid:
        options: dict[str, Any] = {"ylabel": "Perplexity", "band": "range", "legend": False}
        plot_curves(rows, run="seed", title=_title(names, cell), ax=ax, **options)
    return figure

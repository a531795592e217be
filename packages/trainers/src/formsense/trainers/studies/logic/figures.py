"""The logic study's figures, from its measurements."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from formsense.probing import plot_curves, plot_layers, plot_pca, plot_probe_accuracy

from ..page import legend_below, panels
from ..tables import CELL, cells
from .compare import BASELINES, PAIR_KINDS
from .probes import THREE_WAY, measured_rivals, title

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito


def _title(names: dict[Any, str], cell: Any) -> str:
    return names[cell].replace(", ", "\n")


def _grid(measurements: pd.DataFrame, height: float, **shared: bool) -> tuple[Figure, Any]:
    """A panel for each cell: corpora across, everything else down."""
    found, order = list(cells(measurements)), list(measurements["corpus"].unique())
    settings = list(dict.fromkeys(cell[1:] for cell, _ in found))
    found.sort(key=lambda item: (settings.index(item[0][1:]), order.index(item[0][0])))
    figure, axes = panels(len(found), len(order) if len(order) > 1 else 3, (2.45, height), **shared)
    return figure, zip(axes, found, strict=True)


def _boxes(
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


def probe_boxes(measurements: pd.DataFrame) -> Figure:
    groups: dict[str, Any] = {probe: (title(probe), 1 / 2) for probe in measured_rivals(measurements)}
    if (measurements["group"] == THREE_WAY).any():
        groups[THREE_WAY] = title(THREE_WAY), 1 / 3
    return legend_below(_boxes(measurements, groups, "Probe accuracy")[0])


def pair_boxes(rows: pd.DataFrame) -> Figure:
    groups: dict[str, Any] = {
        k: (name, 1 / 2) for k, name in PAIR_KINDS.items() if (rows["group"] == k).any()
    }
    figure, axes = _boxes(rows, groups, "Valid sentence preferred")
    for ax, kind in zip(axes, groups, strict=True):
        legend = ax.get_legend()
        entries = {text.get_text(): h for text, h in zip(legend.texts, legend.legend_handles, strict=True)}
        for (metric, name), dash in zip(BASELINES.items(), ("--", "-"), strict=True):
            own = rows[(rows["group"] == kind) & (rows["metric"] == metric)]
            means = own.groupby("corpus", sort=False)["value"].mean()
            places = np.arange(len(means))
            entries[name] = ax.hlines(means, places - 0.45, places + 0.45, color="black", lw=1, ls=dash)
        ax.legend(entries.values(), entries)
    return legend_below(figure)


def tracked(rows: pd.DataFrame, names: dict[Any, str]) -> Figure:
    labels = {group: PAIR_KINDS.get(group) or f"Probe: {title(group)}" for group in rows["group"].unique()}
    figure, grid = _grid(rows, 2.2, sharey=True)
    for ax, (cell, own) in grid:
        # Drawn here, since a measure has to keep its colour in the panels that lack some of the others.
        for index, group in enumerate(sorted(labels, key=lambda name: name in PAIR_KINDS)):
            if len(points := own[own["group"] == group]):
                curve = points.groupby("step")["value"].agg(["mean", "min", "max"])
                colour, dash = _COLOURS[index % len(_COLOURS)], "--" if group in PAIR_KINDS else "-"
                ax.plot(curve.index, curve["mean"], color=colour, ls=dash, lw=1.5, label=labels[group])
                ax.fill_between(curve.index, curve["min"], curve["max"], color=colour, alpha=0.15, lw=0)
        ax.axhline(0.5, color="grey", ls=":", lw=1, label="chance")
        ax.set_title(_title(names, cell), fontsize=9, loc="left", parse_math=False)
        ax.set_xlabel("Training step", fontsize=9)
        ax.set_ylabel("Accuracy" if ax.get_subplotspec().is_first_col() else "", fontsize=9)
        ax.set_ylim(0.2, 1.03)
        ax.tick_params(labelsize=8)
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend()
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
    figure, grid = _grid(
        measurements[(measurements["metric"] == "perplexity") & (measurements["step"] > 0)], 2.1
    )
    for ax, (cell, rows) in grid:
        options: dict[str, Any] = {"ylabel": "Perplexity", "band": "range", "legend": False}
        plot_curves(rows, run="seed", title=_title(names, cell), ax=ax, **options)
    return figure

"""The figure beside an answer: a row for each condition, a point for each seed, and the baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..contrasts.factors import label
from ..records.display import Plot
from ..records.plan import CELL, Cell
from ..records.results import Results
from .colours import GREY, colours, markers
from .panels import COLUMN, MOST_CELLS, legend_below, tidy, wrapped

_MARKERS = "os^D"
_MOST_LEVELS, _MOST_ROWS = 8, 24  # of one setting, and in all, in a large sweep's overview

Row = tuple[str, Mapping[str, Sequence[float]]]  # a label, and the points of each series
Line = tuple[float, str] | None  # such as the level of chance


def strips(
    rows: Sequence[Row],
    axis: str,
    *,
    baselines: Sequence[str] = (),
    line: Line = None,
    joined: bool = False,
    legend: bool = False,
) -> Figure:
    """Of the `baselines` only the mean is drawn. `joined` links the points of a seed, from row to row.

    A figure with only one kind of mark has no legend, unless `legend` asks for it.
    """
    names = [name for name in dict.fromkeys(name for _, own in rows for name in own) if name not in baselines]
    palette = colours(names)
    # Where each row is a series of its own, its label stands for the legend.
    is_by_row = all(list(own) == [name] for name, own in rows)
    lanes = 1 if is_by_row else len(names)
    labels = [wrapped(name, 1.2) for name, _ in rows]
    pitch = max(
        0.14 + 0.08 * lanes + 0.05 * bool(baselines),
        0.135 * max(1 + each.count("\n") for each in labels),
    )
    axis = wrapped(axis, 1.7 if len(max(labels, key=len)) > 14 else 2.0, "axes.labelsize")
    below = 0.5 + 0.14 * axis.count("\n")
    figure = Figure((COLUMN, below + max(0.75, pitch * len(rows))), layout="constrained")
    ax = figure.add_subplot()
    entries = dict[str, Any]()
    drawn = []
    lane = 0.8 / (lanes + 0.6 * bool(baselines))  # the baselines have one of their own
    for place, (_, own) in enumerate(rows):
        for index, name in ((index, name) for index, name in enumerate(names) if len(own.get(name, ()))):
            x = np.asarray(own[name])
            middle = place - 0.4 + lane * (index % lanes + 0.5)
            drawn.append((x, y := middle + lane * np.linspace(-0.35, 0.35, len(x) + 2)[1:-1]))
            look: Any = {"color": palette[name], "marker": _MARKERS[index % len(_MARKERS)]}
            (entries[name],) = ax.plot(x, y, ls="", ms=3.6, mec="white", mew=0.25, zorder=3, **look)
            ax.plot([x.mean()] * 2, [middle - lane / 2, middle + lane / 2], color="black", lw=1, zorder=2)
    if is_by_row:
        entries.clear()
    for name, marker in markers(baselines).items():
        means = [
            (np.mean(own[name]), at + 0.28) for at, (_, own) in enumerate(rows) if len(own.get(name, ()))
        ]
        if means:
            look = {"color": GREY, "marker": marker}
            (entries[name],) = ax.plot(*zip(*means, strict=True), ls="", ms=3.6, mfc="none", mew=0.7, **look)
    for (x0, y0), (x1, y1) in zip(drawn[::2], drawn[1::2], strict=True) if joined else ():
        ax.plot([x0, x1], [y0, y1], color="0.75", lw=0.5, zorder=1)
    if line:
        entries[line[1]] = ax.axvline(line[0], color=GREY, ls=":", lw=1, zorder=1)
        entries.pop("", None)
    ax.set_yticks(range(len(rows)), labels, parse_math=False)
    ax.set_yticks(np.arange(len(rows) - 1) + 0.5, minor=True)
    ax.tick_params(axis="y", which="both", length=0)
    ax.grid(axis="y", which="minor", color="#E4E4E4", lw=0.6)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.locator_params(axis="x", nbins=4)
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.set_xlabel(axis, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    return legend_below(figure, entries if legend or len(entries) > 1 else {})


def cell_strips(
    results: Results,
    series: Mapping[str, Mapping[Cell, pd.Series]],
    axis: str,
    *,
    baselines: Mapping[str, Mapping[Cell, pd.Series]] | None = None,
    line: Line = None,
    legend: bool = False,
) -> Plot:
    """A row for each cell. A large sweep gets an overview: a row for each value of each swept setting."""
    cells = [cell for cell in results.cells if any(cell in own for own in series.values())]
    every = {**series, **(baselines or {})}
    if len(cells) <= MOST_CELLS:
        rows: list[Row] = [
            (results.names[cell], {name: list(own[cell]) for name, own in every.items() if cell in own})
            for cell in cells
        ]
        caption = "A point is one seed, and a bar their mean."
    else:
        means = {name: {cell: seeds.mean() for cell, seeds in own.items()} for name, own in every.items()}
        levels, whole = _levels(results, cells)
        rows = [
            (label, {name: [own[cell] for cell in members if cell in own] for name, own in means.items()})
            for label, members in levels.items()
        ]
        caption = (
            f"An overview of {len(cells):,} conditions. A point is one condition’s mean over its seeds, and "
            "a row has every condition with that corpus, model or setting."
        ) + ("" if whole else " Long lists of values are thinned evenly.")
    points = [
        (*cell, seed, name, value)
        for name, own in every.items()
        for cell in cells
        for seed, value in own.get(cell, {}).items()
    ]
    data = tidy(pd.DataFrame(points, columns=[*CELL, "seed", "group", "value"]))
    figure = strips(rows, axis, baselines=list(baselines or ()), line=line, legend=legend)
    return Plot(figure, data.rename(columns={"group": "series"}), caption)


def _levels(results: Results, cells: list[Cell]) -> tuple[dict[str, list[Cell]], bool]:
    factors: dict[str, dict[str, list[Cell]]] = {}
    for cell in cells:
        labels = {"corpus": cell[0], "model": cell[1]}
        labels |= {k: label({k: v}) for k, v in results.plan.cells[cell].swept.items()}
        for factor, level in labels.items():
            factors.setdefault(factor, {}).setdefault(level, []).append(cell)
    varying = [list(levels.items()) for levels in factors.values() if len(levels) > 1]
    most = max(2, min(_MOST_LEVELS * 2, _MOST_ROWS // len(varying)))
    kept = [each[round(at)] for each in varying for at in np.linspace(0, len(each) - 1, min(most, len(each)))]
    return dict(kept), len(kept) == sum(map(len, varying))

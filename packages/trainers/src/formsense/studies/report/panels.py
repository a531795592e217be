"""Grids of axes with one legend."""

import math
from typing import Any

from matplotlib.figure import Figure


def panels(count: int, columns: int, size: tuple[float, float], **shared: bool) -> tuple[Figure, list[Any]]:
    """A grid of `count` axes, each of about `size` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.3), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)  # type: ignore[call-overload]
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend_below(figure: Figure) -> Figure:
    """Replace the panels' legends, which repeat each other, with one under the whole figure."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        if legend := ax.get_legend():
            entries |= {
                text.get_text(): handle
                for text, handle in zip(legend.texts, legend.legend_handles, strict=True)
            }
            legend.remove()
    width = figure.get_figwidth() * 11 // (6 + max(map(len, entries)))
    options: dict[str, Any] = {"ncols": max(1, int(width)), "frameon": False, "fontsize": 8}
    box = figure.legend(list(entries.values()), list(entries), loc="outside lower center", **options)
    for text in box.texts:
        text.set_parse_math(False)
    return figure

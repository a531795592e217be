"""The parts that a report is made of, and those that both studies fill in the same way."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .plan import Plan
from .tables import CELL, Tables


@dataclass(frozen=True)
class Block:
    """A heading with its explanation, and then a figure or a table."""

    title: str
    text: str
    figure: Figure | None = None
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = field(default_factory=list)
    folded: bool = False


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def seeds_phrase(rows: pd.DataFrame) -> str:
    """The seeds of each cell, in the table of runs or in some measurements, which older runs may lack."""
    counts = (rows[rows["status"] == "done"] if "status" in rows else rows).groupby(CELL)["seed"].nunique()
    fewest, most = int(counts.min()), int(counts.max())
    return f"{fewest} to " * (fewest != most) + counted(most, "seed")


def number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, form)


def spread(values: pd.Series, form: str = ".2f") -> str:
    """The mean over seeds, and their range."""
    low, high = (number(value, form) for value in (values.min(), values.max()))
    return number(values.mean(), form) + (f" ({low}–{high})" if low != high else "")


def p_text(value: float) -> str:
    return number(value, ".2g" if value >= 1e-4 else ".0e")


def cell_names(plan: Plan) -> dict[Any, str]:
    """A short name for each cell: the corpus, and whatever else varies in this study."""
    several = len({job.model for job in plan.jobs}) > 1
    return {
        (job.corpus, job.model, job.variant): ", ".join(
            filter(None, (job.corpus, job.model * several, job.variant))
        )
        for job in plan.jobs
    }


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


def tests_block(plan: Plan, tables: Tables, text: str) -> Block:
    names, rows = cell_names(plan), []
    for question, tests in tables.comparisons.groupby("question", sort=False):
        rows.append([f"{question} ({tests['test'].iloc[0]})"])
        for row in tests.itertuples():
            interval = "–" if math.isnan(row.low) else f"{row.low:.3g} to {row.high:.3g}"
            rows.append(
                [
                    names[row.corpus, row.model, row.variant],
                    number(row.seeds, ".0f"),
                    number(round(row.effect, 12) + 0.0, "+.3g"),
                    "unbounded" if math.isinf(row.low) else interval,
                    p_text(row.p_value),
                    p_text(row.p_adjusted),
                    row.note,
                ]
            )
    columns = "Runs", "Seeds", "Effect", "Interval", "p", "Corrected p", "Note"
    return Block("Tests across seeds", f"Only seeds are replicates. {text}", columns=columns, rows=rows)


def warning_blocks(tables: Tables) -> Iterator[Block]:
    missing = tables.runs[tables.runs["status"] != "done"]
    if len(missing):
        text = f"{len(missing)} of {len(tables.runs)} runs are not done, and nothing here includes them."
        rows = missing[["run", "status", "error"]].to_numpy().tolist()
        yield Block(
            "Some runs are missing",
            text,
            columns=("Run", "Status", "Error"),
            rows=rows,
            folded=len(rows) > 12,
        )
    untrained = tables.runs[tables.runs["best_step"] == 0]
    if len(untrained):
        text = (
            "Training never lowered their validation loss, so what is measured here is their initial model."
        )
        rows = untrained[["run", "variant"]].to_numpy().tolist()
        yield Block(
            "Some runs learned nothing", text, columns=("Run", "Variant"), rows=rows, folded=len(rows) > 12
        )

"""The blocks that every study's report has, and how numbers are written in them."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from formsense.trainers.runs.folder import WEIGHTS, damaged_file

from ..instrument import Block
from ..plan import Cell
from ..results import Results, by_seed
from ..study import Study


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def number(value: float | None, form: str = ".2f") -> str:
    return "–" if value is None or math.isnan(value) else format(value, form)


def spread(values: pd.Series, form: str = ".2f") -> str:
    """The mean over seeds, and their range."""
    low, high = (number(value, form) for value in (values.min(), values.max()))
    return number(values.mean(), form) + (f" ({low}–{high})" if low != high else "")


def mean_of(rows: pd.DataFrame, group: str, metric: str, form: str = ".2f") -> str:
    return number(by_seed(rows, group, metric).mean(), form)


def each_corpus(results: Results) -> Iterator[tuple[str, Cell, pd.DataFrame]]:
    """Each corpus once, however many models and recipes were trained on it."""
    settings = {cell: job.corpus_folder for cell, job in results.plan.cells.items()}
    first: dict[str, tuple[str, Cell, pd.DataFrame]] = {}
    varied = len(set(settings.values())) > len({cell[0] for cell in settings})
    for cell, rows in results.cells.items():
        first.setdefault(settings[cell], (f"{cell[0]} {cell[2] if varied else ''}".strip(), cell, rows))
    return iter(first.values())


def p_text(value: float) -> str:
    return number(value, ".2g" if value >= 1e-4 else ".0e")


def tests_blocks(results: Results, text: str) -> Iterator[Block]:
    """The study's own tests. The user's contrasts have blocks of their own."""
    names, rows = results.names, []
    own = results.comparisons.iloc[sum(len(each.rows) for each in results.contrasts) :]
    for question, tests in own.groupby("question", sort=False):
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
    if rows:
        yield Block("Tests across seeds", f"Only seeds are replicates. {text}", columns=columns, rows=rows)


def skipped_blocks(results: Results, study: Study) -> Iterator[Block]:
    rows = {
        (job.model, *each): None for job in results.plan.cells.values() for each in study.skipped(job).items()
    }
    if rows:
        text = "These do not apply to every model, so their figures and tables leave some out."
        yield Block(
            "Instruments that were skipped", text, columns=("Model", "Instrument", "Why"), rows=list(rows)
        )


def warning_blocks(results: Results, runs_folder: Path) -> Iterator[Block]:
    def block(title: str, text: str, columns: tuple[str, ...], rows: list[Any]) -> list[Block]:
        return [Block(title, text, columns=columns, rows=rows, folded=len(rows) > 12)] if rows else []

    runs = results.runs
    rows = runs[runs["status"] != "done"][["run", "status", "error"]].to_numpy().tolist()
    text = f"{len(rows)} of {len(runs)} runs are not done, and nothing here includes them."
    yield from block("Some runs are missing", text, ("Run", "Status", "Error"), rows)
    rows = [
        [run, ", ".join(names), "gone" if damaged_file(runs_folder / run, WEIGHTS) else "here"]
        for run, names in results.lacking.items()
    ]
    text = (
        "These instruments are newer than the runs. Running the study again applies them wherever the "
        "weights are here. Until then the numbers are missing, or are those of an earlier version."
    )
    yield from block("Some runs lack a measurement", text, ("Run", "Instruments", "Weights"), rows)
    rows = runs[runs["best_step"] == 0][["run", "variant"]].to_numpy().tolist()
    text = "Training never lowered their validation loss, so what is measured here is their initial model."
    yield from block("Some runs learned nothing", text, ("Run", "Variant"), rows)

"""The parts that a report is made of, and those that both studies fill in the same way."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .kinds import part
from .plan import Plan, make_plans, preset_names, typical_config
from .tables import CELL, Tables

DIFFERENCES = "How this differs from the paper"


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


def _settings_in_use(plan: Plan) -> dict[str, list[Any]]:
    """Every value that each setting takes in some run."""
    design, values = part(plan.settings.study, "design"), dict[str, list[Any]]()
    for job in {(job.corpus, job.model, job.variant): job for job in plan.jobs}.values():
        training = typical_config(job.training, job.search).model_dump(
            exclude={"architecture", "gpu_bf16", "gpu_compile", "snapshots"}
        )
        settings = {
            "corpora": job.corpus,
            "seeds": len({each.seed for each in plan.jobs}),
            "one corpus for all seeds": plan.settings.shared_corpus,
            **design.CorpusSettings(**job.corpus_settings).model_dump(),
            **training,
            "search trials": job.search and job.search["trials"],
            **dict.fromkeys(job.search["space"] if job.search else (), "searched"),
            **job.measure,
        }
        for key, value in settings.items():
            if key != "seed" and value not in values.setdefault(key, []):
                values[key].append(value)
    return values


def differences_block(plan: Plan, always: str) -> Block:
    """The settings in which this study departs from the nearest of the paper's own designs."""

    def shown(values: list[Any]) -> str:
        words = {"None": "not set", "True": "yes", "False": "no", "{}": "not set"}
        texts = (f"{value:.3g}" if isinstance(value, float) else str(value) for value in values)
        return ", ".join(words.get(text, text) for text in texts)

    def against(preset: str) -> list[list[str]]:
        paper = _settings_in_use(make_plans([kind], preset, {})[0])
        # A model's own shape is no departure, so compare with the paper's models that are in use here.
        if models := [model for model in ours["model"] if model in paper["model"]]:
            paper = _settings_in_use(make_plans([kind], preset, {"training.model": models})[0]) | {
                "model": paper["model"]
            }
        return [[key, shown(ours[key]), shown(paper[key])] for key in ours if ours[key] != paper[key]]

    kind, ours = plan.settings.study, _settings_in_use(plan)
    # A study that sweeps nothing is held against the main experiment, however few models it has.
    sweeps = [name for name in preset_names(kind) if name.startswith("paper-") and plan.jobs[0].variant]
    rows = min(map(against, ["paper", *sweeps]), key=len)
    lead = (
        f"This departs from the paper’s setup in {counted(len(rows), 'setting')}, so results need not match."
        if rows
        else "Every setting is the paper’s."
    )
    return Block(DIFFERENCES, f"{lead} {always}", columns=("Setting", "Here", "Paper"), rows=rows)

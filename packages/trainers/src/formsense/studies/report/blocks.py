"""The blocks that every study's report has."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from formsense.trainers.runs.folder import WEIGHTS, damaged_file

from ..folder.examples import MOST_CORPORA, distinct_corpora
from ..planning.sweeps import corpus_variant
from ..records.display import Block
from ..records.plan import Cell
from ..records.results import Results
from ..records.study import Study
from .comparisons import no_test
from .text import counted, gap_form, interval, listed, number, p_text, sentences

_OUTCOMES = {
    "significant": "Significant.",
    "fragile": "Significant, but fragile.",
    "not-significant": "Not significant.",
    "censored": "Training was too short.",
    "coarse": "Undecided, and evaluations are far apart.",
}


def each_corpus(results: Results) -> Iterator[tuple[str, Cell, pd.DataFrame]]:
    """Each corpus once, however many models and recipes were trained on it."""
    settings = {cell: job.corpus_folder for cell, job in results.plan.cells.items()}
    first: dict[str, tuple[str, Cell, pd.DataFrame]] = {}
    varied = len(set(settings.values())) > len({cell[0] for cell in settings})
    for cell, rows in results.cells.items():
        first.setdefault(settings[cell], (f"{cell[0]} {cell[2] if varied else ''}".strip(), cell, rows))
    return iter(first.values())


def corpora_block(results: Results, study: Study, examples: dict[str, list[str]]) -> Block:
    jobs = distinct_corpora(results.plan)
    rows = []
    shown = jobs[:MOST_CORPORA]
    for job in shown:
        several = sum(each.corpus == job.corpus for each in jobs) > 1
        name = corpus_variant(job.corpus, job.swept) if several else job.corpus
        lines = examples.get(job.corpus_folder, ["(the corpus is not in this folder)"])
        rows.append(
            [name, study.corpus.describe(job), "\n".join(lines[: 3 if len(shown) <= 4 else 1]) + "\n"]
        )
    text = sentences(
        *dict.fromkeys(map(study.corpus.task, jobs)),
        f"The examples are training rows of seed {jobs[0].seed}.",
        len(jobs) > len(shown) and f"These are {len(shown)} of the study’s {len(jobs):,} corpora.",
    )
    columns = ["Corpus", "What it holds", "Examples"]
    if not any(row[1] for row in rows):
        columns = columns[::2]
        rows = [row[::2] for row in rows]
    return Block("The corpora and the task", text, columns=columns, rows=rows)


def tests_blocks(results: Results, text: str) -> Iterator[Block]:
    """The study's own tests. The user's contrasts have blocks of their own."""
    own = [*(test for each in results.claims for test in each.tests), *results.compared]
    every = results.own_tests.assign(no_test=list(map(no_test, own)))
    margins = {each.equivalence.comparison.key for each in results.claims if each.equivalence}
    rows = []
    for question, tests in every.groupby("question", sort=False):
        form = gap_form(tests[["effect", "low", "high"]])
        method = tests["test"].iloc[0] if tests["p_value"].notna().any() else "not tested"
        has_margin = tests["key"].isin(margins).all() and method != "not tested"
        rows.append([f"{question} ({method}{'; each interval is a 90% interval' if has_margin else ''})"])
        rows += [
            [
                results.names[row.corpus, row.model, row.variant],
                number(row.seeds, ".0f"),
                number(row.effect, f"+{form}"),
                interval(row.low, row.high, form),
                p_text(row.p_value),
                p_text(row.p_adjusted),
                sentences(_OUTCOMES.get(row.status), row.no_test),
            ]
            for row in tests.itertuples()
        ]
    if rows:
        text = sentences(
            every["p_value"].notna().any() and text,
            every["p_value"].isna().any()
            and "A gap without a p-value only describes these seeds, since a test of it could never be "
            "significant.",
        )
        columns = "Condition", "Seeds", "Gap", "Interval", "Raw p", "Corrected p", "Outcome"
        yield Block("Tests across seeds", text, columns=columns, rows=rows, folded=True)


def skipped_blocks(results: Results, study: Study) -> Iterator[Block]:
    rows = {
        (job.model, *each): None for job in results.plan.cells.values() for each in study.skipped(job).items()
    }
    if rows:
        text = "These measurements do not apply to every model, so their figures and tables leave some out."
        yield Block(
            "Instruments that were skipped", text, columns=("Model", "Instrument", "Why"), rows=list(rows)
        )


def warning_blocks(results: Results, runs_folder: Path) -> Iterator[Block]:
    def block(title: str, text: str, columns: tuple[str, ...], rows: list[Any]) -> list[Block]:
        return [Block(title, text, columns=columns, rows=rows, folded=len(rows) > 6)] if rows else []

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
    yield from block("Some runs learned nothing", text, ("Run", "Swept settings"), rows)


def origin_block(results: Results) -> Block:
    done = results.runs[results.runs["status"] == "done"]
    origin = results.plan.origin

    def recorded(column: str) -> list[str]:
        counts = done[column].replace("", "not recorded").value_counts().sort_index()
        return [f"{v} ({counted(n, 'run')})" if len(counts) > 1 else str(v) for v, n in counts.items()]

    dates = sorted(set(done["date"]) - {""})
    days = " to ".join(dict.fromkeys(dates[:1] + dates[-1:]))
    rows = [
        ["Command", f"{origin['command']}\n" if "command" in origin else "not recorded"],
        ["Trained on", f"{days} (UTC)" if dates else "not recorded"],
        ["Device", listed(recorded("device") or ["not recorded"])],
        ["Versions", "; ".join(recorded("versions") or ["not recorded"])],
        ["Study file", f"{origin['text'].strip()}\n" if "text" in origin else "not recorded"],
    ]
    text = "The command is given without the flags that only say where the work is done, such as --out."
    return Block("How these results were made", text, columns=("What", "Record"), rows=rows, folded=True)

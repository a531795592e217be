"""What the logic study's report shows, and in which order."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from formsense.probing import plot_pca
from formsense.studies.builtin.logic.design import CONTROL, own_connectives
from formsense.studies.builtin.logic.probes import ALL, THREE_WAY, is_between_rivals
from formsense.studies.records.display import Block
from formsense.studies.records.plan import CELL
from formsense.studies.records.results import Results
from formsense.studies.report.measures import headlines_of, on_masked_models, rows_blocks, snapshots_blocks
from formsense.studies.report.panels import cell_panels, plots
from formsense.studies.report.scores import score_block, score_plot, scores_of
from formsense.studies.report.text import listed, mean_of, sentences

from . import findings, methods, tables
from .answer import answer, probed_rivals, question
from .paper import PAPER

_MOST_DRAWN = 7  # pairs of connectives


def _probe(results: Results) -> Iterator[Block]:
    rivals = probed_rivals(results)
    text = (
        "The probe picks one synonym of each connective as its exemplar, and gives every other synonym to "
        "the exemplar whose embedding is nearest. Its score is the share that it gets right. Grammar alone "
        "sets a one-place connective apart from a two-place one, which scores 0.67 among AND, OR and NOT, so "
        "the real test is between two of one kind. The baselines give the probe only each token’s frequency, "
        "or only counts of the tokens that share a sentence with it."
    )
    drawn = [score_plot(results, probe) for probe in rivals[1:_MOST_DRAWN]]  # the first is beside the answer
    yield from score_block(results, [*rivals, THREE_WAY, ALL], "Exemplar probe", text, drawn=drawn)
    if not own_connectives(results.plan):
        yield findings.block(results)


def _projection(results: Results) -> Iterator[Block]:
    rows = results.measurements[results.measurements["metric"].str.match("pc[12]")]
    if len(rows):
        panels, note = cell_panels(results, rows[rows["seed"] == rows.groupby(CELL)["seed"].transform("min")])
        text = (
            "Each point is the embedding of one synonym, from the first seed, scaled to unit length. The "
            "axes are the first two principal components, whose shares of the variance are in brackets."
        )
        titled = []
        for name, own in panels:
            first, second = own[own["group"] == "pca"]["value"]
            titled.append((f"{name} ({first:.0%} and {second:.0%})", own))
        drawn = plots(titled, _draw_projection, height=1.3, sharey=False)
        yield Block("Operator embeddings", sentences(text, note), drawn, folded=True)


def _draw_projection(ax: Any, rows: pd.DataFrame) -> None:
    x, y = (rows[rows["metric"] == metric] for metric in ("pc1", "pc2"))
    labels = [group.partition("=")[0].upper() for group in x["group"]]
    plot_pca(list(zip(x["value"], y["value"], strict=True)), labels, ax=ax)
    ax.set(xlabel="First component", ylabel="Second component")


def _pairs(results: Results) -> Iterator[Block]:
    keys = headlines_of(results, "pairs")
    paired = {cell[0] for key in keys for cell in results.headlines[key]}
    lacking = sorted({cell[0] for cell in results.cells} - {CONTROL, *paired})
    text = sentences(
        "The good sentence of a pair was kept out of training. The bad one has one token changed, so "
        "that it breaks the corpus’s rule: a connective in the operator pairs, or a T or F in the "
        "truth-value pairs. Each change is as frequent as its reverse, so favouring a token scores "
        "0.50. A sentence may be new only in its symbols, so the baseline of template memory ignores "
        "those, and picks the form that is commoner in training. "
        f"There are no pairs for {CONTROL}, which has no rule to break.",
        on_masked_models(results),
        lacking and f"In {listed(lacking)}, none were found that break it both ways.",
    )
    yield from score_block(results, keys, "Minimal pairs", text)
    lines = []
    for cell, rows in results.cells.items():
        for group in sorted(group for group in rows["group"].unique() if group.startswith("direction=")):
            lines.append(
                [results.names[cell], group.removeprefix("direction="), mean_of(rows, group, "accuracy")]
            )
    if lines:
        text = (
            "A model that only favours one of two tokens scores high in one direction and low in the other."
        )
        columns = "Condition", "Change", "Accuracy"
        yield Block("Minimal pairs by direction", text, columns=columns, rows=lines, folded=True)


def _entailments(results: Results) -> Iterator[Block]:
    text = (
        "One formula of a pair entails that a symbol is true. The other has two connectives exchanged, "
        "and entails that it is false. The model is right if T is the likelier value, against F, after "
        "the first formula than after the second. Counting the symbol’s occurrences directly under AND "
        f"solves most pairs, so the figure has those where that count ties. The models of {CONTROL} have "
        "never seen a truth value, and are the control."
    )
    if any(cell[0] != CONTROL for cell in scores_of(results, "entailment-pairs")):
        yield from score_block(results, ["entailment-pairs"], "Entailment pairs", text, folded=True)


TASK = methods.task
DESCRIBE = methods.describe
BLOCKS = {
    "classes": _probe,
    "projection": _projection,
    "pairs": _pairs,
    "entailments": _entailments,
    "snapshots": partial(snapshots_blocks, is_shown=is_between_rivals),
    "rows": partial(rows_blocks, folded=True),
    "corpus": tables.corpus,
    "templates": tables.templates,
    "audit": tables.audit,
    "samples": tables.samples,
}
WORDS = {
    "question": question,
    "answer": answer,
    "paper": PAPER,
    "terms": methods.TERMS,
    "methods": methods.methods,
    "lead": ("classes", "projection", "pairs", "snapshots", "layers"),
    "about_tests": "Each question is corrected by Holm’s method over all its corpora, models and swept "
    "settings, and its intervals hold together at 95%. The opening answer rests on the probe’s test against "
    "chance, which is made only where each seed draws its own corpus.",
}

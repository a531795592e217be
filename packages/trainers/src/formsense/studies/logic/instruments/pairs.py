"""Minimal pairs: is a valid sentence preferred to one that a changed token has broken?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from formsense.logic_corpora import find_constraint, minimal_pairs
from formsense.trainers.runs.folder import open_run

from ...comparisons import Comparison, paired_comparison
from ...corpora import once
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.blocks import listed, mean_of, spread
from ...report.panels import legend_below
from ...results import Results, by_seed, seeds_phrase, select
from ..design import CONTROL, architectures
from ..figures import boxes

PAIR_KINDS = {"kind=operator": "Operator pairs", "kind=truth-value": "Truth-value pairs"}
BASELINES = {"ngram": "the n-gram model", "template": "template memory"}
_MASKED = (
    " A masked model gives no probability to a sentence. Its score is the pseudo-log-likelihood: the sum of "
    "each token’s log-probability when that token alone is hidden."
)


def pairs_and_judge(run: Run, opened: Any) -> tuple[list[Any], Any]:
    """The corpus's pairs, and a function that gives a model's measurements on them."""
    from formsense.trainers.analysis.opening import of_run
    from formsense.trainers.analysis.pairs import encode_pairs, judge

    size, corpus, pairs = run.settings.pairs, run.corpus, []
    if size:
        pairs = once(corpus, f"pairs-{size}", lambda: minimal_pairs(corpus.parent, corpus.name, size=size))
    reader = of_run(opened)
    sentences = encode_pairs(reader, pairs) if pairs else []

    def scores(model: Any, step: int | None, metric: str) -> Iterator[Measurement]:
        """By kind, and for the best model by direction too."""
        if pairs:
            judged = judge(replace(reader, model=model), sentences, pairs)
            for group, value in judged.accuracy.items():
                if group.startswith("kind=") or (group != "all" and metric == "accuracy"):
                    yield Measurement(step, group, metric, value, f"{judged.pairs[group]} minimal pairs")

    return pairs, scores


def measure(run: Run) -> Iterator[Measurement]:
    opened = open_run(run.folder)
    pairs, scores = pairs_and_judge(run, opened)
    yield from scores(opened.model, None, "accuracy")
    yield from scores(open_run(run.folder, untrained=True).model, None, "untrained")
    for kind in dict.fromkeys(pair["kind"] for pair in pairs):
        for baseline in ("ngram", "template"):
            wins = [pair[f"{baseline}_prefers_good"] for pair in pairs if pair["kind"] == kind]
            yield Measurement(
                None, f"kind={kind}", baseline, sum(wins) / len(wins), f"{len(wins)} minimal pairs"
            )


def compare(results: Results) -> Iterator[Comparison]:
    sizes = Counter(kind for job in results.plan.cells.values() for kind in planned_kinds(job))
    for cell, rows in results.cells.items():
        for kind, heading in PAIR_KINDS.items():
            accuracy = by_seed(rows, kind, "accuracy")
            for metric, name in ({"chance": "chance"} | BASELINES).items():
                theirs = accuracy * 0 + 0.5 if metric == "chance" else by_seed(rows, kind, metric)
                key, question = f"{kind.removeprefix('kind=')}-pairs:{metric}", f"{heading}, minus {name}"
                yield from paired_comparison(cell, key, question, accuracy, theirs, size=sizes[kind])


def blocks(results: Results) -> Iterator[Block]:
    rows = results.measurements
    if len(own := rows[rows["group"].isin(list(PAIR_KINDS))]):
        lacking = [name for name in rows["corpus"].unique() if name not in (CONTROL, *own["corpus"])]
        yield Block(
            "Minimal pairs",
            "How often a model finds a valid held-out sentence more probable than the same sentence with "
            "one token changed so that it breaks the corpus’s rule. Each change is as frequent as its "
            "reverse, so favouring a token scores 0.5. The n-gram model shows what nearby tokens give away. "
            "A held-out sentence may be new only in its symbols, so template memory picks whichever form is "
            "commoner in training. "
            f"There are no pairs for {CONTROL}, which has no such rule."
            + (_MASKED if "masked" in architectures(results.plan).values() else "")
            + (f" In {listed(lacking)}, none were found that break it both ways." if lacking else ""),
            _pair_boxes(own),
        )
        yield _scores(results, seeds_phrase(own))


def _scores(results: Results, seeds: str) -> Block:
    names, lines = results.names, []
    for kind, heading in PAIR_KINDS.items():
        own = []
        for cell, rows in results.cells.items():
            if len(accuracy := by_seed(rows, kind, "accuracy")):
                over = sorted(select(rows, kind, "accuracy")["averaged_over"], key=lambda t: (len(t), t))
                controls = (mean_of(rows, kind, metric) for metric in ("untrained", *BASELINES))
                ways = rows[rows["group"].str.startswith("direction=")].groupby("group")["value"].mean()
                shown = [
                    f"{str(way).removeprefix('direction=')} {value:.2f}"
                    for way, value in ways.items()
                    if (way in ("direction=T to F", "direction=F to T")) == (kind == "kind=truth-value")
                ]
                counts = " to ".join(dict.fromkeys((over[0], over[-1])))
                own.append([names[cell], counts, spread(accuracy), *controls, ", ".join(shown)])
        lines += [[heading], *own] if own else []
    return Block(
        "Minimal-pair scores",
        f"Means and ranges over {seeds}. A model that only favours one of two tokens scores high in one "
        "direction and low in the other.",
        columns=("Runs", "Scored on", "Accuracy", "Untrained", "N-gram", "Templates", "By direction"),
        rows=lines,
    )


def _pair_boxes(rows: pd.DataFrame) -> Figure:
    groups: dict[str, Any] = {
        k: (name, 1 / 2) for k, name in PAIR_KINDS.items() if (rows["group"] == k).any()
    }
    figure, axes = boxes(rows, groups, "Valid sentence preferred")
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


def planned_kinds(job: Job) -> list[str]:
    rule = find_constraint(job.corpus)
    possible = zip(PAIR_KINDS, (rule.breaks, rule.grounded), strict=True)
    return [kind for kind, has in possible if has and job.measure.get("pairs", 1)]


def metrics(job: Job) -> Iterator[Metric]:
    if kinds := planned_kinds(job):
        meaning = "For a kind or direction, the share of minimal pairs whose valid sentence is preferred."
        yield Metric("accuracy", meaning, [*kinds, "direction=…"])
        yield Metric("untrained", "The accuracy of the same model before training.", kinds)
        for metric, name in BASELINES.items():
            yield Metric(metric, f"The accuracy of {name} on the minimal pairs.", kinds)


INSTRUMENT = Instrument("pairs", 1, measure, compare, blocks, metrics=metrics)

"""Minimal pairs: is a valid sentence preferred to one that a changed token has broken?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from formsense.logic_corpora import find_constraint, minimal_pairs
from formsense.trainers.runs.folder import open_run

from ...comparisons import Comparison, paired_comparison
from ...corpora import once
from ...instrument import Block, Instrument, Measurement, Metric, Plot, Run
from ...plan import Job
from ...report.strips import cell_strips
from ...report.text import each_cell, listed, mean_of, sentences, spread
from ...results import Results, by_seed, seeds_phrase, select
from ..design import CONTROL, architectures

PAIR_KINDS = {"kind=operator": "Operator pairs", "kind=truth-value": "Truth-value pairs"}
BASELINES = {"ngram": "the n-gram model", "template": "template memory"}
_MASKED = (
    "A masked model gives no probability to a sentence. Its score is the pseudo-log-likelihood: the sum of "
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
    encoded = encode_pairs(reader, pairs) if pairs else []

    def scores(model: Any, step: int | None, metric: str) -> Iterator[Measurement]:
        """By kind, and for the best model by direction too."""
        if pairs:
            judged = judge(replace(reader, model=model), encoded, pairs)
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
        lacking = sorted(set(rows["corpus"]) - {CONTROL, *own["corpus"]})
        kinds = [kind for kind in PAIR_KINDS if (own["group"] == kind).any()]
        yield Block(
            "Minimal pairs",
            sentences(
                "The good sentence of a pair was kept out of training. The bad one has one token changed, so "
                "that it breaks the corpus’s rule: a connective in the operator pairs, or a T or F in the "
                "truth-value pairs. Each change is as frequent as its reverse, so favouring a token scores "
                "0.50. A sentence may be new only in its symbols, so the baseline of template memory ignores "
                "those, and picks the form that is commoner in training. "
                f"There are no pairs for {CONTROL}, which has no rule to break.",
                "masked" in architectures(results.plan).values() and _MASKED,
                lacking and f"In {listed(lacking)}, none were found that break it both ways.",
            ),
            [_plot(results, kind) for kind in kinds],
        )
        yield _scores(results, seeds_phrase(own))


def _plot(results: Results, kind: str) -> Plot:
    names = {"untrained": "untrained model", "ngram": "n-gram model", "template": "template memory"}
    return cell_strips(
        results,
        {"trained model": each_cell(results, kind, "accuracy")},
        f"{PAIR_KINDS[kind]} right",
        baselines={name: each_cell(results, kind, metric) for metric, name in names.items()},
        line=(1 / 2, "chance"),
    )


def _scores(results: Results, seeds: str) -> Block:
    names, lines = results.names, []
    for kind, heading in PAIR_KINDS.items():
        own = []
        for cell, accuracy in each_cell(results, kind, "accuracy").items():
            rows = results.cells[cell]
            sizes = [int(over.split()[0]) for over in select(rows, kind, "accuracy")["averaged_over"] if over]
            controls = (mean_of(rows, kind, metric) for metric in ("untrained", *BASELINES))
            ways = rows[rows["group"].str.startswith("direction=")].groupby("group")["value"].mean()
            shown = [
                f"{str(way).removeprefix('direction=')} {value:.2f}"
                for way, value in ways.items()
                if (way in ("direction=T to F", "direction=F to T")) == (kind == "kind=truth-value")
            ]
            counts = " to ".join(
                f"{size:,}" for size in sorted({min(sizes, default=0), max(sizes, default=0)})
            )
            own.append([names[cell], counts, spread(accuracy), *controls, ", ".join(shown)])
        lines += [[heading], *own] if own else []
    return Block(
        "Minimal-pair scores",
        f"Means and ranges over {seeds}. A model that only favours one of two tokens scores high in one "
        "direction and low in the other.",
        columns=("Condition", "Pairs", "Accuracy", "Untrained", "N-gram", "Templates", "By direction"),
        rows=lines,
        folded=True,
    )


def planned_kinds(job: Job) -> list[str]:
    rule = find_constraint(job.corpus)
    possible = zip(PAIR_KINDS, (rule.breaks, rule.grounded), strict=True)
    return [kind for kind, has in possible if has and job.measure.get("pairs", 1)]


def metrics(job: Job) -> Iterator[Metric]:
    if kinds := planned_kinds(job):
        meaning = "For a kind or direction, the share of minimal pairs whose valid sentence is preferred."
        yield Metric(
            "accuracy",
            meaning,
            [*kinds, "direction=…"],
            untrained="untrained",
            baselines=BASELINES,
            better="higher",
        )
        yield Metric("untrained", "The accuracy of the same model before training.", kinds, better="higher")
        for metric, name in BASELINES.items():
            yield Metric(metric, f"The accuracy of {name} on the minimal pairs.", kinds, better="higher")


INSTRUMENT = Instrument("pairs", 1, measure, compare, blocks, metrics=metrics)

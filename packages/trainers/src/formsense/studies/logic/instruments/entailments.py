"""After a grounded formula that entails a symbol's value, does the model expect that value?"""

from collections.abc import Iterator

import numpy as np

from formsense.logic_corpora import entailment_pairs, find_constraint

from ...comparisons import Comparison, paired_comparison
from ...corpora import once
from ...instrument import Block, Instrument, Measurement, Metric, Run, causal_only
from ...plan import Job
from ...report.strips import cell_strips
from ...report.text import each_cell, mean_of, spread
from ...results import Results, by_seed
from ..design import CONTROL

_KINDS = {"count=decides": "Where the count decides", "count=ties": "Where the count ties"}
_TIES, _SHARE = "count=ties", 5  # there is one pair of each kind for so many minimal pairs
_BESIDE = {"entailment_untrained": "untrained model", "entailment_count": "literals under AND"}


def _applies(corpus: str, pairs: int | None) -> bool:
    return bool(pairs) and (corpus == CONTROL or find_constraint(corpus).grounded)


def measure(run: Run) -> Iterator[Measurement]:
    from formsense.trainers.analysis.opening import opened_model
    from formsense.trainers.analysis.scoring import encode, log_probabilities

    if not _applies(run.corpus.name, run.settings.pairs):
        return
    size = max(1, run.settings.pairs // _SHARE)
    if not (
        pairs := once(
            run.corpus, f"entailments-{size}", lambda: entailment_pairs(run.corpus_settings, size=size)
        )
    ):
        return
    texts = [
        f"{pair[key]} {value}"
        for pair in pairs
        for key in ("entails_true", "entails_false")
        for value in "TF"
    ]
    right = {"entailment_count": np.array([pair["count_prefers"] for pair in pairs])}
    for metric in ("entailment", "entailment_untrained"):
        with opened_model(run.folder, untrained=metric != "entailment") as opened:
            last = np.array(
                [own[-1] for own in log_probabilities(opened, encode(opened, texts, end_token=False))]
            )
        right[metric] = (1 + np.sign(last.reshape(-1, 4) @ [1, -1, -1, 1])) / 2
    ties = right["entailment_count"] == 0.5
    for kind, own in zip(_KINDS, (~ties, ties), strict=True):
        for metric, scores in right.items() if own.any() else ():
            yield Measurement(None, kind, metric, scores[own].mean(), f"{own.sum()} entailment pairs")


def compare(results: Results) -> Iterator[Comparison]:
    planned = [cell for cell, job in results.plan.cells.items() if cell[0] != CONTROL and metrics(job)]
    for cell in (cell for cell in planned if cell in results.cells):
        ours = by_seed(results.cells[cell], _TIES, "entailment")
        asked = "entailment-pairs:chance", "Entailment pairs where the count ties, minus chance"
        yield from paired_comparison(cell, *asked, ours, 0 * ours + 0.5, size=len(planned))


def blocks(results: Results) -> Iterator[Block]:
    lines = []
    for kind, heading in _KINDS.items():
        own = [
            [
                results.names[cell],
                spread(ours),
                *(mean_of(results.cells[cell], kind, name) for name in _BESIDE),
            ]
            for cell, ours in each_cell(results, kind, "entailment").items()
        ]
        lines += [[heading], *own] if own else []
    ties = each_cell(results, _TIES, "entailment")
    if any(cell[0] != CONTROL for cell in ties):
        beside = {words: each_cell(results, _TIES, name) for name, words in _BESIDE.items()}
        yield Block(
            "Entailment pairs",
            "One formula of a pair entails that a symbol is true. The other has two connectives exchanged, "
            "and entails that it is false. The model is right if T is the likelier value, against F, after "
            "the first formula than after the second. Counting the symbol’s occurrences directly under AND "
            f"solves most pairs, so the figure has those where that count ties. The models of {CONTROL} have "
            "never seen a truth value, and are the control. The table has means and ranges over "
            f"{results.seeds}.",
            [
                cell_strips(
                    results,
                    {"trained model": ties},
                    "Tied pairs right",
                    baselines=beside,
                    line=(0.5, "chance"),
                )
            ],
            ("Condition", "Accuracy", "Untrained", "Count"),
            lines,
            folded=True,
        )


def metrics(job: Job) -> list[Metric]:
    if not _applies(job.corpus, job.measure.get("pairs", 1)):
        return []
    kinds, count = list(_KINDS), {"entailment_count": "counting the literals under AND"}
    return [
        Metric(
            "entailment",
            "The share of entailment pairs that the model gets right.",
            kinds,
            False,
            "entailment_untrained",
            count,
            better="higher",
        ),
        Metric(
            "entailment_untrained",
            "The share of entailment pairs that the untrained model gets right.",
            kinds,
            better="higher",
        ),
        Metric(
            "entailment_count",
            "The share of entailment pairs that the literals under AND get right.",
            kinds,
            better="higher",
        ),
    ]


INSTRUMENT = Instrument("entailments", 1, measure, compare, blocks, skip=causal_only, metrics=metrics)

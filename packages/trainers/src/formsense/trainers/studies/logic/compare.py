"""The logic study's tests across seeds."""

import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pandas as pd
from scipy.stats import combine_pvalues

from formsense.probing import paired_test

from ..plan import Job, Plan
from ..tables import ALPHA, by_seed, cells, comparison, planned_cells
from .design import CONTROL, CorpusSettings

ABOVE_CHANCE = "AND versus OR, minus chance"
AGAINST_CONTROL = f"AND versus OR, minus {CONTROL}"
AGAINST_TRUTHFULNESS = "AND versus OR, minus truthfulness"
LAYER_TASKS = {"operator": "Operator class", "satisfiable": "Satisfiability"}


def last_layer(rows: pd.DataFrame, task: str) -> int | None:
    groups = [group for group in rows["group"].unique() if group.startswith(f"{task}/")]
    return max((int(group.rpartition("/")[2]) for group in groups), default=None)


def _smallest_p(job: Job) -> float:
    """The best that one run's permutation test can do: it tries every relabelling, if they are few."""
    synonyms, draws = CorpusSettings(**job.corpus_settings).synonyms, job.measure["permutations"] + 1
    relabellings = math.comb(2 * synonyms, synonyms)
    return 2 / relabellings if relabellings <= draws else 1 / draws


def compare(plan: Plan, measurements: pd.DataFrame) -> Iterator[dict[str, Any]]:
    planned, measured = planned_cells(plan), dict(cells(measurements))
    jobs = {(job.corpus, job.model, job.variant): job for job in plan.jobs}
    accuracy = {cell: by_seed(rows, "and-or", "accuracy") for cell, rows in measured.items()}

    def paired(
        cell: Any, question: str, size: int, a: pd.Series, b: pd.Series | None
    ) -> Iterator[dict[str, Any]]:
        """Runs of one seed start from the same weights, which pairs them across corpora too."""
        if b is not None and len(seeds := a.index.intersection(b.index)):
            result = paired_test(a[seeds], b[seeds], comparisons=size)
            family = ", ".join(filter(None, (question, *cell[1:])))
            yield comparison(cell, question, "paired sign-flip", family, size, len(seeds), result)

    for cell, rows in measured.items():
        corpus, setting = cell[0], cell[1:]
        corpora = sum(other[1:] == setting for other in planned)
        # Fisher's method needs independent runs, and runs on one shared corpus all inherit its accidents.
        if not plan.settings.shared_corpus:
            p_values = by_seed(rows, "and-or", "p_value")
            combined = SimpleNamespace(
                effect=float(accuracy[cell].mean() - 0.5),
                p_value=float(combine_pvalues(p_values.to_numpy()).pvalue),
                smallest_p=combine_pvalues([_smallest_p(jobs[cell])] * len(p_values)).pvalue,
                level=ALPHA / len(planned),
            )
            test = "label permutations, joined by Fisher's method"
            yield comparison(cell, ABOVE_CHANCE, test, ABOVE_CHANCE, len(planned), len(p_values), combined)
        if corpus != CONTROL:
            yield from paired(
                cell, AGAINST_CONTROL, corpora - 1, accuracy[cell], accuracy.get((CONTROL, *setting))
            )
        if corpus == "informativity":
            yield from paired(
                cell, AGAINST_TRUTHFULNESS, 1, accuracy[cell], accuracy.get(("truthfulness", *setting))
            )
        for task, name in LAYER_TASKS.items():
            if (layer := last_layer(rows, task)) is not None:
                trained, untrained = (
                    by_seed(rows, f"{task}/{w}/{layer}", "accuracy") for w in ("trained", "untrained")
                )
                yield from paired(
                    cell, f"{name} at the last layer, minus untrained", corpora, trained, untrained
                )

"""The logic study's tests across seeds."""

import math
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import pandas as pd
from scipy.stats import combine_pvalues

from formsense.probing import paired_test

from ..plan import Plan
from ..tables import ALPHA, by_seed, cells, comparison, family_of
from .design import CONTROL, CorpusSettings
from .probes import measured_rivals, planned_rivals, title

LAYER_TASKS = {"operator": "Operator class", "satisfiable": "Satisfiability"}
PAIR_KINDS = {"kind=operator": "Operator pairs", "kind=truth-value": "Truth-value pairs"}
BASELINES = {"ngram": "the n-gram model", "template": "template memory"}


def question(what: str, minus: str) -> str:
    return f"{PAIR_KINDS.get(what) or title(what)}, minus {minus}"


def last_layer(rows: pd.DataFrame, task: str) -> int | None:
    groups = [group for group in rows["group"].unique() if group.startswith(f"{task}/")]
    return max((int(group.rpartition("/")[2]) for group in groups), default=None)


def _smallest_p(synonyms: tuple[int, int], permutations: int) -> float:
    """The best that one run's permutation test can do: it tries every relabelling, if they are few."""
    relabellings, mirrored = math.comb(sum(synonyms), synonyms[0]), synonyms[0] == synonyms[1]
    return (1 + mirrored) / relabellings if relabellings <= permutations + 1 else 1 / (permutations + 1)


def _paired(
    cell: Any, asked: str, family: str, size: int, a: pd.Series, b: pd.Series
) -> Iterator[dict[str, Any]]:
    """Runs of one seed start from the same weights, which pairs them across corpora too."""
    if len(seeds := a.index.intersection(b.index)):
        result = paired_test(a[seeds], b[seeds], **family_of(size))
        yield comparison(cell, asked, "paired sign-flip", family, size, len(seeds), result)


def compare(plan: Plan, measurements: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A question's tests are corrected together, over every corpus, model and swept setting."""
    measured = dict(cells(measurements))
    jobs = {(job.corpus, job.model, job.variant): job for job in plan.jobs}
    synonyms = {cell: planned_rivals(CorpusSettings(**job.corpus_settings)) for cell, job in jobs.items()}
    against_chance, several = sum(map(len, synonyms.values())), len(set().union(*synonyms.values())) > 1

    def family(probe: str, minus: str) -> str:
        return f"Each pair of connectives, minus {minus}" if several else question(probe, minus)

    def others(cell: Any) -> list[str]:
        wanted = {CONTROL: [], "informativity": [CONTROL, "truthfulness"]}.get(cell[0], [CONTROL])
        return [other for other in wanted if (other, *cell[1:]) in jobs]

    sizes: Counter[str] = Counter()
    for cell, job in jobs.items():
        sizes.update(dict.fromkeys(others(cell), len(synonyms[cell])))
        sizes["kind=operator"] += bool(job.measure.get("pairs", True)) and job.corpus != CONTROL
        sizes["kind=truth-value"] += bool(job.measure.get("pairs", True)) and job.corpus == "grounding"
        sizes["layers"] += bool(job.measure["probe_items"])

    for cell, rows in measured.items():
        for probe in measured_rivals(rows):
            accuracy = by_seed(rows, probe, "accuracy")
            # Fisher's method needs independent runs, and runs on one shared corpus all inherit its accidents.
            if not plan.settings.shared_corpus:
                p_values = by_seed(rows, probe, "p_value")
                least = _smallest_p(synonyms[cell][probe], jobs[cell].measure["permutations"])
                combined = SimpleNamespace(
                    effect=float(accuracy.mean() - 0.5),
                    p_value=float(combine_pvalues(p_values.to_numpy()).pvalue),
                    smallest_p=combine_pvalues([least] * len(p_values)).pvalue,
                    level=ALPHA / against_chance,
                )
                asked, test = question(probe, "chance"), "label permutations, joined by Fisher's method"
                yield comparison(
                    cell, asked, test, family(probe, "chance"), against_chance, len(p_values), combined
                )
            for other in others(cell):
                if (other, *cell[1:]) in measured:
                    theirs = by_seed(measured[other, *cell[1:]], probe, "accuracy")
                    asked = question(probe, other)
                    yield from _paired(cell, asked, family(probe, other), sizes[other], accuracy, theirs)
        for kind in PAIR_KINDS:
            accuracy, size = by_seed(rows, kind, "accuracy"), sizes[kind]
            baselines = {name: by_seed(rows, kind, metric) for metric, name in BASELINES.items()}
            for name, theirs in ({"chance": accuracy * 0 + 0.5} | baselines).items():
                yield from _paired(cell, question(kind, name), question(kind, name), size, accuracy, theirs)
        for task, name in LAYER_TASKS.items():
            if (layer := last_layer(rows, task)) is not None:
                trained, untrained = (
                    by_seed(rows, f"{task}/{w}/{layer}", "accuracy") for w in ("trained", "untrained")
                )
                asked = f"{name} at the last layer, minus untrained"
                yield from _paired(cell, asked, asked, sizes["layers"], trained, untrained)

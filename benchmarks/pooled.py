"""How often `over` and `slope` reject, in simulated studies that go through the engine's own judge.

    python benchmarks/pooled.py

Prints the table behind docs/guides/statistics.md, in about half an hour. Exits 1 if a test whose assumptions
hold rejects a true null too often.
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from formsense.studies.contrasts.judging import _judge
from formsense.studies.contrasts.selection import matches
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.records.plan import ALPHA, CELL
from formsense.studies.records.results import Results

SEEDS = 12
LIMIT = 0.06  # which is 3.2 standard errors above 5%, in 5,000 studies
SIZES = [1000, 2000, 8000]
RATES = [0.001, 0.002]
SWEEP = {
    "corpus.names": "syntactic",
    "corpus.train_size": SIZES,
    "training.learning_rate": RATES,
    "seeds": SEEDS,
}
CONTRASTS = {
    "`over`, paired": {
        "a": {"learning_rate": RATES[1]},
        "b": {"learning_rate": RATES[0]},
        "over": "train_size",
    },
    "`over`, unpaired": {
        "a": {"train_size": SIZES[2]},
        "b": {"train_size": SIZES[0]},
        "over": "learning_rate",
    },
    "`slope`": {"slope": "train_size", "over": "learning_rate"},
}
# By size and rate. Every row and every column has the mean 0, so no contrast has anything to find.
INTERACTION = np.array([[4, -4], [-1, 1], [-3, 3]])
PLANTED = np.array([[0, 0.5], [0.1, 0.6], [0.7, 1.2]])


class Case(NamedTuple):
    spreads: object = 1.0  # of the noise, by size and rate
    interaction: float = 0
    missing: int = 0  # runs of one cell
    is_skewed: bool = False


UNEQUAL = np.array([[0.3, 0.5], [1, 0.5], [0.7, 2]])
CASES = {
    "Equal cells": Case(),
    "Unequal spreads, and an interaction": Case(UNEQUAL, 1),
    "The same, with a run missing": Case(UNEQUAL, 1, 1),
    "The same, with a third of one cell missing": Case(UNEQUAL, 1, 4),
    "Equal cells, lopsided noise": Case(is_skewed=True),
    "Unequal spreads, lopsided noise": Case(UNEQUAL, is_skewed=True),
}


def rejection_rates(case: Case, planted: bool, studies: int, seed: list[int]) -> dict[str, float]:
    contrasts = [own | {"name": str(at), "metric": "perplexity"} for at, own in enumerate(CONTRASTS.values())]
    (plan,) = make_plans(["logic"], None, SWEEP | {"contrast": contrasts})
    asked = matches(plan, find_study("logic"))
    table = pd.DataFrame([[*job.cell, job.seed] for job in plan.jobs], columns=[*CELL, "seed"])
    table = table.assign(step=np.nan, group="all", metric="perplexity", averaged_over="")
    runs = pd.DataFrame({"status": ["done"] * len(table), "ending": "levelled"})
    rng = np.random.default_rng([*seed, planted])
    rejections = Counter[str]()
    for _ in range(studies):
        shape = SEEDS, len(SIZES), len(RATES)
        noise = rng.exponential(size=shape) - 1 if case.is_skewed else rng.normal(size=shape)
        values = noise * case.spreads + case.interaction * INTERACTION + planted * PLANTED
        values += rng.normal(size=(SEEDS, len(SIZES), 1))  # what the runs on one corpus share
        measured = table.assign(value=values.transpose(1, 2, 0).ravel())
        measured = measured.drop(rng.choice(SEEDS, case.missing, replace=False))
        results = Results(plan, runs, measured)
        for name, match in zip(CONTRASTS, asked, strict=True):
            _, (test,) = _judge(match, results, Counter(Contrasts=1))
            rejections[name] += test.result.p_value <= ALPHA
    return {name: count / studies for name, count in rejections.items()}


def print_table(null: int, planted: int, seed: int) -> float:
    """Returns the highest rate of false alarms where the tests' assumption of symmetry holds."""
    print(f"\n| Runs | {' | '.join(CONTRASTS)} |\n|---|{'--:|' * len(CONTRASTS)}")
    worst = 0.0
    for index, (name, case) in enumerate(CASES.items()):
        alarms = rejection_rates(case, False, null, [seed, index])
        power = rejection_rates(case, True, planted, [seed, index])
        cells = [f"{alarms[each]:.1%} ({power[each]:.0%})" for each in CONTRASTS]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        worst = worst if case.is_skewed else max(worst, *alarms.values())
    return worst


if __name__ == "__main__":
    sys.exit(print_table(null=5000, planted=1000, seed=0) > LIMIT)

"""The attitude study's tests across seeds. Both verbs are scored in each run, so the tests are paired."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from formsense.probing import Curve, area_test, cluster_test, criterion_test, equivalence_test

from ..plan import Plan
from ..tables import cells, comparison, planned_cells

STEPS = "Steps to criterion, contrafactive minus factive"
EQUIVALENCE = "Steps to criterion are equal, within the margin"
AREA = "Mean correctness over training, contrafactive minus factive"
CLUSTER = "The two verbs' curves differ somewhere"
COARSE = "Evaluations lie further apart than the margin"
CENSORED = "never get there, and count as their last step"


def curves(rows: pd.DataFrame, group: str, metric: str = "correct") -> list[Curve]:
    chosen = rows[(rows["group"] == group) & (rows["metric"] == metric)]
    return [Curve(run["step"], run["value"]) for _, run in chosen.groupby("seed")]


def compare(plan: Plan, measurements: pd.DataFrame) -> Iterator[dict[str, Any]]:
    size = len(planned_cells(plan))
    settings = {(job.corpus, job.model, job.variant): job.measure for job in plan.jobs}
    for cell, rows in cells(measurements):
        a, b = curves(rows, "verb=contrafactive"), curves(rows, "verb=factive")
        if not (a and b):
            continue
        criterion = settings[cell]["criterion"]
        steps = criterion_test(a, b, criterion=criterion, comparisons=size)
        note = f"Mean steps to {criterion:.1%}: {np.mean(steps.a):.0f} against {np.mean(steps.b):.0f}."
        censored = steps.censored_a + steps.censored_b
        if censored:
            note += f" {censored} of {2 * len(a)} curves {CENSORED}."
        # Curves cut off at one step look alike whatever would have followed, and so do any that differ by
        # less than the gap between two evaluations.
        margin = settings[cell]["margin"] * np.mean([*steps.a, *steps.b])
        if coarse := margin < max(np.diff(curve.steps).max() for curve in a):
            note += f" {COARSE}."
        results: list[tuple[str, str, Any, str]] = [(STEPS, "paired sign-flip", steps, note)]
        if not censored and not coarse:
            equal = equivalence_test(steps.a, steps.b, margin=float(margin), comparisons=size)
            results.append(
                (EQUIVALENCE, "two one-sided sign-flip", equal, f"The margin is {margin:.0f} steps.")
            )
        results.append((AREA, "paired sign-flip", area_test(a, b, comparisons=size), ""))
        # A search can leave seeds evaluated at different steps, with no curve in common to test.
        if len(a) > 1 and len({curve.steps[1] for curve in a}) == 1:
            results.append((CLUSTER, "cluster permutation", cluster_test(a, b, comparisons=size), ""))
        for question, test, result, note in results:
            yield comparison(cell, question, test, question, size, len(a), result, note)

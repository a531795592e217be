"""The attitude study's tests across seeds. All verbs are scored in each run, so the tests are paired."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from formsense.probing import Curve, area_test, cluster_test, criterion_test, equivalence_test

from ..plan import Plan
from ..tables import cells, comparison, family_of
from .languages import Contrast, configs, contrasts

STEPS = "Steps to criterion, contrafactive minus factive"
EQUIVALENCE = "Steps to criterion are equal, within the margin"
AREA = "Mean correctness over training, contrafactive minus factive"
CLUSTER = "The two verbs' curves differ somewhere"
COARSE = "Evaluations lie further apart than the margin"
FRAGILE = "This equivalence is fragile"
CENSORED = "never get there, and count as their last step"


def curves(rows: pd.DataFrame, group: str, metric: str = "correct") -> list[Curve]:
    chosen = rows[(rows["group"] == group) & (rows["metric"] == metric)]
    return [Curve(run["step"], run["value"]) for _, run in chosen.groupby("seed")]


def asked(question: str, verb: str, reference: str, main: bool) -> str:
    """One of the four questions, as it is put about two verbs."""
    if question in (STEPS, AREA):
        return f"{question.partition(',')[0]}, {verb} minus {reference}"
    return question if main else f"{question}: {verb} and {reference}"


def results(comparisons: pd.DataFrame, cell: Any, contrast: Contrast) -> dict[str, Any]:
    """The rows of comparisons.csv about two verbs in one cell, under the four questions."""
    found = {
        row.question: row for row in comparisons.itertuples() if (row.corpus, row.model, row.variant) == cell
    }
    put = {question: asked(question, *contrast) for question in (STEPS, EQUIVALENCE, AREA, CLUSTER)}
    return {question: found[text] for question, text in put.items() if text in found}


def compare(plan: Plan, measurements: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Other verbs are corrected together, and apart from the study's question, which they must not weaken."""
    planned = {cell: contrasts(config) for cell, config in configs(plan).items()}
    sizes = Counter(contrast.main for each in planned.values() for contrast in each)
    settings = {(job.corpus, job.model, job.variant): job.measure for job in plan.jobs}
    for cell, rows in cells(measurements):
        for contrast in planned[cell]:
            a, b = curves(rows, f"verb={contrast.verb}"), curves(rows, f"verb={contrast.reference}")
            size = sizes[contrast.main]
            for question, test, result, note in _tests(a, b, settings[cell], size) if a and b else ():
                family = (
                    question if contrast.main else asked(question, "other verbs", "their reference", False)
                )
                yield comparison(cell, asked(question, *contrast), test, family, size, len(a), result, note)


def _tests(
    a: list[Curve], b: list[Curve], settings: dict[str, Any], size: int
) -> Iterator[tuple[str, str, Any, str]]:
    criterion = settings["criterion"]
    steps = criterion_test(a, b, criterion=criterion, **family_of(size))
    note = f"Mean steps to {criterion:.1%}: {np.mean(steps.a):.0f} against {np.mean(steps.b):.0f}."
    censored = steps.censored_a + steps.censored_b
    if censored:
        note += f" {censored} of {2 * len(a)} curves {CENSORED}."
    # Curves cut off at one step look alike whatever would have followed, and so do any that differ by
    # less than the gap between two evaluations.
    margin = settings["margin"] * np.mean([*steps.a, *steps.b])
    if coarse := margin < max(np.diff(curve.steps).max() for curve in a):
        note += f" {COARSE}."
    yield STEPS, "paired sign-flip", steps, note
    if not censored and not coarse:
        equal = equivalence_test(steps.a, steps.b, margin=float(margin), **family_of(size))
        note = f"The margin is {margin:.0f} steps."
        if equal.equivalent:
            unseen = f"A kind of seed rarer than {equal.unseen_share:.0%} may have been missed."
            note += f" {equal.caveat or unseen}"
        yield EQUIVALENCE, "two one-sided sign-flip", equal, note
    yield AREA, "paired sign-flip", area_test(a, b, **family_of(size)), ""
    # A search can leave seeds evaluated at different steps, with no curve in common to test.
    if len(a) > 1 and len({curve.steps[1] for curve in a}) == 1:
        yield CLUSTER, "cluster permutation", cluster_test(a, b, **family_of(size, 9_999)), ""

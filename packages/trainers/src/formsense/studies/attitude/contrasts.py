"""The four tests of two verbs' curves. All verbs are scored in each run, so the tests are paired."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from formsense.probing import Curve, area_test, cluster_test, criterion_test, equivalence_test

from ..comparisons import Comparison, family_of
from ..plan import Cell
from ..results import Results, curves_by_seed
from .languages import Contrast, configs, contrasts

STEPS = ",.1f"  # how a mean number of steps is written
# By name, each question about a contrafactive and a factive, and how it is tested.
_QUESTIONS = {
    "steps": ("Steps to criterion", "paired sign-flip"),
    "equivalence": ("Steps to criterion are equal, within the margin", "two one-sided sign-flip"),
    "area": ("Mean correctness over training", "paired sign-flip"),
    "cluster": ("The two verbs' curves differ somewhere", "cluster permutation"),
}


def curves(rows: pd.DataFrame, group: str, metric: str = "correct") -> list[Curve]:
    return list(curves_by_seed(rows, group, metric).values())


def _asked(name: str, verb: str, reference: str, main: bool) -> str:
    question = _QUESTIONS[name][0]
    if name in ("steps", "area"):
        return f"{question}, {verb} minus {reference}"
    return question if main else f"{question}: {verb} and {reference}"


def _key(name: str, contrast: Contrast) -> str:
    return f"{name}:{contrast.verb}:{contrast.reference}"


def tests_of(results: Results, cell: Cell, contrast: Contrast) -> dict[str, Any]:
    """By the question's name, the rows of comparisons.csv about two verbs in one cell."""
    rows = {name: results.test(cell, _key(name, contrast)) for name in _QUESTIONS}
    return {name: row for name, row in rows.items() if row}


def steps_of(results: Results, cell: Cell, contrast: Contrast) -> tuple[pd.Series, pd.Series]:
    """By seed, the steps to criterion that were tested: the verb's, and those of its reference."""
    found = results.found[cell, _key("steps", contrast)]
    seeds = list(curves_by_seed(results.cells[cell], f"verb={contrast.verb}", "correct"))
    return pd.Series(found.a, seeds), pd.Series(found.b, seeds)


def censored(results: Results, cell: Cell, contrast: Contrast) -> int:
    """How many curves never reached the criterion."""
    found = results.found[cell, _key("steps", contrast)]
    return int(found.censored_a + found.censored_b)


def margin_of(results: Results, cell: Cell, contrast: Contrast) -> float:
    return float(
        results.plan.cells[cell].measure["margin"] * pd.concat(steps_of(results, cell, contrast)).mean()
    )


def compare(results: Results) -> Iterator[Comparison]:
    """Other verbs are corrected together, and apart from the study's question, which they must not weaken."""
    planned = {cell: contrasts(config) for cell, config in configs(results.plan).items()}
    sizes = Counter(contrast.main for each in planned.values() for contrast in each)
    for cell, rows in results.cells.items():
        for contrast in planned[cell]:
            a, b = curves(rows, f"verb={contrast.verb}"), curves(rows, f"verb={contrast.reference}")
            size, settings = sizes[contrast.main], results.plan.cells[cell].measure
            pair = ("contrafactive", "factive") if contrast.main else ("other verbs", "their reference")
            for name, result, remarks in _tests(a, b, settings, size) if a and b else ():
                named = cell, _key(name, contrast), _asked(name, *contrast), _QUESTIONS[name][1]
                family = _asked(name, *pair, contrast.main)
                yield Comparison(*named, len(a), result, size=size, family=family, **remarks)


def _tests(
    a: list[Curve], b: list[Curve], settings: dict[str, Any], size: int
) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    criterion = settings["criterion"]
    steps = criterion_test(a, b, criterion=criterion, **family_of(size))
    note = f"Mean steps to {criterion:.1%}: {np.mean(steps.a):.1f} against {np.mean(steps.b):.1f}."
    censored = steps.censored_a + steps.censored_b
    if censored:
        note += f" {censored} of {2 * len(a)} curves never get there, and count as their last step."
    # Curves cut off at one step look alike whatever would have followed, and so do any that differ by
    # less than the gap between two evaluations.
    margin = settings["margin"] * np.mean([*steps.a, *steps.b])
    if coarse := margin < max(np.diff(curve.steps).max() for curve in a):
        note += " Evaluations lie further apart than the margin."
    yield "steps", steps, {"note": note, "doubt": "censored" if censored else "coarse" if coarse else None}
    if not censored and not coarse:
        equal = equivalence_test(steps.a, steps.b, margin=float(margin), **family_of(size))
        note = f"The margin is {margin:.1f} steps."
        if equal.equivalent:
            unseen = f"A kind of seed rarer than {equal.unseen_share:.0%} may have been missed."
            note += f" {equal.caveat or unseen}"
        yield "equivalence", equal, {"note": note, "doubt": "fragile" if equal.caveat else None}
    area = area_test(a, b, **family_of(size))
    held = f"{area.held_a} of {len(a)} runs end before step {area.last_step:,.0f}, and hold their last value."
    yield "area", area, {"note": held} if area.held_a else {}
    # A search can leave seeds evaluated at different steps, with no curve in common to test.
    if len(a) > 1 and len({curve.steps[1] for curve in a}) == 1:
        yield "cluster", cluster_test(a, b, **family_of(size, 9_999)), {}

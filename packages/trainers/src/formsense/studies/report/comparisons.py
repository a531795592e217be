"""comparisons.csv: each verdict's tests as rows, with their questions and notes in words."""

import math
from dataclasses import replace
from statistics import mean
from typing import Any

import pandas as pd

from ..records.plan import CELL, short_name
from ..records.results import Results
from ..records.verdict import Tested, Verdict
from .text import capital, counted, interval, listed, p_is, sentences

_FIGURES = ["seeds", "effect", "low", "high", "p_value", "p_adjusted"]
COMPARISONS = ["study", *CELL, "question", "test", "family", *_FIGURES, "note", "key", "status"]
_TAKEN = {"best": "of the best model", "last": "at the last evaluation", "training": "averaged over training"}
_POWERLESS = {"too-few-seeds": "too few seeds for a test", "tied": "too many ties to test for a difference"}


def with_comparisons(results: Results) -> Results:
    table = pd.DataFrame(comparison_rows(results), columns=COMPARISONS)
    return replace(results, comparisons=table.astype(dict.fromkeys(_FIGURES, float)))


def comparison_rows(results: Results) -> list[list[Any]]:
    """The user's contrasts, and then the study's own tests."""
    name = results.plan.settings.name
    rows = []
    for verdict in (*results.contrasts, *results.claims):
        if verdict.difference:
            rows.append(_row(name, verdict.difference, _question(verdict), _note(verdict)))
        if verdict.equivalence:
            question = f"{_question(verdict)}, within ±{verdict.margin:g}"
            rows.append(
                _row(name, verdict.equivalence, question, _note_on_margin(verdict, verdict.equivalence))
            )
    return rows + [_row(name, test, "", test.comparison.note) for test in results.compared]


def _row(study: str, test: Tested, question: str, note: str) -> list[Any]:
    own = test.comparison
    note = sentences(no_test(test), note)
    numbers = own.seeds, test.effect, *test.interval, test.p_value, test.p_adjusted
    figures = [None if math.isnan(each) else each for each in numbers]
    words = [own.question or question, own.test, own.family or own.question]
    return [study, *own.cell, *words, *figures, note, own.key, test.status]


def why_no_test(test: Tested) -> str:
    """Of one that could never reject, such as "too few seeds for a test, which takes 7"."""
    takes = f", which takes {test.fewest_seeds}" if test.fewest_seeds else ""
    differ = " seeds that differ" if takes and test.powerless == "tied" else ""
    return f"{_POWERLESS[test.powerless]}{takes}{differ}"


def no_test(test: Tested) -> str:
    """The same as a sentence, or nothing if it could reject."""
    return test.powerless and f"{capital(why_no_test(test))}."


def how_sure(test: Tested, form: str) -> str:
    """For the brackets after a gap."""
    if test.powerless:
        return why_no_test(test)
    return f"95% interval {interval(*test.interval, form)}; {p_is(test.p_adjusted)}"


def measure_in_words(verdict: Verdict) -> str:
    """Such as "correct, averaged over training"."""
    metric = verdict.match.contrast.metric
    if verdict.criterion is not None:
        return f"steps until {metric} is {verdict.criterion:g}"
    return f"{metric} {_TAKEN[verdict.taken]}"


def step_of(verdict: Verdict) -> str:
    """Of a slope, such as "doubling of train_size"."""
    match = verdict.match
    return f"{'doubling' if match.contrast.scale == 'log' else 'unit'} of {short_name(match.along)}"


def asked(verdict: Verdict) -> str:
    match = verdict.match
    if match.along:
        return f"the slope for each {step_of(verdict)}"
    return f"{match.a.label} minus {match.b.label}"


def runs_behind(verdict: Verdict) -> int:
    sides = verdict.values[:1] if verdict.match.along else verdict.values
    return sum(map(len, sides)) * len(verdict.match.a.cells)


def incomplete(verdict: Verdict) -> str:
    count = verdict.incomplete
    return f"Left out, for lack of one of its runs: {counted(count, 'seed')}." if count else ""


def _question(verdict: Verdict) -> str:
    match = verdict.match
    where = f" ({match.rest})" if match.rest else ""
    over = f", averaged over {listed(map(short_name, match.over))}" if match.over else ""
    return f"{asked(verdict)}{where}{over}: {measure_in_words(verdict)}"


def _late(verdict: Verdict) -> str:
    return "" if verdict.declared else "Not declared before the first result."


def _note(verdict: Verdict) -> str:
    a, b = (mean(side.values()) for side in verdict.values)
    training = verdict.training
    return sentences(
        not verdict.match.along and f"Means: {a:.4g} against {b:.4g}.",
        incomplete(verdict),
        verdict.censored and f"{verdict.censored} of {runs_behind(verdict)} curves never get there.",
        training
        and verdict.criterion is None
        and f"Steps {training.first_step:g} to {training.last_step:g}.",
        verdict.test.comparison.doubt == "coarse" and "Evaluations lie further apart than the margin.",
        verdict.unfinished and "Some runs were still learning.",
        verdict.row_set and f"On the {verdict.row_set} rows.",
        _late(verdict),
        verdict.seeds_needed and f"About {verdict.seeds_needed:,} seeds would settle it.",
    )


def _note_on_margin(verdict: Verdict, test: Tested) -> str:
    result = test.comparison.result
    missed = (
        result.equivalent and f"A kind of seed rarer than {result.unseen_share:.0%} may have been missed."
    )
    return sentences(f"The margin is {verdict.margin:.4g}.", result.caveat or missed, _late(verdict))

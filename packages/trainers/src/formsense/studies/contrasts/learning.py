"""How far the models of a cell got. Every answer in every report goes by this one rule."""

import math
from itertools import chain
from typing import Literal, NamedTuple

import pandas as pd

from formsense.trainers.training.finishing import SOLVED

from ..records.metric import Metric
from ..records.plan import Cell
from ..records.results import Results, by_seed
from ..records.row_sets import in_words, sets_of
from .standing import doing_as_well

CEILING = 0.99
_FALL = 0.1  # the least gap in the share correct that decides a state
_BEHIND = 1.1  # a loss of so many times a baseline's
State = Literal["still learning", "not learned", "did not generalise", "at ceiling", "finished"]


class Learning(NamedTuple):
    state: State
    correct: pd.Series | None = None  # on the test rows, by seed
    failed_on: str = ""  # the kind of row that it generalised to least
    there: pd.Series | None = None  # and its share correct on those


def learning(results: Results, cell: Cell) -> Learning:
    endings = pd.Series(results.endings[cell])
    metric = _own_rows(results, cell)
    is_labelled = metric is not None and metric.name == "correct"
    correct = by_seed(results.cells[cell], metric.groups[0], "correct") if metric and is_labelled else None
    failure = None if correct is None else _failure_to_generalise(results, cell, correct)
    if correct is not None and correct.mean() >= CEILING and not failure:
        return Learning("at ceiling", correct)
    if (endings == "cut-short").any():
        return Learning("still learning", correct)
    if failure:
        return failure
    if (endings == "memorised").mean() > 0.5:
        return Learning("did not generalise", correct)
    if metric and all(endings) and _is_unlearned(results, cell, metric):  # unless an ending is unknown
        return Learning("not learned", correct)
    return Learning("finished", correct)


def _own_rows(results: Results, cell: Cell) -> Metric | None:
    """The best model's main score on the test rows."""
    measured = [
        each
        for each in chain.from_iterable(results.metrics[cell].values())
        if not each.curve
        and each.test in ("test", "")
        and len(by_seed(results.cells[cell], each.groups[0], each.name))
    ]
    return next(
        (each for name in ("correct", "loss", "perplexity") for each in measured if each.name == name), None
    )


def _failure_to_generalise(results: Results, cell: Cell, correct: pd.Series) -> Learning | None:
    if correct.mean() < SOLVED:
        return None
    found = results.plan.cells[cell].found
    groups = {"unseen": ("test", found["memory"][1])} if found.get("memory") else {}
    groups |= {in_words(split): (split, label) for split, label in sets_of(found).items() if label}
    failures = []
    for kind, (split, group) in groups.items():
        there = by_seed(results.cells[cell], group, "correct")
        unknown = found["unknown"].get(split) or {"rows": 0}  # no model can read such rows
        if correct.mean() - there.mean() >= _FALL and unknown["rows"] <= 0.5:
            failures.append((there.mean(), Learning("did not generalise", correct, kind, there)))
    return min(failures, key=lambda each: each[0])[1] if failures else None


def _is_unlearned(results: Results, cell: Cell, metric: Metric) -> bool:
    """A tie with an n-gram model is no failure, since that may be all that a language allows."""
    rows = results.cells[cell]
    group = metric.groups[0]
    ours = by_seed(rows, group, metric.name).mean()
    if metric.name == "correct":
        unseen = results.plan.cells[cell].found.get("memory", [])[1:]
        group = next((each for each in unseen if len(by_seed(rows, each, "correct"))), group)
        guessed = [
            by_seed(rows, group, each.metric).mean()
            for name, each in metric.to_beat.items()
            if name != "ngram"
        ]
        there = by_seed(rows, group, "correct").mean()
        return ours < SOLVED and any(there - each < _FALL for each in guessed)
    if not (rivals := doing_as_well(results, cell, metric, group)):
        return False
    theirs = by_seed(rows, group, rivals[0].metric).mean()
    if metric.name == "perplexity":
        return math.log(ours) > _BEHIND * math.log(theirs)
    return ours > _BEHIND * theirs

"""Curves over training for the further test sets, the metrics and the minimal pairs.

They are measured afterwards, on the weights that were kept along the way, so they have no say in training.
"""

from collections.abc import Iterator
from random import Random
from typing import Any, TypeVar

import numpy as np

from formsense.studies.measures import pairs, rows
from formsense.studies.measures.items import items_of, members, planned, wins
from formsense.studies.records.instrument import Instrument, causal_only
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.row_sets import groups_within, sets_of
from formsense.studies.records.run import Run
from formsense.studies.scorers.ideal import known_sets, row_floors
from formsense.studies.scorers.model import at_milestones
from formsense.studies.sources.store import read_rows
from formsense.trainers.data.pair_files import groups_of
from formsense.trainers.data.pair_rows import SENTENCES

from .final import described
from .functions import Scores
from .scoring import Scored

T = TypeVar("T")
_ROWS_A_POINT = 1000  # shared among the sets
_FEWEST = 100  # of one set
_PAIRS = 250


def _labels(job: Job) -> dict[str, str]:
    """Training follows the validation rows itself, but knows nothing of the metrics."""
    further = {split: label for split, label in sets_of(job.found).items() if label}
    return ({"validation": ""} if described(job) else {}) | further


def metrics(job: Job) -> Iterator[Metric]:
    if "metrics" not in job.found:
        return
    for split, label in _labels(job).items():
        own = [Metric(each.name, each.meaning, better=each.better) for each in described(job)]
        if label:
            left_out = ["perplexity", *([] if split in known_sets(job) else [rows.EXCESS.name])]
            own += [each for each in rows.kinds(job) if each.name not in left_out]
        groups = groups_within(label, job.found["groups"][split])
        yield from (each._replace(groups=groups, curve=True, test=split, asks="", scorers=()) for each in own)
    for each in planned(job, "pairs", pairs.METRIC)[:1]:
        yield Metric(each.name, each.meaning, each.groups, curve=True, better=each.better)


def is_wanted(job: Job) -> bool:
    return not causal_only(job.config) and any(each.groups for each in metrics(job))


def _sample(every: list[T], most: int) -> list[T]:
    """The same at every step."""
    return Random(0).sample(every, min(most, len(every)))


def measure(run: Run) -> Iterator[Measurement]:
    labels = _labels(run.job)
    most = max(_FEWEST, _ROWS_A_POINT // max(2, len(labels)))
    sets = {split: _sample(read_rows(run.corpus, split), most) for split in labels}
    chosen = _sample(items_of(run, "pairs"), _PAIRS)
    for step, scorer in at_milestones(run):
        then = run._replace(scorer=scorer)
        if sets:
            yield from _of_sets(Scored(then, sets), labels, step)
        if chosen:
            yield from _of_pairs(then, chosen, step)


def _of_sets(scored: Scored, labels: dict[str, str], step: int) -> Iterator[Measurement]:
    yield from scored.means(scored.columns([each.name for each in described(scored.run.job)]), labels, step)
    is_further = np.array(scored.tests) != "validation"
    if not is_further.any():
        return
    losses, right = scored.answers.predicted
    means = np.where(is_further, [own.mean() for own in losses], np.nan)
    tokens = np.array([len(own) for own in losses])
    excess = means - row_floors(scored.run.job, scored.rows, scored.tests, tokens)
    columns = {"loss": Scores.of(means), rows.EXCESS.name: Scores.of(excess)}
    yield from scored.means(columns, labels, step, tokens)
    if scored.answers.labelled and right is not None:
        yield from scored.means({"correct": Scores.of(np.where(is_further, right, np.nan))}, labels, step)


def _of_pairs(run: Run, chosen: list[Any], step: int) -> Iterator[Measurement]:
    losses = run.ask("text_losses", [{"text": pair[key]} for pair in chosen for key in SENTENCES]).losses
    scores = np.array([-own.sum() for own in losses])
    won = wins(scores[::2], scores[1::2])
    for group, own in members(map(groups_of, chosen)).items():
        yield Measurement(step, group, "pairs", won[own].mean(), f"{len(own)} minimal pairs")


INSTRUMENT = Instrument("following", 1, measure, metrics=metrics, skip=causal_only)

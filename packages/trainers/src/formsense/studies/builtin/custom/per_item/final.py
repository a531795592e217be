"""Every metric on every item of every test set, for a run's best model and for each baseline."""

import io
from collections.abc import Iterator
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from formsense.studies.folder.item_files import BY_TOKEN, items_path
from formsense.studies.records.instrument import Instrument, causal_only
from formsense.studies.records.item import target_of
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.row_sets import groups_within, in_words, sets_of
from formsense.studies.records.run import Run
from formsense.studies.scorers import BASELINES, ROW_SCORERS
from formsense.studies.scorers.ideal import IDEAL, known_sets, row_floors, token_losses
from formsense.studies.scorers.model import MODEL
from formsense.studies.sources.store import read_rows
from formsense.trainers.files import write_atomic

from .answers import can_give
from .functions import Described
from .scoring import Scored

STORED = "items"
_BY_TOKEN = 20  # texts of each set, for the report to show


def described(job: Job) -> list[Described]:
    return [Described(*each) for each in job.found.get("metrics", ())]


def _scorers(job: Job, own: Described) -> list[str]:
    labelled = job.found["labelled"]
    usual = ("untrained", *ROW_SCORERS["outputs" if labelled else "log_probabilities"])
    able = [each for each in BASELINES if all(can_give(each, part, labelled) for part in own.reads)]
    return [each.name for each in able if each.name in usual] if own.reads else []


def metrics(job: Job) -> Iterator[Metric]:
    if "metrics" not in job.found:  # the folder is older than items are
        return
    scorers = ROW_SCORERS["outputs" if job.found["labelled"] else "log_probabilities"]
    scorers += (IDEAL.name,)
    yield Metric(STORED, "How many items were stored.", ["corpus"], better="neither", scorers=scorers)
    for own in described(job):
        for split, label in sets_of(job.found).items():
            is_headline = own.better != "neither" and bool(own.reads)
            yield Metric(
                own.name,
                own.meaning,
                groups_within(label, [*job.found["groups"][split], *own.groups.get(split, ())]),
                better=own.better,
                chance=own.chance,
                test=split,
                scorers=_scorers(job, own),
                title=f"{own.name} on the {in_words(split)} rows" if is_headline else "",
                key=own.name if split == "test" else f"{split}-{own.name}",
            )


def measure(run: Run) -> Iterator[Measurement]:
    labels = sets_of(run.found)
    if run.scorer is IDEAL:
        labels = {split: label for split, label in labels.items() if split in known_sets(run.job)}
    scored = Scored(run, {split: read_rows(run.corpus, split) for split in labels})
    names = [
        own.name
        for own in described(run.job)
        if run.scorer is MODEL or run.scorer.name in _scorers(run.job, own)
    ]
    columns = scored.columns(names)
    _store(run, scored, {name: own.column(len(scored.rows)) for name, own in columns.items()})
    yield Measurement(None, "corpus", STORED, len(scored.rows), "the test sets")
    yield from scored.means(columns, labels)


def _store(run: Run, scored: Scored, metrics: dict[str, np.ndarray]) -> None:
    rows = scored.rows
    answers = scored.answers
    tests = np.array(scored.tests)
    firsts = {test: scored.tests.index(test) for test in dict.fromkeys(scored.tests)}
    targets = [target_of(row) for row in rows]
    table = {
        "test": tests,
        "item": np.array([place - firsts[test] for place, test in enumerate(scored.tests)], np.int32),
        "source": [row.get("source", "") for row in rows],
        "target": targets,
        "groups": ["; ".join(row["groups"]) for row in rows],
        "tokens": np.array([len(target.split()) + 1 for target in targets], np.int32),
    }
    if answers.has("output"):
        table["output"] = answers.outputs
        table["correct"] = [ours == theirs for ours, theirs in zip(answers.outputs, targets, strict=True)]
    if answers.has("surprisals"):
        table["loss"] = [own.mean() for own in answers.predicted.losses]
    elif run.scorer is IDEAL:
        table["loss"] = -run.ask("true_probabilities", rows) / table["tokens"]
    elif not answers.labelled:
        table["loss"] = -run.ask("log_probabilities", targets) / table["tokens"]
    floors = row_floors(run.job, rows, scored.tests, table["tokens"])
    if "loss" in table and not np.isnan(floors).all():
        table["excess_loss"] = table["loss"] - floors
    if not answers.labelled:
        table[BY_TOKEN] = _by_token(run, scored)
    buffer = io.BytesIO()
    pq.write_table(pa.table(table | metrics), buffer)
    write_atomic(items_path(run.folder.parents[1], run.job, run.scorer), buffer.getvalue())


def _by_token(run: Run, scored: Scored) -> pa.Array:
    """Each token's loss, for a random sample that is the same for all scorers."""
    found: list[np.ndarray | None] = [None] * len(scored.rows)
    for split in dict.fromkeys(scored.tests):
        places = [place for place, test in enumerate(scored.tests) if test == split]
        places = Random(0).sample(places, min(_BY_TOKEN, len(places)))
        if run.scorer is IDEAL:
            losses = token_losses(run, split, [scored.rows[place] for place in places])
        elif scored.answers.has("surprisals"):
            losses = [scored.answers.predicted.losses[place] for place in places]
        else:
            continue
        for place, own in zip(places, losses, strict=True):
            found[place] = own
    return pa.array(found, pa.list_(pa.float64()))


INSTRUMENT = Instrument("items", 2, measure, metrics=metrics, skip=causal_only)

"""How well a corpus's own rows are predicted: on validation during training, and on each set after it.

A study's items are its sets, each with the label that its groups' names start with, or with none.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from formsense.trainers.files import read_json, read_table

from ..records.installed import find_study
from ..records.instrument import Instrument
from ..records.metric import Measurement, Metric
from ..records.plan import Job
from ..records.row_sets import in_words, within
from ..records.run import Run
from ..records.study import Items
from ..scorers.ideal import IDEAL, floors, known_sets
from ..scorers.model import MODEL
from ..sources.store import read_rows, read_split
from .items import items_of, members, planned, validation_curves

_METRICS = (
    Metric(
        "correct",
        "The share of rows for which the model’s likeliest answer, token by token, is the target.",
        better="higher",
    ),
    Metric("loss", "How surprised the model is by each token that it predicts, in nats.", better="lower"),
    Metric(
        "perplexity",
        "e to the power of the loss: among how many tokens the model is, in effect, choosing.",
        better="lower",
    ),
)
_NAMES = tuple(metric.name for metric in _METRICS)
EXCESS = Metric(
    "excess_loss",
    "How far the loss is above that of the ideal learner on the same rows, in nats a token.",
    better="lower",
)
FLOOR = Metric(
    "validation_floor",
    "The ideal learner’s loss on the rows of the learning curves.",
    ["corpus"],
    better="neither",
)


def metrics(job: Job) -> Iterator[Metric]:
    yield from (each for kind in kinds(job) for each in planned(job, "rows", kind))
    if "validation" in known_sets(job):
        yield FLOOR


def kinds(job: Job) -> Iterator[Metric]:
    targets = find_study(job.kind).corpus.has_targets(job)
    masked = job.config.objective == "masked"
    unit = "character" if job.corpus_settings.get("tokens") == "characters" else "token"
    # A masked model sees both sides of a token, so its loss is another quantity than a baseline's.
    scale = f"hidden {unit}s, with both sides in view," if masked else f"each next {unit}"
    correct, loss, perplexity = _METRICS
    if targets:
        yield correct._replace(asks="outputs")
    asks = "" if targets or masked else "log_probabilities"
    yield loss._replace(scale=scale, asks=asks)
    if not masked:
        yield perplexity._replace(scale=scale)
    if known_sets(job):
        yield EXCESS._replace(scale=scale, asks=asks)


def measure(run: Run) -> Iterator[Measurement]:
    labels = items_of(run, "rows")
    ideal = {split: _ideal(read_rows(run.corpus, split)) for split in labels if split in known_sets(run.job)}
    if run.scorer is MODEL:
        yield from _curves(run)
        found = {split: _recorded(run, split) for split in labels}
    else:
        found = ideal if run.scorer is IDEAL else scores(run, *labels)
    for split, groups in found.items():
        # The held-out rows' own group is the same as all of them.
        named = {within(labels[split], group): (group, own) for group, own in groups.items()}
        for stored, (group, own) in named.items():
            if split in ideal and "loss" in own:
                own = own | {EXCESS.name: own["loss"] - ideal[split][group]["loss"]}
            over = f"{own['rows']:.0f} {in_words(split)} rows"
            for name in (name for name in (*_NAMES, EXCESS.name) if name in own):
                yield Measurement(None, stored, name, own[name], over)


def _ideal(rows: list[dict[str, Any]]) -> dict[str, dict[str, float]]:
    groups = members(["all", *row["groups"]] for row in rows)
    return {group: {"rows": len(groups[group]), "loss": loss} for group, loss in floors(rows, groups).items()}


def _curves(run: Run) -> Iterator[Measurement]:
    curves = list(validation_curves(run, _NAMES, "validation rows"))
    yield from curves
    if "validation" not in known_sets(run.job):
        return
    from formsense.trainers.tasks.language_model import sample_of  # planning must not wait for torch

    rows = read_rows(run.corpus, "validation")
    ideal = _ideal([rows[index] for index in sample_of(len(rows), run.job.config.eval_rows)])
    yield Measurement(None, "corpus", FLOOR.name, ideal["all"]["loss"], "validation rows")
    for each in (each for each in curves if each.metric == "loss"):
        yield each._replace(metric=EXCESS.name, value=each.value - ideal[each.group]["loss"])


def _recorded(run: Run, split: str) -> dict[str, dict[str, float]]:
    """Training has scored its best model already, in the same way."""
    if split == "validation":
        return {"all": read_json(run.folder / "done.json")[split]}
    found = defaultdict[str, dict[str, float]](dict)
    for row in read_table(run.folder / "metrics.csv"):
        if row["split"] == split:
            found[row["group"]][row["metric"]] = float(row["value"])
    return found


def scores(run: Run, *splits: str) -> dict[str, dict[str, dict[str, float]]]:
    """By split and group, the number of `rows`, and the scorer's share `correct` or its `loss`."""
    marked = [(split, row) for split in splits for row in read_split(run.corpus, split)]
    rows = [row for _, row in marked]
    if "target" in rows[0]:
        name = "correct"
        values = np.equal(run.ask("outputs", rows), [row["target"] for row in rows])
        weights = np.ones(len(rows))
    else:
        name = "loss"
        values = -run.ask("log_probabilities", [row["text"] for row in rows])
        weights = np.array([len(row["text"].split()) + 1 for row in rows])  # with the end
    found = {}
    for split in splits:
        groups = members(["all", *row.get("groups", ())] if own == split else () for own, row in marked)
        found[split] = {
            group: {"rows": len(own), name: values[own].sum() / weights[own].sum()}
            for group, own in groups.items()
        }
    return found


INSTRUMENT = Instrument("rows", 1, measure, metrics=metrics)


def whole_sets(*names: str, scorers: Sequence[str] = ()) -> Items:
    """For rows without groups: these metrics, with a group for each set."""

    def planned(job: Job, metric: Metric) -> Iterator[Metric]:
        if metric.name in names:
            yield metric._replace(curve=True, scorers=())
            yield metric._replace(groups=("test", "validation"), scorers=scorers if metric.asks else ())

    return Items(planned, lambda run: {"test": "test", "validation": "validation"})

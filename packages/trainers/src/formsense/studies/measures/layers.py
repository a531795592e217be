"""Linear probes of a model's states, layer by layer, beside the same model before training.

A study's items are its `Tasks`. The group operator/trained/2 is the task "operator" at the second layer.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from formsense import probing

from ..records.contrast import Claim
from ..records.instrument import Instrument
from ..records.metric import Direction, Measurement, Metric
from ..records.plan import Job
from ..records.run import Run
from ..scorers.model import UNTRAINED
from ..sources.store import read_split
from .items import items_of, planned

_MEANINGS = {
    "accuracy": "For a group such as operator/trained/2, the accuracy of a linear probe at that layer.",
    "control_accuracy": "A linear probe's accuracy on arbitrary labels.",
    "description_length": "The bits that it takes to send the labels to someone who has the layer's states.",
    "compression": "How many times fewer bits that is than without the states.",
    "chance": "The accuracy to expect of a linear probe that finds nothing.",
}
_BETTER: dict[str, Direction] = {"description_length": "lower", "chance": "neither"}


class Task(NamedTuple):
    """Texts, and the label that a probe is to read from the state at one word of each."""

    texts: list[str]
    labels: list[Any]
    together: list[Any]  # items that agree here are never parted between the probe's training and its test
    places: list[int] | None = None  # by default, each text's last word
    words: list[str] | None = None  # if given, the probe is tested on words that it has not had


def word_task(run: Run, classes: Mapping[str, Sequence[str]], same: str = "text") -> Task:
    """As many uses of each class from the test rows. Rows that agree in the column `same` stay together."""
    label = {word: name for name, words in classes.items() for word in words}
    found = defaultdict(list)
    for row in read_split(run.corpus, "test"):
        for place, word in enumerate(_text(row).split()):
            if word in label:
                found[label[word]].append((row, place, word))
    uses = _balanced(run, {name: found[name] for name in classes})
    return Task(
        texts=[_text(row) for row, _, _ in uses],
        labels=[label[word] for _, _, word in uses],
        together=[row.get(same, _text(row)) for row, _, _ in uses],
        places=[place for _, place, _ in uses],
        words=[word for _, _, word in uses],
    )


def group_task(run: Run, kind: str) -> Task:
    """As many test rows from each group of one kind, such as depth=1 and depth=2."""
    found = defaultdict(list)
    for row in read_split(run.corpus, "test"):
        own = [group for group in row["groups"] if group.startswith(f"{kind}=")]
        if len(own) == 1 and _text(row):
            found[own[0]].append((_text(row), own[0]))
    rows = _balanced(run, dict(sorted(found.items()))) if len(found) > 1 else []
    texts = [text for text, _ in rows]
    return Task(texts, [group for _, group in rows], together=texts)


def _text(row: Mapping[str, Any]) -> str:
    return row["source"] if "source" in row else row["text"]


def _balanced(run: Run, found: dict[str, list[Any]]) -> list[Any]:
    count = min(run.settings.probe_items // len(found), *map(len, found.values()))
    rng = random.Random(run.seed)
    return [item for own in found.values() for item in rng.sample(own, count)]


def measure(run: Run) -> Iterator[Measurement]:
    """Nothing where the corpus has too few items of a class. The report says so."""
    for name, task in items_of(run, "layers").items():
        if not task.texts:
            continue
        trained = run.ask("states", task.texts, task.places)
        untrained = run._replace(scorer=UNTRAINED).ask("states", task.texts, task.places)
        options: dict[str, Any] = {"types": task.words, "hold_out_types": bool(task.words)}
        options["control_code"] = False  # it is not among the metrics
        try:
            probes = probing.linear_probes(
                trained, task.labels, groups=task.together, untrained=untrained, **options
            )
        except probing.ProbingError:
            continue
        for row in probes.table().to_dict("records"):
            group = f"{name}/{row['weights']}/{row['layer']}"
            for metric in (metric for metric in _MEANINGS if math.isfinite(row[metric])):
                yield Measurement(
                    None, group, metric, float(row[metric]), f"{len(task.texts)} held-out items"
                )


def tasks(job: Job) -> dict[str, str]:
    """By name, the title of each that a planned run has."""
    own = planned(job, "layers", Metric("accuracy", "")) if job.measure.get("probe_items") else []
    return {each.key: each.title for each in own}


def metrics(job: Job) -> Iterator[Metric]:
    groups = [f"{task}/{weights}/…" for task in tasks(job) for weights in ("trained", "untrained")]
    for name, meaning in _MEANINGS.items():
        yield Metric(name, meaning, groups, better=_BETTER.get(name, "higher"))


def claims(job: Job) -> Iterator[Claim]:
    from ..records.results import LAST_LAYER  # with pandas, which planning does not need

    for task, title in tasks(job).items():
        yield Claim(
            name=f"{task}-layer:untrained",
            question=f"{title} at the last layer, minus untrained",
            metric="accuracy",
            a={"group": f"{task}/trained{LAST_LAYER}"},
            b={"group": f"{task}/untrained{LAST_LAYER}"},
        )


INSTRUMENT = Instrument("layers", 1, measure, metrics=metrics, claims=claims)

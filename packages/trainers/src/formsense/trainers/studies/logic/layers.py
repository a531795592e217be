"""Linear probes of a language model's states, layer by layer."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from formsense.probing import ProbingError, linear_probes

from ...evaluation import hidden_states
from ...files import fingerprint
from ..jobs import ensure_corpus
from ..measurements import Measurement, read_split
from ..plan import Job
from .design import CONTROL

_LAYER_METRICS = ("accuracy", "control_accuracy", "description_length", "compression", "chance")
Items = tuple[list[str], list[int] | None, dict[str, Any]]  # sentences, places, arguments of `linear_probes`


def measure_layers(
    job: Job, corpus: Path, run: Path, binary: dict[str, list[str]], most: int
) -> Iterator[Measurement]:
    if len(binary) > 1:
        yield from _layers("operator", run, *_operator_items(job, corpus, binary, most))
    yield from _layers("satisfiable", run, *satisfiability_items(job, corpus, most))


def _operator_items(job: Job, corpus: Path, classes: dict[str, list[str]], most: int) -> Items:
    """As many of each class from the test split, to be told apart on synonyms that the probe has not seen."""
    label = {token: name for name in classes for token in classes[name]}
    found = defaultdict(list)
    for row in read_split(corpus, job.corpus, "test", ["text", "formula"]):
        for place, token in enumerate(row["text"].split()):
            if token in label:
                found[label[token]].append((row, place, token))
    count, rng = min(most // len(classes), *(len(found[name]) for name in classes)), random.Random(job.seed)
    items = [item for name in classes for item in rng.sample(found[name], count)]
    arguments = {
        "labels": [label[token] for _, _, token in items],
        "groups": [row["formula"] for row, _, _ in items],
        "types": [token for _, _, token in items],
        "hold_out_types": True,
    }
    return [row["text"] for row, _, _ in items], [place for _, place, _ in items], arguments


def satisfiability_items(job: Job, corpus: Path, most: int) -> Items:
    """Fresh sentences in pairs of one size, one satisfiable and one not, so that length is no clue."""
    # About one sentence in twelve is unsatisfiable. The seed is far from any that a study uses.
    settings = job.corpus_settings | {"train_size": 10 * most, "validation_size": 1, "test_size": 1}
    settings["seed"] = 2**62 + settings.get("seed", 0)
    fresh = ensure_corpus(
        corpus.parent, f"probe-set-{fingerprint(settings)[:12]}", job.kind, CONTROL, settings
    )
    seen = {row["formula"] for row in read_split(corpus, job.corpus, "train", ["formula"])}
    waiting: defaultdict[tuple[int, bool], list[Any]] = defaultdict(list)
    items: list[Any] = []
    for row in read_split(fresh, CONTROL, "train", ["text", "formula", "size", "satisfiable"]):
        if row["formula"] in seen or len(items) + 2 > most:
            continue
        seen.add(row["formula"])
        if partners := waiting[row["size"], not row["satisfiable"]]:
            items += [partners.pop(), row]
        else:
            waiting[row["size"], row["satisfiable"]].append(row)
    # A pair stays on one side of each split; parted, its size would point to the wrong label.
    arguments = {
        "labels": [row["satisfiable"] for row in items],
        "groups": [i // 2 for i in range(len(items))],
    }
    return [row["text"] for row in items], None, arguments


def _layers(
    task: str, run: Path, sentences: list[str], places: list[int] | None, arguments: dict[str, Any]
) -> Iterator[Measurement]:
    """Nothing where the corpus has too few items of a class. The report says so."""
    if not sentences:
        return
    trained, untrained = (hidden_states(run, sentences, places, untrained=flag) for flag in (False, True))
    try:
        probes = linear_probes(trained, untrained=untrained, **arguments)
    except ProbingError:
        return
    for row in probes.table().to_dict("records"):
        group = f"{task}/{row['weights']}/{row['layer']}"
        for metric in _LAYER_METRICS:
            if math.isfinite(row[metric]):
                yield Measurement(None, group, metric, float(row[metric]), f"{len(sentences)} held-out items")

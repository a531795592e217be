"""What the instruments that score rows share: the sets of the final scores, and the groups of each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from formsense.trainers.files import read_json

from ..corpora import read_column
from ..instrument import Metric, Run
from ..plan import Job, typical_config
from ..row_sets import HELD_OUT, within

FINAL = ("test", HELD_OUT)  # the sets that a run's best model is scored on


def stored_name(found: Mapping[str, Any], split: str, group: str) -> str:
    """A group of the held-out rows is named after them, so that it is never taken for one of test."""
    return within(found[HELD_OUT], group) if split == HELD_OUT else group


def declared(job: Job, metric: Metric) -> Iterator[Metric]:
    """The metric once for each set, with that set's groups."""
    for split in (split for split in FINAL if split in job.found["groups"]):
        groups = [stored_name(job.found, split, group) for group in ("all", *job.found["groups"][split])]
        yield metric._replace(groups=groups, test=split)


def ratios(run: Run, split: str, values: Sequence[float], weights: Sequence[float]) -> dict[str, float]:
    """For each group of a split, the sum of its rows' values over that of their weights."""
    above = defaultdict[str, float](float)
    below = defaultdict[str, float](float)
    labels = read_column(run.corpus, split, "groups").to_pylist()
    for groups, value, weight in zip(labels, values, weights, strict=True):
        for group in dict.fromkeys(stored_name(run.found, split, group) for group in ("all", *groups)):
            above[group] += value
            below[group] += weight
    return {group: float(above[group] / below[group]) for group in above}


def is_masked(job: Job) -> bool:
    """A masked model sees both sides of a token, so its loss is another quantity than a baseline's."""
    return typical_config(job.training, job.search).objective == "masked"


def unit_of(job: Job) -> str:
    return "character" if job.corpus_settings.get("tokens") == "characters" else "token"


def as_loss(job: Job, metric: Metric) -> Metric:
    """Lower is better, and it can be compared only with a loss on the same things."""
    unit = unit_of(job)
    scale = f"hidden {unit}s, with both sides in view," if is_masked(job) else f"each next {unit}"
    return metric._replace(better="lower", scale=scale)


def trained_masked(run: Run) -> bool:
    return read_json(run.folder / "run.json")["settings"]["architecture"] == "masked"

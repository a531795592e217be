"""The paper's measure: at how many checkpoints one verb is ahead of another."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from formsense import probing
from formsense.studies.measures.items import validation_curves
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import ALPHA, Job
from formsense.studies.records.run import Run

from ..languages import roles, task_of

if TYPE_CHECKING:
    import pandas as pd

PAIRS = ("f>c", "nf>c", "f>nf")


def measure(run: Run) -> Iterator[Measurement]:
    verbs = roles(run.corpus_settings)
    by_group = defaultdict(list)
    for point in validation_curves(run, ("correct",), ""):
        by_group[point.group].append(point.value)
    for name in PAIRS:
        a, b = (by_group[f"verb={verbs[role]}"] if role in verbs else [] for role in name.split(">"))
        if a and b and not math.isnan(share := probing.advantage(a, b).share):
            yield Measurement(None, name, "advantage", share, "checkpoints that are not tied")
            yield Measurement(
                None, name, "checkpoint_p", probing.checkpoint_test(a, b, rng=run.seed).p_value, "checkpoints"
            )


def rejections(rows: "pd.DataFrame") -> tuple[int, int]:
    """The runs in which the paper's test rejects with the factive ahead, and with the contrafactive ahead."""
    from formsense.studies.records.results import by_seed  # with pandas, which planning does not need

    shares = by_seed(rows, "f>c", "advantage")[by_seed(rows, "f>c", "checkpoint_p") <= ALPHA]
    return int((shares > 0.5).sum()), int((shares < 0.5).sum())


def metrics(job: Job) -> Iterator[Metric]:
    meanings = {
        "advantage": "The share of untied checkpoints at which the first verb is ahead.",
        "checkpoint_p": "The paper's p-value, which counts checkpoints as independent.",
    }
    for name, meaning in meanings.items() if task_of(job) == "production" else ():
        yield Metric(name, meaning, PAIRS, better="neither")


INSTRUMENT = Instrument("advantage", 1, measure, metrics=metrics)

"""Correctness and verb preference over many passes with dropout left on, as in the paper."""

from collections.abc import Iterator

import numpy as np

from formsense import trainers
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run


def measure(run: Run) -> Iterator[Measurement]:
    count = run.settings.dropout_passes
    rows = run.settings.dropout_rows
    passes = trainers.dropout_passes(run.folder, run.corpus, passes=count, rows=rows, seed=run.seed)
    over = f"{len(passes)} dropout passes of {passes[0]['rows']['all']:.0f} test rows"
    for metric in ("correct", "picked"):
        for group in passes[0].get(metric, {}):
            if not group.startswith("condition="):
                values = np.array([scores[metric][group] for scores in passes])
                summary = {"min": values.min(), "mean": values.mean(), "max": values.max()}
                summary |= {"sd": values.std(ddof=1)} if len(values) > 1 else {}
                for name, value in summary.items():
                    yield Measurement(None, group, f"dropout_{metric}_{name}", float(value), over)


def metrics(job: Job) -> Iterator[Metric]:
    for name in ("correct", "picked") if job.measure["dropout_passes"] else ():
        meaning = f"The min, mean, max or sd of {name} over passes with dropout on."
        yield Metric(f"dropout_{name}_…", meaning, ["…"], better="neither")


INSTRUMENT = Instrument("dropout", 1, measure, metrics=metrics)

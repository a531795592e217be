"""Takes the model, and then each baseline, through the same measure."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint

from ..records.instrument import Instrument
from ..records.metric import Metric
from ..records.run import Run
from ..records.study import Study
from ..scorers.model import MODEL
from ..sources.store import once

_Row = list[Any]  # a measurement, and the name of its instrument


def with_all_instruments(result: dict[str, Any], run: Run, study: Study) -> dict[str, Any]:
    """A run's result, once the instruments that it lacks have been applied."""
    lacking = study.lacking(run.job, result)
    applied = [each for each in study.instruments if each.name in lacking]
    new = [row for each in applied for row in _rows(each, run, study)]
    order = {each.name: place for place, each in enumerate(study.instruments)}
    measured = {tuple(row[:3]) for row in new}
    # The rows of an instrument that the study no longer has stay, until another measures the same.
    rows = [
        row
        for row in result["measurements"]
        if row[5] not in lacking and (row[5] in order or tuple(row[:3]) not in measured)
    ]
    rows += new
    if len({tuple(row[:3]) for row in rows}) < len(rows):
        raise TrainerError("Two of the run's measurements have the same step, group and metric.")
    rows.sort(key=lambda row: order.get(row[5], len(order)))
    versions = result["instruments"] | {each.name: each.version for each in applied}
    return result | {"instruments": versions, "measurements": rows}


def _rows(instrument: Instrument, run: Run, study: Study) -> Iterator[_Row]:
    metrics = study.asked(run.job, instrument)
    scorers = {"": MODEL}
    wanted = defaultdict(list, {"": metrics})  # by scorer
    for metric in metrics:
        for scorer in study.scorers_of(run.job, metric):
            scorers[scorer.name] = scorer
            wanted[scorer.name].append(metric)
    # A shared measure scores whatever it can, and the study's items say which of that is wanted.
    is_chosen = instrument.name in study.corpus.items
    for name, scorer in scorers.items():
        for step, group, metric_name, value, over in _measured(instrument, run._replace(scorer=scorer)):
            if (name or is_chosen) and not _is_declared(wanted[name], metric_name, group, step):
                continue
            if math.isnan(value):
                raise TrainerError(
                    f"The instrument {instrument.name} gave no number for {metric_name} of {group}."
                )
            yield [step, group, study.stored_name(metric_name, name), value, over, instrument.name]


def _is_declared(metrics: list[Metric], name: str, group: str, step: int | None) -> bool:
    return any(each.curve == (step is not None) and each.covers(name, group) for each in metrics)


def _measured(instrument: Instrument, run: Run) -> list[list[Any]]:
    def measure() -> list[list[Any]]:
        # JSON has no place for NumPy's numbers.
        return [
            [
                None if step is None else int(step),
                group,
                metric,
                value if type(value) is int else float(value),
                over,
            ]
            for step, group, metric, value, over in instrument.measure(run)
        ]

    if run.scorer.has_weights:
        return measure()
    code = fingerprint(instrument.version, run.seed, run.job.result.rpartition("-")[2])[:8]
    return once(run.corpus, f"{instrument.name}-{run.scorer.name}-{code}", measure)

"""The minimal pairs and the exemplar probe again, with the weights of each evaluation during training."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..records.installed import find_study
from ..records.instrument import Instrument
from ..records.metric import Measurement, Metric
from ..records.plan import Job
from ..records.run import Run
from ..scorers.model import model_scorer
from . import classes, pairs

_FOLLOWED = (pairs.INSTRUMENT, classes.INSTRUMENT)


def _followed(job: Job, instrument: Instrument) -> list[Metric]:
    own = find_study(job.kind).asked(job, instrument) if job.config.snapshots else []
    return [metric for metric in own if metric.title]


def metrics(job: Job) -> Iterator[Metric]:
    meaning = "The accuracy of the exemplar probe, or on a kind of minimal pair, during training."
    for instrument in _FOLLOWED:
        for metric in _followed(job, instrument):
            yield Metric(f"{metric.name}_snapshot", meaning, metric.groups, curve=True, better="higher")


def measure(run: Run) -> Iterator[Measurement]:
    instruments = [each for each in _FOLLOWED if _followed(run.job, each)]
    wanted = list(metrics(run.job))
    for path in sorted(run.folder.glob("snapshots/step-*.safetensors")):
        step = int(path.stem.removeprefix("step-"))
        scorer = model_scorer("snapshot", f"the model at step {step}", partial(_weights, path))
        for instrument in instruments:
            for each in instrument.measure(run._replace(scorer=scorer)):
                name = f"{each.metric}_snapshot"
                if any(metric.covers(name, each.group) for metric in wanted):
                    yield each._replace(step=step, metric=name)


def _weights(path: Path, run: Run) -> Path:
    return path


INSTRUMENT = Instrument("snapshots", 2, measure, metrics=metrics)

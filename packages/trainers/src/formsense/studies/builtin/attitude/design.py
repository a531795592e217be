"""What an attitude study's file may say."""

from typing import Annotated, Any

from pydantic import Field

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig, allocate, build
from formsense.studies.measures.layers import group_task
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job, SharedMeasures
from formsense.studies.records.study import Corpora, Items
from formsense.trainers.config import OptionalCount
from formsense.trainers.errors import TrainerError

from .languages import task_of


class MeasureSettings(SharedMeasures):
    """What is measured on each model.

    - `dropout_passes`: how often the test split is scored with dropout left on, or false.
    - `dropout_rows`: how many of its rows those passes have. By default they have all.
    - `criterion`: the share correct at which a verb counts as learned.
    - `margin`: the gap that counts as none, as a share of the mean steps to criterion.
    """

    dropout_passes: OptionalCount = 250
    dropout_rows: OptionalCount = None
    criterion: Annotated[float, Field(gt=0, le=1)] = 0.99
    margin: Annotated[float, Field(gt=0)] = 0.1


def _stand_in(job: Job) -> tuple[str, dict[str, Any], int, int]:
    config = AttitudeConfig(**job.corpus_settings)
    return DISTRIBUTIONS[0], {"size": 2000, "task": config.task}, config.size * 8 // 10, config.size // 10


def _kinds(job: Job) -> list[str]:
    """The groups that a layer is probed for."""
    return ["clause", "label"] if task_of(job) == "comprehension" else ["clause"]


def _planned_tasks(job: Job, metric: Metric) -> list[Metric]:
    return [metric._replace(key=kind, title=f"The group “{kind}”") for kind in _kinds(job)]


CORPORA = Corpora(
    DISTRIBUTIONS,
    AttitudeConfig,
    lambda folder, name, config: build(folder.parent, [name], config),
    defined=lambda table: own if isinstance(own := table.get("proportions"), dict) else (),
    ordered=("lexicon", "verbs"),
    stand_in=_stand_in,
    has_targets=lambda job: True,
    items={
        "layers": Items(_planned_tasks, lambda run: {kind: group_task(run, kind) for kind in _kinds(run.job)})
    },
)


def unused(job: Job) -> set[str]:
    names = set() if job.measure["dropout_passes"] else {"measure.dropout_rows"}
    if task_of(job) == "comprehension":  # its one slot is never left open
        names |= {"training.open_target", "training.forbidden_target"}
    return names


def check(job: Job) -> None:
    allocate(job.corpus, AttitudeConfig(**job.corpus_settings))
    rates = (job.search["space"] if job.search else {}).get("dropout")
    rates = rates or [job.config.dropout]
    if job.measure["dropout_passes"] and not (rates["low"] if isinstance(rates, dict) else min(rates)):
        raise TrainerError(
            "Without dropout every dropout pass would be the same. Set training.dropout above 0, or "
            "measure.dropout_passes = false."
        )

"""What an attitude study's file may say."""

from typing import Annotated, Any

from pydantic import Field

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig, allocate, build
from formsense.trainers.config import OptionalCount, Settings
from formsense.trainers.errors import TrainerError

from ..plan import Job, typical_config
from ..study import Corpora


class MeasureSettings(Settings):
    dropout_passes: OptionalCount = 250
    dropout_rows: OptionalCount = None
    criterion: Annotated[float, Field(gt=0, le=1)] = 0.99
    margin: Annotated[float, Field(gt=0)] = 0.1  # for equivalence, as a share of the mean steps to criterion


def _stand_in(job: Job) -> tuple[str, dict[str, Any], int, int]:
    config = AttitudeConfig(**job.corpus_settings)
    return DISTRIBUTIONS[0], {"size": 2000, "task": config.task}, config.size * 8 // 10, config.size // 10


CORPORA = Corpora(
    DISTRIBUTIONS,
    AttitudeConfig,
    lambda folder, name, config: build(folder.parent, [name], config),
    defined=lambda table: own if isinstance(own := table.get("proportions"), dict) else (),
    ordered=("lexicon", "verbs"),
    stand_in=_stand_in,
)


def unused(job: Job) -> set[str]:
    names = set() if job.measure["dropout_passes"] else {"measure.dropout_rows"}
    if job.corpus_settings.get("task") == "comprehension":  # its one slot is never left open
        names |= {"training.open_target", "training.forbidden_target"}
    return names


def check(job: Job) -> None:
    allocate(job.corpus, AttitudeConfig(**job.corpus_settings))
    rates = (job.search["space"] if job.search else {}).get("dropout")
    rates = rates or [typical_config(job.training, job.search).dropout]
    if job.measure["dropout_passes"] and not (rates["low"] if isinstance(rates, dict) else min(rates)):
        raise TrainerError(
            "Without dropout every dropout pass would be the same. Set training.dropout above 0, or "
            "measure.dropout_passes = false."
        )

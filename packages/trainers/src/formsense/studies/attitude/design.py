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


_TASKS = {
    "production": "In production, the model reads three tokens and a belief. The tokens say how the belief "
    "stands to the world, which truth value the report of it must have, and which its clause must have. The "
    "model must write an ascription with those values: an attitude verb and a clause. It follows the arrow "
    "in the examples.",
    "comprehension": "In comprehension, the model reads a belief, a fact about the world and an ascription, "
    "which is an attitude verb and a clause. It must answer true, false, or failure of a presupposition, as "
    "after the arrow in the examples.",
}
_SHARES = {
    "equal": "The verbs are equally frequent",
    "c-light": "Factive, contrafactive and other verbs occur as 58 to 21 to 21",
    "c-heavy": "Factive, contrafactive and other verbs occur as 42 to 42 to 16",
    "balanced": "A third of the ascriptions are true, a third are false, and a third fail",
    "t-medium": "Half of the ascriptions are true",
    "t-heavy": "93% of the ascriptions are true",
}


def _describe(job: Job) -> str:
    if job.corpus not in DISTRIBUTIONS or job.corpus in job.corpus_settings.get("proportions", ()):
        return "The verbs and the truth values are as frequent as the study file says."
    verbs, values = job.corpus.split("_")
    return f"{_SHARES[verbs]}. {_SHARES[values]}."


CORPORA = Corpora(
    DISTRIBUTIONS,
    AttitudeConfig,
    lambda folder, name, config: build(folder.parent, [name], config),
    defined=lambda table: own if isinstance(own := table.get("proportions"), dict) else (),
    ordered=("lexicon", "verbs"),
    stand_in=_stand_in,
    task=lambda job: _TASKS[job.corpus_settings.get("task", "production")],
    describe=_describe,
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

"""What an attitude study's file may say."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig, AttitudeError, allocate, build

from ...config import OptionalCount, Settings, TrainConfig
from ...errors import TrainerError

__all__ = ["build"]

TASK = "slots"
DEFAULT_MODEL = "small-slots"
CorpusSettings = AttitudeConfig
ORDERED = ("lexicon", "verbs")  # corpus settings in which the order of the keys decides the rows


class MeasureSettings(Settings):
    dropout_passes: OptionalCount = 250
    dropout_rows: OptionalCount = None
    criterion: Annotated[float, Field(gt=0, le=1)] = 0.99
    margin: Annotated[float, Field(gt=0)] = 0.1  # for equivalence, as a share of the mean steps to criterion


def default_names(corpus: dict[str, Any]) -> list[str]:
    own = corpus.get("proportions")
    return list(own if own and isinstance(own, dict) else DISTRIBUTIONS)


def corpus_name(name: str, corpus: AttitudeConfig) -> str:
    known = {each.lower(): each for each in (*DISTRIBUTIONS, *corpus.proportions)}
    if name.lower() not in known:
        raise TrainerError(f"corpus.names: {name!r} is not one of {', '.join(known.values())}.")
    return known[name.lower()]


@cache  # every seed has the same counts
def _allocation_error(name: str, settings: str) -> str | None:
    try:
        allocate(name, AttitudeConfig.model_validate_json(settings))
    except AttitudeError as error:
        return str(error)
    return None


def unused(job: Any) -> set[str]:
    names = set() if job.measure["dropout_passes"] else {"measure.dropout_rows"}
    if job.corpus_settings.get("task") == "comprehension":  # its one slot is never left open
        names |= {"training.open_target", "training.forbidden_target"}
    return names


def check(
    name: str, corpus: AttitudeConfig, training: TrainConfig, measure: MeasureSettings, search: Any
) -> None:
    if error := _allocation_error(name, corpus.model_copy(update={"seed": 0}).model_dump_json()):
        raise TrainerError(error)
    rates = search["space"].get("dropout", [training.dropout]) if search else [training.dropout]
    if measure.dropout_passes and not (rates["low"] if isinstance(rates, dict) else min(rates)):
        raise TrainerError(
            "Without dropout every dropout pass would be the same. Set training.dropout above 0, or "
            "measure.dropout_passes = false."
        )


def split_sizes(settings: dict[str, Any]) -> tuple[int, int]:
    size = AttitudeConfig(**settings).size
    return size * 8 // 10, size // 10


def small_corpus(name: str, settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A corpus that is quick to build, on which a step costs the same."""
    return DISTRIBUTIONS[0], {"size": 2000, "task": AttitudeConfig(**settings).task}

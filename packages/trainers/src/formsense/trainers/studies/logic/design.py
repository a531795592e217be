"""What a logic study's file may say."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, LogicError, build, check_settings

from ...config import Count, FalseIsOff, Settings, TrainConfig
from ...errors import TrainerError

__all__ = ["build"]

TASK = "language-model"
DEFAULT_MODEL = "medium-transformer"
CONTROL = "syntactic"
CorpusSettings = LogicConfig
_MOST_PROBED = 5_000
ORDERED = ()  # the order of connectives changes no row


class MeasureSettings(Settings):
    samples: Count = 1000
    max_tokens: Count = 500
    permutations: Annotated[Count, Field(le=10_000_000)] = 999
    probe_items: Annotated[Annotated[Count, Field(le=10_000_000)] | None, FalseIsOff] = 1000  # a probe
    pairs: Annotated[Annotated[int, Field(ge=2, le=100_000, strict=True)] | None, FalseIsOff] = 500  # a kind


def default_names(corpus: dict[str, Any]) -> list[str]:
    return list(CONSTRAINTS)


def corpus_name(name: str, corpus: LogicConfig) -> str:
    if name.lower() not in CONSTRAINTS:
        raise TrainerError(f"corpus.names: {name!r} is not one of {', '.join(CONSTRAINTS)}.")
    return name.lower()


@cache  # every seed has the same answer
def _corpus_error(name: str, corpus: LogicConfig) -> str | None:
    try:
        check_settings(name, corpus)
    except LogicError as error:
        return str(error)
    return None


def unused(job: Any) -> set[str]:
    return {f"corpus.{key}" for key in LogicConfig(**job.corpus_settings).unused_by(job.corpus)}


def check(
    name: str, corpus: LogicConfig, training: TrainConfig, measure: MeasureSettings, search: Any
) -> None:
    if error := _corpus_error(name, corpus.model_copy(update={"seed": 0})):
        raise TrainerError(error)
    if (tokens := sum(each.synonyms for each in corpus.language.connectives)) > _MOST_PROBED:
        raise TrainerError(f"The connectives have {tokens:,} synonyms, and the probe takes {_MOST_PROBED:,}.")
    for connective in corpus.language.connectives:
        if connective.synonyms < 2:
            raise TrainerError(
                f"corpus.synonyms must be at least 2, and {connective.name} has one: the probe compares "
                "synonyms with each other."
            )


def split_sizes(settings: dict[str, Any]) -> tuple[int, int]:
    corpus = LogicConfig(**settings)
    return corpus.train_size, corpus.validation_size


def small_corpus(name: str, settings: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A corpus that is quick to build, on which a step costs the same."""
    size = min(2000, split_sizes(settings)[0])
    return name, settings | {"train_size": size, "validation_size": 1, "test_size": 1, "seed": 0}

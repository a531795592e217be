"""What a logic study's file may say."""

from typing import Annotated, Any

from pydantic import Field

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, build

from ...config import Count, FalseIsOff, OptionalCount, Settings, TrainConfig
from ...errors import TrainerError

__all__ = ["build"]

TASK = "language-model"
DEFAULT_MODEL = "medium-transformer"
CONTROL = "syntactic"
CorpusSettings = LogicConfig
ORDERED = ()  # the order of connectives changes no row


class MeasureSettings(Settings):
    samples: Count = 1000
    max_tokens: Count = 500
    permutations: Count = 999
    probe_items: OptionalCount = 1000  # for each linear probe
    pairs: Annotated[Annotated[int, Field(ge=2, le=100_000, strict=True)] | None, FalseIsOff] = 500  # a kind


def default_names(corpus: dict[str, Any]) -> list[str]:
    return list(CONSTRAINTS)


def corpus_name(name: str, corpus: LogicConfig) -> str:
    if name.lower() not in CONSTRAINTS:
        raise TrainerError(f"corpus.names: {name!r} is not one of {', '.join(CONSTRAINTS)}.")
    return name.lower()


def check(
    name: str, corpus: LogicConfig, training: TrainConfig, measure: MeasureSettings, search: Any
) -> None:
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

"""What a logic study's file may say."""

from typing import Annotated

from pydantic import Field

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, build, find_constraint
from formsense.studies.records.plan import Job, Plan, SharedMeasures
from formsense.studies.records.study import Corpora
from formsense.studies.sources.store import with_fewer_rows
from formsense.trainers.config import Count, FalseIsOff
from formsense.trainers.errors import TrainerError

from .paper import PAPER_CORPORA

CONTROL = "syntactic"
_MOST_PROBED = 5_000


class MeasureSettings(SharedMeasures):
    """What is measured on each model.

    - `samples`, `max_tokens`: how many sentences are drawn from it, and the most tokens in one.
    - `permutations`: the relabellings behind each run's p-value for the exemplar probe.
    - `pairs`: minimal pairs of each kind, or false. There are a fifth as many entailment pairs.
    """

    samples: Count = 1000
    max_tokens: Count = 500
    permutations: Annotated[Count, Field(le=10_000_000)] = 999
    probe_items: Annotated[Annotated[Count, Field(le=10_000_000)] | None, FalseIsOff] = 1000
    pairs: Annotated[Annotated[int, Field(ge=2, le=100_000, strict=True)] | None, FalseIsOff] = 500


CORPORA = Corpora(
    PAPER_CORPORA,
    LogicConfig,
    lambda folder, name, config: build(folder.parent, name, config),
    optional=CONSTRAINTS,
    stand_in=with_fewer_rows,
)


def own_connectives(plan: Plan) -> bool:
    return any(job.corpus_settings.get("connectives") for job in plan.cells.values())


def holds_out(plan: Plan) -> bool:
    configs = (LogicConfig(**job.corpus_settings) for job in plan.cells.values())
    return any(config.hold_out_depth or config.hold_out_pairing for config in configs)


def unused(job: Job) -> set[str]:
    return {f"corpus.{key}" for key in find_constraint(job.corpus).unused}


def check(job: Job) -> None:
    corpus = LogicConfig(**job.corpus_settings)
    find_constraint(job.corpus).check(corpus)
    if (tokens := sum(each.synonyms for each in corpus.language.connectives)) > _MOST_PROBED:
        raise TrainerError(f"The connectives have {tokens:,} synonyms, and the probe takes {_MOST_PROBED:,}.")
    for connective in corpus.language.connectives:
        if connective.synonyms < 2:
            raise TrainerError(
                f"corpus.synonyms must be at least 2, and {connective.name} has one: the probe compares "
                "synonyms with each other."
            )

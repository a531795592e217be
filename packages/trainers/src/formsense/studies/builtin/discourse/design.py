"""What a discourse study's file may say, and how its corpora are built."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import pyarrow as pa
from pydantic import Field

from formsense.logic_corpora import Discourse, DiscourseConfig
from formsense.studies.records.plan import Job, SharedMeasures
from formsense.studies.records.study import Corpora
from formsense.studies.sources.dataset_folder import finish, write_rows
from formsense.studies.sources.store import with_fewer_rows
from formsense.trainers.config import Count, FalseIsOff
from formsense.trainers.errors import TrainerError

CONTROL = "control"
EVALUATION = "evaluation"
NAMES = ("truthful", "informative", CONTROL, EVALUATION)
_VERIFIED = 100  # rows of each split


class MeasureSettings(SharedMeasures):
    """What is measured on each model.

    - `items`: the items of `reversed`. For every 25 of them, each test of rung 3 gets two forms.
    - `repeats`: how often a text says each symbol, to give a world.
    - `intervention_steps`: the steps in which rung 4 learns a direction, or false to leave that rung out.
    """

    items: Annotated[int, Field(ge=20, le=10_000, strict=True)] = 400
    repeats: Annotated[Count, Field(le=20)] = 3
    intervention_steps: Annotated[Annotated[Count, Field(le=10_000)] | None, FalseIsOff] = 40


def build(folder: Path, name: str, config: DiscourseConfig) -> None:
    discourse = Discourse(name, config)
    digest = hashlib.sha256()
    rows = {split: getattr(config, f"{split}_size") for split in ("train", "validation", "test")}

    def tables() -> Iterator[tuple[str, pa.Table]]:
        for split in rows:
            for at, table in enumerate(discourse.rows(split)):
                for row in table[: 0 if at else _VERIFIED].to_pylist():
                    if fault := discourse.fault(row):
                        raise TrainerError(f"A row of {name} fails its check: {fault}.")
                digest.update("\n".join([split, *table[0].to_pylist()]).encode())
                yield split, table

    write_rows(folder, tables())
    first = "a `source` and its `target`" if name == EVALUATION else "a `text`"
    about = {
        "task": "labelled" if name == EVALUATION else "language-model",
        "settings": config.model_dump(mode="json"),
        "seed": config.seed,
        "content_hash": digest.hexdigest()[:16],
        "rows": rows,
        "vocabulary": discourse.vocabulary,
        "token_classes": {each.name.lower(): each.tokens for each in config.language.connectives},
    }
    finish(folder, f"{first}, its `formulas` without synonyms, and the `worlds` that they are about", about)


CORPORA = Corpora(
    NAMES,
    DiscourseConfig,
    build,
    stand_in=with_fewer_rows,
    has_targets=lambda job: job.corpus == EVALUATION,
)


def unused(job: Job) -> set[str]:
    names = set() if job.corpus == "informative" else {"corpus.alpha"}
    return names | ({"corpus.sentences", "measure.repeats"} if job.corpus == EVALUATION else set())


def check(job: Job) -> None:
    Discourse(job.corpus, DiscourseConfig(**job.corpus_settings))
    if job.config.objective == "masked":
        raise TrainerError(
            f"The discourse study asks what comes next, which the masked {job.model} cannot say."
        )

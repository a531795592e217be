"""What a discourse study's file may say, and how its corpora are built."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import Field

from formsense.logic_corpora import Discourse, DiscourseConfig
from formsense.trainers.config import Count, FalseIsOff, Settings
from formsense.trainers.errors import TrainerError

from ..dataset_folder import finish, write_rows
from ..plan import Job, typical_config
from ..study import Corpora

CONTROL, EVALUATION = "control", "evaluation"
DESCRIPTIONS = {
    "truthful": "Texts whose sentences are all true in one hidden world.",
    "informative": "The same, from a speaker who prefers sentences that rule out many worlds.",
    CONTROL: "Texts in which each sentence is about a new world, so that no sentence bears on another.",
    EVALUATION: "A world, a formula, and the formula’s value there, which the model is trained to give. "
    "This is the positive control: it shows what the tests find where meaning is taught.",
}
TESTED = tuple(name for name in DESCRIPTIONS if name != CONTROL)
_VERIFIED = 100  # rows of each split
_TASK = (
    "The model learns to predict tokens. A symbol such as sym2 stands for a statement, and a world makes "
    "each symbol true or false. The number on a connective marks a synonym, and does not change its meaning."
)
_NOTATION = "So &1 and &2 both mean AND, |1 means OR, and ~1 means NOT."


class MeasureSettings(Settings):
    items: Annotated[int, Field(ge=20, le=10_000, strict=True)] = 400
    repeats: Annotated[Count, Field(le=20)] = 3
    intervention_steps: Annotated[Annotated[Count, Field(le=10_000)] | None, FalseIsOff] = 40


def build(folder: Path, name: str, config: DiscourseConfig) -> None:
    discourse, digest, language = Discourse(name, config), hashlib.sha256(), config.language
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
        "token_classes": {each.name.lower(): each.tokens for each in language.connectives},
    }
    finish(folder, f"{first}, its `formulas` without synonyms, and the `worlds` that they are about", about)


def _stand_in(job: Job) -> tuple[str, dict[str, Any], int, int]:
    config = DiscourseConfig(**job.corpus_settings)
    small = {"train_size": min(2000, config.train_size), "validation_size": 1, "test_size": 1}
    return job.corpus, job.corpus_settings | small, config.train_size, config.validation_size


CORPORA = Corpora(
    tuple(DESCRIPTIONS),
    DiscourseConfig,
    build,
    stand_in=_stand_in,
    task=lambda job: _TASK if job.corpus_settings.get("connectives") else f"{_TASK} {_NOTATION}",
    describe=lambda job: DESCRIPTIONS[job.corpus],
)


def unused(job: Job) -> set[str]:
    names = set() if job.corpus == "informative" else {"corpus.alpha"}
    return names | ({"corpus.sentences", "measure.repeats"} if job.corpus == EVALUATION else set())


def check(job: Job) -> None:
    Discourse(job.corpus, DiscourseConfig(**job.corpus_settings))
    if typical_config(job.training, job.search).objective == "masked":
        raise TrainerError(
            f"The discourse study asks what comes next, which the masked {job.model} cannot say."
        )

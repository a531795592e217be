"""A study file's settings, and the runs that they stand for."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from formsense.trainers.config import Count, FalseIsOff, Settings, TrainConfig, validated
from formsense.trainers.errors import TrainerError
from formsense.trainers.search.space import lowest, middle

from .contrast import LOWER, Contrast

MAX_RUNS = 100_000
ALPHA = 0.05
FOLDER_VERSION = 2
CELL = ["corpus", "model", "variant"]  # runs that agree on these differ only in their seed
Table = dict[str, Any]  # as in a study file
Cell = tuple[str, str, str]
PRETRAINING = "pretraining"  # its table, its folder and the group of its measurements
PRETRAINING_STEPS = "pretraining_steps"
# A first stage has these of [training]. It takes no others, so that a sweep of those can share it.
OF_THE_MODEL = (
    *("model", "recipe", "seed", "architecture", "transformers_config", "code_digest", "arguments"),
    *("embedding", "hidden", "layers", "decoder_layers", "heads", "parameters"),
    *("positions", "max_length", "convolution", "attention_gain", "gate_bias"),
    *("lstm_embeddings", "lstm_dropout", "cpu_bf16", "gpu_bf16", "gpu_compile"),
)
SWITCHES = "corpus.switches."  # starts the full name of each


def short_name(setting: str) -> str:
    """For a label, such as dropout for training.dropout."""
    key = setting.rpartition(".")[2]
    if setting.startswith(f"{PRETRAINING}."):
        return PRETRAINING if key in ("generator", "grammar", "path") else setting
    return f"switch {key}" if setting.startswith(SWITCHES) else key


class SharedMeasures(Settings):
    """What [measure] may say in every built-in study.

    - `probe_items`: the most items for each linear probe of the model's layers. In a study of your own,
      groups such as depth=1 and depth=2 give a probe for depth, which reads a row's last token.
    """

    probe_items: Annotated[Annotated[Count, Field(le=10_000_000)] | None, FalseIsOff] = None


class SearchSettings(Settings):
    """A search for good settings of training, before the seeds are run.

    - `trials`: how many models to try on each corpus.
    - `space`: for each setting to search, a list of choices or a range such as
      `{ low = 1e-4, high = 1e-2, log = true }`. A range may have a `step`.
    """

    trials: Count = 60
    space: dict[str, Any] | None = None


class StudySettings(Settings):
    """The top of a study file.

    - `study`: "custom" for a study of your own, or "logic", "attitude" or "discourse".
    - `name`: what the tables call the study. By default it is its kind.
    - `question`: the report's title.
    - `seeds`: how many seeds to run, counted from 0, or a list of them.
    - `shared_corpus`: whether all seeds train on one corpus. The tests then speak of that corpus alone.
    - `corpus`, `tests`, `pretraining`, `training`, `measure`, `search`, `contrast`: the tables below.
    - `training_for`: settings of training for only some runs. A table is named after a model, a corpus, or a
      swept value, as in `[training_for."depth=3"]`. In a corpus's name, `*` stands for anything. Where
      tables disagree, a value's beats a corpus's, which beats a model's.
    """

    study: Annotated[str, LOWER] = "custom"
    name: str = ""
    question: str = ""
    seeds: (
        Annotated[int, Field(ge=1, le=MAX_RUNS, strict=True)] | list[Annotated[int, Field(ge=0, strict=True)]]
    ) = 8
    shared_corpus: bool = False
    corpus: dict[str, Any] = Field(default_factory=dict)
    tests: dict[str, dict[str, Any]] = Field(default_factory=dict)
    pretraining: Annotated[
        dict[str, Any] | list[dict[str, Any] | Literal[False]] | StrictBool | None, FalseIsOff
    ] = None
    training: dict[str, Any] = Field(default_factory=dict)
    training_for: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by corpus pattern or model
    measure: dict[str, Any] = Field(default_factory=dict)
    search: SearchSettings | None = None
    # [contrast] in single brackets is a list of one.
    contrast: Annotated[list[Contrast], BeforeValidator(lambda c: [c] if isinstance(c, dict) else c)] = Field(
        default_factory=list
    )


@dataclass(frozen=True)
class Job:
    """One run and its measurements. The four names end in hashes of all the settings behind them."""

    study: str
    kind: str
    corpus: str
    model: str
    variant: str  # the other swept settings
    seed: int
    corpus_settings: dict[str, Any]
    training: dict[str, Any]
    measure: dict[str, Any]
    search: dict[str, Any] | None
    corpus_folder: str = ""
    run: str = ""
    result: str = ""
    search_folder: str = ""
    swept: dict[str, Any] = field(default_factory=dict)  # by full name, such as "training.dropout"
    found: dict[str, Any] = field(default_factory=dict)  # what the study's `survey` saw in the user's files
    pretraining: dict[str, Any] | None = (
        None  # its first stage's `name`, `corpus`, `training` and `embeddings`
    )

    @property
    def idle(self) -> list[str]:
        """The swept settings that are not meant for this run. It stands under each of their values."""
        return [
            name
            for name in self.swept
            if (name.startswith(PRETRAINING) and not self.pretraining)
            or (name.startswith("training.") and name.split(".")[1] not in self.training)
        ]

    @property
    def code(self) -> str | bool:
        """The user's own copy of their module, if it trains one. A folder's copy is never run."""
        return self.config.module and self.training["model"]

    @property
    def cell(self) -> Cell:
        return self.corpus, self.model, self.variant

    @property
    def first_training(self) -> dict[str, Any]:
        """The settings of its first stage."""
        own = self.pretraining["training"] if self.pretraining else {}
        return {key: value for key, value in self.training.items() if key in OF_THE_MODEL} | own

    @cached_property
    def config(self) -> TrainConfig:
        return typical_config(self.training, self.search)


@dataclass(frozen=True)
class Plan:
    settings: StudySettings
    jobs: list[Job]
    notes: list[str] = field(default_factory=list, compare=False)  # on settings that will have no effect
    # By fingerprint, the name of each contrast that the folder had before its first result.
    declared: dict[str, str] = field(default_factory=dict, compare=False)
    origin: dict[str, str] = field(default_factory=dict, compare=False)  # its `command` and `text`
    examples: dict[str, list[str]] = field(default_factory=dict, compare=False)  # by corpus folder
    revisions: dict[str, str] = field(default_factory=dict, compare=False)  # each Hub dataset's commit
    file: Path | None = field(default=None, compare=False)  # where it was just read from; never stored
    outdated: str = field(default="", compare=False)  # why its results must never meet new ones in a test
    version: int = field(default=FOLDER_VERSION, compare=False)  # of the folder that it was read from

    @cached_property
    def cells(self) -> dict[Cell, Job]:
        """One job of each cell, for its settings."""
        return {job.cell: job for job in self.jobs}


def typical_config(training: dict[str, Any], search: Any, where: str = "training") -> TrainConfig:
    """A run's settings. Those that a search has yet to decide stand at the middle of their range."""
    space = search["space"] if search else {}
    try:
        return validated(TrainConfig, training | {key: middle(space[key]) for key in space}, where)
    except TrainerError:  # such as a width that the heads do not divide
        return validated(TrainConfig, training | {key: lowest(space[key]) for key in space}, where)

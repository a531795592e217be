"""From a study's TOML file to its list of runs."""

import itertools
import json
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ..config import Count, Settings, TrainConfig, check_alone, validated
from ..errors import TrainerError
from ..files import fingerprint, parse_toml, read_toml
from ..search_space import default_space, distributions, lowest, middle
from .idle import idle_settings, matching
from .kinds import KINDS, part

MAX_RUNS = 100_000
_PRESETS = Path(str(files(__package__) / "presets"))


class SearchSettings(Settings):
    trials: Count = 60
    space: dict[str, Any] | None = None


class StudySettings(Settings):
    study: Annotated[Literal["logic", "attitude"], BeforeValidator(lambda name: str(name).lower())]
    name: str = ""
    seeds: (
        Annotated[int, Field(ge=1, le=MAX_RUNS, strict=True)] | list[Annotated[int, Field(ge=0, strict=True)]]
    ) = 8
    shared_corpus: bool = False
    corpus: dict[str, Any] = Field(default_factory=dict)
    training: dict[str, Any] = Field(default_factory=dict)
    training_for: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by a pattern of corpus names
    measure: dict[str, Any] = Field(default_factory=dict)
    search: SearchSettings | None = None


@dataclass(frozen=True)
class Job:
    """One run and its measurements. The three names end in hashes of all the settings behind them."""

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
    corpus_folder: str
    run: str
    result: str


@dataclass(frozen=True)
class Plan:
    settings: StudySettings
    jobs: list[Job]
    notes: list[str] = field(default_factory=list, compare=False)  # on settings that will have no effect


def typical_config(training: dict[str, Any], search: Any, where: str = "training") -> TrainConfig:
    """A run's settings. Those that a search has yet to decide stand at the middle of their range."""
    space = search["space"] if search else {}
    try:
        return validated(TrainConfig, training | {key: middle(space[key]) for key in space}, where)
    except TrainerError:  # such as a width that the heads do not divide
        return validated(TrainConfig, training | {key: lowest(space[key]) for key in space}, where)


def preset_names(kind: str) -> list[str]:
    return sorted(path.stem.removeprefix(f"{kind}-") for path in _PRESETS.glob(f"{kind}-*.toml"))


def preset_path(kind: str, preset: str) -> Path:
    if kind not in KINDS:
        raise TrainerError(f"There is no study {kind!r}. The studies are {' and '.join(KINDS)}.")
    if preset not in preset_names(kind):
        raise TrainerError(
            f"The {kind} study has no preset {preset!r}, only {', '.join(preset_names(kind))}."
        )
    return _PRESETS / f"{kind}-{preset}.toml"


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not (key and equals):
        raise TrainerError(f"--set {text}: write KEY=VALUE, as in training.max_steps=100.")
    try:
        return key, parse_toml(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value  # a bare word, whose quotes the shell took


def make_plans(studies: Sequence[str | Path], preset: str | None, overrides: Mapping[str, Any]) -> list[Plan]:
    plans = [_make_plan(study, preset, overrides) for study in studies]
    names = [plan.settings.name for plan in plans]
    if len(set(names)) < len(names):
        raise TrainerError(f"Two of the studies have one name ({', '.join(names)}). Set `name` in each file.")
    return plans


def _make_plan(study: str | Path, preset: str | None, overrides: Mapping[str, Any]) -> Plan:
    if str(study).lower() in KINDS:
        path = preset_path(str(study).lower(), (preset or "quick").lower())
        where = f"The preset {path.stem}"
    elif not Path(study).is_file():
        raise TrainerError(f"{study} is not a file. Give logic, attitude, or a study's TOML file.")
    elif preset:
        raise TrainerError(f"--preset applies to logic and attitude, and not to the file {study}.")
    else:
        path, where = Path(study), str(study)
    content = read_toml(path)
    for key, value in overrides.items():
        *tables, last = key.split(".")
        place = content
        for table in tables:
            place = place.setdefault(table, {})
            if not isinstance(place, dict):
                raise TrainerError(f"--set {key}: {table} is not a table of settings.")
        place[last] = value
    # An override from outside the file holds for every corpus.
    for own in content["training_for"].values() if isinstance(content.get("training_for"), dict) else ():
        if isinstance(own, dict):
            for key in [key for key in own if f"training.{key}" in overrides]:
                del own[key]
    settings = validated(StudySettings, content, where)
    settings = settings.model_copy(update={"name": settings.name.strip() or settings.study})
    jobs = _jobs(settings, where)
    return Plan(settings, jobs, [f"{where}: {note}" for note in idle_settings(settings, jobs)])


def _jobs(settings: StudySettings, where: str) -> list[Job]:
    design = part(settings.study, "design")
    for table in ("corpus", "training"):
        if "seed" in getattr(settings, table):
            raise TrainerError(f"{where}: {table}.seed comes from `seeds` at the top of the file. Remove it.")
    seeds = list(range(settings.seeds)) if isinstance(settings.seeds, int) else settings.seeds
    given = {
        "corpus": {"names": design.default_names(settings.corpus), **settings.corpus},
        "training": {"model": design.DEFAULT_MODEL, **settings.training},
        "measure": settings.measure,
    }
    axes = {
        (table, key): value if isinstance(value, list) else [value]
        for table, values in given.items()
        for key, value in values.items()
    }
    if (count := len(seeds) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise TrainerError(f"{where} asks for {count:,} runs, and the limit is {MAX_RUNS:,}.")
    if not count:
        empty = next((".".join(name) for name, values in axes.items() if not values), "seeds")
        raise TrainerError(f"{where}: {empty} is an empty list, which leaves nothing to run.")
    swept = [name for name, values in axes.items() if len(values) > 1 and name[1] not in ("names", "model")]
    _check_training_for(settings, axes, [*design.default_names({}), *axes["corpus", "names"]], where)

    jobs = []
    for values in itertools.product(*axes.values()):
        cell = dict(zip(axes, values, strict=True))
        variant = ", ".join(f"{key}={cell[table, key]}" for table, key in swept)
        tables = {table: {key: v for (t, key), v in cell.items() if t == table} for table in given}
        for pattern in matching(cell["corpus", "names"], settings.training_for):
            tables["training"] |= settings.training_for[pattern]
        jobs += [_job(settings, design, tables, variant, seed, where) for seed in seeds]
    if len({job.result for job in jobs}) < len(jobs):
        raise TrainerError(f"{where}: a list repeats a value, and one run would count as two replicates.")
    return jobs


def _check_training_for(settings: StudySettings, axes: dict[Any, Any], names: list[Any], where: str) -> None:
    for pattern, own in settings.training_for.items():
        if not any(matching(name, [pattern]) for name in names):
            known = ", ".join(dict.fromkeys(map(str, names)))
            raise TrainerError(f"{where}: training_for.{pattern!r} matches none of {known}.")
        for key, value in own.items():
            if (
                key in ("seed", "model")
                or isinstance(value, list)
                or len(axes.get(("training", key), ())) > 1
            ):
                raise TrainerError(
                    f"{where}: training_for.{pattern!r} cannot set {key}. It takes single values of "
                    "settings other than seed, model and those that [training] sweeps."
                )
            check_alone(key, value, f"{where}, training_for.{pattern!r}")


def _job(
    settings: StudySettings, design: Any, tables: dict[str, Any], variant: str, seed: int, where: str
) -> Job:
    corpus = tables["corpus"] | {"seed": 0 if settings.shared_corpus else seed}
    name = str(corpus.pop("names"))
    corpus_config = validated(design.CorpusSettings, corpus, f"{where}, [corpus]")
    name = design.corpus_name(name, corpus_config)
    measure = validated(design.MeasureSettings, tables["measure"], f"{where}, [measure]")
    search = None
    if settings.search:
        space = settings.search.space or default_space(tables["training"])
        distributions(space, tables["training"])
        search = {"trials": settings.search.trials, "space": space}
    training = typical_config(tables["training"] | {"seed": seed}, search, f"{where}, [training]")
    if training.task != design.TASK:
        raise TrainerError(f"{where}: {training.model} does not fit the {settings.study} study.")
    design.check(name, corpus_config, training, measure, search)

    # Defaults stay out of the hashes, so that a setting added in a later release renames nothing.
    corpus_settings = corpus_config.model_dump(mode="json", exclude_defaults=True)
    # A fingerprint sorts keys, so a table whose order matters goes in as text.
    ordered = {key: json.dumps(value) for key, value in corpus_settings.items() if key in design.ORDERED}
    corpus_hash = fingerprint(settings.study, name, corpus_settings | ordered)
    run_hash = fingerprint(corpus_hash, training.model_dump(exclude_defaults=True), search)
    label = re.sub(r"[^\w-]", "_", name)
    run = f"{label}-{training.model}-seed{seed}-{run_hash[:12]}"
    return Job(
        study=settings.name,
        kind=settings.study,
        corpus=name,
        model=training.model,
        variant=variant,
        seed=seed,
        corpus_settings=corpus_settings,
        training=tables["training"] | {"seed": seed},
        measure=measure.model_dump(),
        search=search,
        corpus_folder=f"{label}-{corpus_hash[:12]}",
        run=run,
        result=f"{run}-{fingerprint(measure.model_dump(exclude_defaults=True))[:6]}",
    )

"""From a study's TOML file to its list of runs."""

import itertools
import json
import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from formsense.trainers.config import TrainConfig, check_alone, validated
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint, parse_toml, read_toml
from formsense.trainers.model_types import with_file_read
from formsense.trainers.search.space import default_space, distributions

from .idle import idle_settings, matching
from .plan import MAX_RUNS, Job, Plan, StudySettings, typical_config
from .study import Study, find_study, installed, preset_path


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
    if str(study).lower() in installed():
        path = preset_path(str(study).lower(), (preset or "quick").lower())
        where = f"The preset {str(study).lower()}-{path.stem}"
    elif not Path(study).is_file():
        raise TrainerError(f"{study} is not a file. Give {', '.join(installed())}, or a study's TOML file.")
    elif preset:
        raise TrainerError(f"--preset applies to a study's name, and not to the file {study}.")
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
    kind = find_study(settings.study)
    plan = Plan(
        settings, _jobs(settings, kind, where, Path() if "training.model" in overrides else path.parent)
    )
    try:
        for job in plan.cells.values():
            kind.check(job)
            _check_model(typical_config(job.training, job.search))
    except ValueError as error:  # a corpus package's own error
        raise TrainerError(str(error)) from None
    return replace(plan, notes=[f"{where}: {note}" for note in idle_settings(plan, kind)])


def _check_model(config: TrainConfig) -> None:
    """Only building a stock model shows whether its sizes work."""
    if config.stock:
        from formsense.trainers.models import build_model

        build_model(config, 100)


def _jobs(settings: StudySettings, study: Study, where: str, beside: Path) -> list[Job]:
    for table in ("corpus", "training"):
        if "seed" in getattr(settings, table):
            raise TrainerError(f"{where}: {table}.seed comes from `seeds` at the top of the file. Remove it.")
    seeds = list(range(settings.seeds)) if isinstance(settings.seeds, int) else settings.seeds
    given = {
        "corpus": {
            "names": list(study.corpus.defined(settings.corpus) or study.corpus.names),
            **settings.corpus,
        },
        "training": {"model": study.model, **settings.training},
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
    _check_training_for(settings, axes, [*study.corpus.names, *axes["corpus", "names"]], where)

    jobs = []
    for values in itertools.product(*axes.values()):
        cell = dict(zip(axes, values, strict=True))
        variant = ", ".join(f"{key}={cell[table, key]}" for table, key in swept)
        tables = {table: {key: v for (t, key), v in cell.items() if t == table} for table in given}
        for pattern in matching(cell["corpus", "names"], settings.training_for):
            tables["training"] |= settings.training_for[pattern]
        tables["training"] = with_file_read(tables["training"], beside)
        jobs += [_job(settings, study, tables, variant, seed, where) for seed in seeds]
    if len({job.result for job in jobs}) < len(jobs):
        raise TrainerError(f"{where}: a list repeats a value, and one run would count as two replicates.")
    if len({(job.corpus, job.model, job.variant, job.seed) for job in jobs}) < len(jobs):
        raise TrainerError(f"{where}: two config files would have one name in the tables. Rename one.")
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
    settings: StudySettings, study: Study, tables: dict[str, Any], variant: str, seed: int, where: str
) -> Job:
    corpus = tables["corpus"] | {"seed": 0 if settings.shared_corpus else seed}
    name = str(corpus.pop("names"))
    corpus_config = validated(study.corpus.settings, corpus, f"{where}, [corpus]")
    # Defaults stay out of the hashes, so that a setting added in a later release renames nothing.
    corpus_settings = corpus_config.model_dump(mode="json", exclude_defaults=True)
    names = *study.corpus.names, *study.corpus.optional, *study.corpus.defined(corpus_settings)
    known = {each.lower(): each for each in names}
    if name.lower() not in known:
        raise TrainerError(f"corpus.names: {name!r} is not one of {', '.join(known.values())}.")
    name = known[name.lower()]
    measure = validated(study.settings, tables["measure"], f"{where}, [measure]")
    search = None
    if settings.search:
        space = settings.search.space or default_space(tables["training"])
        distributions(space, tables["training"])
        search = {"trials": settings.search.trials, "space": space}
    training = typical_config(tables["training"] | {"seed": seed}, search, f"{where}, [training]")
    if training.task != TrainConfig(model=study.model).task:
        raise TrainerError(f"{where}: {training.model} does not fit the {settings.study} study.")

    # A fingerprint sorts keys, so a table whose order matters goes in as text.
    ordered = {
        key: json.dumps(value) for key, value in corpus_settings.items() if key in study.corpus.ordered
    }
    corpus_hash = fingerprint(settings.study, name, corpus_settings | ordered)
    run_hash = fingerprint(corpus_hash, training.model_dump(exclude_defaults=True), search)
    label = re.sub(r"[^\w-]", "_", name)
    model = re.sub(r"[^\w-]", "_", training.model)
    run = f"{label}-{model}-seed{seed}-{run_hash[:12]}"
    return Job(
        study=settings.name,
        kind=settings.study,
        corpus=name,
        model=training.model,
        variant=variant,
        seed=seed,
        corpus_settings=corpus_settings,
        training=tables["training"] | {"seed": seed},
        measure=measure.model_dump(mode="json"),
        search=search,
        corpus_folder=f"{label}-{corpus_hash[:12]}",
        run=run,
        result=f"{run}-{fingerprint(measure.model_dump(mode='json', exclude_defaults=True))[:6]}",
    )

"""From a study's TOML file to its list of runs."""

import math
import os
import sys
import tempfile
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from formsense.trainers import hub
from formsense.trainers.config import MODELS, TrainConfig, check_alone, spelled_out, validated
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint, parse_toml, read_text, read_toml
from formsense.trainers.search.space import default_space, distributions

from ..contrasts.selection import check_contrasts
from ..records.installed import find_study, installed, preset_path
from ..records.plan import MAX_RUNS, Job, Plan, StudySettings, Table, typical_config
from ..records.study import Study
from ..sources.settings import SetSettings
from ..sources.users_code import PICKLED
from . import stages
from .from_python import Functions
from .idle import idle_settings, matching, settings_of
from .models import applicable, check_models, with_model_read
from .names import with_names
from .origin import command, of_a_dict
from .sweeps import axes_of, combinations, variant_of
from .unread import check_unread

Given = str | Path | Mapping[str, Any]


class Draft(NamedTuple):
    """A plan whose corpora have not been read, so that a survey has yet to rename its runs."""

    plan: Plan
    where: str  # how a message names its file
    beside: Callable[[str], Path]


def parse_override(text: str) -> tuple[str, Any]:
    key, equals, value = (piece.strip() for piece in text.partition("="))
    if not (key and equals):
        raise TrainerError(f"--set {text}: write KEY=VALUE, as in training.max_steps=100.")
    try:
        return key, parse_toml(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value  # a bare word, whose quotes the shell took


def make_plans(
    studies: Sequence[str | Path],
    preset: str | None,
    overrides: Mapping[str, Any],
    revisions: Mapping[str, str] | None = None,
    progress: bool = False,
) -> list[Plan]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        return completed(make_drafts(studies, preset, overrides, Path(scratch)), revisions, progress)


def make_drafts(
    studies: Sequence[Given], preset: str | None, overrides: Mapping[str, Any], scratch: Path
) -> list[Draft]:
    """Refuses whatever can be seen to be wrong without a row or a model, and so takes no time.

    Functions that come from Python are put into `scratch`, which must last until the work is done.
    """
    functions = Functions(scratch)
    drafts = [_draft(study, preset, overrides, functions) for study in studies]
    names = [draft.plan.settings.name for draft in drafts]
    if len(set(names)) < len(names):
        raise TrainerError(f"Two of the studies have one name ({', '.join(names)}). Set `name` in each file.")
    return drafts


def completed(
    drafts: Sequence[Draft], revisions: Mapping[str, str] | None = None, progress: bool = False
) -> list[Plan]:
    """`revisions` are those of the study folder, so that a push to the Hub changes no study under way."""
    pinned = dict(revisions or {})
    return [_completed(draft, pinned, progress) for draft in drafts]


def _read(study: Given, preset: str | None) -> tuple[Path | None, str]:
    """Its file, if it has one, and how a message names it."""
    if isinstance(study, Mapping):
        if preset:
            raise TrainerError("preset applies to a study's name, and not to a dict.")
        return None, "The study"
    if not isinstance(study, str | os.PathLike):
        raise TrainerError(f"A study is a dict, a TOML file or a name, and not {study!r:.60}.")
    if str(study).lower() in installed():
        path = preset_path(str(study).lower(), (preset or "quick").lower())
        return path, f"The preset {str(study).lower()}-{path.stem}"
    if not Path(study).is_file():
        raise TrainerError(f"{study} is not a file. Give {', '.join(installed())}, or a study's TOML file.")
    if preset:
        raise TrainerError(f"--preset applies to a study's name, and not to the file {study}.")
    return Path(study), str(study)


def _draft(study: Given, preset: str | None, overrides: Mapping[str, Any], functions: Functions) -> Draft:
    path, where = _read(study, preset)
    overrides = functions.as_in_a_file(overrides)
    content = read_toml(path) if path else functions.as_in_a_file(study)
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

    def beside(key: str) -> Path:
        """Where a path starts from: the study file's folder, unless it was given on the command line."""
        if key == PICKLED:
            return functions.folder
        is_overridden = any(
            each == key or key.startswith(f"{each}.") or each.startswith(f"{key}.") for each in overrides
        )
        return path.parent if path and not is_overridden else Path()

    origin = (
        {"command": command(str(study), preset, overrides), "text": read_text(path)}
        if path
        else of_a_dict(content)
    )
    plan = Plan(settings, _jobs(settings, kind, where, beside), origin=origin, file=path and path.resolve())
    check_unread(plan, kind, where)
    try:
        for job in plan.cells.values():
            kind.check(job)
    except ValueError as error:  # another package's own error
        raise TrainerError(str(error)) from None
    return Draft(_named(plan, kind, where), where, beside)


def _completed(draft: Draft, pinned: dict[str, str], progress: bool) -> Plan:
    plan, where, beside = draft
    kind = find_study(plan.settings.study)

    def pin(repository: str, revision: str | None) -> str:
        if (name := f"{repository}@{revision or 'main'}") not in pinned:
            pinned[name] = hub.list_dataset(repository, revision).commit
        used[name] = pinned[name]
        return pinned[name]

    used: dict[str, str] = {}
    jobs = plan.jobs
    notes: list[str] = []
    try:
        if kind.survey:
            if progress:
                print(f"{where}: reading or drawing the corpora.", file=sys.stderr)
            jobs, notes = kind.survey(jobs, beside, pin)
        check_models(jobs, kind)
    except ValueError as error:  # another package's own error
        raise TrainerError(str(error)) from None
    if kind.survey:
        plan = _named(replace(plan, jobs=jobs), kind, where)
    if len({(job.cell, job.seed) for job in jobs}) < len(jobs):
        raise TrainerError(f"{where}: two of its files would have one name in the tables. Rename one.")
    notes += [f"this study keeps to commit {commit} of {name}." for name, commit in used.items()]
    notes += [*idle_settings(plan, kind), *check_contrasts(plan, kind, where)]
    return replace(plan, notes=[f"{where}: {note}" for note in notes], revisions=used)


def _named(plan: Plan, study: Study, where: str) -> Plan:
    jobs = [with_names(job) for job in plan.jobs]
    places = {fingerprint(job.result, [job.swept[name] for name in job.idle]) for job in jobs}
    if len(places) < len(jobs):
        cause = "a list repeats a value" + (", or two give the same rows" if study.survey else "")
        raise TrainerError(f"{where}: {cause}, and one run would count as two replicates.")
    return replace(plan, jobs=jobs)


def _jobs(settings: StudySettings, study: Study, where: str, beside: Callable[[str], Path]) -> list[Job]:
    for table in ("corpus", "training"):
        if "seed" in getattr(settings, table):
            raise TrainerError(f"{where}: {table}.seed comes from `seeds` at the top of the file. Remove it.")
    if "tests" in settings.corpus or (settings.tests and "tests" not in study.corpus.settings.model_fields):
        raise TrainerError(f"{where}: [tests.NAME] goes at the top of a study of your own, and nowhere else.")
    for name, own in settings.tests.items():
        validated(SetSettings, own, f"{where}, [tests.{name}]")
    seeds = list(range(settings.seeds)) if isinstance(settings.seeds, int) else settings.seeds
    axes = axes_of(settings, study.model, study.corpus.defined(settings.corpus) or study.corpus.names)
    first_stages = stages.choices(settings, where)
    if (count := len(seeds) * len(first_stages) * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise TrainerError(f"{where} asks for {count:,} runs, and the limit is {MAX_RUNS:,}.")
    if not count:
        empty = next((".".join(name) for name, values in axes.items() if not values), "seeds")
        raise TrainerError(f"{where}: {empty} is an empty list, which leaves nothing to run.")

    cells = []
    for tables, swept in combinations(axes):
        corpora = [_corpus(settings, study, tables["corpus"], seed, where) for seed in seeds]
        cells.append((tables, swept, corpora))
    names = [*study.corpus.names, *(each[0][0] for *_, each in cells)]
    _check_training_for(settings, axes, names, [swept for _, swept, _ in cells], where)
    jobs = []
    in_name = [f"corpus.{key}" for key in study.corpus.named_by]
    for tables, swept, corpora in cells:
        training = applicable(
            tables["training"], axes["training", "model"], axes.get(("training", "positions"), ())
        )
        for pattern in matching(settings.training_for, corpora[0][0], training["model"], swept):
            training |= settings.training_for[pattern]
        training = with_model_read(training, beside)
        measure = validated(study.settings, tables["measure"], f"{where}, [measure]").model_dump(mode="json")
        search: dict[str, Any] | None = None
        if settings.search:
            space = settings.search.space or default_space(training)
            distributions(space, training)
            search = {"trials": settings.search.trials, "space": space}
        config = typical_config(training, search, f"{where}, [training]")
        training = spelled_out(training, search["space"] if search else ())
        if config.task != TrainConfig(model=study.model).task:
            raise TrainerError(f"{where}: {config.model} does not fit the {settings.study} study.")
        for stage, of_stage in first_stages:
            own = swept | of_stage
            variant = variant_of({key: value for key, value in own.items() if key not in in_name})
            for seed, (name, corpus) in zip(seeds, corpora, strict=True):
                named = settings.name, settings.study, name, config.model, variant, seed
                first = stages.planned(stage, corpus["seed"], where) if stage else None
                seeded = training | {"seed": seed}
                jobs.append(Job(*named, corpus, seeded, measure, search, swept=own, pretraining=first))
    return jobs


def _check_training_for(
    settings: StudySettings, axes: dict[Any, Any], names: list[Any], sweeps: list[Table], where: str
) -> None:
    for pattern, own in settings.training_for.items():
        models = axes["training", "model"]
        is_named = any(
            matching([pattern], name, model, {}) for name in set(names) for model in [*models, *MODELS]
        )
        if not is_named and not any(matching([pattern], "", "", swept) for swept in sweeps):
            values = [each for swept in sweeps for each in settings_of(swept)]
            known = ", ".join(dict.fromkeys(map(str, [*names, *models, *values])))
            raise TrainerError(f"{where}: training_for.{pattern!r} matches none of {known}.")
        for key, value in own.items():
            is_swept = any(path[:2] == ("training", key) and len(axes[path]) > 1 for path in axes)
            if key in ("seed", "model") or isinstance(value, list) or is_swept:
                raise TrainerError(
                    f"{where}: training_for.{pattern!r} cannot set {key}. It takes single values of "
                    "settings other than seed, model and those that [training] sweeps."
                )
            check_alone(key, value, f"{where}, training_for.{pattern!r}")


def _corpus(
    settings: StudySettings, study: Study, table: dict[str, Any], seed: int, where: str
) -> tuple[str, dict[str, Any]]:
    """Its name, and all its settings."""
    table = table | {"seed": 0 if settings.shared_corpus else seed}
    table |= {"tests": settings.tests} if settings.tests else {}
    name = None if study.corpus.name_of else str(table.pop("names"))
    config = validated(study.corpus.settings, table, f"{where}, [corpus]")
    given = config.model_dump(mode="json")
    if study.corpus.name_of:
        return study.corpus.name_of(config), given
    names = *study.corpus.names, *study.corpus.optional, *study.corpus.defined(given)
    known = {each.lower(): each for each in names}
    if str(name).lower() not in known:
        raise TrainerError(f"corpus.names: {name!r} is not one of {', '.join(known.values())}.")
    return known[str(name).lower()], given

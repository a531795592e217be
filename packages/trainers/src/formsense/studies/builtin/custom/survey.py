"""Goes through every corpus before any training, to name it by its rows and to find mistakes early."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from formsense.studies.records.plan import PRETRAINING, Job, Table
from formsense.studies.records.row_sets import HELD_OUT
from formsense.studies.records.study import Pin
from formsense.studies.sources.settings import FILES, CorpusSettings
from formsense.studies.sources.users_code import PICKLED, SPEC, file_of
from formsense.trainers import hub
from formsense.trainers.data.division import SUFFIXES
from formsense.trainers.data.records import suffix_of
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint
from formsense.trainers.machine import room_for_workers
from formsense.trainers.workers import LocalPool

from .cautions import switches_left_behind, unknown_tokens
from .looking import Looked, look
from .per_item.functions import Described, name_of
from .per_item.usual import BY_FIELD, RIVAL

_MOST_WORKERS = 4
_CODE = ("generator", "arguments", "transform")


class _Task(NamedTuple):
    """The arguments of `look`."""

    corpus: Table
    measures: dict[str, Table]
    stages: dict[str, Table]
    first: bool


def could_find(job: Job) -> dict[str, dict[str, Any]]:
    """Stand-ins for what `look` finds, under which a run has every metric that its settings allow."""
    settings = CorpusSettings(**job.corpus_settings)
    splits = [*settings.splits, *settings.tests]
    names = [*map(name_of, job.measure["metrics"] or ()), *BY_FIELD.values(), f"{RIVAL}…"]
    found = {
        "rows": dict.fromkeys(splits, 1),
        "groups": {split: ["kind=a", "kind=b"] for split in splits[1:]},
        "tests": list(settings.tests),
        "labels": 2,
        "metrics": [Described(name, reads=["choice"]) for name in dict.fromkeys(names)],
        HELD_OUT: settings.hold_out,
        "memory": ["seen", "unseen"],
        "ideal": splits[1:],
        "pair_groups": ["all"] if job.measure["pairs"] else [],
        "classes": {"a": [], "b": []} if job.measure["classes"] else {},
    }
    cases = {"If the rows are texts": found | {"labelled": False}}
    if not (job.measure["pairs"] or settings.grammar) and job.config.objective != "masked":
        cases["If they have a source and a target"] = found | {"labelled": True}
    return cases


def survey(jobs: list[Job], beside: Callable[[str], Path], pin: Pin) -> tuple[list[Job], list[str]]:
    """The user's code runs in worker processes only, which all go through a set in the same order."""
    located = _locator(beside, pin)
    jobs = [_with_paths(job, located) for job in jobs]
    tasks: dict[str, _Task] = {}
    sources = set()
    for job in jobs:
        stages = [job.pretraining["corpus"]] if job.pretraining else []
        tables = job.corpus_settings, *job.corpus_settings["tests"].values(), *stages
        for spec in (*(table["generator"] for table in tables), job.measure.get("pairs")):
            if spec and SPEC.fullmatch(spec):
                file_of(spec)
        source = fingerprint([job.corpus_settings[key] for key in _CODE], job.measure)
        new = _Task(job.corpus_settings, {}, {}, source not in sources)
        task = tasks.setdefault(fingerprint(job.corpus_settings), new)
        task.measures[fingerprint(job.measure)] = job.measure
        if job.pretraining:
            task.stages[fingerprint(job.pretraining)] = job.pretraining
        sources.add(source)

    def attempt(key: str) -> tuple[str, Any]:
        return key, pool.call(look, *tasks[key])

    workers = min(len(tasks), _MOST_WORKERS, room_for_workers())
    with LocalPool(workers, modules=[__name__], expected=workers) as pool:
        first, *others = tasks  # most mistakes show in the first, whose message is then always the same
        looked = dict([attempt(first), *pool.each(attempt, others)])
    jobs = [_with_findings(job, looked[fingerprint(job.corpus_settings)]) for job in jobs]
    unswitched = switches_left_behind(jobs)
    # Notes that differ only in a count would come once for each seed.
    notes: dict[str, str] = {}
    for note in (note for key in tasks for note in looked[key].notes):
        notes.setdefault(note if note.startswith("read ") else re.sub(r"\d", "", note), note)
    unknown = list(unknown_tokens(jobs))
    if not unknown and any(job.corpus_settings.get("path") for job in jobs):
        unknown = ["every token of the test rows occurs in train."]
    return jobs, [*notes.values(), *unswitched, *unknown]


def _with_paths(job: Job, located: Callable[[str, Table], Table]) -> Job:
    stage = job.pretraining and job.pretraining | {"corpus": located(PRETRAINING, job.pretraining["corpus"])}
    corpus = located("corpus", job.corpus_settings)
    return replace(job, corpus_settings=corpus, measure=located("measure", job.measure), pretraining=stage)


def _with_findings(job: Job, looked: Looked) -> Job:
    found = looked.measures[fingerprint(job.measure)]
    before = {PRETRAINING: looked.stages[fingerprint(job.pretraining)]} if job.pretraining else {}
    if job.config.objective == "masked" and any(each["labelled"] for each in (found, *before.values())):
        raise TrainerError(f"{job.model} is a masked model, and cannot learn to give a target. Try gpt2.")
    return replace(job, found=found | before)


def _locator(beside: Callable[[str], Path], pin: Pin) -> Callable[[str, dict[str, Any]], dict[str, Any]]:
    def placed(start: Path, typed: str) -> str:
        return _in_full(beside(PICKLED) if typed.endswith(PICKLED) else start, typed)

    def located(table: str, given: dict[str, Any]) -> dict[str, Any]:
        """Paths in full, and a Hub dataset at one commit, so that a later push changes nothing."""
        found = dict(given)
        for name, own in given.get("tests", {}).items():
            start = beside(f"tests.{name}")
            paths = {key: placed(start, own[key]) for key in FILES if own.get(key)}
            found["tests"] = found["tests"] | {name: own | paths}
        if given.get("metrics"):
            start = beside("measure.metrics")
            found["metrics"] = [
                placed(start, each) if SPEC.fullmatch(each) else each for each in given["metrics"]
            ]
        for key in filter(given.get, (*FILES, "pairs", "classes")):
            value = given[key]
            if key == "transform" and not SPEC.fullmatch(value):
                continue
            start = beside(f"{table}.{key}")
            if isinstance(value, dict):
                found[key] = {split: _in_full(start, file) for split, file in value.items()}
                continue
            name, _, revision = value.partition("@") if key == "pairs" else (value, "", given.get("revision"))
            is_local = (start / value).parent.exists() or suffix_of(value) in SUFFIXES
            if key not in ("path", "pairs") or is_local or not _may_be_on_the_hub(name):
                found[key] = placed(start, value)
            elif key == "path":
                found["revision"] = pin(name, revision)
            else:
                found[key] = f"{name}@{pin(name, revision or None)}"
        return found

    return located


def _may_be_on_the_hub(name: str) -> bool:
    return bool(hub.REPOSITORY.fullmatch(name)) and not SPEC.fullmatch(name)


def _in_full(start: Path, typed: str) -> str:
    path = start / Path(typed).expanduser()
    return str(path.parent.resolve() / path.name)

"""Goes through every corpus before any training, to name it by its rows and to find mistakes early."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from formsense.studies.records.plan import Job
from formsense.studies.records.row_sets import HELD_OUT, as_number, naturally
from formsense.studies.records.study import Pin
from formsense.studies.sources.extra_fields import as_dict
from formsense.studies.sources.further_sets import rows_of
from formsense.studies.sources.rows import from_corpus
from formsense.studies.sources.settings import FILES, SPLITS, CorpusSettings
from formsense.studies.sources.splitting import Dealing, dealt
from formsense.studies.sources.tally import Tally
from formsense.studies.sources.users_code import PICKLED, SPEC, file_of, shown
from formsense.trainers import hub
from formsense.trainers.data.division import SUFFIXES
from formsense.trainers.data.pair_files import groups_of
from formsense.trainers.data.pair_rows import SENTENCES
from formsense.trainers.data.records import suffix_of
from formsense.trainers.errors import TrainerError, some
from formsense.trainers.files import fingerprint
from formsense.trainers.workers import LocalPool

from .cautions import switches_left_behind, unknown_tokens
from .materials import MeasureSettings, classes_of, pairs_of
from .per_item.functions import Described, name_of, tried
from .per_item.usual import BY_FIELD, RIVAL

_MOST_WORKERS = 4
_MOST_RIVALS = 20
_CODE = ("generator", "arguments", "transform")
_REPEATED = 20_000  # rows drawn twice, to see that a seed repeats
_NO_REPEAT = (
    "{} gave different rows for the same seed, so no result could be repeated. Make every random choice with "
    "its `rng` argument, as in rng.choice(words), and none with `random` or `numpy.random` themselves."
)


def could_find(job: Job) -> dict[str, dict[str, Any]]:
    """Stand-ins for what `_look` finds, under which a run has every metric that its settings allow."""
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
    jobs = [
        replace(
            job,
            corpus_settings=located("corpus", job.corpus_settings),
            measure=located("measure", job.measure),
        )
        for job in jobs
    ]
    tasks: dict[str, tuple[dict[str, Any], dict[str, Any], bool]] = {}
    sources = set()
    for job in jobs:
        tables = job.corpus_settings, *job.corpus_settings["tests"].values()
        for spec in (*(table["generator"] for table in tables), job.measure.get("pairs")):
            if spec and SPEC.fullmatch(spec):
                file_of(spec)
        source = fingerprint([job.corpus_settings[key] for key in _CODE], job.measure)
        task = tasks.setdefault(
            fingerprint(job.corpus_settings), (job.corpus_settings, {}, source not in sources)
        )
        task[1][fingerprint(job.measure)] = job.measure
        sources.add(source)

    def attempt(key: str) -> tuple[str, Any]:
        return key, pool.call(_look, *tasks[key])

    workers = min(len(tasks), _MOST_WORKERS, os.cpu_count() or 1)
    with LocalPool(workers, modules=[__name__], expected=workers) as pool:
        first, *others = tasks  # most mistakes show in the first, whose message is then always the same
        looked = dict([attempt(first), *pool.each(attempt, others)])
    jobs = [
        replace(job, found=looked[fingerprint(job.corpus_settings)][0][fingerprint(job.measure)])
        for job in jobs
    ]
    unswitched = switches_left_behind(jobs)
    for job in jobs:
        if job.found["labelled"] and job.config.objective == "masked":
            raise TrainerError(f"{job.model} is a masked model, and cannot learn to give a target. Try gpt2.")
    # Notes that differ only in a count would come once for each seed.
    notes: dict[str, str] = {}
    for note in (note for key in tasks for note in looked[key][1]):
        notes.setdefault(note if note.startswith("read ") else re.sub(r"\d", "", note), note)
    unknown = list(unknown_tokens(jobs))
    if not unknown and any(job.corpus_settings.get("path") for job in jobs):
        unknown = ["every token of the test rows occurs in train."]
    return jobs, [*notes.values(), *unswitched, *unknown]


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


def _look(
    given: dict[str, Any], measures: dict[str, dict[str, Any]], first: bool
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """What a job has `found`, for each [measure] that this corpus comes with, and notes. Runs in a worker."""
    settings = CorpusSettings(**given)
    if first and settings.generator and _first_rows(settings) != _first_rows(settings):
        raise TrainerError(_NO_REPEAT.format(settings.origin))
    if first and SPEC.fullmatch(settings.transform or "") and _changed(settings) != _changed(settings):
        raise TrainerError(_NO_REPEAT.format(shown(str(settings.transform))))
    for name, own in settings.tests.items():
        if (
            first
            and own.generator
            and rows_of(name, settings, {}, set()) != rows_of(name, settings, {}, set())
        ):
            raise TrainerError(_NO_REPEAT.format(shown(own.generator)))
    tally = Tally(settings)
    for _ in tally.chunks():
        pass
    read = tally.dealing.read
    notes = tally.dealing.notes
    statistics = tally.statistics
    on_files = list(notes)
    if read:
        notes.insert(0, "read " + ";\n  ".join(read) + ".")
    for split in SPLITS[1:]:
        if statistics[f"{split}_distinct"] < min(100, tally.rows[split] / 2):
            notes.append(f"the {split} split has only {statistics[f'{split}_distinct']:,} different rows.")
    corpus = {
        "corpus": tally.content,
        "labelled": tally.labelled,
        "rows": dict(tally.rows),
        "groups": {
            split: sorted({label for row in rows for label in row.groups}, key=naturally)
            for split, rows in tally.tested.items()
        },
        "tests": [split for split in tally.tested if split not in settings.splits],
        "trained": _numbers(tally.groups["train"]),
        "labels": len(tally.labels),
        HELD_OUT: settings.hold_out,
        "memory": list(tally.memory),
        "telling": tally.telling.groups(),
        "ideal": tally.ideal.sets,
        "no_ideal": tally.ideal.lacking,
        "read": read,
        "notes": on_files,
        "unknown": {split: tally.unknown(split) for split in list(tally.tested)[1:]},
    }
    found = {
        key: corpus | _materials(MeasureSettings(**each), tally, first) for key, each in measures.items()
    }
    return found, notes


def _numbers(groups: Iterable[str]) -> dict[str, list[float]]:
    """For each kind of numeric group, its numbers in order."""
    kinds = defaultdict(list)
    for kind, number in filter(None, map(as_number, groups)):
        kinds[kind].append(number)
    return {kind: sorted(own) for kind, own in sorted(kinds.items())}


def _metrics(measure: MeasureSettings, tally: Tally) -> list[Described]:
    """Those that are asked for, and then those for the fields that some row has."""
    sets = {split: list(map(as_dict, rows)) for split, rows in tally.tested.items()}
    every = list(chain.from_iterable(sets.values()))
    is_changed = tally.settings.control or tally.settings.transform  # which may take such fields out
    specs = {name_of(spec): spec for spec in measure.metrics or ()}
    for field, name in BY_FIELD.items():
        if any(field in row for row in every):
            specs.setdefault(name, name)
        elif specs.get(name) == name and not is_changed:
            raise TrainerError(f"The metric {name} needs rows that have a field {field!r}, and none does.")
    rivals = sorted({name for row in every for name in row.get("rivals", ())})
    if len(rivals) > _MOST_RIVALS:
        raise TrainerError(f"The rows name {len(rivals):,} rival rules, and the limit is {_MOST_RIVALS}.")
    found = [tried(spec, sets) for spec in specs.values()]
    return found + [tried(f"{RIVAL}{name}", sets)._replace(reads=["output"]) for name in rivals]


def _first_rows(settings: CorpusSettings) -> list[Any]:
    with closing(from_corpus(settings)) as rows:
        return list(islice(rows, min(_REPEATED, sum(settings.size(split) or 0 for split in SPLITS))))


def _changed(settings: CorpusSettings) -> list[Any]:
    return list(islice(dealt(settings, Dealing()), _REPEATED // 10))


def _materials(measure: MeasureSettings, tally: Tally, first: bool) -> dict[str, Any]:
    corpus = tally.settings
    if measure.pairs and tally.labelled:
        raise TrainerError(
            "Minimal pairs need a model of whole sentences, and this corpus has sources and targets. Remove "
            "measure.pairs, or give rows with a text."
        )
    pairs = pairs_of(measure, corpus, tally.dealing.notes)
    classes = classes_of(measure, tally.dealing.notes)
    if first and SPEC.fullmatch(measure.pairs or "") and pairs != pairs_of(measure, corpus, []):
        raise TrainerError(_NO_REPEAT.format(shown(str(measure.pairs))))
    paired = {word for pair in pairs for key in SENTENCES for word in pair[key].split()}
    classed = {word for words in classes.values() for word in words}
    for source, missing, where in (
        (measure.pairs, paired.difference(tally.vocabulary), "the corpus"),
        (measure.classes, classed - tally.words["train"].keys(), "the training rows"),
    ):
        if missing:
            raise TrainerError(
                f"{source} has words that are not in {where} of seed {corpus.seed}: "
                f"{some(map(repr, sorted(missing)))}. Tokens are what spaces separate, and letter case "
                "counts."
            )
    permutations = measure.permutations if classes else None
    probed = [measure.probe_items] if measure.probe_items else []
    ideal = tally.ideal.sets
    metrics = _metrics(measure, tally)
    return {
        "measure": fingerprint(pairs, list(classes.items()), permutations, metrics, *probed, *ideal),
        "metrics": [list(each) for each in metrics],
        "pairs": fingerprint(pairs),
        "pair_groups": sorted({group for pair in pairs for group in groups_of(pair)}, key=naturally),
        "classes": classes,
    }

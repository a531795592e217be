"""Brings a folder of format 1 up to date, so that the rest of the engine meets only today's.

Opening such a folder changes it in memory only. The first `run` there stores the changes.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from formsense.trainers.earlier_releases import as_released, build_mark
from formsense.trainers.files import fingerprint, read_if_whole, write_json
from formsense.trainers.search.space import search_mark
from formsense.trainers.training import finishing
from formsense.trainers.training.finishing import Evaluation

from ..planning.names import named
from ..planning.origin import trained_with
from ..planning.sweeps import axes_of, combinations, variant_of
from ..records.installed import find_study
from ..records.plan import Job, Plan
from ..records.row_sets import HELD_OUT

# By kind of study, each of today's instruments that was made from others.
_JOINED = {
    "logic": {"rows": ["perplexity"], "classes": ["exemplars", "counts"], "projection": ["exemplars"]},
    "attitude": {"test": ["scores", "lookup"]},
    "discourse": {"rows": ["loss"], "progress": ["loss"]},
    "custom": {"rows": ["scores", "ngrams"]},
}
# The first results did not list their instruments. Those without an audit had no validation perplexity.
_UNLISTED = {
    "logic": ["corpus", "perplexity", "samples", "exemplars", "layers"],
    "audited": ["corpus", "perplexity", "samples", "exemplars", "layers", "audit", "snapshots", "pairs"],
    "attitude": ["curves", "shares", "advantage", "dropout", "scores"],
}
_FILTERED = (
    "These runs are from an earlier release, which had no lookup, and took the commonest target of all "
    "training rows for every group. Run the study again for the stronger baselines."
)


def plan(old: Plan) -> Plan:
    sweeps = {}
    if any(job.variant and not job.swept for job in old.jobs):
        sweeps = {variant_of(swept): swept for _, swept in combinations(axes_of(old.settings, "", ()))}
    jobs = []
    for job in old.jobs:
        training = as_released(job.training, job.search["space"] if job.search else ())
        measure = {"pairs": 500} | job.measure if job.kind == "logic" else job.measure
        swept = job.swept or sweeps.get(job.variant, {})
        jobs.append(replace(job, training=training, measure=measure, swept=swept))
    if old.settings.study != "custom" or "memory" in jobs[0].found:
        return replace(old, jobs=jobs)
    # Such a study left trained rows out of its tests, unless it said otherwise.
    unknown: dict[str, Any] = {"memory": [], "unknown": {}, "telling": [], HELD_OUT: None}
    jobs = [
        replace(job, corpus_settings={"overlap": False} | job.corpus_settings, found=unknown | job.found)
        for job in jobs
    ]
    return replace(old, jobs=jobs, outdated=_FILTERED)


def in_full(old: Plan) -> Plan:
    """Format 1 left out the settings of a corpus that were at their default."""
    study = find_study(old.settings.study)
    jobs = []
    for job in old.jobs:
        corpus = study.corpus.settings(**job.corpus_settings).model_dump(mode="json")
        measure = study.settings(**job.measure).model_dump(mode="json")
        jobs.append(replace(job, corpus_settings=corpus, measure=measure))
    return replace(old, jobs=jobs)


def result(old: dict[str, Any], kind: str, run: Path) -> dict[str, Any]:
    """It may be up to date already."""
    versions = dict(old.get("instruments") or {})
    if not versions and kind in _UNLISTED:
        audited = any(row[1] == "audit" for row in old["measurements"])
        versions = dict.fromkeys(_UNLISTED["audited" if audited else kind], 1)
        if kind == "logic" and not audited:
            versions["perplexity"] = 0
    joined = _JOINED.get(kind, {})
    for name, parts in joined.items():
        if versions.keys() & parts:
            versions[name] = min(versions.get(part, 0) for part in parts)
    for part in chain.from_iterable(joined.values()):
        versions.pop(part, None)
    rows = [row if len(row) > 5 else [*row, None] for row in old["measurements"]]
    summary = old["run"] if old["run"].get("versions") else old["run"] | trained_with(run)
    return old | {"run": summary, "instruments": versions, "measurements": rows}


def ending(job: Job, rows: list[Any]) -> str:
    """Of a run that did not record it, from its validation curve. It is empty if there is none."""
    curves = defaultdict[str, dict[int, float]](dict)
    for step, group, metric, value, *_ in rows:
        if step is not None and group == "all":
            curves[metric][step] = value
    losses = curves["loss"] or {step: math.log(value) for step, value in curves["perplexity"].items()}
    history = [Evaluation(step, losses[step], curves["correct"].get(step), None) for step in sorted(losses)]
    if not history:
        return ""
    best = min(losses, key=losses.__getitem__)
    epochs_since = 0 if job.config.eval_every else sum(step > best for step in losses)
    return finishing.ending(history, epochs_since >= (job.config.patience or math.inf))


def rewrite_results(out: Path, plans: list[Plan]) -> None:
    """Those of runs that the plans no longer list too, since a later command may ask for them again."""
    jobs = [job for each in plans for job in each.jobs]
    kinds = {job.result: job.kind for job in jobs}
    by_corpus = {f"{job.corpus}-": job.kind for job in jobs}
    for path in out.glob("results/*-??????.json") if plans else ():
        kind = kinds.get(path.stem) or next(
            (own for start, own in by_corpus.items() if path.name.startswith(start)), ""
        )
        if old := read_if_whole(path, "run", "measurements"):
            new = result(old, kind, out / "runs" / path.stem.rpartition("-")[0])
            if new != old:
                write_json(path, new)


def with_kept_names(job: Job, present: Set[str]) -> Job:
    """A planned run, with the old name of whatever the folder has of it. `present` has the folder's names.

    Format 1 hashed only the settings that were not at their default. Before a default changes, its old
    value must be written in here, or old work would be taken for new.
    """
    study = find_study(job.kind)
    corpus = study.corpus.settings(**job.corpus_settings).model_dump(mode="json", exclude_defaults=True)
    measure = study.settings(**job.measure).model_dump(mode="json", exclude_defaults=True)
    training = job.config.model_dump(exclude_defaults=True) | build_mark(job.config)
    training["recipe"] = job.config.recipe
    if training["recipe"] == "tuned":
        del training["recipe"]
    mark = search_mark(job.training, job.search["space"]) if job.search and job.config.stock else {}
    old = named(job, corpus, training | mark, measure)
    if old.corpus_folder in present:
        job = replace(job, corpus_folder=old.corpus_folder)
    if old.run in present:
        result = old.result if old.result in present else old.run + job.result.removeprefix(job.run)
        job = replace(job, run=old.run, result=result)
    for name in _search_names(old, mark):
        if name in present:
            job = replace(job, search_folder=name)
    return job


def _search_names(job: Job, mark: dict[str, int]) -> Iterator[str]:
    """These hashed the settings as they were typed, and so with or without those that were defaults."""
    if not job.search:
        return
    space = job.search["space"]
    for left_out in (
        (),
        ("recipe",),
        ("lstm_embeddings", "lstm_dropout"),
        ("lstm_embeddings",),
        ("lstm_dropout",),
    ):
        typed = {key: value for key, value in job.training.items() if key not in left_out}
        if as_released(typed, space) == job.training:
            yield f"{job.corpus_folder}-{fingerprint(typed | {'seed': 0} | mark, space)[:8]}"

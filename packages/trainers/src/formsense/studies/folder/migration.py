"""Brings a folder of format 1 up to date. No other part of the studies knows what that format was.

Opening such a folder changes it in memory only. The first `run` there stores the changes.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from formsense.trainers.config import TrainConfig
from formsense.trainers.earlier_releases import as_released, build_mark
from formsense.trainers.files import fingerprint, read_if_whole, read_json, write_json
from formsense.trainers.search.space import search_mark

from ..planning.names import corpus_folder, measure_code, run_folder, search_folder
from ..planning.origin import trained_with
from ..planning.sweeps import axes_of, combinations, variant_of
from ..records.installed import find_study
from ..records.plan import Plan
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
        jobs.append(replace(job, training=training, swept=job.swept or sweeps.get(job.variant, {})))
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


def names(out: Path, stored: list[Plan]) -> dict[str, str]:
    """From today's name for some work to the one that it has here, which hashed no default."""
    found = dict(_corpus_names(out)) | dict(_run_names(out))
    for old in stored:
        for typed, job in zip(old.jobs, in_full(plan(old)).jobs, strict=True):
            found[measure_code(job)] = job.result.rpartition("-")[2]
            if "corpus" not in job.found:
                found[corpus_folder(job.kind, job.corpus, job.corpus_settings)] = job.corpus_folder
            if build_mark(job.config) or (job.search and search_mark(job.training, job.search["space"])):
                continue  # the same settings build another model now
            found[run_folder(job.corpus_folder, job.config, job.search)] = job.run
            if job.search:
                code = fingerprint(typed.training | {"seed": 0}, job.search["space"])[:8]
                found[search_folder(job.corpus_folder, job)] = f"{job.corpus_folder}-{code}"
    return {new: old for new, old in found.items() if new != old}


def _corpus_names(out: Path) -> Iterator[tuple[str, str]]:
    """A corpus on disk is recognised if its recorded settings give its name in the old way."""
    for path in out.glob("corpora/*/*/corpus.json"):
        name = path.parent.name
        for kind in ("logic", "attitude", "discourse"):
            source = find_study(kind).corpus
            with suppress(ValueError):
                settings = source.settings(**read_json(path, "settings")["settings"])
                typed = settings.model_dump(mode="json", exclude_defaults=True)
                typed |= {key: json.dumps(typed[key]) for key in source.ordered if key in typed}
                if path.parents[1].name.endswith(fingerprint(kind, name, typed)[:12]):
                    yield corpus_folder(kind, name, settings.model_dump(mode="json")), path.parents[1].name


def _run_names(out: Path) -> Iterator[tuple[str, str]]:
    corpora = {path.name for path in out.glob("corpora/*")}
    for path in out.glob("runs/*/run.json"):
        with suppress(ValueError):
            record = read_json(path, "settings", "corpus")
            config = TrainConfig(**as_released(record["settings"]))
            # A searched run has another seed than its name says, and is found through its plan.
            if not build_mark(config) and f"-seed{config.seed}-" in path.parent.name:
                for corpus in corpora.intersection(re.split(r"[\\/]", str(record["corpus"].get("source")))):
                    yield run_folder(corpus, config), path.parent.name

"""study.json, which has the plans that a folder holds."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import (
    locked,
    read_if_whole,
    read_json,
    refuse_to_replace,
    write_json,
)

from ..planning.origin import as_typed
from ..records.plan import FOLDER_VERSION, Job, Plan, StudySettings
from . import migration
from .examples import examples
from .naming import enter
from .outcomes import outcomes, read_result, result_path
from .stored_tables import read_runs

_RECORDED = ("declared", "origin", "examples", "revisions", "outdated")
_OWN_FILES = ("study.json", "report.html", "runs.csv", "measurements.csv", "comparisons.csv")
_OWN_FOLDERS = (
    "results",
    "runs",
    "pretraining",
    "corpora",
    "searches",
    "items",
    "figures",
    "tables",
    "methods",
)


def read_plans(out: Path) -> list[Plan]:
    """Opens the folder. An old one is brought up to date in memory, so that it may be read-only."""
    path = out / "study.json"
    if not path.exists():
        advice = " Give its `formsense-study run` command again." if _has_our_files(out) else ""
        raise Damaged(f"{out} is not a study folder: it has no study.json.{advice}")
    try:
        content = read_json(path, "studies", newest=FOLDER_VERSION)
        return [_plan(entry, content["format_version"]) for entry in content["studies"].values()]
    except (Damaged, LookupError, TypeError, AttributeError, ValidationError) as error:
        reason = error if isinstance(error, Damaged) else f"{path} is not as formsense wrote it."
        raise Damaged(
            f"{reason} If this is a study folder, its `formsense-study run` command mends it."
        ) from None


def _plan(entry: dict[str, Any], version: int) -> Plan:
    recorded = {key: entry[key] for key in _RECORDED if key in entry}
    jobs = [Job(**job) for job in entry["jobs"]]
    plan = Plan(StudySettings(**entry["settings"]), jobs, version=version, **recorded)
    return migration.plan(plan) if version < FOLDER_VERSION else plan


def with_kept_names(out: Path, plans: list[Plan]) -> list[Plan]:
    """Work that the folder holds under an older kind of name keeps that name."""
    present = {path.name for place in ("corpora", "runs", "searches") for path in out.glob(f"{place}/*")}
    results = [path.stem for path in out.glob("results/*.json")]
    with suppress(Damaged):
        jobs = [job for plan in read_plans(out) for job in plan.jobs]
        results += [job.result for job in jobs]
        present |= {job.corpus_folder for job in jobs}
    with suppress(Damaged):
        results += [row.get("result") or f"{row['run']}-" for row in read_runs(out).values()]
    present |= {*results, *(name.rpartition("-")[0] for name in results)}
    if not present:
        return plans
    return [
        replace(plan, jobs=[migration.with_kept_names(job, present) for job in plan.jobs]) for plan in plans
    ]


def revisions(out: Path) -> dict[str, str]:
    """The commit at which this folder first read each Hub dataset, by "USER/REPO@REVISION"."""
    with suppress(Damaged):
        return {name: commit for plan in read_plans(out) for name, commit in plan.revisions.items()}
    return {}


def _has_our_files(out: Path) -> bool:
    with suppress(Damaged):
        return bool(read_runs(out))
    return any(out.glob("corpora/.*.built.json")) or any(
        read_if_whole(path, "run", "measurements") for path in out.glob("results/*.json")
    )


def earlier_plans(out: Path, plans: list[Plan]) -> list[Plan]:
    """What `out` holds, before `plans` are entered. Where study.json is lost, they stand in for it."""
    try:
        return read_plans(out)
    except Damaged:
        if not _has_our_files(out):
            try:
                refuse_to_replace(out, "study", (*_OWN_FILES, *_OWN_FOLDERS))
            except TrainerError:
                if read_if_whole(
                    out / "study.json", "studies", newest=FOLDER_VERSION
                ):  # another command has just begun here
                    return read_plans(out)
                raise
            return []
    others = set()
    with suppress(Damaged):
        others = {row["study"] for row in read_runs(out).values()} - {plan.settings.name for plan in plans}
    if others:
        raise Damaged(
            f"{out / 'study.json'} is missing or damaged, and the tables also hold "
            f"{', '.join(sorted(others))}. Give all the folder's studies in one command, or delete runs.csv "
            "and measurements.csv."
        )
    return [replace(plan, version=1) for plan in plans]  # nothing says which release wrote the results


def add_plans(out: Path, plans: list[Plan]) -> None:
    """Enter plans in study.json. One from the same file is replaced, and its results stay on disk."""
    earlier_plans(out, plans)  # before the lock, which leaves a file
    with locked(out):
        studies = {plan.settings.name: plan for plan in earlier_plans(out, plans)}
        # Results that came from the tables cannot be made again, unless their runs are still here.
        copied = {
            each.job.result: each
            for each in outcomes(out, list(studies.values()))
            if each.result and each.result.get("from_tables")
        }
        only_copy = {
            name for name, each in copied.items() if not (out / "runs" / each.job.run / "done.json").exists()
        }
        old_plans = [plan for plan in studies.values() if plan.version < FOLDER_VERSION]
        studies |= {plan.settings.name: migration.in_full(plan) for plan in old_plans}
        for plan in plans:
            plan, old, before = enter(plan, studies, out)
            new = replace(_replacement(old, plan, only_copy, out), examples=old.examples if old else {})
            new = replace(new, declared=_declared(before, plan, out), examples=examples(out, new))
            studies[plan.settings.name] = new
        measured_again = {job.result for plan in plans for job in plan.jobs} - only_copy
        for name, each in copied.items():
            if name not in measured_again and not read_result(out, each.job):
                write_json(result_path(out, each.job), each.result or {})
        migration.rewrite_results(out, old_plans)
        entries = {name: _entry(plan) for name, plan in studies.items()}
        write_json(out / "study.json", {"format_version": FOLDER_VERSION, "studies": entries})


def _entry(plan: Plan) -> dict[str, Any]:
    recorded = {key: getattr(plan, key) for key in _RECORDED}
    jobs = [asdict(as_typed(job, plan.settings)) for job in plan.jobs]
    return {"settings": plan.settings.model_dump(), **recorded, "jobs": jobs}


def _declared(old: Plan | None, new: Plan, out: Path) -> dict[str, str]:
    """A contrast is declared if it is entered before anything that could have suggested it was measured."""
    jobs = [*(old.jobs if old else ()), *new.jobs]
    runs = {job.run for job in jobs}
    seen = any((out / "runs" / run / "done.json").exists() for run in runs) or any(
        path.stem.rpartition("-")[0] in runs for path in out.glob("results/*-??????.json")
    )
    with suppress(Damaged):
        seen |= any(row["run"] in runs and row["status"].lower() == "done" for row in read_runs(out).values())
    if seen:
        return old.declared if old else {}
    return {contrast.fingerprint: contrast.name for contrast in new.settings.contrast}


def _replacement(old: Plan | None, new: Plan, only_copy: set[str], out: Path) -> Plan:
    before, after = ({job.result for job in plan.jobs} for plan in (old or new, new))
    if not old or not (before - after) & only_copy:
        return new
    if after <= before:
        asked = {"contrast": new.settings.contrast, "question": new.settings.question}
        return replace(old, settings=old.settings.model_copy(update=asked))
    raise TrainerError(
        f"{out} has a study named {new.settings.name!r} whose numbers are all that is left of its runs, and "
        "they would leave the tables. Choose another folder, or another name, as with --set name=second."
    )


def status_of(out: Path) -> list[dict[str, Any]]:
    distinct = {(each.job.study, each.job.result): each for each in outcomes(out, read_plans(out))}
    return [
        {"study": each.job.study, "run": each.job.run, "status": each.state, "error": each.error}
        for each in distinct.values()
    ]

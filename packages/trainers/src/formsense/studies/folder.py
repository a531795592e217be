"""The study folder: the plans that it holds, and how far each run has come."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import (
    is_locked,
    locked,
    read_if_whole,
    read_json,
    refuse_to_replace,
    write_json,
)

from .examples import examples
from .migration import with_instruments, with_overlap, with_swept
from .naming import enter
from .origin import as_typed
from .plan import Job, Plan, StudySettings
from .stored_tables import key_of, read_runs, results_in_tables

_OWN_FILES = ("study.json", "report.html", "runs.csv", "measurements.csv", "comparisons.csv")
_OWN_FOLDERS = ("results", "runs", "corpora", "searches", "figures", "tables", "methods")


class Outcome(NamedTuple):
    job: Job
    state: str  # one of `STATES`
    error: str
    result: dict[str, Any] | None


def read_plans(out: Path) -> list[Plan]:
    path = out / "study.json"
    if not path.exists():
        advice = " Give its `formsense-study run` command again." if _has_our_files(out) else ""
        raise Damaged(f"{out} is not a study folder: it has no study.json.{advice}")
    try:
        return list(map(_plan, read_json(path, "studies")["studies"].values()))
    except (Damaged, LookupError, TypeError, AttributeError, ValidationError) as error:
        reason = error if isinstance(error, Damaged) else f"{path} is not as formsense wrote it."
        raise Damaged(
            f"{reason} If this is a study folder, its `formsense-study run` command mends it."
        ) from None


def _plan(entry: dict[str, Any]) -> Plan:
    recorded = {key: entry.get(key, {}) for key in ("declared", "origin", "examples", "revisions")}
    plan = Plan(StudySettings(**entry["settings"]), [Job(**job) for job in entry["jobs"]], **recorded)
    return with_overlap(with_swept(plan))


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
                if read_if_whole(out / "study.json", "studies"):  # another command has just begun here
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
    return plans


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
        for plan in plans:
            plan, old, before = enter(plan, studies, out)
            new = replace(_replacement(old, plan, only_copy, out), examples=old.examples if old else {})
            new = replace(new, declared=_declared(before, plan, out), examples=examples(out, new))
            studies[plan.settings.name] = new
        measured_again = {job.result for plan in plans for job in plan.jobs} - only_copy
        for name, each in copied.items():
            if name not in measured_again and not read_result(out, each.job):
                write_json(result_path(out, each.job), each.result or {})
        entries = {
            name: {
                "settings": plan.settings.model_dump(),
                "declared": plan.declared,
                "origin": plan.origin,
                "examples": plan.examples,
                "revisions": plan.revisions,
                "jobs": [asdict(as_typed(job, plan.settings)) for job in plan.jobs],
            }
            for name, plan in studies.items()
        }
        write_json(out / "study.json", {"studies": entries})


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


def result_path(out: Path, job: Job) -> Path:
    """Written last, and kept apart from the weights so that those can be deleted."""
    return out / "results" / f"{job.result}.json"


def failure_path(out: Path, job: Job) -> Path:
    return out / "results" / f"{job.result}.failed.json"


def read_result(out: Path, job: Job) -> dict[str, Any] | None:
    """Each row of its measurements ends with the name of the instrument that made it."""
    result = read_if_whole(result_path(out, job), "run", "measurements")
    return result and with_instruments(job.kind, result)


def outcomes(out: Path, plans: list[Plan]) -> list[Outcome]:
    """How far each job has come. A result whose file is gone is taken from the tables. Writes nothing."""
    jobs = [job for plan in plans for job in plan.jobs]
    results = {job.result: result for job in jobs if (result := read_result(out, job))}
    results |= results_in_tables(out, jobs, set(results))
    recorded = read_runs(out) if is_tables_only(out) else {}
    found = []
    for job in jobs:
        state, error = "pending", ""
        if job.result in results:
            state = "done"
        elif is_locked(out / "runs" / job.run / ".worker.lock"):
            state = "running"
        elif failure := read_if_whole(failure_path(out, job), "error"):
            state, error = "failed", failure["error"]
        elif (row := recorded.get(key_of(vars(job)))) and row["run"] == job.run and row["error"]:
            state, error = "failed", row["error"]
        found.append(Outcome(job, state, error, results.get(job.result)))
    return found


def is_tables_only(out: Path) -> bool:
    """Whether the folder has been copied without its results, as to share it."""
    return (out / "runs.csv").exists() and not any(out.glob("results/*.json")) and not (out / "runs").exists()


def status(out: Path) -> list[dict[str, Any]]:
    return [
        {"study": each.job.study, "run": each.job.run, "status": each.state, "error": each.error}
        for each in outcomes(out, read_plans(out))
    ]

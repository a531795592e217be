"""How far each run of a study folder has come, and its result."""

from pathlib import Path
from typing import Any, NamedTuple

from formsense.trainers.files import is_locked, read_if_whole

from ..records.plan import FOLDER_VERSION, Job, Plan
from . import migration
from .stored_tables import key_of, read_runs, results_in_tables


class Reached(NamedTuple):
    job: Job
    state: str  # one of `STATES`
    error: str
    result: dict[str, Any] | None


def result_path(out: Path, job: Job) -> Path:
    """Written last, and kept apart from the weights so that those can be deleted."""
    return out / "results" / f"{job.result}.json"


def failure_path(out: Path, job: Job) -> Path:
    return out / "results" / f"{job.result}.failed.json"


def read_result(out: Path, job: Job) -> dict[str, Any] | None:
    """Each row of its measurements ends with the name of the instrument that made it."""
    return read_if_whole(result_path(out, job), "run", "measurements")


def outcomes(out: Path, plans: list[Plan]) -> list[Reached]:
    """How far each job has come. A result whose file is gone is taken from the tables. Writes nothing."""
    jobs = [job for plan in plans for job in plan.jobs]
    results = {job.result: result for job in jobs if (result := read_result(out, job))}
    results |= results_in_tables(out, jobs, set(results))
    for job in (job for plan in plans if plan.version < FOLDER_VERSION for job in plan.jobs):
        if job.result in results:
            results[job.result] = migration.result(results[job.result], job.kind, out / "runs" / job.run)
    recorded = read_runs(out) if is_tables_only(out) else {}
    found = []
    for job in jobs:
        state = "pending"
        error = ""
        if job.result in results:
            state = "done"
        elif is_locked(out / "runs" / job.run / ".worker.lock"):
            state = "running"
        elif failure := read_if_whole(failure_path(out, job), "error"):
            state = "failed"
            error = failure["error"]
        elif (row := recorded.get(key_of(vars(job)))) and row["run"] == job.run and row["error"]:
            state = "failed"
            error = row["error"]
        found.append(Reached(job, state, error, results.get(job.result)))
    return found


def is_tables_only(out: Path) -> bool:
    """Whether the folder has been copied without its results, as to share it."""
    return (out / "runs.csv").exists() and not any(out.glob("results/*.json")) and not (out / "runs").exists()

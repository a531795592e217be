"""The study folder: the plans that it holds, and how far each run has come."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import Busy, TrainerError
from ..files import locked, read_json, write_json
from .plan import Job, Plan, StudySettings

STATES = ("done", "running", "failed", "pending")
_OUTPUTS = ("report.html", "runs.csv", "measurements.csv", "comparisons.csv")


def add_plans(out: Path, plans: list[Plan]) -> None:
    """Enter plans in study.json. One of the same name is replaced, and its runs stay on disk."""
    with locked(out):
        if (out / "study.json").exists():
            studies = read_json(out / "study.json")["studies"]
        elif others := [name for name in _OUTPUTS if (out / name).exists()]:
            raise TrainerError(
                f"{out} is not a study folder, and its {others[0]} would be lost. Choose another."
            )
        else:
            studies = {}
        for plan in plans:
            studies[plan.settings.name] = {
                "settings": plan.settings.model_dump(),
                "jobs": list(map(asdict, plan.jobs)),
            }
        write_json(out / "study.json", {"studies": studies})


def read_plans(out: Path) -> list[Plan]:
    if not (out / "study.json").exists():
        raise TrainerError(f"{out} is not a study folder: it has no study.json.")
    return [
        Plan(StudySettings(**study["settings"]), [Job(**job) for job in study["jobs"]])
        for study in read_json(out / "study.json")["studies"].values()
    ]


def result_path(out: Path, job: Job) -> Path:
    """Written last, and kept apart from the weights so that those can be deleted."""
    return out / "results" / f"{job.result}.json"


def failure_path(out: Path, job: Job) -> Path:
    return out / "results" / f"{job.result}.failed.json"


def state_of(out: Path, job: Job) -> tuple[str, str]:
    """One of `STATES`, and the error if it is "failed"."""
    if result_path(out, job).exists():
        return "done", ""
    if (out / "runs" / job.run).exists():
        try:
            with locked(out / "runs" / job.run, ".worker.lock", wait=False):
                pass
        except Busy:
            return "running", ""
    if failure_path(out, job).exists():
        return "failed", read_json(failure_path(out, job))["error"]
    return "pending", ""


def status(out: Path) -> list[dict[str, Any]]:
    return [
        {"study": job.study, "run": job.run} | dict(zip(("status", "error"), state_of(out, job), strict=True))
        for plan in read_plans(out)
        for job in plan.jobs
    ]

"""`run_study`: plans a study, does whatever its folder lacks, and has the report written."""

import logging
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from formsense.trainers.workers import Pool, open_pool

from ..folder.paths import check_paths
from ..folder.study_json import add_plans, revisions, with_kept_names
from ..planning.plans import Given, completed, make_drafts, make_plans
from ..records.installed import check_installed
from ..records.plan import Job, Plan
from .result import StudyResult

log = logging.getLogger("formsense.studies")


def run_study(
    studies: Given | Sequence[Given],
    out: str | Path,
    *,
    preset: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int | None = None,
    gpu_share: float = 0.25,
    ray: str | None = None,
    shard: tuple[int, int] = (1, 1),
    storage: str | None = None,
    tracker: str | None = None,
    progress: bool = False,
    estimate: bool = False,
    device: str = "auto",
) -> StudyResult:
    """Train and measure whatever `out` lacks. A study is a dict, a TOML file, or a name like "logic".

    A dict has the keys of a study file, and may have functions for its generators, pairs and metrics.

    - `studies`: one study, or a list of several that share a report.
    - `preset`: for a study's name, which of its presets. The default is "quick".
    - `overrides`: settings to change, such as {"training.max_steps": 100}.
    - `workers`: how many processes work at once.
    - `gpu_share`: the share of a GPU that one run takes.
    - `ray`: the address of a Ray cluster to run on.
    - `shard`: (i, n) does only part i of n, counted from 1.
    - `storage`: a database URL for a search's trials. By default they are kept in a file.
    - `tracker`: an Accelerate tracker to log to, such as "tensorboard".
    - `progress`: whether to show a progress bar.
    - `estimate`: whether to time a few steps first, and say how long the training will take.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the path of the `report`, each study's `answers`, and the runs that `failed` or stay `unmeasured`.
    It also has the tables of `load_study`, such as `items`, and shows the answers in a notebook.
    """
    check_installed()
    studies = studies if isinstance(studies, list | tuple) else [studies]  # type: ignore[list-item]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        drafts = make_drafts(studies, preset, overrides or {}, Path(scratch))

        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

        from ..running.runner import run_jobs, shard_of, what_is_left, worker_modules

        folder = Path(out).resolve()
        drafted = shard_of([job for draft in drafts for job in draft.plan.jobs], shard)
        expected = 1 if (folder / "runs").exists() else len(drafted)  # there may be nothing left to do
        modules = worker_modules(drafted)
        with open_pool(workers, gpu_share, ray, device, modules=modules, expected=expected) as pool:
            # While the workers import torch, the corpora are read and the report's libraries imported.
            plans = with_kept_names(Path(out), completed(drafts, revisions(Path(out)), progress))
            jobs = shard_of([job for plan in plans for job in plan.jobs], shard)
            say_notes(plans, storage)
            if tracker:
                from formsense.trainers.training.loop import check_tracker

                check_tracker(tracker)
            from ..report.page import write_report

            place = str(pool)  # a device that cannot be had is refused here, before anything is written
            check_paths(folder, jobs)
            add_plans(folder, plans)
            todo, unmeasured = what_is_left(folder, jobs)
            _say_what_is_reused(folder, jobs, todo)
            if progress and todo:
                Console(stderr=True, highlight=False).print(f"Training on {place}.")
            if estimate and todo:
                _say_how_long(pool, folder, todo)
            columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
            # The time left goes by all runs so far. By default it would go by the last half minute.
            bar = Progress(
                *columns, console=Console(stderr=True), speed_estimate_period=math.inf, disable=not progress
            )
            with bar:
                failed = run_jobs(pool, folder, todo, len(jobs), storage, tracker, bar)

    if progress:
        Console(stderr=True).print("Testing the results and drawing the report.")
    add_plans(folder, plans)  # again, in case another command has since entered one of the same name
    return StudyResult(Path(out) / "report.html", write_report(folder), failed, unmeasured)


def _say_how_long(pool: Pool, folder: Path, todo: list[Job]) -> None:
    from ..running.estimate import estimate_seconds, in_all

    untrained = [job for job in todo if not (folder / "runs" / job.run / "done.json").exists()]
    if not untrained:
        return
    minutes = math.ceil(in_all(pool, untrained, estimate_seconds(pool, untrained)) / 60)
    log.warning(
        "Estimate: about %d min of training for %d run(s). Building corpora and measuring come on top.",
        minutes,
        len(untrained),
    )


def _say_what_is_reused(folder: Path, jobs: list[Job], todo: list[Job]) -> None:
    done = len(jobs) - len(todo)
    trained = sum((folder / "runs" / job.run / "done.json").exists() for job in todo)
    measured = {path.stem.rpartition("-")[0] for path in folder.glob("results/*-??????.json")}
    if gone := sum(
        job.run in measured and not (folder / "runs" / job.run / "done.json").exists() for job in todo
    ):
        log.warning(
            "Note: %s runs are trained again, since their measures changed and their weights are gone.", gone
        )
    if done or trained:
        again = (
            f" Of them, {trained:,} are measured again, as they lack a measure or an edited one."
            if trained
            else ""
        )
        log.warning(
            "Note: %s of the %s runs are not trained again, since the folder has them with the same rows, "
            "settings and seed.%s",
            *(f"{done + trained:,}", f"{len(jobs):,}", again),
        )


def say_notes(plans: list[Plan], storage: str | None) -> None:
    notes = [note for plan in plans for note in plan.notes]
    if storage and not any(plan.settings.search for plan in plans):
        notes.append("--storage, or FORMSENSE_STORAGE, has no effect on a study without [search].")
    for note in notes:
        log.warning("Note: %s", note)


def plans_for(
    out: Path, studies: Sequence[str | Path], preset: str | None, overrides: Mapping[str, Any], progress: bool
) -> list[Plan]:
    """With the Hub commits and the names that the folder has already."""
    return with_kept_names(out, make_plans(studies, preset, overrides, revisions(out), progress))

"""Runs a study's jobs on a pool of workers, and writes the report."""

import contextlib
import logging
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from formsense.trainers.errors import OUT_OF_MEMORY, Busy, TrainerError, is_out_of_memory
from formsense.trainers.files import fingerprint, write_json
from formsense.trainers.runs.folder import WEIGHTS, damaged_file
from formsense.trainers.search.space import search_mark
from formsense.trainers.workers import Pool, open_pool

from .folder import add_plans, failure_path, read_result, revisions
from .origin import without_home
from .plan import Job, Plan
from .planning import make_plans
from .study import find_study
from .worker import corpus_of, do_job

_SEARCH_WORKERS = 4  # as in the attitude paper; with many more, TPE would draw before it has results
log = logging.getLogger(__package__)


@dataclass(frozen=True)
class StudyResult:
    report: Path
    answers: dict[str, str]  # each study's opening sentence
    failed: dict[str, str]  # the error of each run that failed in this call
    unmeasured: dict[str, list[str]]  # by run, the instruments that it lacks because its weights are gone


def run_study(
    studies: str | Path | Sequence[str | Path],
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
    device: str = "auto",
) -> StudyResult:
    """Train and measure whatever `out` lacks. A study is a TOML file, or a name such as "logic".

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
    - `device`: "cpu", "cuda", or "auto" for a GPU if one works.

    Returns the path of the `report`, each study's `answers`, and the runs that `failed` or stay `unmeasured`.
    """
    studies = [studies] if isinstance(studies, str | Path) else studies
    plans = make_plans(studies, preset, overrides or {}, revisions(Path(out)), progress)
    jobs = shard_of([job for plan in plans for job in plan.jobs], shard)
    say_notes(plans, storage)
    if tracker:
        from formsense.trainers.training.loop import check_tracker

        check_tracker(tracker)
    folder = Path(out).resolve()
    with open_pool(workers, gpu_share, ray, device) as pool:
        add_plans(folder, plans)
        todo, unmeasured = _what_is_left(folder, jobs)
        if progress and todo:
            Console(stderr=True, highlight=False).print(f"Training on {pool}.")
        columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), disable=not progress) as bar:
            failed = _run_jobs(pool, folder, todo, len(jobs), storage, tracker, bar)

    from .report.page import write_report

    if progress:
        Console(stderr=True).print("Testing the results and drawing the report.")
    add_plans(folder, plans)  # again, in case another command has since entered one of the same name
    return StudyResult(Path(out) / "report.html", write_report(folder), failed, unmeasured)


def say_notes(plans: list[Plan], storage: str | None) -> None:
    notes = [note for plan in plans for note in plan.notes]
    if storage and not any(plan.settings.search for plan in plans):
        notes.append("--storage, or FORMSENSE_STORAGE, has no effect on a study without [search].")
    for note in notes:
        log.warning("Note: %s", note)


def shard_of(jobs: list[Job], shard: tuple[int, int]) -> list[Job]:
    """Shard I of N. Low seeds come first, so that an unfinished study has every cell at a few seeds."""
    index, count = shard
    if not 1 <= index <= count:
        raise TrainerError(f"--shard {index}/{count}: shards count from 1, so I runs from 1 to N.")
    return sorted(jobs[index - 1 :: count], key=lambda job: job.seed)


def _what_is_left(out: Path, jobs: list[Job]) -> tuple[list[Job], dict[str, list[str]]]:
    """A run that has a result is never trained again: the new weights might not be those that it measured."""
    todo, unmeasured = [], {}
    for job in jobs:
        result = read_result(out, job)
        lacking = find_study(job.kind).lacking(job, result)
        if result and lacking and damaged_file(out / "runs" / job.run, WEIGHTS):
            unmeasured[job.run] = lacking
            log.warning("Note: %s lacks %s, and its weights are gone.", job.run, ", ".join(lacking))
        elif lacking or not result:
            todo.append(job)
    return todo, unmeasured


def _run_jobs(
    pool: Pool,
    out: Path,
    todo: list[Job],
    total: int,
    storage: str | None,
    tracker: str | None,
    bar: Progress,
) -> dict[str, str]:
    searching = {job.result: job for job in todo if job.search and not read_result(out, job)}
    counter = bar.add_task("runs", total=total, completed=total - len(todo))
    failed: dict[str, str] = {}

    def say(message: str) -> None:
        if not bar.disable:
            bar.console.print(message, markup=False, highlight=False, soft_wrap=True)

    def search(job: Job, linger: bool) -> Any:
        from formsense.trainers.search.trials import Search

        assert job.search
        # The search is seeded apart from the run, so that the seeds on one corpus share it.
        base, space = job.training | {"seed": 0}, job.search["space"]
        name = fingerprint(base | search_mark(base, space), space)[:8]
        folder = out / "searches" / f"{job.corpus_folder}-{name}"
        corpus = pool.call(corpus_of, out, job)
        opened = Search(pool, corpus, {}, folder, base, space, job.search["trials"], storage)
        opened.work(lambda message: say(f"{job.corpus}, {message}"), linger=linger)
        return opened

    def attempt(item: tuple[Job, str]) -> Job | None:
        """Do one item of work, and return the job if another command has it."""
        job, role = item
        if role == "help":
            with contextlib.suppress(Exception):  # the job itself will meet the error, and record it
                search(job, linger=False)
            return None
        try:
            training = job.training
            if job.result in searching:
                # As in `run_search`, the winner is retrained under a seed that no trial had.
                training = search(job, linger=True).conclude()["settings"] | {"seed": job.seed + 1}
            pool.call(do_job, out, job, training, tracker, role == "wait", pool.device)
            say(f"done    {job.run}")
        except Exception as error:
            if isinstance(error, Busy) and role != "wait":
                return job
            failed[job.run] = str(error) if isinstance(error, ValueError) else repr(error)
            failed[job.run] = without_home(failed[job.run])  # it goes into runs.csv, which is shared
            if is_out_of_memory(error):
                failed[job.run] = OUT_OF_MEMORY
            say(f"FAILED  {job.run}: {failed[job.run]}")
            write_json(
                failure_path(out, job), {"error": failed[job.run], "traceback": traceback.format_exc()}
            )
        bar.advance(counter)
        return None

    helping = [(job, "help") for job in searching.values() for _ in range(_SEARCH_WORKERS)]
    busy = [job for job in pool.each(attempt, helping + [(job, "try") for job in todo]) if job]
    list(pool.each(attempt, [(job, "wait") for job in busy]))
    return failed

"""Runs a study's jobs on a pool of workers."""

import contextlib
import logging
import traceback
from pathlib import Path
from typing import Any

from rich.progress import Progress

from formsense.trainers.errors import OUT_OF_MEMORY, Busy, TrainerError, is_out_of_memory
from formsense.trainers.files import write_json
from formsense.trainers.paths import without_home
from formsense.trainers.runs.folder import WEIGHTS, damaged_file
from formsense.trainers.users_code.reading import naming_code
from formsense.trainers.workers import Pool

from ..folder.outcomes import failure_path, read_result
from ..records.installed import find_study, installed
from ..records.plan import Job
from .worker import corpus_of, do_job

_SEARCH_WORKERS = 4  # as in the attitude paper; with many more, TPE would draw before it has results
log = logging.getLogger(__package__)


def shard_of(jobs: list[Job], shard: tuple[int, int]) -> list[Job]:
    """Shard I of N. Low seeds come first, so that an unfinished study has every cell at a few seeds."""
    index, count = shard
    if not 1 <= index <= count:
        raise TrainerError(f"--shard {index}/{count}: shards count from 1, so I runs from 1 to N.")
    distinct = list({job.result: job for job in jobs}.values())  # one run may stand in several cells
    return sorted(distinct[index - 1 :: count], key=lambda job: job.seed)


def worker_modules(jobs: list[Job]) -> list[str]:
    """What every worker would otherwise import for itself in its first run."""
    studies = [installed()[kind].module for kind in dict.fromkeys(job.kind for job in jobs)]
    trainers = ["formsense.trainers.training.loop", "formsense.trainers.analysis.scoring"]
    return [*trainers, "pandas", __name__, *studies]  # pyarrow imports pandas to make its first array


def what_is_left(out: Path, jobs: list[Job]) -> tuple[list[Job], dict[str, list[str]]]:
    """A run that has a result is never trained again: the new weights might not be those that it measured."""
    todo = []
    unmeasured = {}
    for job in jobs:
        result = read_result(out, job)
        lacking = find_study(job.kind).lacking(job, result)
        if result and lacking and damaged_file(out / "runs" / job.run, WEIGHTS):
            unmeasured[job.run] = lacking
            log.warning("Note: %s lacks %s, and its weights are gone.", job.run, ", ".join(lacking))
        elif lacking or not result:
            todo.append(job)
    return todo, unmeasured


def run_jobs(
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
    bar.advance(counter, 0)  # so that the first runs to end are timed from now
    failed: dict[str, str] = {}

    def say(message: str) -> None:
        if not bar.disable:
            bar.console.print(message, markup=False, highlight=False, soft_wrap=True)

    def search(job: Job, linger: bool) -> Any:
        from formsense.trainers.search.trials import Search

        assert job.search
        base = job.training | {"seed": 0}
        folder = out / "searches" / job.search_folder
        corpus = pool.call(corpus_of, out, job)
        opened = Search(pool, corpus, {}, folder, base, job.search["space"], job.search["trials"], storage)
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
                training |= naming_code(job.training)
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

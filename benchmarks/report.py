"""The time to draw the report of a large sweep. Its runs borrow the measurements of one small logic study."""

import shutil
import time
from pathlib import Path

from formsense.studies import run_study, write_report
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans

SMALL = {"corpus.train_size": 2000, "training.max_steps": 40, "training.eval_every": 5}


def measure_once(out: Path) -> None:
    run_study("logic", out, overrides=SMALL)


def seconds(source: Path, out: Path, rates: int) -> float:
    """For the four corpora at each of `rates` learning rates, with three seeds."""
    real = {(job.corpus, job.seed): result_path(source, job) for job in read_plans(source)[0].jobs}
    sweep = {"training.learning_rate": [(1 + index) / 10_000 for index in range(rates)]}
    (plan,) = make_plans(["logic"], None, SMALL | sweep)
    add_plans(out, [plan])
    (out / "results").mkdir()
    for job in plan.jobs:
        shutil.copy(real[job.corpus, job.seed], result_path(out, job))
    start = time.perf_counter()
    write_report(out)
    return time.perf_counter() - start

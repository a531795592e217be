"""`--dry-run` and `--estimate`: how long each run would train, from a short measurement on a small corpus."""

import math
import tempfile
import time
from pathlib import Path
from typing import Any

from formsense.trainers.config import TrainConfig
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint
from formsense.trainers.training.finishing import steps_between
from formsense.trainers.workers import Pool

from ..planning.stages import first_stage
from ..records.installed import find_study
from ..records.plan import Job, typical_config
from ..sources.store import ensure_corpus

ASSUMED_EPOCHS = 100  # where only early stopping ends a run
ASSUMED_STEPS = 1000  # where a run stops once it has finished learning
_TIMED_SECONDS = 0.5
_WARM_UP = 30  # steps, which meet the common shapes of a compiled model's batches


def seconds_per_row(
    kind: str, name: str, corpus: dict[str, Any], config: TrainConfig, device: str
) -> list[float]:
    """The time to train on a row, to evaluate one and to compile, and the splits' rows. Runs in a worker."""
    import numpy as np

    from formsense.trainers.data.corpus import load_corpus
    from formsense.trainers.models import build_model
    from formsense.trainers.training.loop import start_accelerator
    from formsense.trainers.training.update import Updater

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            built = ensure_corpus(Path(folder, "corpus", name), find_study(kind).corpus, corpus)
        except ValueError as error:  # the corpus packages' own errors
            raise TrainerError(str(error)) from None
        loaded = load_corpus(built)
    data = loaded.splits["train"]
    if config.positions == "learned":  # this sample's longest row need not be in its train
        config = config.model_copy(update={"max_length": loaded.longest})
    model = build_model(config, *loaded.extent(config.objective))
    accelerator = start_accelerator(device=device)
    began = time.perf_counter()
    update = Updater(model, data, config, accelerator)
    rng = np.random.default_rng(0)
    size = min(config.batch_size, 128, len(data))
    chosen = update.task.choose_rows(data, size)

    def train() -> None:
        update(rng.choice(len(data), size, replace=False), 0, config.learning_rate).item()

    def each(work: Any, rows: int) -> float:
        work()
        start = time.perf_counter()
        count = 0
        while (elapsed := time.perf_counter() - start) < _TIMED_SECONDS:
            work()
            count += rows
        return elapsed / count

    for _ in range(_WARM_UP if update.compiled else 0):
        train()
    warming = time.perf_counter() - began
    training = each(train, size)
    compiling = max(0, warming - _WARM_UP * size * training) if update.compiled else 0
    scoring = each(lambda: update.task.measure(model.eval(), data, chosen, config), len(chosen))
    return [training, scoring, compiling, len(data), len(loaded.splits["validation"])]


def _evaluations(config: TrainConfig, steps: int, per_epoch: int) -> int:
    count = 0
    step = 0
    while step <= steps:
        count += 1
        step += steps_between(config, step, per_epoch)
    return count


def estimate_seconds(pool: Pool, jobs: list[Job]) -> list[float]:
    """Each job's training time on one worker.

    A search counts as its trials, all of middling size, and a first stage with the first job that needs it.
    """
    stages = {job.run: first_stage(job) for job in jobs if job.pretraining}
    distinct = {stage.run: stage for stage in stages.values()}
    seconds = _seconds(pool, [*jobs, *distinct.values()])
    unpaid = dict(zip(distinct, seconds[len(jobs) :], strict=True))
    return [
        own + (unpaid.pop(stages[job.run].run, 0) if job.pretraining else 0)
        for job, own in zip(jobs, seconds, strict=False)
    ]


def in_all(pool: Pool, jobs: list[Job], seconds: list[float]) -> float:
    """The time of these jobs on all the workers. Only a search can use several at once."""
    alone = [own for job, own in zip(jobs, seconds, strict=True) if not job.search]
    return max([sum(seconds) / pool.size, *alone])


def _seconds(pool: Pool, jobs: list[Job]) -> list[float]:
    configs = []
    keys = []
    sizes = []
    samples = {}
    for job in jobs:
        configs.append(typical_config(job.training | {"seed": 0}, job.search))
        stand_in = find_study(job.kind).corpus.stand_in
        found = stand_in(job) if stand_in else (job.corpus, job.corpus_settings)
        small = found[0], found[1] | {"seed": 0}
        sizes.append(found[2:])
        keys.append(fingerprint(small, configs[-1].model_dump()))
        samples[keys[-1]] = (job.kind, *small, configs[-1], pool.device)
    rates = dict(pool.each(lambda key: (key, pool.call(seconds_per_row, *samples[key])), samples))

    seconds = []
    searches = set()
    for job, config, key, size in zip(jobs, configs, keys, sizes, strict=True):
        training, scoring, compiling, *built = rates[key]
        train_rows, validation_rows = size or map(int, built)
        per_epoch = math.ceil(train_rows / config.batch_size)
        steps = config.last_step(train_rows) or ASSUMED_EPOCHS * per_epoch
        steps = min(steps, ASSUMED_STEPS) if config.until_finished else steps
        fixed = compiling + steps * train_rows / per_epoch * training + 2 * validation_rows * scoring
        evaluation = min(config.eval_rows or math.inf, validation_rows) * scoring
        seconds.append(fixed + _evaluations(config, steps, per_epoch) * evaluation)
        if job.search and (job.corpus_folder, key) not in searches:
            searches.add((job.corpus_folder, key))
            of_a_trial = _evaluations(config.model_copy(update={"eval_every": None}), steps, per_epoch)
            seconds[-1] += job.search["trials"] * (fixed + of_a_trial * evaluation)
    return seconds

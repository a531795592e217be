"""What a worker does for one run: build its corpus, train, and apply the instruments that it lacks."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from formsense.trainers.config import TrainConfig
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import locked, write_json

from .corpora import ensure_corpus
from .folder import failure_path, read_result, result_path
from .instrument import Instrument, Run
from .origin import trained_with
from .plan import Job
from .study import find_study


def corpus_of(out: Path, job: Job) -> Path:
    folder = out / "corpora" / job.corpus_folder / job.corpus
    return ensure_corpus(folder, find_study(job.kind).corpus, job.corpus_settings, job.found.get("corpus"))


def do_job(
    out: Path, job: Job, training: dict[str, Any], tracker: str | None, wait: bool, device: str = "auto"
) -> None:
    from formsense.trainers.training.loop import train_model

    study, folder = find_study(job.kind), out / "runs" / job.run
    with locked(folder, ".worker.lock", wait=wait):
        result = read_result(out, job)
        if result and not study.lacking(job, result):
            return
        failure_path(out, job).unlink(missing_ok=True)
        corpus = corpus_of(out, job)
        if not result:
            config = TrainConfig(**training)
            done = train_model(corpus, folder, config, tracker=tracker, checkpoint_seconds=10, device=device)
            done = done | trained_with(folder) | {"date": datetime.now(UTC).date().isoformat()}
            result = {"run": done, "settings": config.model_dump(), "instruments": {}, "measurements": []}
        if result.pop("from_tables", False):  # which do not say whose each row is
            result |= {"instruments": {}, "measurements": []}
        settings = study.settings(**job.measure), study.corpus.settings(**job.corpus_settings)
        run, lacking = Run(folder, corpus, job.seed, *settings, job.found), study.lacking(job, result)
        rows = [row for row in result["measurements"] if row[5] not in lacking]
        for each in study.instruments:
            if each.name in lacking:
                rows += _rows(each, run)
                result["instruments"][each.name] = each.version
        if len({tuple(row[:3]) for row in rows}) < len(rows):
            raise TrainerError("Two of the run's measurements have the same step, group and metric.")
        order = {each.name: place for place, each in enumerate(study.instruments)}
        rows.sort(key=lambda row: order.get(row[5], len(order)))
        write_json(result_path(out, job), result | {"measurements": rows})


def _rows(instrument: Instrument, run: Run) -> Iterator[list[Any]]:
    for step, group, metric, value, over in instrument.measure(run):
        if math.isnan(value):
            raise TrainerError(f"The instrument {instrument.name} gave no number for {metric} of {group}.")
        value = value if type(value) is int else float(value)  # JSON has no place for NumPy's numbers
        yield [None if step is None else int(step), group, metric, value, over, instrument.name]

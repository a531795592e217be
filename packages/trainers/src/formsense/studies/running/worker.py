"""What a worker does for one run: build its corpus, train, and apply the instruments that it lacks."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from formsense.trainers.config import TrainConfig
from formsense.trainers.files import locked, patiently, write_json
from formsense.trainers.sizing import sized

from ..folder.outcomes import failure_path, read_result, result_path
from ..planning.origin import trained_with
from ..planning.stages import first_stage
from ..records.installed import find_study
from ..records.plan import PRETRAINING, Job
from ..records.run import Run
from ..sources.store import ensure_corpus
from .measuring import with_all_instruments


def corpus_of(out: Path, job: Job) -> Path:
    folder = out / "corpora" / job.corpus_folder / job.corpus
    return ensure_corpus(folder, find_study(job.kind).corpus, job.corpus_settings, job.found.get("corpus"))


def _pretrained(out: Path, job: Job, corpus: Path, device: str) -> Path:
    """The folder of the job's first stage. The first run that needs it trains it, while the others wait."""
    from formsense.trainers.data.corpus import load_corpus
    from formsense.trainers.training.loop import train_model

    widths = None
    if job.config.parameters:
        chosen = sized(job.config, load_corpus(corpus).extent(job.config.objective))
        widths = {"embedding": chosen.embedding, "hidden": chosen.hidden}
    stage = first_stage(job, widths)
    folder = out / PRETRAINING / stage.run
    with locked(folder, ".worker.lock"):
        train_model(corpus_of(out, stage), folder, stage.config, checkpoint_seconds=10, device=device)
    return folder


def do_job(
    out: Path, job: Job, training: dict[str, Any], tracker: str | None, wait: bool, device: str = "auto"
) -> None:
    from formsense.trainers.training.loop import train_model

    study = find_study(job.kind)
    folder = out / "runs" / job.run
    with locked(folder, ".worker.lock", wait=wait):
        result = read_result(out, job)
        if result and not study.lacking(job, result):
            return
        patiently(failure_path(out, job).unlink, missing_ok=True)
        corpus = corpus_of(out, job)
        if not result:
            config = TrainConfig(**training)
            done = train_model(
                corpus,
                folder,
                config,
                tracker=tracker,
                checkpoint_seconds=10,
                device=device,
                start_from=_pretrained(out, job, corpus, device) if job.pretraining else None,
                embeddings=job.pretraining["embeddings"] if job.pretraining else None,
                keep_milestones=study.follows(job),
            )
            done = done | trained_with(folder) | {"date": datetime.now(UTC).date().isoformat()}
            result = {"run": done, "settings": config.model_dump(), "instruments": {}, "measurements": []}
        if result.pop("from_tables", False):  # which do not say whose each row is
            result |= {"instruments": {}, "measurements": []}
        settings = study.settings(**job.measure)
        corpus_settings = study.corpus.settings(**job.corpus_settings)
        run = Run(folder, corpus, job.seed, settings, corpus_settings, job.found, job)
        write_json(result_path(out, job), with_all_instruments(result, run, study))

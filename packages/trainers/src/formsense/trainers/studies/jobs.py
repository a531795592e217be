"""What a worker does for one run: build its corpus, train, measure."""

from pathlib import Path
from typing import Any

from ..config import TrainConfig
from ..files import locked, write_json
from .folder import failure_path, result_path
from .kinds import part
from .plan import Job


def ensure_corpus(corpora: Path, folder: str, kind: str, name: str, settings: dict[str, Any]) -> Path:
    """Build a corpus unless some worker has. `folder` ends in a hash of the settings."""
    with locked(corpora, f".{folder}.lock"):
        marker = corpora / f".{folder}.built.json"
        if not (marker.exists() and (corpora / folder / name / "corpus.json").exists()):
            design = part(kind, "design")
            design.build(corpora / folder, [name], design.CorpusSettings(**settings))
            write_json(marker, {})
    return corpora / folder


def corpus_of(out: Path, job: Job) -> Path:
    return ensure_corpus(out / "corpora", job.corpus_folder, job.kind, job.corpus, job.corpus_settings)


def do_job(out: Path, job: Job, training: dict[str, Any], tracker: str | None, wait: bool) -> None:
    from ..loop import train_model

    run = out / "runs" / job.run
    with locked(run, ".worker.lock", wait=wait):
        if result_path(out, job).exists():
            return
        failure_path(out, job).unlink(missing_ok=True)
        corpus, config = corpus_of(out, job), TrainConfig(**training)
        done = train_model(corpus, run, config, subset=job.corpus, tracker=tracker, checkpoint_seconds=10)
        measurements = list(part(job.kind, "measure").measure(job, corpus, run))
        write_json(
            result_path(out, job),
            {"run": done, "settings": config.model_dump(), "measurements": measurements},
        )

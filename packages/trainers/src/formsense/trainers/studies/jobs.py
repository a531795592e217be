"""What a worker does for one run: build its corpus, train, measure."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..config import TrainConfig
from ..errors import Damaged
from ..files import locked, read_if_whole, read_json, write_json
from .folder import failure_path, read_result, result_path
from .kinds import part
from .plan import Job


def ensure_corpus(corpora: Path, folder: str, kind: str, name: str, settings: dict[str, Any]) -> Path:
    """Build a corpus unless some worker has, and it is whole. `folder` ends in a hash of the settings."""
    with locked(corpora, f".{folder}.lock"):
        marker, manifest = corpora / f".{folder}.built.json", corpora / folder / name / "corpus.json"
        if not (marker.exists() and _is_whole(manifest)):
            if not read_if_whole(manifest):
                manifest.unlink(missing_ok=True)  # the build would not take it for its own
            design = part(kind, "design")
            design.build(corpora / folder, [name], design.CorpusSettings(**settings))
            write_json(marker, {})
    return corpora / folder


def _is_whole(manifest: Path) -> bool:
    try:
        about = read_json(manifest, "files", "rows")
        return all(
            sum(pq.ParquetFile(manifest.with_name(file)).scan_contents() for file in files)
            == about["rows"][split]
            for split, files in about["files"].items()
        )
    except (Damaged, OSError, pa.ArrowException):
        return False


def corpus_of(out: Path, job: Job) -> Path:
    return ensure_corpus(out / "corpora", job.corpus_folder, job.kind, job.corpus, job.corpus_settings)


def do_job(out: Path, job: Job, training: dict[str, Any], tracker: str | None, wait: bool) -> None:
    from ..loop import train_model

    run = out / "runs" / job.run
    with locked(run, ".worker.lock", wait=wait):
        if read_result(out, job):
            return
        failure_path(out, job).unlink(missing_ok=True)
        corpus, config = corpus_of(out, job), TrainConfig(**training)
        done = train_model(corpus, run, config, subset=job.corpus, tracker=tracker, checkpoint_seconds=10)
        measurements = list(part(job.kind, "measure").measure(job, corpus, run))
        write_json(
            result_path(out, job),
            {"run": done, "settings": config.model_dump(), "measurements": measurements},
        )

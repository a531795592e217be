"""Whether this system can hold the names that a study's work will have."""

import logging
from pathlib import Path

from formsense.trainers.paths import check_name, length_advice

from ..records.plan import Job

log = logging.getLogger(__package__)


def longest_path(job: Job) -> int:
    """The characters that a job's files need below the study folder."""
    rows = f"corpora/{job.corpus_folder}/.formsense-staging/{job.corpus}/validation-{0:016}-00000.parquet"
    weights = f"runs/{job.run}/checkpoint/step-{0:012}.safetensors"
    return max(len(rows), len(weights))


def check_paths(out: Path, jobs: list[Job]) -> None:
    """A long path gets only a note, since Windows can be set to allow it."""
    for job in jobs:
        check_name(job.corpus)
    if jobs and (advice := length_advice(len(str(out)) + 1 + max(map(longest_path, jobs)))):
        log.warning("Note: runs may fail to write their files. %s", advice)

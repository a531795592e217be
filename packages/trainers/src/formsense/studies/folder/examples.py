"""A few real rows of each corpus. study.json keeps them, so that a report needs no corpus."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

from formsense.trainers.errors import TrainerError
from formsense.trainers.files import read_json

from ..records.plan import Job, Plan

MOST_CORPORA = 12
_READ = 200
_SHOWN = 3
_LONGEST = 300


def distinct_corpora(plan: Plan) -> list[Job]:
    """A job for each corpus of the first seed. Every name comes once before any comes again."""
    jobs = list({job.corpus_folder: job for job in plan.jobs if job.seed == plan.jobs[0].seed}.values())
    first = {job.corpus: job.corpus_folder for job in reversed(jobs)}
    return sorted(jobs, key=lambda job: job.corpus_folder != first[job.corpus])


def examples(out: Path, plan: Plan) -> dict[str, list[str]]:
    """By corpus folder. A corpus that is not built, or is damaged, has none."""
    import pyarrow as pa

    found = {}
    for job in distinct_corpora(plan)[:MOST_CORPORA]:
        with suppress(TrainerError, OSError, ValueError, LookupError, StopIteration, pa.ArrowException):
            found[job.corpus_folder] = plan.examples.get(job.corpus_folder) or _readable(
                _first_rows(out / "corpora" / job.corpus_folder / job.corpus)
            )
    return found


def _first_rows(folder: Path) -> list[str]:
    import pyarrow.parquet as pq

    if not (folder / "corpus.json").exists():  # a plug-in's plain files
        with min(folder.glob("train.*")).open(encoding="utf-8-sig") as lines:
            return [line.strip() for line in islice(lines, _READ)]
    with pq.ParquetFile(folder / read_json(folder / "corpus.json")["files"]["train"][0]) as file:
        rows = next(file.iter_batches(_READ)).to_pylist()
    return [f"{row['source']} → {row['target']}" if row.get("target") else row["text"] for row in rows]


def _readable(rows: list[str]) -> list[str]:
    """The first that are long enough to show something, and short enough to take in."""
    chosen = sorted(dict.fromkeys(filter(None, rows)), key=lambda row: not 5 <= len(row.split()) <= 14)
    return [row if len(row) <= _LONGEST else f"{row[:_LONGEST]}…" for row in chosen[:_SHOWN]]

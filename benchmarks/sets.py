"""What named test sets cost a run, and how long a million items take to load."""

import shutil
import time
from pathlib import Path

import corpora
import pyarrow as pa
import pyarrow.parquet as pq

from formsense.studies import load_study

_ROWS = """
def rows(rng, shortest, longest):
    while True:
        bits = rng.integers(2, size=rng.integers(shortest, longest + 1))
        source = " ".join(map(str, bits))
        yield {"source": source, "target": bits.sum() % 2, "groups": [f"length={len(bits)}"]}
"""
_STUDY = """
seeds = 1
corpus = { generator = "rows.py", arguments = { shortest = 1, longest = 20 } }
training = { model = "medium-transformer", until_finished = false, max_steps = 3000 }
"""


def studies(folder: Path) -> tuple[Path, Path]:
    """One run without named sets, and the same with ten of 1,000 rows, of lengths from 21 to 60."""
    folder.mkdir()
    (folder / "rows.py").write_text(_ROWS)
    sets = [
        f"tests.to{end}.arguments = {{ shortest = {end - 3}, longest = {end} }}" for end in range(24, 61, 4)
    ]
    (folder / "without.toml").write_text(_STUDY)
    (folder / "with.toml").write_text(_STUDY + "\n".join(sets))
    return folder / "without.toml", folder / "with.toml"


def enlarged(study: Path, copy: Path, items: int) -> Path:
    """A study folder whose files of items are repeated until they hold so many."""
    shutil.copytree(study, copy)
    files = list(copy.glob("items/*.parquet"))
    for path in files:
        table = pq.read_table(path)
        count = -(-items // len(files))
        pq.write_table(pa.concat_tables([table] * (1 + count // len(table))).slice(0, count), path)
    return copy


def load(study: Path) -> tuple[int, float, float]:
    """The items, the seconds and the peak bytes."""
    start = time.perf_counter()
    count = len(load_study(study).items)
    return count, time.perf_counter() - start, corpora.peak_bytes()

"""Times the reader of users' files on a large corpus in each layout, in a fresh process for each."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from corpora import peak_bytes

ROWS = 1_000_000
Row = tuple[str, str, str]  # a source, a target and a category
# By layout: for each of its files, the header and how a row is written.
LAYOUTS: dict[str, dict[str, tuple[str, Callable[[Row], str]]]] = {
    "IN: … OUT: …": {"train.txt": ("", lambda row: f"IN: {row[0]} OUT: {row[1]}")},
    "TSV without a header": {"train.tsv": ("", "\t".join)},
    "CSV": {"train.csv": ("source,target,category\n", ",".join)},
    "JSON Lines": {"train.jsonl": ("", lambda row: json.dumps({"source": row[0], "target": row[1]}))},
    "Parallel files": {"train.src": ("", lambda row: row[0]), "train.tgt": ("", lambda row: row[1])},
}


def write(folder: Path, layout: str) -> int:
    """Rows of 8 source and 44 target tokens on average. Returns the bytes written."""
    words = [f"w{number}" for number in range(800)]
    folder.mkdir()
    for name, (header, line) in LAYOUTS[layout].items():
        rng = Random(0)
        with (folder / name).open("w", encoding="utf-8") as file:
            file.write(header)
            for _ in range(ROWS):
                source = " ".join(rng.choices(words, k=rng.randint(3, 13)))
                target = " ".join(rng.choices(words, k=rng.randint(8, 80)))
                file.write(line((source, target, f"kind{rng.randrange(20)}")) + "\n")
    return sum(file.stat().st_size for file in folder.iterdir())


def read(folder: Path, layout: str) -> tuple[float, int]:
    """The seconds from the files to arrays of token ids, and the process's peak memory in bytes."""
    from formsense.trainers.data.corpus import load_corpus

    start = time.perf_counter()
    corpus = load_corpus(folder, columns="source,target,category" if "without" in layout else None)
    assert sum(map(len, corpus.splits.values())) == ROWS
    return time.perf_counter() - start, peak_bytes()

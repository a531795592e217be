"""The corpora in a study folder: each is built once, by whichever worker needs it first."""

import json
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from formsense.trainers.data.corpus import stored_rows
from formsense.trainers.data.sources import Reading
from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import locked, patiently, read_if_whole, read_json, write_json

from ..records.plan import Job
from ..records.study import Corpora


def ensure_corpus(
    folder: Path, corpora: Corpora, settings: dict[str, Any], content: str | None = None
) -> Path:
    """`folder` has the corpus's name, and that of its parent ends in a hash of the settings.

    `content` is the hash that its rows must have, where that was worked out when the study was planned.
    """
    store = folder.parent.parent
    label = folder.parent.name
    manifest = folder / "corpus.json"
    with locked(store, f".{label}.lock"):
        marker = read_if_whole(store / f".{label}.built.json")
        if marker is None or not _is_whole(manifest, marker.get("sizes", {})):
            if not read_if_whole(manifest):
                patiently(manifest.unlink, missing_ok=True)  # the build would not take it for its own
            folder.mkdir(parents=True, exist_ok=True)
            corpora.build(folder, folder.name, corpora.settings(**settings))
            if content and read_json(manifest)["content_hash"] != content:
                patiently(manifest.unlink)
                raise TrainerError(
                    f"The corpus {folder.name} has other rows now than when this command began. Either its "
                    "source was edited meanwhile, or its generator draws on something other than `rng`."
                )
            write_json(store / f".{label}.built.json", {"sizes": _sizes(folder)})
    return folder


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in sorted(folder.glob("*"))}


def _is_whole(manifest: Path, sizes: dict[str, int]) -> bool:
    if sizes and manifest.name not in sizes:  # plain files, with nothing else to check them by
        return sizes.items() <= _sizes(manifest.parent).items()
    try:
        about = read_json(manifest, "files", "rows")
        return all(
            sum(pq.ParquetFile(manifest.with_name(file)).scan_contents() for file in files)
            == about["rows"][split]
            for split, files in (*about["files"].items(), *about.get("extras", {}).items())
        )
    except (Damaged, OSError, pa.ArrowException):
        return False


def _table(folder: Path, split: str, columns: list[str] | None) -> pa.Table:
    if (folder / "corpus.json").exists():
        files = read_json(folder / "corpus.json")["files"][split]
        return pa.concat_tables(pq.ParquetFile(folder / file).read(columns) for file in files)
    # A study from another package may write plain files.
    rows = stored_rows(folder, Reading(), None).splits[split]
    sources, targets, groups, _ = zip(*rows, strict=True)
    found = {"text": sources} if targets[0] is None else {"source": sources, "target": targets}
    table = pa.table(found | {"groups": pa.array(groups, pa.list_(pa.string()))})
    return table.select(columns) if columns else table


def read_split(folder: Path, split: str, columns: list[str] | None = None) -> list[dict[str, Any]]:
    return _table(folder, split, columns).to_pylist()


def read_rows(folder: Path, split: str) -> list[dict[str, Any]]:
    """As `read_split`, with each row's other fields."""
    rows = read_split(folder, split)
    for file in read_json(folder / "corpus.json").get("extras", {}).get(split, ()):
        for row, extras in zip(rows, pq.ParquetFile(folder / file).read()["extras"].to_pylist(), strict=True):
            row |= json.loads(extras or "{}")
    return rows


def read_column(folder: Path, split: str, column: str) -> pa.Array:
    return _table(folder, split, [column])[column].combine_chunks()


def read_vocabulary(folder: Path) -> list[str]:
    if (folder / "corpus.json").exists():
        return read_json(folder / "corpus.json")["vocabulary"]
    rows = chain.from_iterable(stored_rows(folder, Reading(), None).splits.values())
    return sorted({word for row in rows for word in f"{row.source} {row.target or ''}".split()})


def once(folder: Path, what: str, compute: Callable[[], Any]) -> Any:
    """What depends on the corpus alone is worked out by the first of its runs, and kept beside it."""
    return once_for_all(folder, f"{folder.parent.name}.{what}", compute)


def once_for_all(folder: Path, what: str, compute: Callable[[], Any]) -> Any:
    """As `once`, but shared with the other corpora of the study folder, so `what` must say all about it."""
    path = folder.parent.with_name(f".{what}.json")
    with locked(path.parent, f"{path.stem}.lock"):
        if not read_if_whole(path, "found"):
            write_json(path, {"found": compute()})
    return read_json(path)["found"]


def with_fewer_rows(job: Job) -> tuple[str, dict[str, Any], int, int]:
    """A `stand_in` for any corpus that has a size for each split."""
    sizes = job.corpus_settings
    small = {"train_size": min(2000, sizes["train_size"]), "validation_size": 1, "test_size": 1}
    return job.corpus, sizes | small, sizes["train_size"], sizes["validation_size"]

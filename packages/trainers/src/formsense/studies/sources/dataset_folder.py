"""Writes a study's own corpus as a dataset folder, which the trainers and `load_dataset` both read."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from formsense.trainers.files import patiently, write_atomic, write_json


def write_rows(folder: Path, tables: Iterable[tuple[str, pa.Table]]) -> None:
    """Each table with its split. The files get their names from `finish`."""
    writers: dict[str, pq.ParquetWriter] = {}
    try:
        for split, table in tables:
            if split not in writers:
                writers[split] = pq.ParquetWriter(folder / f".{split}.partial", table.schema)
            writers[split].write_table(table)
    finally:
        for writer in writers.values():
            writer.close()


def write_extras(folder: Path, extras: dict[str, list[str]]) -> dict[str, list[str]]:
    """Each row's other fields as JSON, in files apart, since a dataset's splits share their columns."""
    files = {split: [f"extras-of-{split}.parquet"] for split in extras}
    for split, (file,) in files.items():
        pq.write_table(pa.table({"extras": extras[split]}), folder / file)
    return files


def finish(folder: Path, columns: str, about: dict[str, Any]) -> None:
    """`columns` says what a row has. `about` goes into corpus.json, and has `rows` and `content_hash`."""
    from huggingface_hub import DatasetCardData  # a slow import, which planning does not need

    name = folder.name
    files = {split: f"{split}-{about['content_hash']}-00000.parquet" for split in about["rows"]}
    for split, file in files.items():
        patiently((folder / f".{split}.partial").replace, folder / file)
    data = [{"split": split.replace("-", "_"), "path": f"{name}/{file}"} for split, file in files.items()]
    header = DatasetCardData(tags=["formsense"], configs=[{"config_name": name, "data_files": data}])
    sizes = ", ".join(f"{rows:,} in {split}" for split, rows in about["rows"].items())
    write_atomic(
        folder.parent / "README.md",
        f"---\n{header.to_yaml()}\n---\n\n# `{name}`\n\nA corpus from a formsense study. Each row has "
        f"{columns}. Tokens are separated by spaces.\n\nRows: {sizes}.\n",
    )
    maker = {"package": "formsense-trainers", "package_version": version("formsense-trainers")}
    listed = {split: [file] for split, file in files.items()}
    write_json(folder / "corpus.json", {"name": name, **maker, "files": listed, **about})

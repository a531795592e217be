"""Reads users' own sentences: text, CSV, TSV and JSON Lines files, or anything that `datasets` loads."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import hub
from .delimited import TABLES, columns_named, read_delimited
from .errors import TrainerError, dataset_errors
from .files import read_text

_JSON = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".txt", ".text", ".parquet", *TABLES, *_JSON)
_SPLITS = {"train": "train", "test": "test"} | dict.fromkeys(
    ("validation", "validate", "valid", "val", "dev"), "validation"
)
_HELD_OUT, _MOST_HELD_OUT = 0.05, 1000


def read_texts(
    source: str | Path,
    subset: str | None,
    validation: str | Path | None,
    column: str | None,
    revision: str | None,
) -> tuple[dict[str, list[str]], list[str]]:
    """Each split's sentences, and notes for the user on what was skipped or held out."""
    path, column = Path(source), column or "text"
    files = {"train": path} if path.is_file() else _split_files(path)
    if "train" not in files:
        raw = _read_dataset(str(source), subset, column, revision)
    elif subset:
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    else:
        raw = {split: _read_file(file, column) for split, file in files.items()}
    if validation:
        raw["validation"] = _read_file(Path(validation), column)

    texts, notes = {}, []
    for split, lines in raw.items():
        texts[split] = [" ".join(words) for line in lines if (words := line.split())]
        if empty := len(lines) - len(texts[split]):
            notes.append(f"{split}: skipped {empty:,} empty {'line' if empty == 1 else 'lines'}")
    if "validation" not in texts:
        lines = texts["train"]
        if len(lines) < 2:
            raise TrainerError(
                f"{source} has {len(lines)} sentences: too few to hold any out for validation."
            )
        count = min(_MOST_HELD_OUT, max(1, round(_HELD_OUT * len(lines))))
        # Seeded apart from the run, so that all seeds validate on the same sentences.
        held = set(random.Random(0).sample(range(len(lines)), count))
        texts["train"] = [line for i, line in enumerate(lines) if i not in held]
        texts["validation"] = [lines[i] for i in sorted(held)]
        notes.append(f"no validation split: held out {count:,} of the {len(lines):,} training sentences")
    return {split: texts[split] for split in ("train", "validation", "test") if split in texts}, notes


def _split_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("*.*")):
        split = _SPLITS.get(file.stem.lower())
        if split and file.suffix.lower() in SUFFIXES and files.setdefault(split, file) != file:
            raise TrainerError(f"{files[split]} and {file} could both be the {split} split. Keep one.")
    return files


def _read_file(path: Path, column: str) -> list[str]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _read_dataset("parquet", None, column, None, data_files=str(path))["train"]
    text = read_text(path)
    if "\0" in text:
        raise TrainerError(f"{path} holds NUL characters, so it is not UTF-8 text. Save it as UTF-8.")
    if suffix in TABLES:
        advice = "Name one with --text-column, or save plain sentences as .txt."
        header, rows = read_delimited(text, path, column, advice)
        index = _find_column(header, column, path)
        return [row[index] for row in rows]
    lines = text.removesuffix("\n").split("\n")
    if suffix not in _JSON:
        return lines
    return [_json_text(line, column, f"{path}, line {n}") for n, line in enumerate(lines, 1)]


def _find_column(names: Sequence[str], column: str, where: object) -> int:
    found = columns_named(names, column)
    if len(found) != 1:
        raise TrainerError(
            f"{where}: {len(found) or 'no'} columns are named {column!r}; there are "
            f"{', '.join(map(repr, names[:12]))}. Name one with --text-column."
        )
    return found[0]


def _json_text(line: str, column: str, where: str) -> str:
    if not line.strip():
        return ""
    try:
        record = json.loads(line)
    except (json.JSONDecodeError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise TrainerError(f"{where}: expected one whole JSON object on the line.")
    return _as_text(list(record.values())[_find_column(list(record), column, where)], where)


def _as_text(value: Any, where: str) -> str:
    if value is not None and not isinstance(value, str):
        raise TrainerError(f"{where}: expected text, and found {value!r:.60}.")
    return value or ""


def _read_dataset(
    source: str, subset: str | None, column: str, revision: str | None, **options: str
) -> dict[str, list[str]]:
    import datasets

    with dataset_errors(source, "There is no corpus"):
        if (Path(source) / "dataset_dict.json").exists():
            dataset = datasets.load_from_disk(source)
        elif (Path(source) / "state.json").exists():
            dataset = {"train": datasets.load_from_disk(source)}
        elif revision:
            with hub.plain_errors(source):
                dataset = datasets.load_dataset(source, subset, revision=revision)
        else:
            dataset = datasets.load_dataset(source, subset, **options)
    splits = {_SPLITS[name]: rows for name, rows in dataset.items() if name in _SPLITS}
    if "train" not in splits:
        raise TrainerError(f"{source} has no train split, only {', '.join(dataset)}.")
    names = splits["train"].column_names
    name = names[_find_column(names, column, source)]
    return {
        split: [
            _as_text(value, f"{source}, {split}") for value in rows.with_format("arrow")[:][name].to_pylist()
        ]
        for split, rows in splits.items()
    }

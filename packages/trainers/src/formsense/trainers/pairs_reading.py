"""Reads and checks a dataset of minimal pairs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import hub
from .corpus import choose_subset
from .delimited import TABLES, columns_named, read_delimited
from .errors import TrainerError, dataset_errors
from .files import read_text

SENTENCES = ("sentence_good", "sentence_bad")
GROUPS = ("kind", "direction")


def check_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    if not rows:
        raise TrainerError("There are no pairs to score.")
    for number, row in enumerate(rows, 1):
        for column in SENTENCES:
            if column not in row:
                raise TrainerError(
                    f"Pair {number} has no {column}. Its columns are {', '.join(map(repr, row))}. "
                    "In a dataset, names must match exactly. If this is a CSV file, pass the file itself."
                )
            if not (isinstance(row[column], str) and row[column].strip()):
                raise TrainerError(f"Pair {number} has no {column}: the cell is empty, or is not text.")


def read_pairs(source: str | Path, subset: str | None) -> list[dict[str, Any]]:
    if subset and Path(source).is_file():
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    if not subset and (table := _lone_table(Path(source))):
        return _read_table(table)
    if not (Path(source).is_dir() or hub.names_a_repository(source)):
        raise TrainerError(
            f"{source} is not a dataset folder, a CSV or TSV file, or USER/REPO on the Hub. "
            "`formsense-logic pairs` makes such a folder."
        )
    import datasets

    with dataset_errors(source, "There are no pairs"):
        if not Path(source).is_dir():
            hub.list_dataset(str(source), None)  # for its plain errors
        name = choose_subset(datasets.get_dataset_config_names(str(source)), subset, source)
        splits = datasets.load_dataset(str(source), name)
    return splits["test" if "test" in splits else next(iter(splits))].to_list()


def _lone_table(source: Path) -> Path | None:
    """The CSV or TSV file that `source` is, or that is all it holds."""
    files = [file for file in source.glob("[!.]*") if file.name != "README.md"] or [source]
    return files[0] if len(files) == 1 and files[0].suffix.lower() in TABLES and files[0].is_file() else None


def _read_table(path: Path) -> list[dict[str, Any]]:
    advice = "Pairs need a header with sentence_good and sentence_bad."
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")  # a subword tokenizer would score it
    header, rows = read_delimited(text, path, SENTENCES[0], advice)
    for column in (*SENTENCES, *GROUPS):
        if len(found := columns_named(header, column)) > 1:
            raise TrainerError(f"{path}: {len(found)} columns are named {column!r}. Keep one.")
    names = [name.strip().lower() for name in header]
    pairs = [dict(zip(names, map(str.strip, row), strict=True)) for row in rows if any(row)]
    for column in set(GROUPS) & set(names):
        first_spelling: dict[str, str] = {}
        for pair in pairs:
            pair[column] = first_spelling.setdefault(pair[column].casefold(), pair[column])
    return pairs

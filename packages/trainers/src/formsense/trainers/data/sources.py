"""Reads users' own sentences: text, CSV, TSV and JSON Lines files, or anything that `datasets` loads."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import TrainerError
from .delimited import TABLES, columns_named, find_column, find_header
from .groups import Labels, labels_of
from .records import (
    RECORDS,
    SPLITS,
    Record,
    files_in,
    load_splits,
    note_unread,
    read_lines,
    read_records,
    table_records,
)
from .vocabulary import SEPARATOR

SUFFIXES = (".txt", ".text", *RECORDS)
_HELD_OUT, _MOST_HELD_OUT = 0.05, 1000
_ADVICE = "Name one with --text-column, have a source and a target column, or save plain sentences as .txt."
_LABELLED = ("source", "target")


class Row(NamedTuple):
    text: str  # if `labelled`, the source, <sep> and the target
    groups: Labels = ()
    labelled: bool = False


Texts = dict[str, list[Row]]


def read_texts(
    source: str | Path,
    subset: str | None,
    validation: str | Path | None,
    column: str | None,
    revision: str | None,
) -> tuple[Texts, list[str], list[str]]:
    """Each split's rows, where each came from, and notes on what was skipped or changed."""
    path, notes = Path(source), list[str]()
    files, raw, read = {"train": path} if path.is_file() else _split_files(path), Texts(), {}
    if "train" not in files:
        files, tables = {}, load_splits(str(source), subset, revision, notes)
        names = {SPLITS[name]: name for name in reversed(tables) if name in SPLITS}
        note_unread((name for name in tables if name not in names.values()), notes, "splits")
        for split, name in names.items():
            have = tuple(tables[name].column_names)
            used = [*_text_columns(have, column, str(source)), *columns_named(have, "groups")]
            records = table_records(tables[name].select(list(dict.fromkeys(used))), f"{source}, {name}")
            raw[split], read[split] = _rows(records, column, str(source))
    elif subset:
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    elif path.is_dir():
        others = (file for file in files_in(path) if file not in files.values())
        note_unread((f.name for f in others if f.parent == path and f.suffix.lower() in SUFFIXES), notes)
    if validation:
        if "validation" in {*files, *raw}:
            notes.append(f"{validation} takes the place of its own validation split")
        files["validation"] = Path(validation)
    for split, file in files.items():
        if file.suffix.lower() in RECORDS:
            raw[split], read[split] = _rows(_records(file, column, notes), column, str(file))
        else:
            raw[split], read[split] = list(map(Row, read_lines(file).split("\n"))), f"the lines of {file}"
            if column:
                notes.append(
                    f"{file.name} is read as a sentence a line, so --text-column has no effect on it"
                )
    texts: Texts = {
        split: _cleaned(raw[split], split, notes) for split in ("train", "validation", "test") if split in raw
    }
    if len({row.labelled for rows in texts.values() for row in rows}) > 1:
        raise TrainerError(
            f"{source}: some rows have a text, and others a source and a target. Use one kind."
        )
    _note_letter_case((row for rows in texts.values() for row in rows if row.labelled), notes)
    return texts, [f"{len(lines):,} sentences from {read[split]}" for split, lines in texts.items()], notes


def hold_out(texts: Texts, source: object, notes: list[str]) -> Texts:
    """Take a validation split from the training sentences, if there is none."""
    if "train" not in texts:
        raise TrainerError(f"{source} has no train split{''.join(f'; {note}' for note in notes)}.")
    if "validation" in texts:
        return texts
    lines = texts["train"]
    if len(lines) < 2:
        raise TrainerError(f"{source} has {len(lines)} sentences: too few to hold any out for validation.")
    count = min(_MOST_HELD_OUT, max(1, round(_HELD_OUT * len(lines))))
    # Seeded apart from the run, so that all seeds validate on the same sentences.
    held = set(random.Random(0).sample(range(len(lines)), count))
    notes.append(f"no validation split: held out {count:,} of the {len(lines):,} training sentences")
    kept = {"train": [line for i, line in enumerate(lines) if i not in held]}
    return kept | {"validation": [lines[i] for i in sorted(held)]} | (texts | kept)


def _cleaned(rows: list[Row], split: str, notes: list[str]) -> list[Row]:
    sentences, marked = [], 0
    for row in rows:
        words = row.text.split()
        count = len(words)
        while words and words[-1] in ("<eos>", "<pad>"):
            words.pop()
        if words[:1] == ["<bos>"]:
            del words[0]
        marked += len(words) < count
        if words:
            sentences.append(Row(" ".join(words), row.groups, row.labelled))
    if marked:
        notes.append(
            f"{split}: took <bos>, <eos> or <pad> off the ends of {marked:,} lines: training adds its own"
        )
    if empty := len(rows) - len(sentences):
        notes.append(f"{split}: skipped {empty:,} empty {'line' if empty == 1 else 'lines'}")
    return sentences


def _note_letter_case(labelled: Iterable[Row], notes: list[str]) -> None:
    """A spreadsheet turns true into TRUE, but case may also be all that tells two tokens apart."""
    first: dict[str, str] = {}
    for row in labelled:
        target = row.text.rpartition(f" {SEPARATOR} ")[2]
        if (other := first.setdefault(target.casefold(), target)) != target:
            notes.append(
                f"the targets {other!r:.60} and {target!r:.60} differ only in letter case, "
                "and count as different answers"
            )
            return


def _split_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("*.*")):
        split = SPLITS.get(file.stem.lower())
        if split and file.suffix.lower() in SUFFIXES and files.setdefault(split, file) != file:
            raise TrainerError(f"{files[split]} and {file} could both be the {split} split. Keep one.")
    return files


def _records(file: Path, column: str | None, notes: list[str]) -> Iterator[Record]:
    """A table's header is the line that has the text's column, or failing that the target's."""
    if file.suffix.lower() in TABLES and not column:
        lines = read_lines(file).split("\n", 50)[:50]
        if not find_header(lines, file, "text") and find_header(lines, file, "target"):
            column = "target"
    return read_records(file, column or "text", _ADVICE, notes)


def _text_columns(names: tuple[str, ...], column: str | None, place: str) -> list[int]:
    """The text's column, or where there is none those of the source and the target."""
    labelled = (
        not column and not columns_named(names, "text") and all(columns_named(names, n) for n in _LABELLED)
    )
    return [
        find_column(names, name, place, _ADVICE) for name in (_LABELLED if labelled else [column or "text"])
    ]


def _rows(records: Iterable[Record], column: str | None, source: str) -> tuple[list[Row], str]:
    """The rows, and which columns they are from."""
    rows, used = [], dict[str, None]()
    for place, names, values in records:
        chosen = _text_columns(names, column, place) if names else []
        grouped = [find_column(names, "groups", place, "Keep one.")] if columns_named(names, "groups") else []
        parts = [values[index] for index in chosen]
        if len(parts) == 2:
            parts = [as_tokens(part) for part in parts]
        for part in parts:
            if part is not None and not isinstance(part, str):
                raise TrainerError(f"{place}: expected text, and found {part!r:.60}.")
        filled = [part for part in parts if part and part.strip()]
        if filled and len(filled) < len(parts):
            raise TrainerError(f"{place}: a row needs both a source and a target.")
        groups = labels_of(values[grouped[0]]) if grouped else ()
        rows.append(Row(f" {SEPARATOR} ".join(filled), groups, len(parts) == 2))
        used |= dict.fromkeys(repr(names[index]) for index in (*chosen, *grouped))
    return rows, f"the column{'s' * (len(used) > 1)} {', '.join(used)} of {source}"


def as_tokens(value: Any) -> Any:
    """A label that is a truth value or a whole number stands for the token that spells it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value) if isinstance(value, int | np.integer) else value

"""Reads users' own sentences: text, CSV, TSV and JSON Lines files, or anything that `datasets` loads."""

import random
from collections.abc import Iterable
from pathlib import Path

from ..errors import TrainerError
from .delimited import find_column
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

SUFFIXES = (".txt", ".text", *RECORDS)
_HELD_OUT, _MOST_HELD_OUT = 0.05, 1000
_ADVICE = "Name one with --text-column, or save plain sentences as .txt."
Texts = dict[str, list[str]]


def read_texts(
    source: str | Path,
    subset: str | None,
    validation: str | Path | None,
    column: str | None,
    revision: str | None,
) -> tuple[Texts, list[str], list[str]]:
    """Each split's sentences, where each came from, and notes on what was skipped or changed."""
    path, notes = Path(source), list[str]()
    files, raw, read = {"train": path} if path.is_file() else _split_files(path), Texts(), {}
    if "train" not in files:
        files, tables = {}, load_splits(str(source), subset, revision, notes)
        names = {SPLITS[name]: name for name in reversed(tables) if name in SPLITS}
        note_unread((name for name in tables if name not in names.values()), notes, "splits")
        for split, name in names.items():
            only = tables[name].select(
                [find_column(tables[name].column_names, column or "text", source, _ADVICE)]
            )
            raw[split], read[split] = _texts(table_records(only, f"{source}, {name}"), column, str(source))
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
            raw[split], read[split] = _texts(
                read_records(file, column or "text", _ADVICE, notes), column, str(file)
            )
        else:
            raw[split], read[split] = read_lines(file).split("\n"), f"the lines of {file}"
            if column:
                notes.append(
                    f"{file.name} is read as a sentence a line, so --text-column has no effect on it"
                )
    texts: Texts = {
        split: _cleaned(raw[split], split, notes) for split in ("train", "validation", "test") if split in raw
    }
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


def _cleaned(lines: list[str], split: str, notes: list[str]) -> list[str]:
    sentences, marked = [], 0
    for line in lines:
        words = line.split()
        count = len(words)
        while words and words[-1] in ("<eos>", "<pad>"):
            words.pop()
        if words[:1] == ["<bos>"]:
            del words[0]
        marked += len(words) < count
        if words:
            sentences.append(" ".join(words))
    if marked:
        notes.append(
            f"{split}: took <bos>, <eos> or <pad> off the ends of {marked:,} lines: training adds its own"
        )
    if empty := len(lines) - len(sentences):
        notes.append(f"{split}: skipped {empty:,} empty {'line' if empty == 1 else 'lines'}")
    return sentences


def _split_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in sorted(folder.glob("*.*")):
        split = SPLITS.get(file.stem.lower())
        if split and file.suffix.lower() in SUFFIXES and files.setdefault(split, file) != file:
            raise TrainerError(f"{files[split]} and {file} could both be the {split} split. Keep one.")
    return files


def _texts(records: Iterable[Record], column: str | None, source: str) -> tuple[list[str], str]:
    """The sentences, and which column they are from."""
    texts, name = [], column or "text"
    for place, names, values in records:
        value = None
        if names:
            index = find_column(names, column or "text", place, _ADVICE)
            name, value = names[index], values[index]
        if value is not None and not isinstance(value, str):
            raise TrainerError(f"{place}: expected text, and found {value!r:.60}.")
        texts.append(value or "")
    return texts, f"the column {name!r} of {source}"

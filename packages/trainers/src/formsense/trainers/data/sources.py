"""The one reader of users' corpora: a file, a folder of files, or a dataset on the Hub."""

import gc
import random
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ..errors import TrainerError
from .cells import ROLES, Row, RowReader, wanted_of
from .characters import TOKENS, check_spaced, spell_out
from .columns import Columns, Given, parse_columns
from .division import BY_HAND, divide, named_splits, partners
from .folders import Folder, listed_in_card, note_unread
from .groups import MAX_GROUPS
from .lines import line_records, parallel_records
from .records import RECORDS, read_records, suffix_of
from .vocabulary import are_composed

_ORDER = ("train", "validation", "test")
_HELD_OUT, _MOST_HELD_OUT = 0.05, 1000


@dataclass(frozen=True, kw_only=True)
class Reading:
    """A user's settings for reading a corpus."""

    subset: str | None = None
    validation: str | Path | None = None
    test: str | Path | None = None
    columns: Given = None
    text_column: str | None = None
    tokens: str | None = None
    # For a study: its further test sets' files, by name. A folder's own further ones are then read too,
    # and so are the rows' rivals, candidates and regions.
    further: Mapping[str, str] | None = None


@dataclass
class Read:
    splits: dict[str, list[Row]] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)  # what was read. Files are named without their folder
    notes: list[str] = field(default_factory=list)  # what was left out or changed

    def need_train(self, source: object) -> None:
        if "train" not in self.splits:
            raise TrainerError(f"{source} has no train split{''.join(f'; {note}' for note in self.notes)}.")


class _File(NamedTuple):
    name: str
    path: Path
    targets: Path | None = None  # if it has the sources of parallel files


def read_rows(
    source: Path | Folder,
    reading: Reading,
    vocabulary: Collection[str] | None = None,
    *,
    to_train: bool = True,
) -> Read:
    """The splits that are stored there. With a trained model's `vocabulary`, they are read to fit it."""
    if reading.tokens not in (None, *TOKENS):
        raise TrainerError(f"tokens is {' or '.join(TOKENS)}, and not {reading.tokens!r}.")
    where = source if isinstance(source, Path) else source.source
    columns = _columns(reading)
    found = Read()
    reader = RowReader(columns, are_composed(vocabulary or ()), found.notes, reading.further is not None)
    kinds: dict[bool, str] = {}  # by whether rows have a target, a file of such rows
    for split, files in _files(source, reading, columns, found.notes).items():
        found.splits[split] = []
        for file in files:
            rows, how = _read_file(file, split, reader)
            found.splits[split] += rows
            found.told.append(f"{len(rows):,} {split} rows from {file.name}: {how}")
            kinds |= dict.fromkeys({row.target is not None for row in rows}, file.name)
        if not found.splits[split]:
            raise TrainerError(f"{files[0].path} has no rows.")
    if len(kinds) > 1:
        raise TrainerError(
            f"{where}: rows of {kinds[True]} have a source and a target, and rows of {kinds[False]} a text. "
            "Use one kind."
        )
    if grouped := reader.add_groups(found.splits):
        found.told.append(f"groups from the column{'s' * (len(grouped) > 1)} {', '.join(map(repr, grouped))}")
    _limit_groups(found)
    if reading.tokens == "characters":
        found.told.append(spell_out(found.splits, vocabulary))
    elif to_train and not reading.tokens and "train" in found.splits:
        check_spaced(found.splits["train"], where, found.notes)
    every = found.splits.values()
    _note_letter_case("targets", (row.target for rows in every for row in rows), found.notes)
    _note_letter_case(
        "groups",
        chain.from_iterable(dict.fromkeys(row.groups for rows in every for row in rows)),
        found.notes,
    )
    first = next(iter(found.splits.values()))[0]
    target = "" if first.target is None else f" → {_short(first.target)}"
    found.told.append(f"the first row is {_short(first.source)}{target}")
    return found


def _short(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")


def _columns(reading: Reading) -> Columns:
    if reading.text_column and reading.columns:
        raise TrainerError("Give the text's column either as text_column or in columns, and not in both.")
    return parse_columns({"text": reading.text_column} if reading.text_column else reading.columns, ROLES)


def _files(
    source: Path | Folder, reading: Reading, columns: Columns, notes: list[str]
) -> dict[str, list[_File]]:
    named = {"validation": reading.validation, "test": reading.test}
    given = {split: Path(path) for split, path in named.items() if path}
    given |= {name: Path(path) for name, path in (reading.further or {}).items()}
    if isinstance(source, Folder):
        files = _in_folder(source, reading, columns, given, notes)
    elif reading.subset:
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    else:
        files = {"train": [_alone(source, columns)]}
    files |= {split: [_alone(path, columns)] for split, path in given.items()}
    trained = {_identity(file.path) for file in files.get("train", ())}
    for file in (file for split, own in files.items() if split not in _ORDER[:2] for file in own):
        if _identity(file.path) in trained:
            raise TrainerError(
                f"{file.path} is among the files that are trained on, so it cannot be the test."
            )
    return {split: files[split] for split in (*_ORDER, *files) if split in files}


def _identity(path: Path) -> Path:
    """A link is not followed, since the Hub's cache keeps one copy of two files that happen to be equal."""
    return path.parent.resolve() / path.name


def _partners(names: list[str], columns: Columns) -> dict[str, str]:
    return {} if "text" in columns.names else partners(names, columns.names)


def _alone(path: Path, columns: Columns) -> _File:
    """A file that the user has named. That of its targets may lie beside it."""
    if not path.is_file():
        raise TrainerError(f"There is no file {path}.")
    alike = [each.name for each in path.parent.iterdir() if abs(len(each.name) - len(path.name)) < 10]
    if targets := _partners(alike, columns).get(path.name):
        return _File(f"{path.name} and {targets}", path, path.with_name(targets))
    return _File(path.name, path)


def _in_folder(
    folder: Folder, reading: Reading, columns: Columns, given: dict[str, Path], notes: list[str]
) -> dict[str, list[_File]]:
    subset = reading.subset
    further = reading.further is not None
    targets = _partners(folder.names, columns)
    listed = listed_in_card(folder, subset)
    if listed and "" not in listed:
        names = {
            split: listed[name] for split, name in named_splits(listed, folder.source, given, further).items()
        }
        note_unread((name for name, files in listed.items() if files not in names.values()), notes, "splits")
        if not names:
            raise TrainerError(
                f"{folder.source} has no train, validation or test split: {', '.join(listed)}."
            )
    else:
        present = listed[""] if listed else folder.names
        of_targets = set(targets.values())
        sources = [name for name in present if name not in of_targets]
        chosen = None if listed or subset == "default" else subset
        names = divide(sources, targets, chosen, folder.source, given, further)
        elsewhere = {path.resolve() for path in given.values()}
        for split in [split for split in names if split not in _ORDER]:  # the user may have named its file
            if Path(folder.source, names[split][0]).resolve() in elsewhere:
                del names[split]
        used = {name for files in names.values() for name in files}
        unread = [
            name
            for name in sources
            if name not in used and Path(folder.source, name).resolve() not in elsewhere
        ]
        note_unread(unread, notes, advice=f". To read one in place of another, {BY_HAND}")

    def file(name: str) -> _File:
        if name in targets:
            return _File(f"{name} and {targets[name]}", folder.fetch(name), folder.fetch(targets[name]))
        return _File(name, folder.fetch(name))

    return {split: list(map(file, files)) for split, files in names.items()}


def _read_file(file: _File, split: str, reader: RowReader) -> tuple[list[Row], str]:
    """Its rows, and in words how they were read."""
    wanted = wanted_of(reader.columns)
    if file.targets:
        records, how = parallel_records(file.path, file.targets), "the sources and the targets, line by line"
    elif suffix_of(file.name) in RECORDS:
        records, how = read_records(file.path, wanted, reader.notes), ""
    else:
        records, how = line_records(file.path, wanted, reader.notes)
        if how and reader.columns.names and not reader.columns.in_order:
            reader.notes.append(f"{file.name} has no header, so the names of columns have no effect on it")
    with _without_collection():
        rows, from_columns = reader.read(records, split, named=not how)
    return rows, how or from_columns


@contextmanager
def _without_collection() -> Iterator[None]:
    """Python's garbage collector would go through all the rows so far again and again, and find nothing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _limit_groups(found: Read) -> None:
    for split, rows in found.splits.items():
        count = len({label for labels in {row.groups for row in rows} for label in labels})
        if count > MAX_GROUPS:
            found.notes.append(f"{split}: {count:,} groups, over the limit of {MAX_GROUPS:,}: none is kept")
            rows[:] = (row._replace(groups=()) for row in rows)


def _note_letter_case(kind: str, labels: Iterable[str | None], notes: list[str]) -> None:
    """A spreadsheet turns true into TRUE, but case may also be all that tells two labels apart."""
    first: dict[str, str] = {}
    for label in dict.fromkeys(label for label in labels if label and len(label) <= 60):
        if (other := first.setdefault(label.casefold(), label)) != label:
            notes.append(f"the {kind} {other!r} and {label!r} differ only in letter case, and are kept apart")
            return


def hold_out(found: Read, source: object) -> None:
    """Take a validation split from the training rows, if there is none."""
    found.need_train(source)
    if "validation" in found.splits:
        return
    rows = found.splits["train"]
    if len(rows) < 2:
        raise TrainerError(f"{source} has one row: too few to hold any out for validation.")
    count = min(_MOST_HELD_OUT, max(1, round(_HELD_OUT * len(rows))))
    # Seeded apart from the run, so that all seeds validate on the same sentences.
    held = set(random.Random(0).sample(range(len(rows)), count))
    found.notes.append(f"no validation split: held out {count:,} of the {len(rows):,} training rows")
    found.splits["train"] = [row for index, row in enumerate(rows) if index not in held]
    found.splits["validation"] = [rows[index] for index in sorted(held)]
    found.splits = {split: found.splits[split] for split in _ORDER if split in found.splits}

"""Reads minimal pairs from a file, a folder of files such as BLiMP's, or a dataset."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import hub
from ..errors import TrainerError
from .columns import Given, parse_columns
from .division import SPLITS
from .folders import Folder, hub_folder, listed_in_card, local_folder, note_unread
from .pair_rows import ROLES, SENTENCES, Form, Pair, pairs_in
from .records import RECORDS, Record, is_metadata, read_records, suffix_of

GROUPS = ("kind", "direction", "file", "groups")
log = logging.getLogger(__package__)


def read_pairs(
    source: str | Path | Iterable[Mapping[str, Any]],
    subset: str | None = None,
    sides: Sequence[str] = SENTENCES,
    by: Sequence[str] | None = None,
    notes: list[str] | None = None,
    columns: Given = None,
) -> list[Pair]:
    """Pairs under the usual column names, with the columns `by`, or else with those of `GROUPS` they have.

    `sides` names the good and the bad sentence. What was read is logged, unless there are `notes` for it.
    """
    kept, notes, read = notes, [], []
    form = Form(sides[0], sides[1], parse_columns(columns, ROLES))
    if isinstance(source, str | Path):
        parts = _open(source, subset, form, notes)
    else:
        parts = {
            "": (Record(f"Pair {n}", tuple(r) or ("",), list(r.values())) for n, r in enumerate(source, 1))
        }
    pairs, used = list[Pair](), dict[str, None]()
    for file, records in parts.items():
        before = len(pairs)
        for pair in pairs_in(records, form, GROUPS if by is None else by, used, notes):
            if file and (len(parts) > 1 if by is None else "file" in by):
                pair.setdefault("file", file)
            pairs.append(pair)
        if len(pairs) == before and len(parts) > 1:
            notes.append(f"{file} holds no pairs")
    if not pairs:
        raise TrainerError("There are no pairs to score.")
    for column in GROUPS if by is None else by:
        _settle_group(pairs, column, by is not None, notes)
    if isinstance(source, str | Path):
        for pair in pairs:  # a subword tokenizer would score pasted spaces
            pair |= {name: pair[name].replace("\N{NO-BREAK SPACE}", " ").strip() for name in SENTENCES}
        files = f", in {len(parts)} files" if len(parts) > 1 else ""
        read.append(f"{len(pairs):,} pairs from {source}{files}: {'; '.join(used)}")
    if kept is not None:
        kept += [*(f"read {each}." for each in read), *(f"{note}." for note in notes)]
        return pairs
    for each in read:
        log.info("Read %s.", each)
    for note in notes:
        log.warning("Note: %s.", note)
    return pairs


def groups_of(pair: Mapping[str, Any], columns: Sequence[str] = GROUPS) -> list[str]:
    """The groups that a pair counts toward, "all" first."""
    found = ["all"]
    for column in (column for column in columns if pair.get(column)):
        found += json.loads(pair[column]) if column == "groups" else [f"{column}={pair[column]}"]
    return list(dict.fromkeys(found))


def _settle_group(pairs: list[Pair], column: str, asked: bool, notes: list[str]) -> None:
    """Values that differ only in letter case are one group, and the user is told."""
    values, spellings = [pair[column] for pair in pairs if column in pair], dict[str, str]()
    if asked and not values:
        raise TrainerError(f"--by {column}: no pair has a value in such a column.")
    if values and len(values) < len(pairs) and asked:
        notes.append(f"{len(pairs) - len(values):,} pairs have no {column}, and count only toward 'all'")
    for value in dict.fromkeys(values) if column not in ("file", "groups") else ():
        if (first := spellings.setdefault(value.casefold(), value)) != value:
            notes.append(f"{column} {value!r} was read as {first!r}")
    for pair in (pair for pair in pairs if column in pair and spellings):
        pair[column] = spellings[pair[column].casefold()]


def _open(
    source: str | Path, subset: str | None, form: Form, notes: list[str]
) -> dict[str, Iterable[Record]]:
    """The records of each file, by its name. A dataset's split counts as one file, with no name."""
    path = Path(source)
    repository, _, revision = str(source).partition("@")
    if path.is_dir():
        folder = local_folder(path)
    elif path.is_file():
        folder = Folder(str(source), [path.name], path.with_name, False)
    elif isinstance(source, str) and hub.names_a_repository(repository):
        folder = hub_folder(repository, hub.list_dataset(repository, revision or None))
    else:
        raise TrainerError(
            f"{source} is not a dataset folder, a file of pairs ({', '.join(RECORDS)}), a folder of such "
            "files, or USER/REPO on the Hub."
        )

    def records(names: list[str]) -> Iterator[Record]:
        for name in names:
            yield from read_records(folder.fetch(name), form.wanted, notes)

    if listed := listed_in_card(folder, subset):
        chosen = "test" if "test" in listed else next(iter(listed))
        note_unread((name for name in listed if name != chosen), notes, "splits")
        return {"": records(_to_score(folder, listed[""], form, notes) if "" in listed else listed[chosen])}
    if subset not in (None, "default"):
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    names = folder.names if path.is_file() else _to_score(folder, folder.names, form, notes)
    if all(re.search(r"-\d+-of-\d+", name) for name in names):
        return {"": records(names)}
    stems = [name[: name.lower().rfind(suffix_of(name))] for name in names]
    labels = stems if len(set(stems)) == len(stems) else names
    return {label: records([name]) for label, name in zip(labels, names, strict=True)}


def _to_score(folder: Folder, present: list[str], form: Form, notes: list[str]) -> list[str]:
    """All the tables, but where there are splits only the test's."""
    names = [name for name in present if suffix_of(name) in RECORDS]
    column = form.wanted.headers[0][0]
    rows = [
        name for name in names if suffix_of(name) != ".json" or not is_metadata(folder.fetch(name), column)
    ]
    names = rows or names
    known = {name.lower() for name in names}
    splits = {name: _split_of(name.lower(), known) for name in names}
    if "test" in splits.values():
        names = [name for name in names if splits[name] in ("test", None)]
    elif {"train", "validation"} <= set(splits.values()):
        raise TrainerError(
            f"{folder.source} has train and validation files, and no test. Give the file to score."
        )
    note_unread((name for name in present if name not in names), notes)
    return names


def _split_of(name: str, names: set[str]) -> str | None:
    """data/test/a.csv, test-01-of-02.csv, or blimp_test.csv beside blimp_train.csv. Not wug_test.csv."""
    for word in reversed(list(re.finditer("[a-z]+", name))):
        before, after = name[: word.start()], name[word.end() :]
        alone = before[-1:] in "/" and re.match(r"[/.]|-\d", after)
        if word[0] in SPLITS and (alone or len(names & {before + other + after for other in SPLITS}) > 1):
            return SPLITS[word[0]]
    return None

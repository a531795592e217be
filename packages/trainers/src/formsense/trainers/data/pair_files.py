"""Reads minimal pairs from a file, a folder of files such as BLiMP's, or a dataset."""

import json
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import hub
from ..errors import TrainerError, dataset_errors
from .corpus import choose_subset
from .delimited import columns_named, find_column
from .groups import labels_of
from .records import (
    RECORDS,
    SPLITS,
    Record,
    files_in,
    is_metadata,
    load_splits,
    note_unread,
    read_records,
    table_records,
)

SENTENCES = ("sentence_good", "sentence_bad")
GROUPS = ("kind", "direction", "file", "groups")
_ADVICE = "Name the two columns of sentences with --good and --bad."
log = logging.getLogger(__package__)

Pair = dict[str, str]  # the two sentences, and a value for some of the groups


def read_pairs(
    source: str | Path | Iterable[Mapping[str, Any]],
    subset: str | None = None,
    columns: Sequence[str] = SENTENCES,
    by: Sequence[str] | None = None,
    notes: list[str] | None = None,
) -> list[Pair]:
    """Pairs under the usual column names, with the columns `by`, or else with those of `GROUPS` they have.

    What was read is logged, unless there are `notes` to add it to.
    """
    kept, notes, read = notes, [], []
    if isinstance(source, str | Path):
        parts = _open(source, subset, columns[0], notes)
    else:
        parts = {
            "": (Record(f"Pair {n}", tuple(r) or ("",), list(r.values())) for n, r in enumerate(source, 1))
        }
    pairs, used = list[Pair](), dict[str, None]()
    for file, records in parts.items():
        before = len(pairs)
        for record in (record for record in records if record.names):
            pair = _pair(record, columns, GROUPS if by is None else by, used)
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


def _pair(record: Record, columns: Sequence[str], groups: Sequence[str], used: dict[str, None]) -> Pair:
    place, names, values = record
    good, bad = (find_column(names, column, place, _ADVICE) for column in columns)
    if good == bad:
        raise TrainerError(f"--good and --bad both name the column {names[good]!r}.")
    used[f"good sentences from {names[good]!r}, bad ones from {names[bad]!r}"] = None
    for index in (good, bad):
        if not (isinstance(values[index], str) and values[index].strip()):
            raise TrainerError(f"{place} has no {names[index]}: the cell is empty, or is not text.")
    pair = {SENTENCES[0]: values[good], SENTENCES[1]: values[bad]}
    for group in (group for group in groups if columns_named(names, group)):
        value = values[find_column(names, group, place, "Keep one.")]
        if group == "groups":  # several labels, as in a corpus
            value = json.dumps(labels, ensure_ascii=False) if (labels := labels_of(value)) else None
        if value is not None and str(value).strip():
            pair.setdefault(group, str(value).strip())
    return pair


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
    source: str | Path, subset: str | None, column: str, notes: list[str]
) -> dict[str, Iterable[Record]]:
    """The records of each file, by its name. A dataset counts as one file, with no name."""
    path = Path(source)
    if _is_dataset(path) or (
        not path.exists() and isinstance(source, str) and hub.names_a_repository(source.partition("@")[0])
    ):
        return {"": _dataset(str(source), subset, notes)}
    if not path.exists() or (path.is_file() and path.suffix.lower() not in RECORDS):
        raise TrainerError(
            f"{source} is not a dataset folder, a file of pairs ({', '.join(RECORDS)}), a folder of such "
            "files, or USER/REPO on the Hub."
        )
    if subset not in (None, "default"):
        raise TrainerError(f"{source} has no subsets: drop --subset.")
    root, present = (path.parent, [path]) if path.is_file() else (path, files_in(path))
    files = [file for file in present if file.suffix.lower() in RECORDS]
    if path.is_dir() and not files:  # such as compressed files
        return {"": _dataset(str(source), subset, notes)}
    files = [file for file in files if not is_metadata(file, column)] or files
    paths = {file: file.relative_to(root).as_posix().lower() for file in files}
    known = set(paths.values())
    splits = {file: _split_of(name, known) for file, name in paths.items()}
    if "test" in splits.values():
        files = [file for file in files if splits[file] in ("test", None)]
    elif {"train", "validation"} <= set(splits.values()):
        raise TrainerError(f"{source} has train and validation files, and no test. Give the file to score.")
    note_unread((file.relative_to(root) for file in present if file not in files), notes)
    names = [file.relative_to(root).as_posix() for file in files]
    stems = [name.rpartition(".")[0] for name in names]
    return {
        name: read_records(file, column, _ADVICE, notes)
        for name, file in zip(stems if len(set(stems)) == len(stems) else names, files, strict=True)
    }


def _split_of(name: str, names: set[str]) -> str | None:
    """data/test/a.csv, test-01-of-02.csv, or blimp_test.csv beside blimp_train.csv. Not wug_test.csv."""
    for word in reversed(list(re.finditer("[a-z]+", name))):
        before, after = name[: word.start()], name[word.end() :]
        alone = before[-1:] in "/" and re.match(r"[/.]|-\d", after)
        if word[0] in SPLITS and (alone or len(names & {before + other + after for other in SPLITS}) > 1):
            return SPLITS[word[0]]
    return None


def _is_dataset(folder: Path) -> bool:
    card = folder / "README.md"
    listed = card.is_file() and re.match(rb"---.*\nconfigs:", card.read_bytes(), re.DOTALL)
    return bool(listed) or (folder / "dataset_dict.json").exists() or (folder / "state.json").exists()


def _dataset(source: str, subset: str | None, notes: list[str]) -> Iterable[Record]:
    import datasets

    revision, has_subsets = None, (Path(source) / "README.md").exists()
    if not Path(source).is_dir():
        source, _, asked = source.partition("@")
        revision, _, cached = hub.list_dataset(source, asked or None)
        has_subsets = not cached
    if has_subsets:
        with dataset_errors(source, "There are no pairs"):
            subset = choose_subset(datasets.get_dataset_config_names(source, revision), subset, source)
    splits = load_splits(source, subset, revision, notes)
    chosen = "test" if "test" in splits else next(iter(splits))
    note_unread((name for name in splits if name != chosen), notes, "splits")
    return table_records(splits[chosen], source)

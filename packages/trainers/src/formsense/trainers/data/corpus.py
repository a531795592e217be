"""Finds a corpus, in a dataset folder, on the Hub or in a user's files, and reads it into arrays."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import hub
from ..errors import Damaged, TrainerError, some
from ..files import read_json
from ..sizing import Extent
from .cells import Row
from .division import SUFFIXES
from .folders import Folder, choose_subset, hub_folder, local_folder
from .groups import Groups, labels_of
from .records import suffix_of
from .rows import Sentences, SlotRows, as_labelled, encode_sentences, encode_slots, split_words
from .sources import Read, Reading, hold_out, read_rows
from .vocabulary import MASK, SEPARATOR, SPECIAL_TOKENS, UNKNOWN

_CHUNK = 20_000  # sentences tokenised at a time, which bounds the memory held by strings
_SLOT_COLUMNS = ["source", "target", "accepted", "forbidden", "groups"]


@dataclass(frozen=True)
class Corpus:
    task: str
    tokens: list[str]  # by id, the special tokens first
    splits: dict[str, Any]  # `Sentences` or `SlotRows`, by task
    origin: dict[str, Any]  # what run.json records of it
    slots: list[dict[str, Any]] = field(default_factory=list)
    description: str = ""  # the files and columns that were read

    def tokens_for(self, objective: str) -> list[str]:
        """A model's vocabulary."""
        if objective == "masked" and self.labelled:
            raise TrainerError(
                "A masked model cannot learn to give a target. Use a causal one, such as gpt2."
            )
        if objective == "masked" and MASK in self.tokens:
            raise TrainerError(f"{MASK} is reserved for a masked model's own use. Rename it in the corpus.")
        if objective == "masked" and not all(rows.lengths.all() for rows in self.splits.values()):
            raise TrainerError("A masked model cannot learn the empty string, which has no token to hide.")
        return [*self.tokens, MASK] if objective == "masked" else self.tokens

    @property
    def labelled(self) -> bool:
        return any(getattr(rows, "given", None) is not None for rows in self.splits.values())

    @property
    def groups_hash(self) -> list[str | None]:
        """Apart from `content_hash`, since groups change no weight, and so no run's id."""
        return [rows.groups and rows.groups.digest for rows in self.splits.values() if self.task != "slots"]

    @property
    def longest(self) -> int:
        return max(int(rows.lengths.max()) for rows in self.splits.values())

    def extent(self, objective: str) -> Extent:
        trained = int(self.splits["train"].lengths.max())
        return Extent(len(self.tokens_for(objective)), self.slots, self.longest, trained)

    def token_counts(self) -> dict[str, int]:
        """How often each token occurs in the training rows, or in their sources if they are slots."""
        rows = self.splits["train"]
        ids = rows.source.ids if isinstance(rows, SlotRows) else rows.ids
        return dict(zip(self.tokens, np.bincount(ids, minlength=len(self.tokens)).tolist(), strict=True))

    @cached_property
    def content_hash(self) -> str:
        """A hash of the rows as read, so that an edited file counts as another corpus."""
        digest = hashlib.sha256(json.dumps([self.tokens, self.slots, list(self.splits)]).encode())
        for rows in self.splits.values():
            sentences = rows.source if isinstance(rows, SlotRows) else rows
            arrays = [sentences.ids, sentences.lengths]
            if isinstance(rows, SlotRows):
                arrays += [rows.target, rows.accepted, rows.forbidden, rows.groups]
            elif rows.given is not None:
                arrays.append(rows.given)
            for array in arrays:
                digest.update(array.tobytes())
        return digest.hexdigest()[:16]


class Located(NamedTuple):
    place: Path | Folder  # a user's file or files, or else the folder of one corpus that formsense built
    built: bool
    revision: str | None


def locate(source: str | Path, reading: Reading, revision: str | None) -> Located:
    path = Path(source)
    listing = None
    if path.exists():
        if revision:
            raise TrainerError(f"--revision applies to the Hub, and {source} is on this machine.")
        names = sorted(file.parent.name for file in path.glob("*/corpus.json"))
        if (path / "corpus.json").exists():
            path, names = path.resolve().parent, [path.resolve().name]
        if not names:
            return Located(path if path.is_file() else local_folder(path), False, None)
    elif hub.names_a_repository(source) and suffix_of(path) not in SUFFIXES:
        listing = hub.list_dataset(str(source), revision)
        names = sorted(
            file.split("/")[0] for file in listing.files if re.fullmatch(r"[^/]+/corpus\.json", file)
        )
        if not names:
            return Located(hub_folder(str(source), listing), False, listing.commit)
    else:
        raise TrainerError(
            f"There is no corpus at {source}. Give a dataset folder, a text, CSV, TSV or JSON Lines "
            "file, or a Hub dataset as USER/REPO."
        )
    if given := [key for key, value in vars(reading).items() if value and key != "subset"]:
        drop = " and ".join(given).replace("further", "the paths of [tests]")
        raise TrainerError(f"{source} has its own splits, columns and tokens: drop {drop}.")
    name = choose_subset(names, reading.subset, source)
    if listing:
        path = hub.download_subset(str(source), listing.commit, name, listing.cached)
    return Located(path / name, True, listing.commit if listing else None)


def load_corpus(
    source: str | Path,
    subset: str | None = None,
    *,
    revision: str | None = None,
    vocabulary: list[str] | None = None,
    validate: bool = True,
    every_word: bool = False,
    **options: Any,
) -> Corpus:
    """Read a corpus, with the `options` of a `Reading`. With a `vocabulary`, read it in that.

    `validate` gives a user's rows a validation split, if they have none. With `every_word`, the
    vocabulary is that of all their splits.
    """
    reading = Reading(subset=subset, **options)
    place, built, commit = locate(source, reading, revision)
    origin: dict[str, Any] = {"source": str(source), "revision": commit}
    if built and isinstance(place, Path):
        return _from_folder(place, vocabulary, origin | {"subset": place.name})
    found = read_rows(place, reading, vocabulary, to_train=not (vocabulary or every_word))
    if validate:
        hold_out(found, source)
    origin |= {"subset": subset, "token_classes": {}, "notes": found.notes}
    origin |= {key: value for key in ("columns", "tokens") if (value := options.get(key))}
    return _from_rows(found, vocabulary, origin, every_word)


def stored_rows(source: str | Path, reading: Reading, revision: str | None) -> Read:
    """A corpus's rows as text, in the splits that it has."""
    place, built, commit = locate(source, reading, revision)
    if not (built and isinstance(place, Path)):
        return read_rows(place, reading)
    corpus = _from_folder(place, None, {"revision": commit})
    if corpus.task == "slots":
        raise TrainerError(f'{source} is an attitude dataset, which is for study = "attitude".')
    found = Read()
    for split, sentences in corpus.splits.items():
        groups = sentences.groups or Groups([()], np.zeros(len(sentences), int))
        found.splits[split] = []
        for text, kind in zip(sentences.texts(corpus.tokens), groups.of_row.tolist(), strict=True):
            before, _, after = f" {text} ".partition(f" {SEPARATOR} ")
            row = Row(before.strip(), after.strip()) if corpus.labelled else Row(text, None)
            found.splits[split].append(row._replace(groups=groups.sets[kind]))
        found.told.append(f"{len(sentences):,} {split} rows from the corpus {place.name}")
    return found


def _from_folder(folder: Path, tokens: list[str] | None, origin: dict[str, Any]) -> Corpus:
    about = read_json(folder / "corpus.json")
    splits: dict[str, Sentences | SlotRows] = {}
    try:
        tokens = tokens or [*SPECIAL_TOKENS, *about["vocabulary"]]
        slots = about["slots"] if about["task"] == "slots" else []
        for split in dict.fromkeys(["train", "validation", "test", *about["files"]]):
            files, where = [folder / name for name in about["files"][split]], f"{folder}, {split}"
            if slots:
                table = pa.concat_tables(pq.ParquetFile(file).read(_SLOT_COLUMNS) for file in files)
                splits[split] = encode_slots(table, tokens, slots, where)
            else:
                splits[split] = _from_parquet(files, tokens, about["task"] == "labelled", where)
        origin |= {"token_classes": about["token_classes"], "settings": about["settings"], "notes": []}
    except (KeyError, OSError, pa.ArrowException) as error:
        raise Damaged(f"The corpus in {folder} is damaged ({error!r}). Build it again.") from None
    task = "slots" if slots else "language-model"
    return Corpus(task, tokens, splits, origin, slots, f"the corpus in {folder}")


def _from_parquet(files: list[Path], tokens: list[str], labelled: bool, where: str) -> Sentences:
    def batches(columns: list[str]) -> Iterator[pa.RecordBatch]:
        return (batch for file in files for batch in pq.ParquetFile(file).iter_batches(_CHUNK, None, columns))

    if labelled:
        joined = (
            pc.binary_join_element_wise(*b.columns, f" {SEPARATOR} ") for b in batches(["source", "target"])
        )
        sentences = as_labelled(encode_sentences(joined, tokens, where), tokens, where)
    else:
        sentences = encode_sentences((batch["text"] for batch in batches(["text"])), tokens, where)
    if "groups" not in pq.read_schema(files[0]).names:
        return sentences
    cells = (cell for batch in batches(["groups"]) for cell in batch["groups"].to_pylist())
    return replace(sentences, groups=Groups.of(map(labels_of, cells)))


def _from_rows(found: Read, tokens: list[str] | None, origin: dict[str, Any], every_word: bool) -> Corpus:
    def chunks(rows: list[Row]) -> Iterator[pa.Array]:
        for first in range(0, len(rows), _CHUNK):
            yield pa.array([row.text for row in rows[first : first + _CHUNK]], pa.string())

    counts = {split: Counter[str]() for split in found.splits}
    for split, rows in found.splits.items():
        for chunk in chunks(rows):
            words, times = pc.value_counts(split_words(chunk).flatten()).flatten()
            counts[split].update(dict(zip(words.to_pylist(), times.to_pylist(), strict=True)))
    known = set().union(*counts.values()) if every_word else set(tokens or counts["train"])
    unknown = {split: sorted(own.keys() - known) for split, own in counts.items() if own.keys() - known}
    for split, words in unknown.items():
        share = sum(counts[split][word] for word in words) / (
            counts[split].total() - counts[split][SEPARATOR]
        )
        origin["notes"].append(
            f"{split}: {share:.1%} of its tokens never occur in training, and are read as {UNKNOWN}: "
            + some(map(repr, words), 10)
        )
    if tokens is None:
        tokens = [*SPECIAL_TOKENS, *sorted((known | {UNKNOWN} if unknown else known) - set(SPECIAL_TOKENS))]
    splits = {}
    for split, rows in found.splits.items():
        where = f"{origin['source']}, {split}"
        sentences = encode_sentences(chunks(rows), tokens, where)
        sentences = replace(sentences, groups=Groups.of(row.groups for row in rows))
        splits[split] = sentences if rows[0].target is None else as_labelled(sentences, tokens, where)
    return Corpus("language-model", tokens, splits, origin, description=";\n  ".join(found.told))

"""Finds a corpus, in a dataset folder, on the Hub or in a user's files, and reads it into arrays."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import hub
from ..errors import Damaged, TrainerError
from ..files import read_json
from . import sources
from .groups import MAX_GROUPS, Groups, labels_of
from .rows import Sentences, SlotRows, as_labelled, encode_sentences, encode_slots, split_words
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


def choose_subset(names: list[str], subset: str | None, source: object) -> str:
    if subset is None and len(names) == 1:
        return names[0]
    if subset is None or subset not in names:
        asked = "holds several corpora" if subset is None else f"has no corpus {subset!r}"
        raise TrainerError(f"{source} {asked}. Set --subset to one of {', '.join(names)}.")
    return subset


def load_corpus(
    source: str | Path,
    subset: str | None = None,
    *,
    validation: str | Path | None = None,
    text_column: str | None = None,
    revision: str | None = None,
    tokens: list[str] | None = None,
    hold_out: bool = True,
    every_word: bool = False,
) -> Corpus:
    """Read a corpus. With `tokens`, read it in that vocabulary and not in its own.

    `hold_out` gives a user's sentences a validation split, if they have none. With `every_word`, the
    vocabulary is that of all their splits.
    """
    path, origin, cached = Path(source), dict[str, Any](source=str(source), revision=None), False
    if path.exists():
        if revision:
            raise TrainerError(f"--revision applies to the Hub, and {source} is on this machine.")
        names = sorted(file.parent.name for file in path.glob("*/corpus.json"))
        if (path / "corpus.json").exists():
            path, names = path.resolve().parent, [path.resolve().name]
    elif hub.names_a_repository(source) and path.suffix.lower() not in sources.SUFFIXES:
        origin["revision"], files, cached = hub.list_dataset(str(source), revision)
        names = sorted(file.split("/")[0] for file in files if re.fullmatch(r"[^/]+/corpus\.json", file))
    else:
        raise TrainerError(
            f"There is no corpus at {source}. Give a dataset folder, a text, CSV, TSV or JSON Lines "
            "file, or a Hub dataset as USER/REPO."
        )

    if not names:
        texts, read, notes = sources.read_texts(source, subset, validation, text_column, origin["revision"])
        texts = sources.hold_out(texts, source, notes) if hold_out else texts
        origin |= {"subset": subset, "token_classes": {}, "notes": notes}
        return _from_texts(texts, tokens, origin, "; ".join(read), every_word)
    if validation or text_column:
        raise TrainerError(f"{source} has its own splits and columns: drop --validation and --text-column.")
    name = choose_subset(names, subset, source)
    if origin["revision"]:
        path = hub.download_subset(str(source), origin["revision"], name, cached)
    return _from_folder(path / name, tokens, origin | {"subset": name})


def _from_folder(folder: Path, tokens: list[str] | None, origin: dict[str, Any]) -> Corpus:
    about = read_json(folder / "corpus.json")
    splits: dict[str, Sentences | SlotRows] = {}
    try:
        tokens = tokens or [*SPECIAL_TOKENS, *about["vocabulary"]]
        slots = about["slots"] if about["task"] == "slots" else []
        for split in ("train", "validation", "test"):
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


def _from_texts(
    texts: sources.Texts, tokens: list[str] | None, origin: dict[str, Any], read: str, every_word: bool
) -> Corpus:
    chunks = {
        split: [
            pa.array([row.text for row in lines[i : i + _CHUNK]], pa.string())
            for i in range(0, len(lines), _CHUNK)
        ]
        for split, lines in texts.items()
    }
    words = {
        split: {word for chunk in parts for word in pc.unique(split_words(chunk).flatten()).to_pylist()}
        for split, parts in chunks.items()
    }
    known = set().union(*words.values()) if every_word else set(tokens or words["train"])
    unknown = {split: sorted(found - known) for split, found in words.items() if found - known}
    for split, found in unknown.items():
        origin["notes"].append(
            f"{split}: {len(found):,} distinct tokens never occur in training and are read as {UNKNOWN}: "
            + " ".join(found[:10])
            + (" ..." if len(found) > 10 else "")
        )
    if tokens is None:
        tokens = [*SPECIAL_TOKENS, *sorted((known | {UNKNOWN} if unknown else known) - set(SPECIAL_TOKENS))]
    splits = {}
    for split, rows in texts.items():
        where, groups = f"{origin['source']}, {split}", Groups.of(row.groups for row in rows)
        if groups and len(groups.labels) > MAX_GROUPS:
            origin["notes"].append(
                f"{split}: {len(groups.labels):,} groups, over the limit of {MAX_GROUPS:,}: none is kept"
            )
            groups = None
        sentences = replace(encode_sentences(chunks[split], tokens, where), groups=groups)
        splits[split] = as_labelled(sentences, tokens, where) if rows[0].labelled else sentences
    return Corpus("language-model", tokens, splits, origin, description=read)

"""A split as flat arrays: tokenised once, then only indexed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import TrainerError
from .groups import Groups
from .vocabulary import PAD, SEPARATOR, SPECIAL_TOKENS, UNKNOWN

MAX_TOKENS = 8192


@dataclass(frozen=True)
class Sentences:
    ids: np.ndarray  # every sentence's token ids, end to end
    starts: np.ndarray
    lengths: np.ndarray
    given: np.ndarray | None = None  # in labelled rows, how many tokens the source and <sep> take
    groups: Groups | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def texts(self, tokens: Sequence[str]) -> list[str]:
        return [" ".join(tokens[i] for i in row.tolist()) for row in np.split(self.ids, self.starts[1:])]

    def padded(self, rows: np.ndarray) -> np.ndarray:
        """The given sentences as a matrix, padded on the right to the longest of them."""
        columns = np.arange(self.lengths[rows].max())
        real = columns < self.lengths[rows, None]
        matrix = np.full(real.shape, PAD, dtype=np.int64)
        matrix[real] = self.ids[(self.starts[rows, None] + columns)[real]]
        return matrix


@dataclass(frozen=True)
class SlotRows:
    """Rows of the `slots` task. An output word is its index among all slots' words, laid end to end."""

    source: Sentences
    target: np.ndarray  # rows x slots
    accepted: np.ndarray  # rows x words, all false in a slot that takes any word
    forbidden: np.ndarray  # rows x words, true for at most one word of a slot
    groups: np.ndarray  # rows x labels
    labels: list[str]

    def __len__(self) -> int:
        return len(self.source)

    @property
    def lengths(self) -> np.ndarray:
        return self.source.lengths

    @cached_property
    def strata(self) -> np.ndarray:
        """A number for each row, shared by the rows that have the same groups."""
        return np.unique(np.packbits(self.groups, axis=1), axis=0, return_inverse=True)[1].ravel()


def split_words(texts: pa.Array) -> pa.ListArray:
    """The empty string has no words, where Arrow would give it one."""
    trimmed = pc.utf8_trim_whitespace(texts)
    words = pc.utf8_split_whitespace(trimmed)
    empty = pc.equal(trimmed, "")
    return pc.if_else(empty, pa.scalar([], words.type), words) if pc.any(empty).as_py() else words


def _indices(words: pa.Array, known: Sequence[str], where: str) -> np.ndarray:
    found = pc.index_in(words, value_set=pa.array(known, words.type))
    if found.null_count and UNKNOWN in known:
        found = found.fill_null(known.index(UNKNOWN))
    if found.null_count:
        missing = pc.unique(words.filter(found.is_null())).to_pylist()
        raise TrainerError(f"{where}: not in the vocabulary: {', '.join(map(repr, missing[:10]))}.")
    return found.to_numpy()


def encode_sentences(chunks: Iterable[pa.Array], tokens: Sequence[str], where: str) -> Sentences:
    ids, lengths = [], []
    for chunk in chunks:
        if chunk.null_count:
            raise TrainerError(f"{where}: a row has no text.")
        words = split_words(chunk)
        ids.append(_indices(words.flatten(), tokens, where))
        lengths.append(pc.list_value_length(words).to_numpy())
    if not any(map(len, lengths)):
        raise TrainerError(f"{where}: there are no sentences.")
    length, flat = np.concatenate(lengths).astype(np.int64), np.concatenate(ids)
    if length.max() > MAX_TOKENS:
        raise TrainerError(
            f"{where}: sentence {length.argmax() + 1} has {length.max():,} tokens, and the limit is "
            f"{MAX_TOKENS:,}. Split it: nothing is truncated."
        )
    if len(flat) and flat.min() < len(SPECIAL_TOKENS):
        raise TrainerError(f"{where}: {tokens[flat.min()]} is reserved, and is added in training. Remove it.")
    return Sentences(flat, np.cumsum(length) - length, length)


def as_labelled(sentences: Sentences, tokens: Sequence[str], where: str) -> Sentences:
    """For sentences that are each a source, <sep> and a target."""
    if SEPARATOR not in tokens:
        raise TrainerError(f"{where} has sources and targets, and the model was trained on plain text.")
    places = np.flatnonzero(sentences.ids == tokens.index(SEPARATOR))
    if len(places) != len(sentences):
        raise TrainerError(
            f"{where}: {SEPARATOR} is reserved: it is put between source and target. Rename it."
        )
    return replace(sentences, given=places - sentences.starts + 1)


def slot_offsets(slots: Sequence[Mapping[str, Any]]) -> list[int]:
    """Where each slot's words start among all words, and then their total."""
    return np.cumsum([0, *(len(slot["words"]) for slot in slots)]).tolist()


def encode_slots(
    table: pa.Table, tokens: Sequence[str], slots: Sequence[Mapping[str, Any]], where: str
) -> SlotRows:
    source = encode_sentences(table["source"].chunks, tokens, where)
    offsets = slot_offsets(slots)
    targets = split_words(table["target"].combine_chunks())
    accepted_lists, forbidden_lists = table["accepted"].combine_chunks(), table["forbidden"].combine_chunks()
    for name, lists in (("target", targets), ("accepted", accepted_lists), ("forbidden", forbidden_lists)):
        if pc.any(pc.not_equal(pc.list_value_length(lists), len(slots))).as_py():
            raise TrainerError(f"{where}: {name} must have one entry for each of the {len(slots)} slots.")

    target = np.empty((len(table), len(slots)), dtype=np.int64)
    accepted, forbidden = np.zeros((2, len(table), offsets[-1]), dtype=bool)
    for k, slot in enumerate(slots):
        words, place = slot["words"], f"{where}, slot {slot['name']}"
        target[:, k] = offsets[k] + _indices(pc.list_element(targets, k), words, place)
        lists = pc.list_element(accepted_lists, k)
        columns = offsets[k] + _indices(lists.flatten(), words, place)
        accepted[pc.list_parent_indices(lists).to_numpy(), columns] = True
        word = pc.list_element(forbidden_lists, k).cast(pa.string()).fill_null("")
        named = pc.not_equal(word, "")
        columns = offsets[k] + _indices(word.filter(named), words, place)
        forbidden[named.to_numpy(zero_copy_only=False), columns] = True

    lists = table["groups"].combine_chunks()
    labels = sorted(pc.unique(lists.flatten()).to_pylist())
    groups = np.zeros((len(table), len(labels)), dtype=bool)
    groups[pc.list_parent_indices(lists).to_numpy(), _indices(lists.flatten(), labels, where)] = True
    return SlotRows(source, target, accepted, forbidden, groups, labels)

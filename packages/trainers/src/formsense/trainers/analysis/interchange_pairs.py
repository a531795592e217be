"""A user's pairs of base and source: checked, divided into splits, tokenised and scored."""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import ConfigDict, Field
from torch import Tensor

from ..config import Settings, validated
from ..errors import TrainerError
from .opening import Opened
from .scoring import check_length, encode

SPLITS = ("train", "validation", "test")
Text = Annotated[str, Field(pattern=r"\S")]
Rows = Iterable[Mapping[str, Any]]


class Pair(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    base: Text
    source: Text
    base_word: int
    source_word: int
    base_value: bool
    source_value: bool
    answer: Text
    rival: Text
    offset: float = 0.0


def read_pairs(pairs: Rows | Mapping[str, Rows]) -> dict[str, list[Pair]]:
    def checked(rows: Rows, where: str) -> list[Pair]:
        rows = [] if isinstance(rows, str) else list(rows)
        if not all(isinstance(row, Mapping) for row in rows):
            raise TrainerError(
                'Give the pairs as dictionaries. For a data frame, use frame.to_dict("records").'
            )
        return [validated(Pair, row, f"{where} {at}") for at, row in enumerate(rows)]

    if isinstance(pairs, Mapping):
        splits = {split: checked(pairs.get(split, ()), f"{split}, pair") for split in SPLITS}
    else:
        splits = {split: [] for split in SPLITS}
        for pair in checked(pairs, "Pair"):  # by base, so that none is both fitted on and tested on
            splits[SPLITS[max(0, zlib.crc32(pair.base.encode()) % 4 - 1)]].append(pair)
    for split, own in splits.items():
        if len({pair.base_value == pair.source_value for pair in own}) < 2:
            raise TrainerError(
                f"The {split} split has {len(own)} pairs. It needs some whose base and source have the same "
                "value, and some where they differ. Give more pairs, with more different bases."
            )
    return splits


@dataclass(frozen=True)
class Batch:
    """Tensors with a row for each pair. Rows are padded on the right, where a causal model does not look."""

    bases: Tensor  # pairs x 1 x length, or x 2 where an answer or a rival has several tokens
    targets: Tensor  # pairs x 2 x length: the answer's and the rival's tokens, and elsewhere -1
    sources: Tensor
    base_places: Tensor  # pairs x shifts
    source_places: Tensor
    base_values: Tensor
    source_values: Tensor
    offsets: Tensor

    def __len__(self) -> int:
        return len(self.bases)

    def __getitem__(self, rows: Tensor) -> "Batch":
        return Batch(*(each[rows] for each in vars(self).values()))

    @property
    def kept(self) -> Tensor:
        """Whether the answer should survive the exchange."""
        return self.base_values == self.source_values

    def margins(self, model: Any) -> Tensor:
        """By how much each answer beats its rival, in log-probability."""
        ids = self.bases.flatten(0, 1)
        logits = model(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False).logits
        pair, side, place = (self.targets >= 0).nonzero().T
        chosen = logits.unflatten(0, self.bases.shape[:2])[pair, side % self.bases.shape[1], place]
        scores = chosen.float().log_softmax(1).take_along_dim(self.targets[pair, side, place, None], 1)[:, 0]
        return self.offsets.index_add(0, pair, scores * (1 - 2 * side))


def _padded(rows: Sequence[Sequence[int]], filler: int) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([[*row, *[filler] * (longest - len(row))] for row in rows])


def _places(words: list[int | None], word: int, count: int, shifts: Sequence[int], text: str) -> list[int]:
    last = {each: at for at, each in enumerate(words) if each is not None and each < count}
    wanted = [word + (count if word < 0 else 0) + shift for shift in shifts]
    if missing := [each for each in wanted if each not in last]:
        raise TrainerError(f"{text!r} has no word {missing[0]}. Words count from 0, and each shift is added.")
    return [last[each] for each in wanted]


def as_batch(opened: Opened, pairs: list[Pair], shifts: Sequence[int]) -> Batch:
    texts = [f"{pair.base} {ending}" for pair in pairs for ending in (pair.answer, pair.rival)]
    rows, sources = (encode(opened, own, end_token=False) for own in (texts, [pair.source for pair in pairs]))
    check_length(opened, max(len(row.ids) for row in (*rows, *sources)))
    counts = [len(pair.base.split()) for pair in pairs]
    targets = [
        [
            token if word is not None and word >= counts[at // 2] else -1
            for token, word in zip(row.ids[1:], row.words[1:], strict=True)
        ]
        for at, row in enumerate(rows)
    ]
    bases = _padded([row.ids[:-1] for row in rows], 0).unflatten(0, (-1, 2))
    base_places = [
        _places(row.words, pair.base_word, count, shifts, pair.base)
        for row, pair, count in zip(rows[::2], pairs, counts, strict=True)
    ]
    source_places = [
        _places(row.words, pair.source_word, len(pair.source.split()), shifts, pair.source)
        for row, pair in zip(sources, pairs, strict=True)
    ]
    tensors = (
        bases[:, :1] if torch.equal(bases[:, 0], bases[:, 1]) else bases,
        _padded(targets, -1).unflatten(0, (-1, 2)),
        _padded([row.ids for row in sources], 0),
        torch.tensor(base_places),
        torch.tensor(source_places),
        *(
            torch.tensor([getattr(pair, key) for pair in pairs])
            for key in ("base_value", "source_value", "offset")
        ),
    )
    return Batch(*(each.to(opened.model.device) for each in tensors))


def with_arbitrary_answers(
    batches: dict[str, Batch], opened: Opened, rng: np.random.Generator
) -> dict[str, Batch]:
    """Each token of an answer or a rival is always replaced by the same other token."""
    used = {token for batch in batches.values() for token in batch.targets.unique().tolist()} - {-1}
    ordinary = sorted({*range(len(opened.tokenizer))} - {*opened.tokenizer.all_special_ids})
    others = [token for token in ordinary if token not in used]
    stand_ins = torch.full((max(used) + 2,), -1)
    pool = others if len(others) >= len(used) else ordinary
    stand_ins[sorted(used)] = torch.from_numpy(rng.choice(pool, len(used), replace=len(pool) < len(used)))
    return {
        name: replace(own, targets=stand_ins.to(own.targets.device)[own.targets])
        for name, own in batches.items()
    }

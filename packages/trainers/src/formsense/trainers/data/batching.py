"""Which sentences make an update, and how they are laid out in memory."""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

import numpy as np
import torch

from .rows import Sentences
from .vocabulary import BOS, EOS, PAD

IGNORED = -100  # the target at a padded place; cross_entropy's default ignore_index
_BLOCK_COST = 80  # what one more block costs on a CPU, in tokens
_STOCK_BLOCK_COST = 200  # and where it is a call to a whole `transformers` model
_TIER_COST = 200  # or to the LSTM's kernel
_ATTENTION_LENGTH = 100  # the length at which attention doubles the cost of a token
_POOL = 50  # batches sorted together for similar-length batching

Layout = Literal["blocks", "few-blocks", "one-block", "unpadded", "tiers", "packed", "padded"]


class Batch(NamedTuple):
    """Flat tensors, to be read as consecutive matrices of the given shapes.

    A row holds one sentence and then padding, or several sentences if `packed`.
    """

    tokens: torch.Tensor
    positions: torch.Tensor
    targets: torch.Tensor
    shapes: tuple[tuple[int, int], ...]
    packed: bool = False
    masked: bool = False  # whether the model sees both ways

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        stacked = torch.stack(self[:3])
        if device.type == "cuda":
            tokens, positions, targets = stacked.pin_memory().to(device, non_blocking=True)
        else:  # a copy that is not waited for might read `stacked` after it is freed
            tokens, positions, targets = stacked.to(device)
        return self._replace(tokens=tokens, positions=positions, targets=targets)


def epoch_batches(lengths: np.ndarray, size: int, batching: str, seed: int, epoch: int) -> list[np.ndarray]:
    """Every row once. The order depends on the seed and the epoch alone, so a resume needs no state."""
    rng = np.random.default_rng([seed, epoch])
    order = rng.permutation(len(lengths))
    if batching == "similar-length":
        order = order[np.lexsort((lengths[order], np.arange(len(order)) // (size * _POOL)))]
    batches = [order[i : i + size] for i in range(0, len(order), size)]
    return batches if batching == "random" else [batches[i] for i in rng.permutation(len(batches))]


def make_batch(sentences: Sentences, rows: np.ndarray, layout: Layout, *, masked: bool = False) -> Batch:
    """Lay out `<bos> sentence` as input and `sentence <eos>` as target. A `masked` input has `<eos>` too.

    On a CPU, "blocks" suits the Transformer and "tiers" the LSTM and "unpadded" the GRU. A GPU wants one
    matrix of few shapes: "packed" for the Transformer, and "padded" for the two that keep a state.
    A stock model takes "few-blocks" on a CPU, and "one-block" on a GPU, or else "unpadded" if it sees
    padding in spite of its mask.
    """
    rows = rows[np.argsort(-sentences.lengths[rows], kind="stable")]
    lengths = sentences.lengths[rows] + 1
    if layout == "packed":
        shapes, places = _pack(lengths)
    else:
        shapes = _SHAPES[layout](lengths + masked)
        widths = np.repeat([width for _, width in shapes], [height for height, _ in shapes])
        places = np.cumsum(widths) - widths

    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    where = np.repeat(places, lengths) + within
    is_word = within > 0
    words = sentences.ids[(np.repeat(sentences.starts[rows], lengths) + within - 1)[is_word]]
    size = sum(height * width for height, width in shapes)
    tokens, positions, targets = np.full(size, PAD), np.zeros(size, np.int64), np.full(size, IGNORED)
    tokens[places], tokens[where[is_word]] = BOS, words
    targets[places + lengths - 1], targets[where[is_word] - 1] = EOS, words
    positions[where] = within
    if sentences.given is not None:
        targets[where[within < np.repeat(sentences.given[rows], lengths)]] = IGNORED
    if masked:
        tokens[places + lengths] = EOS
    return Batch(
        torch.from_numpy(tokens),
        torch.from_numpy(positions),
        torch.from_numpy(targets),
        tuple(shapes),
        layout == "packed",
        masked,
    )


def _round_up(number: int, multiple: int) -> int:
    return -(-int(number) // multiple) * multiple


def _blocks(lengths: np.ndarray, block_cost: int = _BLOCK_COST) -> list[tuple[int, int]]:
    """Cut descending lengths into the cheapest run of padded blocks, by dynamic programming."""
    cuts = np.flatnonzero(np.diff(lengths, prepend=-1, append=-1))
    row_cost = lengths[cuts[:-1]] * (1 + lengths[cuts[:-1]] / _ATTENTION_LENGTH)
    cost, previous = np.zeros(len(cuts)), [0] * len(cuts)
    for end in range(1, len(cuts)):
        options = cost[:end] + (cuts[end] - cuts[:end]) * row_cost[:end] + block_cost
        previous[end] = int(options.argmin())
        cost[end] = options[previous[end]]
    shapes, end = [], len(cuts) - 1
    while end:
        start = previous[end]
        shapes.append((int(cuts[end] - cuts[start]), int(lengths[cuts[start]])))
        end = start
    return shapes[::-1]


def _tiers(lengths: np.ndarray) -> list[tuple[int, int]]:
    """Cut descending lengths at fixed rows. The CPU's LSTM kernel is built anew for each unseen shape."""
    cuts = [cut for cut in (0, 4, 16, *range(32, len(lengths), 32)) if cut < len(lengths)]
    shapes: list[tuple[int, int]] = []
    for start, stop in pairwise([*cuts, len(lengths)]):
        rows, width = stop - start, _round_up(lengths[start], 4)
        if shapes and (len(lengths) - start) * (shapes[-1][1] - width) <= _TIER_COST:
            above, width = shapes.pop()
            rows += above
        shapes.append((rows, width))
    return shapes


def _unpadded(lengths: np.ndarray) -> list[tuple[int, int]]:
    """A block for each of the descending lengths."""
    return [(len(list(same)), length) for length, same in groupby(lengths.tolist())]


_SHAPES: dict[str, Callable[[np.ndarray], list[tuple[int, int]]]] = {
    "blocks": _blocks,
    "few-blocks": lambda lengths: _blocks(lengths, _STOCK_BLOCK_COST),
    "one-block": lambda lengths: [(len(lengths), int(lengths[0]))],
    "unpadded": _unpadded,
    "tiers": _tiers,
    "padded": lambda lengths: [(len(lengths), _round_up(lengths[0], 32))],
}


def _pack(lengths: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
    """First-fit packing of descending lengths into one matrix."""
    width = max(128, 1 << (int(lengths[0]) - 1).bit_length())
    used: list[int] = []
    places = []
    for length in lengths.tolist():
        row = next((i for i, filled in enumerate(used) if filled + length <= width), len(used))
        if row == len(used):
            used.append(0)
        places.append(row * width + used[row])
        used[row] += length
    return [(_round_up(len(used), max(1, 2048 // width)), width)], np.array(places)

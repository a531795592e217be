"""The sizes of our own models that depend on the corpus: a table of positions, and widths for a budget.

Nothing here needs torch, so a study can ask while it is being planned.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from .config import MODELS, TrainConfig
from .errors import TrainerError

SLOT_POSITIONS = 128  # the longest source that a slots model reads
_DECODING_ROOM = 16  # tokens by which an output may outgrow the longest row
_GATES = {"rnn": 1, "gru": 3, "lstm": 4}
_NEAR = 0.1  # the share by which a model may miss its budget
_AS_GOOD_AS_EXACT = 0.02


class Extent(NamedTuple):
    """What a model's size depends on in a corpus."""

    vocab_size: int
    slots: Sequence[Mapping[str, Any]] = ()
    longest: int = 0  # tokens in the longest row of any split
    longest_trained: int | None = None  # and in the longest training row, if that is shorter


class PositionTable(NamedTuple):
    readable: int  # the most tokens that the model reads, with <bos>
    rows: int  # which for `offset` is more, since a training row may start at any readable position


def position_table(config: TrainConfig, extent: Extent) -> PositionTable | None:
    """None where positions are not learned. Refuses a corpus with rows that the model could not read."""
    if config.positions not in ("learned", "offset"):
        return None
    longest = extent.longest
    trained = longest if extent.longest_trained is None else extent.longest_trained
    if config.max_length and config.max_length < longest:
        raise TrainerError(
            f"max_length = {config.max_length}, and the longest row has {longest} tokens. Raise max_length."
        )
    if config.positions == "offset":
        readable = 1 + (config.max_length or longest + _DECODING_ROOM)
        return PositionTable(readable, readable + trained)
    if longest > trained and not config.max_length:
        raise TrainerError(
            f'positions = "learned" has a vector for each position, and those past the longest training row '
            f"({trained} tokens) would never be trained. Another split has a row of {longest}. Choose "
            f'"offset", which trains them all, or set max_length = {longest} to test on untrained positions.'
        )
    readable = 1 + (config.max_length or trained)
    return PositionTable(readable, readable)


def count_parameters(config: TrainConfig, extent: Extent, embedding: int, hidden: int) -> int:
    """Of one of our own models at these widths."""
    layers = config.layers or 0
    words = extent.vocab_size
    if config.recurrent:
        inputs = embedding + (layers - 1) * hidden
        inner = _GATES[config.architecture] * hidden * (inputs + layers * (hidden + 2))
        return words * embedding + inner + words * (hidden + 1)
    attention = 4 * embedding * (embedding + 1)
    norm = 2 * embedding
    block = attention + 2 * embedding * hidden + embedding + hidden + 2 * norm
    if config.architecture == "slots":
        outputs = sum(len(slot["words"]) for slot in extent.slots)
        tables = (words + SLOT_POSITIONS + outputs + 1 + len(extent.slots)) * embedding
        decoder = (config.decoder_layers or 0) * (block + attention + norm)
        return tables + layers * block + decoder + 2 * norm + outputs * (embedding + 1)
    table = position_table(config, extent)
    block += 2 * (config.convolution or 0) * embedding
    return (words + (table.rows if table else 0)) * embedding + layers * block + words * (embedding + 1)


def sized(config: TrainConfig, extent: Extent) -> TrainConfig:
    """The settings with `embedding` and `hidden` in place of `parameters`. Others come back as they are.

    The two widths keep the named model's proportion as far as they can. `embedding` moves in steps that
    its heads allow, and `hidden` makes up the rest, within a factor of two.
    """
    if not (budget := config.parameters):
        return config
    _, usual_embedding, usual_hidden, *_ = MODELS[config.model]
    ratio = usual_hidden / usual_embedding
    step = (config.heads or 1) * (2 if config.positions == "rotary" else 1)

    def count(embedding: int, hidden: int) -> int:
        return count_parameters(config, extent, embedding, hidden)

    def miss(widths: tuple[int, int]) -> float:
        return abs(count(*widths) / budget - 1)

    def with_hidden(embedding: int) -> list[tuple[int, int]]:
        allowed = range(max(1, int(ratio * embedding / 2)), int(2 * ratio * embedding) + 2)
        return [(embedding, each) for each in _around(allowed, lambda each: count(embedding, each), budget)]

    def rank(widths: tuple[int, int]) -> tuple[float, float, float]:
        stretch = widths[1] / (ratio * widths[0])
        return max(miss(widths), _AS_GOOD_AS_EXACT), round(max(stretch, 1 / stretch), 1), miss(widths)

    embeddings = _around(range(step, budget + step + 1, step), lambda e: count(e, round(ratio * e)), budget)
    best = min((widths for embedding in embeddings for widths in with_hidden(embedding)), key=rank)
    if miss(best) > _NEAR:
        raise TrainerError(
            f"parameters = {budget:,}: no size of {config.model} comes within {_NEAR:.0%} of that with "
            f"{extent.vocab_size:,} tokens. The nearest has {count(*best):,}. Change parameters, layers or "
            "heads."
        )
    return config.model_copy(update={"embedding": best[0], "hidden": best[1], "parameters": None})


def _around(sizes: range, count: Callable[[int], int], budget: int) -> range:
    """The last size below the budget, and the first that is not."""
    place = bisect_left(sizes, budget, key=count)
    return sizes[max(0, place - 1) : place + 1]

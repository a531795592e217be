"""Whether one run can start from another's weights. Nothing here needs torch, so a study can ask early."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from .config import TrainConfig
from .data.vocabulary import SEPARATOR
from .errors import TrainerError, some

EMBEDDINGS = ("kept", "new")
_MOST_FRESH = 0.01  # of the running tokens
_WIDTHS = ("embedding", "hidden")
_SHAPE = (*_WIDTHS, "layers", "decoder_layers", "heads", "positions", "convolution", "arguments")


class Fresh(NamedTuple):
    tokens: list[str]  # those that the first run lacks, the commonest first
    share: float  # of the second corpus's running training tokens


def check_shapes(first: TrainConfig, second: TrainConfig) -> None:
    """Refuse two stages whose weights do not fit each other.

    Widths that `parameters` leaves open are not compared. To have them compared, give `sized` settings.
    """
    if first.architecture != second.architecture or (not first.own and first.model != second.model):
        raise _misfit(f"it trained {first.model}, and this is {second.model}")
    if (first.code_digest, first.transformers_config) != (second.code_digest, second.transformers_config):
        raise _misfit(f"{first.model} has been edited since")
    is_open = first.parameters or second.parameters
    differences = [
        f"{key} = {_shown(first, key)}, not {_shown(second, key)}"
        for key in _SHAPE
        if getattr(first, key) != getattr(second, key) and not (is_open and key in _WIDTHS)
    ]
    if differences:
        raise _misfit(f"it has {'; '.join(differences)}")


def _shown(config: TrainConfig, key: str) -> str:
    value = getattr(config, key)
    if value is None:
        return "'sinusoidal'" if key == "positions" else "false"
    return repr(value)


def _misfit(reason: str) -> TrainerError:
    return TrainerError(f"The first stage's weights do not fit: {reason}. Give both stages the same shape.")


def check_vocabulary(first: Collection[str], counts: Mapping[str, int]) -> Fresh:
    """For `embeddings = "kept"`. `counts` has each token's count in the second stage's training rows.

    <sep> is no word of a corpus, so it does not count toward the share: a model of whole sentences may go
    on to learn sources and targets.
    """
    known = set(first)
    fresh = sorted((token for token in counts if token not in known), key=lambda token: -counts[token])
    words = [token for token in fresh if token != SEPARATOR and counts[token]]
    total = sum(counts.values()) - counts.get(SEPARATOR, 0)
    share = sum(counts[token] for token in words) / max(1, total)
    if share > _MOST_FRESH:
        raise TrainerError(
            f"The first stage has no embedding for {share:.1%} of the training tokens, and the limit is "
            f'{_MOST_FRESH:.0%}: {some(map(repr, words), 8)}. For another vocabulary, use embeddings = "new".'
        )
    return Fresh(fresh, share)

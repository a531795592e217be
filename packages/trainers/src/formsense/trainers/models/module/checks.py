"""Tries a module on made-up rows. One that saw the token that it is to predict would get a perfect score."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ...data.vocabulary import BOS, PAD
from ...devices import own_random_numbers
from ...errors import TrainerError
from .wrapper import ModuleLM

SHORT = 8  # tokens, few enough for one of them to show in an average
# Gaps between logits, as shares of their spread. Rounding differs more where the shapes do.
_GAP = 1e-4
_GAP_BETWEEN_SHAPES = 2e-3


def made_up_rows(model: ModuleLM, rows: int, length: int) -> Tensor:
    ids = torch.randint(
        2, model.config.vocab_size, (rows, length), generator=torch.Generator().manual_seed(0)
    )
    ids[:, 0] = BOS
    return ids.to(model.device)


def seeded(model: ModuleLM, ids: Tensor) -> Any:
    """Its logits, with the same dropout at every call, and with its running averages left as they were."""
    before = [(buffer, buffer.clone()) for buffer in model.buffers()] if model.training else []
    with own_random_numbers(model.device):
        logits = model.logits(ids)
    for buffer, values in before:
        buffer.copy_(values)
    return logits


def same_numbers(first: Tensor, second: Tensor, gap: float = _GAP) -> bool:
    """A logit of minus infinity, which rules a token out, equals itself."""
    finite = first[first.isfinite()]
    spread = float((finite - finite.median()).abs().median()) if len(finite) else 0.0
    return torch.allclose(first, second, rtol=1e-5, atol=gap * spread)


def refusal(model: ModuleLM, reason: str) -> TrainerError:
    return TrainerError(f"model: {model.code.model} {reason}")


def _mode(model: ModuleLM) -> str:
    return " in training mode" if model.training else ""


@torch.no_grad()
def check_module(model: ModuleLM, length: int) -> None:
    """For rows of up to `length` tokens. This changes its weights, so it is for a spare copy."""
    _fill_zeros(model)
    short = min(SHORT, length)
    for training in (False, True):
        for shape in ((3, short), (1, short), (2, 1), (1, length)):
            _check_output(model.train(training), made_up_rows(model, *shape))
        _check_repeats(model, made_up_rows(model, 3, short))
    check_no_leak(model, length)
    _check_padding(model.eval(), made_up_rows(model, 3, short))


def _fill_zeros(model: ModuleLM) -> None:
    """A gate or an output layer that starts at 0 hides a leak, until training opens it."""
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        if weight.requires_grad:
            weight.copy_(weight.where(weight != 0, 0.1 * torch.randn(weight.shape, generator=generator)))


def _check_output(model: ModuleLM, ids: Tensor) -> None:
    logits = seeded(model, ids)
    wanted = (*ids.shape, model.config.vocab_size)
    if not isinstance(logits, Tensor):
        raise refusal(model, f"must return a tensor of logits, and it returns a {type(logits).__name__}.")
    if logits.shape != wanted or not logits.is_floating_point():
        raise refusal(
            model,
            f"must return floating-point logits of rows × length × vocab_size. For ids of shape "
            f"{tuple(ids.shape)} that is {wanted}, and it returns {tuple(logits.shape)} of {logits.dtype}.",
        )
    if logits.isnan().any():
        raise refusal(model, f"returns logits that are not numbers{_mode(model)}.")
    if logits.min() >= 0 and torch.allclose(logits.sum(2), logits.new_ones(())):
        raise refusal(model, "returns probabilities. Return the logits, without the softmax.")


def _check_repeats(model: ModuleLM, ids: Tensor) -> None:
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    if not same_numbers(seeded(model, ids), seeded(model, ids)):
        raise refusal(
            model,
            f"gives other logits each time that it reads the same rows{_mode(model)}, so a run could not be "
            "repeated. Keep no state between calls, and draw random numbers only from torch.",
        )
    if model.training:
        return
    if not all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items()):
        raise refusal(model, "changes its weights or buffers while it is scored.")
    if not same_numbers(model.logits(ids), model.logits(ids)):
        raise refusal(
            model, "draws random numbers while it is scored. Give F.dropout training=self.training."
        )


@torch.no_grad()
def check_no_leak(model: ModuleLM, length: int) -> None:
    """That neither a later token nor another row changes a logit. The model is left in evaluation mode."""
    short = min(SHORT, length)
    for training in (False, True):
        model.train(training)
        _check_causal(model, made_up_rows(model, 3, short), range(1, short))
        _check_rows_apart(model, made_up_rows(model, 3, short))
        if length > short:
            _check_causal(model, made_up_rows(model, 1, length), (length // 2, length - 1))
    model.eval()


def _other_tokens(model: ModuleLM, ids: Tensor) -> Tensor:
    return (ids - 1) % (model.config.vocab_size - 2) + 2


def _check_causal(model: ModuleLM, ids: Tensor, places: Iterable[int]) -> None:
    logits = seeded(model, ids)
    for place in places:
        for later in (_other_tokens(model, ids), torch.full_like(ids, PAD)):
            changed = torch.cat((ids[:, :place], later[:, place:]), 1)
            if same_numbers(logits[:, :place], seeded(model, changed)[:, :place]):
                continue
            if not later.any():
                raise _sees_padding(model)
            raise refusal(
                model,
                f"looks ahead{_mode(model)}: changing the tokens from position {place} on changes the logits "
                "before it, so it could read the token that it is to predict. Look for attention without a "
                "causal mask, a bidirectional layer, a convolution that is padded on both sides, or pooling "
                "or batch normalisation over the length.",
            )


def _check_rows_apart(model: ModuleLM, ids: Tensor) -> None:
    changed = _other_tokens(model, ids)
    changed[1] = ids[1]
    if not same_numbers(seeded(model, ids)[1], seeded(model, changed)[1]):
        raise refusal(
            model,
            f"mixes the rows of a batch{_mode(model)}: changing other rows changes a row's logits. Look for "
            "a layer without batch_first=True, or for batch normalisation.",
        )


def _check_padding(model: ModuleLM, ids: Tensor) -> None:
    logits = seeded(model, ids)
    if not same_numbers(logits[:1], seeded(model, ids[:1]), _GAP_BETWEEN_SHAPES):
        raise refusal(model, "gives a row other logits when it is alone than when it is in a batch.")
    for length in range(1, ids.shape[1]):
        if not same_numbers(logits[:, :length], seeded(model, ids[:, :length]), _GAP_BETWEEN_SHAPES):
            raise _sees_padding(model)


def _sees_padding(model: ModuleLM) -> TrainerError:
    return refusal(
        model,
        f"depends on padding{_mode(model)}: a token's logits change with how many tokens, or how much "
        "padding, come after it. That tells it where a row ends.",
    )

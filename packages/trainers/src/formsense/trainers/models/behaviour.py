"""Tries a stock model on a few tokens, since its configuration does not say how it behaves."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from ..data.vocabulary import BOS, EOS, PAD
from ..devices import own_random_numbers
from ..errors import TrainerError, is_out_of_memory

# Set in the configuration of a model that must be given rows of one length. It is saved with the weights,
# so that a run is always scored as it was trained.
UNPADDED = "formsense_unpadded"
_WORD = 3  # the one word that every vocabulary has
_ROW = (BOS, _WORD, EOS)
_PADDED = (*_ROW, PAD, PAD, PAD)
# Gaps between logits, as shares of the largest: one that rounding never makes, and one that it seldom does.
_CLEAR_GAP = 1e-3
_LIKELY_GAP = 1e-5


def check_behaviour(model: Any, name: str, masked: bool, dropout: float, positions: int | None) -> None:
    """Refuse a model that is not what its run would record, and mark one that padding disturbs.

    The model is left in evaluation mode. Its weights and torch's random numbers stay as they were.
    """
    with own_random_numbers(model.device):
        spare = deepcopy(model)
        if looks_ahead(model.eval()) != masked:
            raise ValueError("it sees only earlier tokens" if masked else "it sees later tokens")
        if masked and _sees_padding(model, _PADDED[:positions]):
            setattr(model.config, UNPADDED, True)
        if _drops_units(model):
            raise ValueError("its dropout stays on while it is scored")
        before = spare.state_dict()
        if not all(torch.equal(weight, before[key]) for key, weight in model.state_dict().items()):
            raise ValueError("scoring it changes its weights")
        # On the copy, since a pass in training mode may update running averages.
        drops = _drops_units(spare.train())
    if dropout and not drops:
        raise TrainerError(f"model: dropout = {dropout:g} would have no effect on {name}. Set dropout = 0.")
    if drops and not dropout:
        raise TrainerError(
            f"model: {name} has dropout that dropout = 0 does not switch off. Set it to 0 in a config.json."
        )


def looks_ahead(model: Any) -> bool:
    """Whether a later token reaches an earlier one's output. The model must have dropout off."""
    with torch.no_grad():
        first = _logits(model, (_WORD, _WORD))[:1]
        second = _logits(model, (_WORD, EOS))[:1]
    return not torch.equal(first, second) and _depends(model, (_WORD, EOS), first, second)


def works_in_bfloat16(model: Any, masked: bool) -> bool:
    """Whether a training pass in bfloat16 gives finite gradients, on the device where the model is."""
    spare = deepcopy(model).train()
    with own_random_numbers(model.device):
        try:
            with torch.autocast(model.device.type, torch.bfloat16):
                logits = _logits(spare, (BOS, _WORD, PAD) if masked else (BOS, _WORD))
            logits.float().square().mean().backward()
        except (RuntimeError, TypeError) as error:
            if is_out_of_memory(error):
                raise
            return False
    return all(weight.grad.isfinite().all() for weight in spare.parameters() if weight.grad is not None)


def _logits(model: Any, row: tuple[int, ...]) -> Tensor:
    ids = torch.tensor([row], device=model.device)
    options = {"attention_mask": (ids != PAD).long()} if PAD in row else {}
    return model(input_ids=ids, **options).logits[0]


def _sees_padding(model: Any, padded: tuple[int, ...]) -> bool:
    with torch.no_grad():
        alone = _logits(model, _ROW)
        beside = _logits(model, padded)[: len(_ROW)]
    # Equal logits settle nothing here: the padding's vector starts as zeros, and is then learned.
    return _depends(model, padded, alone, beside)


def _depends(model: Any, row: tuple[int, ...], first: Tensor, second: Tensor) -> bool:
    """Whether the start of `row` depends on its rest, given the start's logits before two different rests."""
    gap = float((first - second).abs().max() / first.abs().max())
    if gap > _CLEAR_GAP:
        return True
    try:
        return _reaches_back(model, row, len(first))
    except (AssertionError, RuntimeError):  # some models, such as Reformer, have gradients only in training
        return gap > _LIKELY_GAP


@torch.inference_mode(False)
@torch.enable_grad()
def _reaches_back(model: Any, row: tuple[int, ...], place: int) -> bool:
    """Whether the logits before `place` have a gradient by the input vectors from there on.

    Where no path joins them it is exactly 0, while the logits themselves may differ by rounding, as when
    a mixture of experts multiplies another number of rows.
    """
    vectors: list[Tensor] = []

    def keep(module: Any, inputs: Any, output: Any) -> Any:
        given = output[0] if isinstance(output, tuple) else output
        vectors.append(given.detach().requires_grad_())
        copy = vectors[-1].clone()  # some models add to it in place
        return (copy, *output[1:]) if isinstance(output, tuple) else copy

    with model.get_input_embeddings().register_forward_hook(keep):
        earlier = _logits(model, row)[:place]
    (gradient,) = torch.autograd.grad(earlier.square().sum(), vectors[0])
    return bool(gradient.flatten(0, -2)[place : len(row)].any())


class _DropoutWatch(TorchFunctionMode):
    """Sees each call of dropout. Two passes could agree by luck, or differ by another kind of noise."""

    seen = False

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.dropout:
            self.seen |= bool(kwargs["training"] and kwargs["p"])
        elif func is F.scaled_dot_product_attention:
            self.seen |= bool(args[4] if len(args) > 4 else kwargs.get("dropout_p"))
        return func(*args, **kwargs)


def _drops_units(model: Any) -> bool:
    watch = _DropoutWatch()
    with torch.no_grad(), watch:
        _logits(model, (BOS, _WORD))
    return watch.seen

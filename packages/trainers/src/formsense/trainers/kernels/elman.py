"""An Elman layer over rows of different lengths, with two calls for each place forward and two back."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .gru import Places


def elman(layer: Any, x: Tensor, places: Places) -> Tensor:
    """The outputs of a one-layer `nn.RNN`. They and `x` are in the order of `places`."""
    w_in, w_state, b_in, b_state = layer.all_weights[0]
    return _Recurrence.apply(F.linear(x, w_in, b_in + b_state), w_state, places)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, w_state: Tensor, places: Places) -> Tensor:
        out = inputs.clone()
        across = w_state.T.contiguous()
        first, *later = out.split(places.rows)
        state = first.tanh_()
        for own in later:
            state = own.addmm_(state[: own.shape[0]], across).tanh_()
        ctx.save_for_backward(w_state, out)
        ctx.places = places
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        w_state, out = ctx.saved_tensors
        rows = ctx.places.rows
        grad = grad.clone(memory_format=torch.contiguous_format)
        grads = grad.split(rows)
        slopes = (1 - out.square()).split(rows)
        for place in range(len(rows) - 1, 0, -1):
            grads[place - 1][: rows[place]].addmm_(grads[place].mul_(slopes[place]), w_state)
        grads[0].mul_(slopes[0])
        return grad, grad[rows[0] :].T @ out.index_select(0, ctx.places.before), None

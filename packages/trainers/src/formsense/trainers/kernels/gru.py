"""A GRU layer over rows of different lengths.

On a CPU torch has one fused kernel for an LSTM, but runs a GRU as some thirty small calls for each place.
This takes six forward and three back, and does all other work once for the whole batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class Places(NamedTuple):
    """A batch's tokens in the order of their place: every row's first, then every second, and so on."""

    order: Tensor  # where each is in the batch
    rows: list[int]  # how many rows reach each place
    before: Tensor  # for each token after the first place, where the one before it is in this order


def by_place(shapes: Sequence[tuple[int, int]]) -> Places:
    """For blocks of rows x length, with the longest first."""
    lengths = np.repeat([length for _, length in shapes], [rows for rows, _ in shapes])
    place, row = np.nonzero(np.arange(lengths[0])[:, None] < lengths)
    rows = np.bincount(place)
    order = (np.cumsum(lengths) - lengths)[row] + place
    later = np.flatnonzero(place)
    before = later - rows[place[later] - 1]
    return Places(torch.from_numpy(order), rows.tolist(), torch.from_numpy(before))


def gru(layer: Any, x: Tensor, places: Places) -> Tensor:
    """The outputs of a one-layer `nn.GRU`. They and `x` are in the order of `places`."""
    return _Gru.apply(x, *layer.all_weights[0], places)


class _Gru(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, w_in: Tensor, w_state: Tensor, b_in: Tensor, b_state: Tensor, places: Places
    ) -> Tensor:
        width = w_state.shape[1]
        cut = 2 * width
        gates = F.linear(x, w_in[:cut], b_in[:cut] + b_state[:cut])
        new = F.linear(x, w_in[cut:], b_in[cut:])
        recalled = b_state[cut:].repeat(len(x), 1)
        out = torch.empty_like(new)
        to_gates = w_state[:cut].T.contiguous()
        to_recalled = w_state[cut:].T.contiguous()
        parts = (gates, gates[:, :width], gates[:, width:], recalled, new, out)
        state = x.new_zeros(places.rows[0], width)
        for rows, both, reset, keep, old, fresh, after in zip(
            places.rows, *(each.split(places.rows) for each in parts), strict=True
        ):
            state = state if rows == state.shape[0] else state[:rows]
            both.addmm_(state, to_gates).sigmoid_()
            fresh.addcmul_(reset, old.addmm_(state, to_recalled)).tanh_()
            state = torch.lerp(fresh, state, keep, out=after)
        ctx.save_for_backward(x, w_in, w_state, gates, recalled, new, out)
        ctx.places = places
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, w_in, w_state, gates, recalled, new, out = ctx.saved_tensors
        rows = ctx.places.rows
        reset, keep = gates.chunk(2, 1)
        before = F.pad(out.index_select(0, ctx.places.before), (0, 0, rows[0], 0))
        # How far a token's output moves with each sum that goes into a gate.
        slopes = x.new_empty(len(x), 3, out.shape[1])
        by_new = torch.ops.aten.tanh_backward(1 - keep, new)
        torch.ops.aten.sigmoid_backward(by_new * recalled, reset, grad_input=slopes[:, 0])
        torch.ops.aten.sigmoid_backward(before - new, keep, grad_input=slopes[:, 1])
        torch.mul(by_new, reset, out=slopes[:, 2])

        grad = grad.clone(memory_format=torch.contiguous_format)
        sums = slopes.flatten(1)
        grads, spread, own_slopes, own_sums, keeps = (
            each.split(rows) for each in (grad, grad[:, None], slopes, sums, keep)
        )
        for place in range(len(rows) - 1, 0, -1):
            own_slopes[place].mul_(spread[place])
            earlier = grads[place - 1]
            earlier = earlier if rows[place] == rows[place - 1] else earlier[: rows[place]]
            earlier.addcmul_(grads[place], keeps[place]).addmm_(own_sums[place], w_state)
        own_slopes[0].mul_(spread[0])

        state_grads = sums.T @ before, sums.sum(0)
        torch.mul(by_new, grad, out=slopes[:, 2])  # the input's part does not pass the reset gate
        return sums @ w_in, sums.T @ x, state_grads[0], sums.sum(0), state_grads[1], None

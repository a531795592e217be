"""Attention over many rows of a few tokens: long vector operations, not thousands of tiny products."""

import math
from typing import Any

import torch
from torch import Tensor

from ..models.portable.formsense_layers import dropout_mask


def _sum_of_products(left: Tensor, right: Tensor) -> Tensor:
    """Over the first dimension, a term at a time, so that the work stays in the cache."""
    total = left[0] * right[0]
    for a, b in zip(left[1:], right[1:], strict=True):
        total.addcmul_(a, b)
    return total


def _dots(keys: Tensor, queries: Tensor) -> Tensor:
    return _sum_of_products(keys.movedim(2, 0)[:, :, None], queries.movedim(2, 0)[:, None])


def _mix(weights: Tensor, values: Tensor) -> Tensor:
    return _sum_of_products(weights[:, :, :, None], values[:, None])


class ShortAttention(torch.autograd.Function):
    """Vectors are length x heads x head width x rows. `hidden` is a mask of keys x queries x 1 x rows."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, hidden: Tensor | None, rate: float) -> Tensor:
        scores = _dots(k, q).mul_(q.shape[2] ** -0.5)
        if hidden is not None:
            scores += scores.new_zeros(hidden.shape).masked_fill_(hidden, -math.inf)
        weights = scores.softmax(0)
        used = dropout_mask(weights, rate).mul_(weights) if rate else weights
        ctx.save_for_backward(q, k, v, weights, used)
        return _mix(used, v)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (q, k, v, weights, used), grad = ctx.saved_tensors, grad.contiguous()
        scores = _dots(v, grad).mul_(used)
        scores.addcmul_(weights, scores.sum(0), value=-1).mul_(q.shape[2] ** -0.5)
        return _mix(scores, k), _mix(scores.transpose(0, 1), q), _mix(used.transpose(0, 1), grad), None, None

"""Causal attention over all the blocks of a batch on a CPU, with its gradient written out.

Left to autograd, each block costs dozens of small copies, and half of its products run the slow way round.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..models.portable.formsense_layers import dropout_mask

Shapes = tuple[tuple[int, int], ...]


def _blocks(flat: Tensor, shapes: Shapes, parts: int, heads: int) -> Iterator[Tensor]:
    """Each block of tokens x (parts * width), seen as parts x rows x heads x head width x length."""
    start = 0
    for rows, length in shapes:
        block = flat[start : (start := start + rows * length)]
        yield block.view(rows, length, parts, heads, -1).permute(2, 0, 3, 4, 1)


class BlockAttention(torch.autograd.Function):
    """From each token's query, key and value, side by side, to what it attends to. Spare tokens get zeros."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, projected: Tensor, shapes: Shapes, heads: int, rate: float) -> Tensor:
        out = projected.new_zeros(len(projected), projected.shape[1] // 3)
        scale, longest = (out.shape[1] // heads) ** -0.5, shapes[0][1]
        later = projected.new_full((longest, longest), -math.inf).tril(-1)
        kept = []
        for block, place in zip(_blocks(projected, shapes, 3, heads), _blocks(out, shapes, 1, heads), strict=True):
            length = block.shape[-1]
            q, k, v = block.mT.contiguous().flatten(1, 2)
            # Keys run down the columns. These five passes take half the time of torch's softmax.
            weights = torch.baddbmm(later[:length, :length], k, q.mT, alpha=scale / math.log(2))
            weights.sub_(weights.amax(1, keepdim=True)).exp2_()
            weights.mul_(weights.sum(1, keepdim=True).reciprocal_())
            used = dropout_mask(weights, rate).mul_(weights) if rate else weights
            place.copy_(torch.bmm(v.mT, used).view(place.shape))
            kept += [q, k, v, weights, used]
        ctx.save_for_backward(*kept)
        ctx.shapes, ctx.heads, ctx.scale = shapes, heads, scale
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        result, kept = grad.new_zeros(len(grad), 3 * grad.shape[1]), ctx.saved_tensors
        given, places = _blocks(grad.contiguous(), ctx.shapes, 1, ctx.heads), _blocks(result, ctx.shapes, 3, ctx.heads)
        for index, (block, place) in enumerate(zip(given, places, strict=True)):
            q, k, v, weights, used = kept[5 * index : 5 * index + 5]
            out_grad, grads = block.mT.reshape(v.shape).mT, v.new_empty(3, *v.mT.shape)
            scores = torch.bmm(v, out_grad).mul_(used)
            scores.addcmul_(weights, scores.sum(1, keepdim=True), value=-1)
            grads[0].baddbmm_(k.mT, scores, beta=0, alpha=ctx.scale)
            grads[1].baddbmm_(q.mT, scores.mT, beta=0, alpha=ctx.scale)
            torch.bmm(out_grad, used.mT, out=grads[2])
            place.copy_(grads.view(place.shape))
        return result, None, None, None

"""Causal attention over all the blocks of a batch on a CPU, with its gradient written out.

Left to autograd, each block costs dozens of small copies, and half of its products run the slow way round.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..models.portable.formsense_layers import dropout_mask


class Blocks:
    """Moves between a row for each token, and each block's matrices, one for every sentence and head."""

    def __init__(self, shapes: tuple[tuple[int, int], ...], heads: int) -> None:
        self.shapes, self.heads = shapes, heads
        self.sizes = [rows * length * heads for rows, length in shapes]
        places = np.split(np.arange(sum(self.sizes)), np.cumsum(self.sizes)[:-1])
        turned = [
            own.reshape(*shape, heads).swapaxes(1, 2) for own, shape in zip(places, shapes, strict=True)
        ]
        token, head = np.divmod(np.concatenate(turned, axis=None), heads)
        self.orders = {
            parts: torch.from_numpy(((token * parts + np.arange(parts)[:, None]) * heads + head).ravel())
            for parts in (1, 3)
        }

    def gather(self, flat: Tensor, parts: int) -> list[Tensor]:
        """From tokens x (parts * width), each block as parts x (rows * heads) x length x head width."""
        size = flat.shape[1] // parts // self.heads
        blocks = flat.reshape(-1, size).index_select(0, self.orders[parts]).view(parts, -1, size)
        pieces = zip(blocks.split(self.sizes, 1), self.shapes, strict=True)
        return [piece.view(parts, -1, length, size) for piece, (_, length) in pieces]

    def places(self, flat: Tensor, parts: int) -> list[Tensor]:
        """Views of tokens x (parts * width), each block as parts x rows x heads x head width x length."""
        pieces = flat.split(
            [*(size // self.heads for size in self.sizes), len(flat) - sum(self.sizes) // self.heads]
        )
        return [
            piece.view(*shape, parts, self.heads, -1).permute(2, 0, 3, 4, 1)
            for piece, shape in zip(pieces, self.shapes, strict=False)
        ]


def _weights(q: Tensor, k: Tensor, later: Tensor) -> Tensor:
    """The softmax of the scores, with keys down the columns. torch's own takes four times as long."""
    in_bits = q.shape[2] ** -0.5 / math.log(2)
    odds = torch.baddbmm(later, k, q.mT, alpha=in_bits).exp2_()
    least, most = (sums := odds.sum(1, keepdim=True)).aminmax()
    if least.item() > 1e-20 and most.item() < 1e20:
        return odds.mul_(sums.reciprocal_())
    return torch.baddbmm(later, k, q.mT, alpha=q.shape[2] ** -0.5).softmax(1)


class BlockAttention(torch.autograd.Function):
    """From each token's query, key and value, side by side, to what it attends to. Spare tokens get zeros."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, projected: Tensor, blocks: Blocks, rate: float) -> Tensor:
        out, longest = projected.new_zeros(len(projected), projected.shape[1] // 3), blocks.shapes[0][1]
        later, kept = projected.new_full((longest, longest), -math.inf).tril(-1), []
        for block, place in zip(blocks.gather(projected, 3), blocks.places(out, 1), strict=True):
            (q, k, v), length = block.unbind(), block.shape[2]
            weights = _weights(q, k, later[:length, :length])
            used = dropout_mask(weights, rate).mul_(weights) if rate else weights
            place.copy_(torch.bmm(v.mT, used).view(place.shape))
            kept += [q, k, v, weights, used]
        ctx.save_for_backward(*kept)
        ctx.blocks = blocks
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        result, kept = grad.new_zeros(len(grad), 3 * grad.shape[1]), ctx.saved_tensors
        given, places = ctx.blocks.gather(grad, 1), ctx.blocks.places(result, 3)
        for index, (block, place) in enumerate(zip(given, places, strict=True)):
            q, k, v, weights, used = kept[5 * index : 5 * index + 5]
            out_grad, scale = block[0].mT, q.shape[2] ** -0.5
            scores = torch.bmm(v, out_grad).mul_(used)
            scores.addcmul_(weights, scores.sum(1, keepdim=True), value=-1)
            q_grad, k_grad, v_grad = grads = v.new_empty(3, *out_grad.shape)
            q_grad.baddbmm_(k.mT, scores, beta=0, alpha=scale)
            k_grad.baddbmm_(q.mT, scores.mT, beta=0, alpha=scale)
            torch.bmm(out_grad, used.mT, out=v_grad)
            place.copy_(grads.view(place.shape))
        return result, None, None

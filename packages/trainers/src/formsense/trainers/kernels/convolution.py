"""The Transformer's causal convolution over a flat matrix of tokens, in which one row follows another."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def reach(positions: Tensor, size: int) -> list[Tensor]:
    """For 1, 2, ... places back: 1 at each token after so many whose own row goes back that far."""
    return [(positions[back:, None] >= back).float() for back in range(1, size)]


def convolved(x: Tensor, weight: Tensor, reached: list[Tensor]) -> Tensor:
    if x.is_cpu and not torch.compiler.is_compiling():
        return _Convolution.apply(x, weight, reached)
    out = x.addcmul(x, weight[0])
    for back, within in enumerate(reached, 1):
        out = out.addcmul(F.pad(x[:-back] * within, (0, 0, back, 0)), weight[back])
    return out


class _Convolution(torch.autograd.Function):
    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(ctx: Any, x: Tensor, weight: Tensor, reached: list[Tensor]) -> Tensor:
        out = x.addcmul(x, weight[0])
        for back, within in enumerate(reached, 1):
            out[back:].addcmul_(x[:-back] * within, weight[back])
        ctx.save_for_backward(x, weight)
        ctx.reached = reached
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        x_grad = grad.addcmul(grad, weight[0])
        sums = [(grad * x).sum(0)]
        for back, within in enumerate(ctx.reached, 1):
            own = grad[back:] * within
            x_grad[:-back].addcmul_(own, weight[back])
            sums.append(own.mul_(x[:-back]).sum(0))
        return x_grad, torch.stack(sums)[:, None], None

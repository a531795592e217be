"""Matrix products.

torch gives float32 products to Intel's MKL, which runs at half speed on AMD's recent cores. oneDNN, the other
library in torch, does not. It builds a kernel for each new shape, so only shapes that keep coming go there.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

ROW_MULTIPLE = 64
_LEAST_WORK = 1 << 21  # multiplications; below this, calling oneDNN costs more than it saves
_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def times_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """`a @ b.T + bias`, with no gradient. `a` is copied unless it is contiguous."""
    if _ONEDNN and a.dtype == torch.float32 and a.numel() * len(b) >= _LEAST_WORK:
        return torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
    return F.linear(a, b, bias)


def _transposed(x: Tensor) -> Tensor:
    """`x.T.contiguous()`. Shuffling the channels of one pixel is the same move, and four times as quick."""
    size = x.numel()
    return F.channel_shuffle(x.contiguous().as_strided((1, size, 1, 1), (size, 1, size, size)), len(x)).view(
        -1, len(x)
    )


class Transpose(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        return _transposed(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _transposed(grad)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return times_transposed(x, weight, bias).detach()  # a view could not be changed in place

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (x, weight), grad = ctx.saved_tensors, grad.contiguous()
        x_grad = times_transposed(grad, weight.T)
        x, grad = x.flatten(0, -2), grad.flatten(0, -2)
        if x.shape[1] < grad.shape[1]:  # the narrower is the one to copy
            return x_grad, times_transposed(_transposed(x), grad.T).T, grad.sum(0)
        return x_grad, times_transposed(_transposed(grad), x.T), grad.sum(0)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    steady = x.shape[:-1].numel() % ROW_MULTIPLE == 0 and x.numel() * len(weight) >= _LEAST_WORK
    if _ONEDNN and steady and not torch.is_autocast_enabled("cpu"):
        return _Linear.apply(x.contiguous(), weight, bias)
    return F.linear(x, weight, bias)

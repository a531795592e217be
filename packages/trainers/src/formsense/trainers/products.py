"""Quicker matrix products for the linear layers on a CPU.

torch gives float32 products to Intel's MKL, which leaves half of an AMD core idle. oneDNN, the other library
in torch, does not. It builds a kernel for each new shape, so only shapes that keep coming are sent there.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

ROW_MULTIPLE = 64
_LEAST_WORK = 1 << 19  # multiplications; below this, calling oneDNN costs more than it saves
_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def times_transposed(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """`a @ b.T + bias`, with no gradient. `a` is copied unless it is contiguous."""
    if _ONEDNN and a.dtype == torch.float32:
        return torch.ops.mkldnn._linear_pointwise(a, b, bias, "none", [], "")
    return F.linear(a, b, bias)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return times_transposed(x, weight, bias).detach()  # or it is a view, and may not be changed in place

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        x_grad = times_transposed(grad, weight.T)
        x, grad = x.flatten(0, -2), grad.flatten(0, -2).contiguous()
        narrow = grad.shape[1] <= x.shape[1]
        weight_grad = times_transposed(grad.T, x.T) if narrow else times_transposed(x.T, grad.T).T
        return x_grad, weight_grad, grad.sum(0) if ctx.needs_input_grad[2] else None


class QuickProducts(TorchFunctionMode):
    """Within this context, linear layers on a CPU use oneDNN where that is quicker."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and len(args) == 3:
            x, weight, bias = args
            steady = x.shape[:-1].numel() % ROW_MULTIPLE == 0 and x.numel() * len(weight) >= _LEAST_WORK
            if steady and x.is_cpu and x.dtype == weight.dtype == torch.float32:
                return _Linear.apply(x.contiguous(), weight, bias)
        return func(*args, **(kwargs or {}))

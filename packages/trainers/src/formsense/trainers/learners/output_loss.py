"""The output layer and its cross-entropy in one pass, a cache-sized chunk at a time.

With thousands of symbols and narrow models, the logits are most of a step's work, and writing them all to
memory costs more than computing them.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

CHUNK_LOGITS = 1 << 19
_LEAST_ROWS = 128


class _ChunkedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, learn: bool) -> Tensor:
        # With the target's logit taken from every logit, the loss is log(sum(exp(.))) and the sum is at
        # least 1. Two more columns let the product itself add the bias and take that logit away.
        width, ones = x.shape[1], x.new_ones(len(x), 1)
        chosen = weight.index_select(0, targets)
        target_logits = (x * chosen).sum(1, keepdim=True) + bias[targets, None]
        left = torch.cat((x, ones, -target_logits), dim=1)
        right = torch.cat((weight, bias[:, None], weight.new_ones(len(weight), 1)), dim=1)
        in_bits = left / math.log(2)  # exp2 is quicker than exp
        rows = max(_LEAST_ROWS, CHUNK_LOGITS // len(weight))
        buffer = x.new_empty(min(rows, len(x)) * len(weight))
        # Multiplying by `right` again gives each token's unscaled gradient and, last, its sum. Tokens run
        # along the columns, which is the quicker way round for these narrow products.
        sums, right_grad = left.new_empty(width + 2, len(x)), right.new_zeros(width + 2, len(weight))
        for start in range(0, len(x), rows):
            part = slice(start, start + rows)
            odds = buffer[: len(left[part]) * len(weight)].view(len(weight), -1)
            torch.mm(right, in_bits[part].T, out=odds).exp2_()
            if learn:
                sums[:, part] = right.T @ odds
                right_grad.addmm_(left[part].T / sums[-1, part], odds.T)
            else:
                sums[-1, part] = odds.sum(0)
        if learn:
            right_grad = right_grad.T.contiguous().index_add_(0, targets, left, alpha=-1)
            x_grad = (sums[:width] / sums[-1]).T - chosen
            ctx.save_for_backward(x_grad, right_grad[:, :width], right_grad[:, width])
        # Sums near the largest float would overflow in the gradient before they do in the loss.
        return sums[-1].log().sum() if sums[-1].max() < 1e30 else x.new_tensor(math.inf)

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> Any:
        return *(grad * scale for grad in ctx.saved_tensors), None, None


def summed_cross_entropy(x: Tensor, output: torch.nn.Linear | None, targets: Tensor) -> Tensor:
    """The summed loss of `output(x)`, leaving out negative targets. With no `output`, `x` is the logits."""
    if output is not None and x.device.type == "cpu" and not torch.compiler.is_compiling():
        real = (targets >= 0).nonzero()[:, 0]
        bias = x.new_zeros(output.out_features) if output.bias is None else output.bias
        arguments = x.index_select(0, real), output.weight, bias, targets[real]
        loss = _ChunkedLoss.apply(*arguments, torch.is_grad_enabled())
        # Otherwise some logit is about 70 above its target's, and needs the usual shift by the maximum.
        if loss.isfinite():
            return loss
    return F.cross_entropy((x if output is None else output(x)).float(), targets, reduction="sum")


def token_scores(x: Tensor, output: torch.nn.Linear | None, targets: Tensor) -> np.ndarray:
    """Two rows, with a column for each target that counts: its loss, and whether it is the likeliest."""
    real, parts = (targets >= 0).nonzero()[:, 0], []
    for chosen in real.split(
        max(_LEAST_ROWS, CHUNK_LOGITS // (x.shape[1] if output is None else output.out_features))
    ):
        logits, wanted = (x[chosen] if output is None else output(x[chosen])).float(), targets[chosen]
        parts.append(
            torch.stack((F.cross_entropy(logits, wanted, reduction="none"), logits.argmax(1) == wanted))
        )
    return torch.cat(parts, 1).cpu().double().numpy()

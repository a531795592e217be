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

from .products import ROW_MULTIPLE, times_transposed

CHUNK_LOGITS = 1 << 19
_LEAST_ROWS = 128


class _ChunkedLoss(torch.autograd.Function):
    """The three large products and the odds have the type `kind`, and all else that of `x`."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu", cast_inputs=torch.float32)
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, kind: torch.dtype, learn: bool
    ) -> Tensor:
        # A word's odds against the target are exp(its logit - the target's), and the loss is the log of 1
        # plus the other words' odds. Two more columns let the product itself add the bias and subtract.
        (count, width), chosen = x.shape, weight.index_select(0, targets)
        target_logits = (x * chosen).sum(1, keepdim=True) + bias[targets, None]
        left = torch.cat((x, x.new_ones(count, 1), -target_logits), dim=1)
        left = F.pad(left, (0, 0, 0, -count % ROW_MULTIPLE))
        right = torch.cat((weight, bias[:, None], weight.new_ones(len(weight), 1)), dim=1).to(kind)
        in_bits = (left / math.log(2)).to(kind)  # exp2 is quicker than exp
        # What the odds are out by, since the target's logit was rounded. It is 0 for the padding.
        mend = (left[:, -1] / math.log(2) - in_bits[:, -1]).exp2() * left[:, -2]
        rows = max(_LEAST_ROWS, CHUNK_LOGITS // len(weight) // ROW_MULTIPLE * ROW_MULTIPLE)
        rows *= x.itemsize // kind.itemsize  # the same number of bytes
        # Multiplying by `right` again gives each token's unscaled gradient and, last, its sum. Tokens run
        # along the columns, which is the quicker way round for these narrow products.
        sums, right_grad = left.new_empty(width + 2, len(left)), left.new_zeros(width + 2, len(weight))
        across, columns = right.T.contiguous(), torch.arange(rows)
        for start in range(0, count, rows):
            part = slice(start, start + rows)
            odds, own = times_transposed(right, in_bits[part]).exp2_(), targets[part]
            odds[own, columns[: len(own)]] = 0
            if learn:
                sums[:, part] = times_transposed(across, odds.T) * mend[part]
                shares = left[part].T * (mend[part] / (1 + sums[-1, part]))
                right_grad += times_transposed(shares.to(kind).contiguous(), odds)
            else:
                sums[-1, part] = odds.sum(0) * mend[part]
        others = sums[-1, :count, None]
        if learn:
            missing = left[:count] * (-others / (1 + others))
            right_grad = right_grad.T.contiguous().index_add_(0, targets, missing)
            x_grad = (sums[:width, :count].T - others * chosen) / (1 + others)
            ctx.save_for_backward(x_grad, right_grad[:, :width], right_grad[:, width])
        # Sums near the largest float would overflow in the gradient before they do in the loss.
        return others.log1p().sum() if others.max() < 1e30 else x.new_tensor(math.inf)

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> Any:
        return *(grad * scale for grad in ctx.saved_tensors), None, None, None


def summed_cross_entropy(x: Tensor, output: torch.nn.Linear | None, targets: Tensor) -> Tensor:
    """The summed loss of `output(x)`, leaving out negative targets. With no `output`, `x` is the logits."""
    if output is not None and x.device.type == "cpu" and not torch.compiler.is_compiling():
        real = (targets >= 0).nonzero()[:, 0]
        bias = x.new_zeros(output.out_features) if output.bias is None else output.bias
        arguments = x.index_select(0, real), output.weight, bias, targets[real]
        kind = torch.bfloat16 if torch.is_autocast_enabled("cpu") else x.dtype
        loss = _ChunkedLoss.apply(*arguments, kind, torch.is_grad_enabled())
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

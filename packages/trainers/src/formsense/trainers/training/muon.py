"""Muon, from Jordan et al. (2024), "Muon: An optimizer for hidden layers in neural networks".

It moves a matrix about equally far in every direction that the gradient has, so that rare patterns are
learned along with common ones. torch's own always multiplies in bfloat16, which is slow on most CPUs, and
takes one matrix at a time.
"""

from collections import defaultdict
from itertools import groupby
from typing import Any

import torch
from torch import Tensor, nn

from ..models.module.wrapper import ModuleLM

_FASTER = 2  # times AdamW's learning rate
_MOMENTUM = 0.9
_ROUNDS = 5
_POLYNOMIAL = 3.4445, -4.775, 2.0315  # theirs, which takes every singular value to about 1


def inner_matrices(model: Any) -> list[nn.Parameter]:
    """Those of the layers. Tables with a row for each word or place are left to AdamW."""
    tables = [module for module in model.modules() if isinstance(module, nn.Embedding)]
    outputs = [model.get_output_embeddings(), getattr(model, "heads", None)]
    outer = {weight for module in (*tables, *outputs) if module is not None for weight in module.parameters()}
    outer |= set(model.parameters(recurse=False))
    if isinstance(model, ModuleLM):
        for name, weight in model.net.named_parameters():
            if name in model.config.by_vocabulary or "." not in name or not weight.requires_grad:
                outer.add(weight)
    return [weight for weight in model.parameters() if weight.ndim == 2 and weight not in outer]


def _whitening(gram: Tensor) -> Tensor:
    """From X Xᵀ, the Q for which Q X has singular values near 1, by the Newton-Schulz iteration.

    The usual form multiplies X itself in each round. This one needs only the small square matrices.
    """
    size = gram.diagonal(dim1=1, dim2=2).sum(1).sqrt()[:, None, None] + 1e-7
    gram = gram / size.square()
    whole = torch.eye(gram.shape[1], device=gram.device) / size
    linear, cubic, quintic = _POLYNOMIAL
    for left in reversed(range(_ROUNDS)):
        factor = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal(dim1=1, dim2=2).add_(linear)
        whole = factor @ whole
        gram = factor @ gram @ factor if left else gram
    return whole


def orthogonalised(stacks: list[Tensor]) -> list[Tensor]:
    """For stacks of matrices that are all as wide on their narrower side."""
    wide = [each.mT if each.shape[1] > each.shape[2] else each for each in stacks]
    factors = _whitening(torch.cat([each @ each.mT for each in wide])).split([len(each) for each in wide])
    return [
        each @ factor.mT if each.shape[1] > each.shape[2] else factor @ each
        for each, factor in zip(stacks, factors, strict=True)
    ]


class Muon:
    """Matrices of one shape are stacked, and take their step together."""

    def __init__(self, matrices: list[nn.Parameter], weight_decay: float) -> None:
        by_shape = defaultdict[torch.Size, list[Tensor]](list)
        for matrix in sorted(matrices, key=lambda each: min(each.shape)):
            by_shape[matrix.shape].append(matrix)
        self.stacks = list(by_shape.values())
        self.momenta = [stack[0].new_zeros(len(stack), *stack[0].shape) for stack in self.stacks]
        self.weight_decay = weight_decay

    @torch.no_grad()
    def step(self, adams_rate: float) -> None:
        rate = _FASTER * adams_rate
        ahead = []
        for stack, momentum in zip(self.stacks, self.momenta, strict=True):
            grads = torch.stack(
                [torch.zeros_like(each) if each.grad is None else each.grad for each in stack]
            )
            momentum.lerp_(grads, 1 - _MOMENTUM)
            ahead.append(grads.lerp_(momentum, _MOMENTUM))  # Nesterov's look ahead
        alike = groupby(ahead, lambda each: min(each.shape[1:]))
        moves = [move for _, own in alike for move in orthogonalised(list(own))]
        for stack, move in zip(self.stacks, moves, strict=True):
            rows, columns = stack[0].shape
            torch._foreach_mul_(stack, 1 - rate * self.weight_decay)
            torch._foreach_add_(stack, move.unbind(), alpha=-rate * max(1, rows / columns) ** 0.5)

"""A running average of a model's weights, which is what gets validated and kept.

It removes the jitter of single steps, as a falling learning rate would, but needs no known end. The weights
of its terms are those of Shamir and Zhang (2013), "Stochastic Gradient Descent for Non-smooth Optimization".
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_RECENCY = 8  # the average lags by a tenth of the steps so far


class Average:
    def __init__(self, weights: list[Tensor]) -> None:
        self.live = [weight.detach() for weight in weights]
        self.means = [weight.clone() for weight in self.live]

    def add(self, step: int) -> None:
        """After update `step`, counted from 0."""
        if self.live:
            torch._foreach_lerp_(self.means, self.live, (_RECENCY + 1) / (_RECENCY + 1 + step))

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Within this, the model has the average for its weights."""
        aside = [weight.clone() for weight in self.live]
        for weight, mean in zip(self.live, self.means, strict=True):
            weight.copy_(mean)
        try:
            yield
        finally:
            for weight, own in zip(self.live, aside, strict=True):
                weight.copy_(own)

"""What the loop and the instruments ask of a language model, whoever wrote it."""

from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..data.batching import Batch, Layout
from ..models.module.wrapper import ModuleLM
from ..models.portable.formsense_base import CausalLM
from .module import Module
from .own import Own
from .stock import Stock


class Learner(Protocol):
    def layout(self, device: torch.device) -> Layout:
        """How `outputs` wants its batches."""

    def outputs(self, batch: Batch) -> tuple[Tensor, nn.Linear | None]:
        """A vector for each place and the layer that makes logits of it, or else the logits and None.

        This takes the quickest way, on which hooks need not fire.
        """

    def sample(
        self, count: int, max_tokens: int, generator: torch.Generator, ends: tuple[int, int]
    ) -> list[list[int]]:
        """Token ids between the start and end tokens. A row of `max_tokens + 1` did not end in time."""

    def sites(self) -> dict[str, nn.Module]:
        """The layers in order, by name. Each gives rows x length x width, alone or first in a tuple."""


def as_learner(model: Any) -> Learner:
    if isinstance(model, ModuleLM):
        return Module(model)
    return Own(model) if isinstance(model, CausalLM) else Stock(model)

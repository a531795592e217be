"""A short causal convolution, which shows each token the few before it without any attention."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.cache_utils import DynamicLayer


class Convolution(nn.Module):
    """Adds to each unit a weighted sum of its own last values. `weight[k]` is for the token k back."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        # It has three axes since it is no matrix, and Muon must not take it for one.
        self.weight = nn.Parameter(torch.empty(size, 1, width).uniform_(-(size**-0.5), size**-0.5))

    def forward(self, x: Tensor, real: Tensor | None = None, cache: Any = None, index: int = 0) -> Tensor:
        """Its earlier inputs are kept in layer `index` of the cache, after those of the attention."""
        length = x.shape[1]
        if cache is not None:
            cache.layers.extend(DynamicLayer() for _ in range(len(cache.layers), index + 1))
            x = cache.update(x[:, None], x[:, None, :, :1], index)[0][:, 0]
        if real is None:
            return self._convolved(x[:, -(length + len(self.weight) - 1) :])[:, -length:]
        padding_last = (~real).to(torch.uint8).argsort(dim=1, stable=True)[..., None]
        out = self._convolved(x.take_along_dim(padding_last, 1))
        return out.take_along_dim(padding_last.argsort(dim=1)[:, -length:], 1)

    def _convolved(self, x: Tensor) -> Tensor:
        out = x
        for back, weight in enumerate(self.weight):
            out = out.addcmul(F.pad(x, (0, 0, back, 0))[:, : x.shape[1]], weight)
        return out

"""Positions that need no table. They are computed at each call, so no row is too long for them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F


def _frequencies(width: int, device: torch.device) -> Tensor:
    return torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10_000) / width))


def sinusoids(positions: Tensor, limit: int, width: int, dtype: torch.dtype) -> Tensor:
    """A vector for each of the positions, which are below `limit`."""
    angles = torch.arange(limit, device=positions.device)[:, None] * _frequencies(width, positions.device)
    waves = torch.stack((angles.sin(), angles.cos()), dim=-1).flatten(1)[:, :width]
    return F.embedding(positions, waves.to(dtype))


def rotation(positions: Tensor, width: int, heads: int) -> Callable[[Tensor], Tensor]:
    """Rotary positions, for queries, keys and values that lie side by side.

    Each pair of neighbouring units in a query or a key is turned by an angle that grows with its position,
    so their product depends only on the distance. Values are turned by 0, which saves taking them apart.
    """
    angles = positions[..., None] * _frequencies(width // heads, positions.device)
    cos = F.pad(angles.cos().tile(2 * heads), (0, width // 2), value=1.0)
    sin = F.pad(angles.sin().tile(2 * heads), (0, width // 2))
    # As complex numbers the turn is one product, but they have no bfloat16 and are not compiled.
    turns = None if torch.compiler.is_compiling() else torch.complex(cos, sin)

    def turn(projected: Tensor) -> Tensor:
        pairs = projected.unflatten(-1, (-1, 2))
        if turns is not None and projected.dtype == torch.float32:
            return torch.view_as_real(torch.view_as_complex(pairs.contiguous()) * turns).flatten(-2)
        x, y = pairs.unbind(-1)
        return torch.stack((x * cos - y * sin, x * sin + y * cos), -1).flatten(-2).to(projected.dtype)

    return turn

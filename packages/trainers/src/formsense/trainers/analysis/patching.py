"""Reads and replaces one vector in each row of a batch, by forward hooks on a model's layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from ..models.portable.formsense_recurrent import RecurrentLayer

Hook = Callable[[nn.Module, tuple[Any, ...], Any], Any]


def reading(places: Tensor, found: list[Tensor]) -> Hook:
    """A hook that adds rows x width to `found`. Of a recurrent layer it reads the state: output and cell."""

    def hook(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        if isinstance(layer, RecurrentLayer):
            x = inputs[0]
            start = x.new_zeros(layer.parts, len(x), layer.hidden_size)
            state = layer.read(pack_padded_sequence(x, places.cpu() + 1, True, False), start)[1]
            found.append(state.transpose(0, 1).flatten(1))
        else:
            states = output[0] if isinstance(output, tuple) else output
            found.append(states[torch.arange(len(states)), places])

    return hook


def writing(places: Tensor, vectors: Tensor) -> Hook:
    """A hook that puts `vectors` where `reading` finds them."""

    def hook(layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> Any:
        states = output[0] if isinstance(output, tuple) else output
        ahead = (torch.arange(states.shape[1], device=places.device) - places[:, None])[..., None]
        if not isinstance(layer, RecurrentLayer):
            states = states.where(ahead != 0, vectors[:, None].to(states.dtype))
            return (states, *output[1:]) if isinstance(output, tuple) else states
        # The layer's own later steps depend on its state, so it reads the rest of each row again.
        state = vectors.unflatten(1, (layer.parts, -1)).transpose(0, 1).contiguous()
        later = places[:, None] + 1 + torch.arange(max(1, int(ahead.max())), device=places.device)
        rest = inputs[0].take_along_dim(later.clamp(max=states.shape[1] - 1)[..., None], 1)
        again = torch.cat((state[0, :, None], layer.read(rest, state)[0]), 1)
        return states.where(ahead < 0, again.take_along_dim(ahead.clamp(min=0), 1))

    return hook

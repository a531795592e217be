"""Which of a model's tensors have a place for each token. Names do not tell, but a larger model does."""

from torch import nn

MORE_TOKENS = 257  # enough to show in a table that is rounded up to a multiple of 256


def growing_axes(model: nn.Module, larger: nn.Module) -> dict[str, list[int]]:
    """For each tensor that is larger in the second, along which axes."""
    grown = larger.state_dict()
    axes = {
        name: [axis for axis, size in enumerate(tensor.shape) if size != grown[name].shape[axis]]
        for name, tensor in model.state_dict().items()
        if name in grown
    }
    return {name: own for name, own in axes.items() if own}

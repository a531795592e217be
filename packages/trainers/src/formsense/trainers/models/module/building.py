"""Builds a user's module for a run, and checks that it is what a run needs."""

import torch
from torch import nn

from ...config import TrainConfig
from ...errors import TrainerError
from ...users_code.reading import Code
from ...users_code.running import load_class, running
from ..growth import MORE_TOKENS, growing_axes
from .checks import SHORT, check_module, made_up_rows, refusal
from .parts import find_limit, find_parts
from .wrapper import ModuleConfig, ModuleLM


def fresh_module(config: TrainConfig, shape: ModuleConfig, code: Code) -> ModuleLM:
    """With the weights that the run's seed gives it. This runs the user's code."""
    kind = load_class(code)
    arguments = config.model_dump()["arguments"] or {}  # a copy, which the module may change
    call = ", ".join([str(shape.vocab_size), *(f"{name}={value!r}" for name, value in arguments.items())])
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.seed)
        with running(code, f"to be built with ({call})"):
            net = kind(shape.vocab_size, **arguments)
        if not isinstance(net, nn.Module):
            raise TrainerError(
                f"model: {code.model} must be a torch.nn.Module, and is a {type(net).__name__}."
            )
        model = ModuleLM(net, shape, code)
        if not any(weight.requires_grad for weight in net.parameters()):
            raise refusal(model, "has no parameters to train.")
        if any(map(nn.parameter.is_lazy, net.parameters())):  # which get their shapes from a first call
            model.eval().logits(made_up_rows(model, 2, 2))
    for tensor in (*net.parameters(), *net.buffers()):
        tensor.data = tensor.data.contiguous()  # as safetensors needs them
    return model.cpu().train()


def build_module(config: TrainConfig, vocab_size: int, longest: int) -> ModuleLM:
    code = config.code()
    shape = ModuleConfig(vocab_size)
    model = fresh_module(config, shape, code)
    spare = fresh_module(config, shape, code)
    if not all(map(torch.equal, model.state_dict().values(), spare.state_dict().values())):
        raise refusal(
            model, "starts with other weights each time. Draw them from torch, which the seed rules."
        )
    shape.by_vocabulary = _by_vocabulary(config, model)
    length = 1 + (longest or SHORT)
    with torch.random.fork_rng(devices=[]):
        check_module(spare, length)
        find_parts(spare, min(SHORT, length))
        shape.max_position_embeddings = find_limit(spare, length)
    if _shapes(spare) != _shapes(model):
        raise refusal(model, "resizes a buffer as it reads. Register that one with persistent=False.")
    return model


def _shapes(model: ModuleLM) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in model.state_dict().items()}


def _by_vocabulary(config: TrainConfig, model: ModuleLM) -> dict[str, list[int]]:
    size = model.config.vocab_size
    try:
        larger = fresh_module(config, ModuleConfig(size + MORE_TOKENS), model.code)
    except TrainerError:  # it is written for this one vocabulary, so the sizes themselves have to tell
        shapes = {
            name: tensor.shape for name, tensor in model.net.state_dict().items() if size in tensor.shape
        }
        return {name: [axis for axis, n in enumerate(shape) if n == size] for name, shape in shapes.items()}
    return growing_axes(model.net, larger.net)

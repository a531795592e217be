"""Finds a module's embeddings, layers and output layer, by watching it read a few rows."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...errors import TrainerError
from .checks import made_up_rows, same_numbers, seeded
from .wrapper import ModuleLM, first_of

_ROOM = 512  # tokens past the longest row. A module that reads so many is taken to have no limit.


class _Call(NamedTuple):
    inputs: tuple[Any, ...]
    output: Any


def _calls(model: ModuleLM, ids: Tensor) -> dict[str, list[_Call]]:
    """For each part, in the order in which they first finish."""
    calls = defaultdict[str, list[_Call]](list)

    def keep(name: str, part: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        calls[name].append(_Call(inputs, first_of(output)))

    with ExitStack() as hooks:
        for name, part in model.net.named_modules():
            if name and not isinstance(part, torch.jit.ScriptModule):
                hooks.enter_context(part.register_forward_hook(partial(keep, name)))
        model.logits(ids)
    return calls


def _candidates(part: nn.Module, prefix: str, tables: list[str], listed: bool = False) -> Iterator[str]:
    """A module's parts that have weights. A list stands for its members, and no table is a layer."""
    for name, child in part.named_children():
        path = f"{prefix}{name}"
        is_list = isinstance(child, nn.ModuleList | nn.ModuleDict | nn.TransformerEncoder)
        is_list |= isinstance(child, nn.Sequential) and not listed
        if is_list or any(table.startswith(f"{path}.") for table in tables):
            yield from _candidates(child, f"{path}.", tables, is_list)
        elif list(child.parameters()) and not isinstance(child, nn.Embedding):
            yield path


@torch.no_grad()
def find_parts(model: ModuleLM, length: int) -> None:
    """Fill in its config. Two shapes are tried, since a width may happen to equal a length."""
    config = model.config
    batches = [made_up_rows(model, 3, length), made_up_rows(model, 2, max(1, length - 1))]
    passes = [_calls(model.eval(), ids) for ids in batches]

    def has_a_vector_a_token(name: str) -> bool:
        for ids, calls in zip(batches, passes, strict=True):
            output = calls[name][0].output if len(calls.get(name, ())) == 1 else None
            if not (isinstance(output, Tensor) and output.is_floating_point()):
                return False
            if output.shape[:-1] != ids.shape:
                return False
        return True

    def looks_up_tokens(name: str) -> bool:
        inputs = passes[0][name][0].inputs
        part = model.net.get_submodule(name)
        is_table = isinstance(part, nn.Embedding) and part.num_embeddings == config.vocab_size
        return is_table and len(inputs) == 1 and torch.equal(inputs[0], batches[0])

    candidates = set(_candidates(model.net, "", list(config.by_vocabulary)))
    in_order = list(filter(has_a_vector_a_token, passes[0]))
    config.embedding = next(filter(looks_up_tokens, in_order), None)
    config.layers = [name for name in in_order if name in candidates]
    linear = [name for name in in_order if type(model.net.get_submodule(name)) is nn.Linear]
    if linear and _is_plain_output(model, model.net.get_submodule(linear[-1]), batches[0]):
        config.output = linear[-1]


@contextmanager
def giving(layer: Any, forward: Any) -> Iterator[None]:
    layer.forward = forward
    try:
        yield
    finally:
        del layer.forward


def _is_plain_output(model: ModuleLM, layer: Any, ids: Tensor) -> bool:
    """Whether the module returns that layer's result untouched, whatever its width and values."""
    marked = torch.linspace(-100, 100, ids.numel() * layer.in_features).view(*ids.shape, -1)
    for training in (True, False):
        try:
            with giving(layer, lambda x: marked.clone()):
                if not torch.equal(seeded(model.train(training), ids), marked):
                    return False
        except TrainerError:
            return False
        with giving(layer, lambda x: x):
            vectors = seeded(model, ids)
        if not same_numbers(layer(vectors), seeded(model, ids)):
            return False
    return True


@torch.no_grad()
def find_limit(model: ModuleLM, known: int) -> int | None:
    """The most tokens that it reads, given that it reads `known`. A table of positions has an end."""

    def reads(length: int) -> bool:
        try:
            return model.eval().logits(made_up_rows(model, 1, length)).shape[1] == length
        except TrainerError:
            return False

    if reads(known + _ROOM):
        return None
    return known + bisect_left(range(known + 1, known + _ROOM), True, key=lambda length: not reads(length))

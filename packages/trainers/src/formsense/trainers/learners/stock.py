"""The one adapter for any `transformers` language model, causal or masked."""

import itertools
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ..data.batching import Batch, Layout
from ..data.vocabulary import PAD
from ..devices import own_random_numbers
from ..models.behaviour import UNPADDED
from ..models.portable.formsense_base import CACHE
from .drawing import draw_rows, pick

_CACHED_NUMBERS = 1 << 28  # the keys and values held while sampling: 1 GB
_plain_heads: WeakKeyDictionary[nn.Module, bool] = WeakKeyDictionary()


class Stock:
    def __init__(self, model: Any) -> None:
        self.model = model

    def layout(self, device: torch.device) -> Layout:
        if getattr(self.model.config, UNPADDED, False):
            return "unpadded"
        # Not every architecture can keep apart the sentences that share a row, so none is packed.
        return "few-blocks" if device.type == "cpu" else "one-block"

    def outputs(self, batch: Batch) -> tuple[Tensor, nn.Linear | None]:
        def logits(ids: Tensor) -> Tensor:
            # Padding is on the right, where only a masked model could see it.
            options = {"attention_mask": (ids != PAD).long()} if batch.masked else {"use_cache": False}
            return self.model(input_ids=ids, **options).logits.flatten(0, 1)

        sizes = [rows * length for rows, length in batch.shapes]
        blocks = [ids.view(shape) for ids, shape in zip(batch.tokens.split(sizes), batch.shapes, strict=True)]
        if self.model not in _plain_heads:
            _plain_heads[self.model] = _has_plain_head(self.model)
        if not _plain_heads[self.model]:
            return torch.cat(list(map(logits, blocks))), None
        # The head is left to our loss, which never holds all the logits at once.
        head = self.model.get_output_embeddings()
        head.forward = lambda x: x
        try:
            return torch.cat(list(map(logits, blocks))), head
        finally:
            del head.forward

    def sample(
        self, count: int, max_tokens: int, generator: torch.Generator, ends: tuple[int, int]
    ) -> list[list[int]]:
        model = self.model

        def step(tokens: Tensor, cache: Any) -> tuple[Tensor, Any]:
            inputs = {"input_ids": tokens} if cache is None else {"input_ids": tokens[:, -1:], CACHE: cache}
            out = model(**inputs, attention_mask=torch.ones_like(tokens), use_cache=True)
            # A model whose cache cannot drop rows reads the whole prefix again.
            cache = out[CACHE] if hasattr(out.get(CACHE), "reorder_cache") else None
            return pick(out.logits[:, -1].float().softmax(1), generator), cache

        per_token = 2 * model.get_input_embeddings().weight.shape[1] * max(1, len(self.sites()))
        together = max(1, min(1000, _CACHED_NUMBERS // (per_token * (max_tokens + 1))))
        return draw_rows(step, count, together, max_tokens, ends, model.device)

    def sites(self) -> dict[str, nn.Module]:
        depth = getattr(self.model.config, "num_hidden_layers", None)
        # ALBERT has fewer modules than layers, and applies each several times running.
        modules = getattr(self.model.config, "num_hidden_groups", depth)
        for name, stack in self.model.named_modules():
            if isinstance(stack, nn.ModuleList) and len(stack) == modules:
                layers = _in_turns(stack, depth) if depth and depth != modules else stack
                return {f"{name}.{index}": layer for index, layer in enumerate(layers)}
        return {}


def _in_turns(stack: nn.ModuleList, depth: int) -> list[nn.Module]:
    applied = [stack[index * len(stack) // depth] for index in range(depth)]
    return [
        _Turn(each, applied[:index].count(each), applied.count(each)) for index, each in enumerate(applied)
    ]


class _Turn(nn.Module):
    """One of the times that a shared module is applied in a pass, to be hooked as a layer of its own."""

    def __init__(self, shared: nn.Module, turn: int, turns: int) -> None:
        super().__init__()
        self.shared = shared
        self.turn = turn
        self.turns = turns

    def register_forward_hook(self, hook: Any, **options: Any) -> Any:
        calls = itertools.count()

        def in_turn(*call: Any) -> Any:
            return hook(*call) if next(calls) % self.turns == self.turn else None

        return self.shared.register_forward_hook(in_turn, **options)


@torch.no_grad()
def _has_plain_head(model: Any) -> bool:
    """Whether the logits are a linear layer's output as it is. Some models scale or cap it."""
    head, device = model.get_output_embeddings(), model.device
    if type(head) is not nn.Linear:
        return False
    # One column too many, so that a bias which is added afterwards shows even while it is all zeros.
    marked = torch.linspace(-100, 100, 2 * (head.out_features + 1), device=device).view(1, 2, -1)
    # Dropout must draw the same numbers whether or not this came first.
    with (
        own_random_numbers(device),
        head.register_forward_hook(lambda *_: marked.clone()),
    ):
        try:
            return torch.equal(model(input_ids=marked.new_ones(1, 2).long()).logits, marked)
        except RuntimeError:
            return False

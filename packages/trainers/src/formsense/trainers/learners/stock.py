"""The one adapter for any `transformers` language model, causal or masked."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data.batching import Batch, Layout
from ..data.vocabulary import PAD
from ..models.portable.formsense_base import CACHE
from ..models.stock import context_length
from .drawing import draw_rows, pick
from .output_loss import summed_cross_entropy

_CACHED_NUMBERS = 1 << 28  # the keys and values held while sampling: 1 GB
_ends_in_head: WeakKeyDictionary[nn.Module, bool] = WeakKeyDictionary()


class Stock:
    def __init__(self, model: Any) -> None:
        self.model = model

    def layout(self, device: torch.device) -> Layout:
        # Not every architecture can keep apart the sentences that share a row, so none is packed.
        return "few-blocks" if device.type == "cpu" else "one-block"

    def summed_loss(self, batch: Batch) -> Tensor:
        sizes = [rows * length for rows, length in batch.shapes]
        blocks = [ids.view(shape) for ids, shape in zip(batch.tokens.split(sizes), batch.shapes, strict=True)]
        # Padding is on the right, where only a masked model could see it.
        inputs = [
            {"input_ids": ids, "attention_mask": (ids != PAD).long()}
            if batch.masked
            else {"input_ids": ids, "use_cache": False}
            for ids in blocks
        ]
        if not self._ends_in_head():
            logits = torch.cat([self.model(**each).logits.flatten(0, 1) for each in inputs])
            return F.cross_entropy(logits.float(), batch.targets, reduction="sum")
        # The head is left to our loss, which never holds all the logits at once.
        head = self.model.get_output_embeddings()
        head.forward = lambda x: x
        try:
            x = torch.cat([self.model(**each).logits.flatten(0, 1) for each in inputs])
        finally:
            del head.forward
        return summed_cross_entropy(x, head, batch.targets)

    def _ends_in_head(self) -> bool:
        """Whether the logits are a linear layer's output as it is. Some models scale or cap it."""
        if self.model not in _ends_in_head:
            head, found = self.model.get_output_embeddings(), False
            if type(head) is nn.Linear:
                marked = torch.linspace(-100, 100, 2 * head.out_features, device=self.model.device).view(
                    1, 2, -1
                )
                gpus = [] if self.model.device.type == "cpu" else [self.model.device]
                with (
                    head.register_forward_hook(lambda *_: marked.clone()),
                    torch.no_grad(),
                    torch.random.fork_rng(gpus),
                ):
                    found = torch.equal(self.model(input_ids=marked.new_ones(1, 2).long()).logits, marked)
            _ends_in_head[self.model] = found
        return _ends_in_head[self.model]

    def sample(
        self, count: int, max_tokens: int, generator: torch.Generator, ends: tuple[int, int]
    ) -> list[list[int]]:
        model = self.model

        def step(tokens: Tensor, cache: Any) -> tuple[Tensor, Any]:
            # A model whose cache is of some other kind reads the whole prefix again.
            inputs = {"input_ids": tokens} if cache is None else {"input_ids": tokens[:, -1:], CACHE: cache}
            out = model(**inputs, attention_mask=torch.ones_like(tokens), use_cache=True)
            cache = out.get(CACHE)
            return pick(out.logits[:, -1].float().softmax(1), generator), cache if hasattr(
                cache, "reorder_cache"
            ) else None

        width = model.get_input_embeddings().weight.shape[1]
        held = (
            2
            * width
            * max(1, len(self.sites()))
            * min(max_tokens + 1, context_length(model) or max_tokens + 1)
        )
        return draw_rows(
            step, count, max(1, min(1000, _CACHED_NUMBERS // held)), max_tokens, ends, model.device
        )

    def sites(self) -> dict[str, nn.Module]:
        depth = getattr(self.model.config, "num_hidden_layers", None)
        for name, module in self.model.named_modules():
            if isinstance(module, nn.ModuleList) and len(module) == depth:
                return {f"{name}.{index}": layer for index, layer in enumerate(module)}
        return {}

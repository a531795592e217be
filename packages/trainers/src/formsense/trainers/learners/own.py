"""The fast path of our own language models: all of a batch's tokens as one flat matrix."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import DynamicCache

from ..data.batching import Batch, Layout
from ..kernels.block_attention import BlockAttention, Blocks
from ..kernels.convolution import convolved, reach
from ..kernels.elman import elman
from ..kernels.gru import by_place, gru
from ..kernels.products import ROW_MULTIPLE
from ..models.portable import formsense_layers as layers
from ..models.portable.formsense_recurrent import GruLM, LstmLM, RnnLM
from .drawing import Drawer, draw_rows

_SAMPLED_TOGETHER = 1000


class Own:
    def __init__(self, model: Any) -> None:
        self.model, self.recurrent = model, isinstance(model, LstmLM)

    def layout(self, device: torch.device) -> Layout:
        if device.type == "cpu" and isinstance(self.model, GruLM | RnnLM):
            return "unpadded"
        if device.type == "cpu":
            return "tiers" if self.recurrent else "blocks"
        return "padded" if self.recurrent else "packed"

    def outputs(self, batch: Batch) -> tuple[Tensor, nn.Linear | None]:
        return (recurrent_outputs if self.recurrent else transformer_outputs)(
            self.model, batch
        ), self.model.output

    def sample(
        self, count: int, max_tokens: int, generator: torch.Generator, ends: tuple[int, int]
    ) -> list[list[int]]:
        model, draw = self.model, Drawer(self.model.output, generator)

        def step(tokens: Tensor, cache: Any) -> tuple[Tensor, Any]:
            cache = DynamicCache() if cache is None else cache
            return draw(model.states(model.embedding(tokens[:, -1:]), None, cache)[-1][:, 0]), cache

        return draw_rows(step, count, _SAMPLED_TOGETHER, max_tokens, ends, model.device)

    def sites(self) -> dict[str, nn.Module]:
        return {f"layers.{index}": layer for index, layer in enumerate(self.model.layers)}


def recurrent_outputs(model: Any, batch: Batch) -> Tensor:
    if isinstance(model, GruLM | RnnLM) and batch.tokens.is_cpu:
        return _outputs_by_place(model, batch, gru if isinstance(model, GruLM) else elman)
    sizes = [rows * length for rows, length in batch.shapes]
    x = model.drop(model.embedding(batch.tokens), 0)
    for done, layer in enumerate(model.layers, 1):
        plain: Any = next(kind for kind in (nn.LSTM, nn.GRU, nn.RNN) if isinstance(layer, kind))
        blocks = zip(x.split(sizes), batch.shapes, strict=True)
        with torch.autocast("cpu", enabled=False):  # a cell's state is a running sum, which needs float32
            out = [plain.forward(layer, block.view(*shape, -1))[0].flatten(0, 1) for block, shape in blocks]
        x = model.drop(torch.cat(out), done)
    return x


def _outputs_by_place(model: Any, batch: Batch, kernel: Callable[..., Tensor]) -> Tensor:
    places = by_place(batch.shapes)
    x = model.drop(model.embedding(batch.tokens[places.order]), 0)
    for done, layer in enumerate(model.layers, 1):
        with torch.autocast("cpu", enabled=False):
            x = model.drop(kernel(layer, x, places), done)
    return x.index_select(0, places.order.argsort())


def transformer_outputs(model: Any, batch: Batch) -> Tensor:
    rate, width, heads = model.rate, batch.shapes[0][1], model.config.num_attention_heads
    tokens, positions = batch.tokens, batch.positions
    scores = heads * sum(rows * length**2 for rows, length in batch.shapes)
    quick = tokens.is_cpu and not batch.packed and scores <= layers._MOST_SCORES
    if quick:
        blocks = Blocks(batch.shapes, heads)
        tokens, positions = (F.pad(each, (0, -len(each) % ROW_MULTIPLE)) for each in (tokens, positions))
    reached = reach(positions, model.config.convolution)

    def convolve(number: int, x: Tensor) -> Tensor:
        return convolved(x, model.convolutions[number].weight, reached)

    if model.draws_offsets:
        first_of_row = torch.arange(len(positions), device=positions.device) - positions
        positions = positions + model.offsets(len(positions))[first_of_row]
    x = model.placed(model.embedding(tokens), positions, width)
    for layer, extras in zip(model.layers, model.extras(positions, convolve), strict=True):
        projected = layer.begin(x, extras)
        if quick:
            attended = BlockAttention.apply(projected, blocks, rate)
        else:
            attended = _attend(layer.self_attn, projected, batch, rate)
        x = layer.finish(x, attended, rate, extras)
    return x[: len(batch.tokens)]


def _attend(attention: nn.MultiheadAttention, projected: Tensor, batch: Batch, rate: float) -> Tensor:
    """For a GPU, and for sentences so long that their attention weights cannot all be kept."""
    visible, width, attended = None, batch.shapes[0][1], []
    if batch.packed:
        # A token sees as many places back as it is far from the start of its own sentence.
        columns = torch.arange(width, device=projected.device)
        distance = columns[:, None] - columns
        visible = (distance >= 0) & (distance <= batch.positions.view(-1, 1, width, 1))
    blocks = projected.split([rows * length for rows, length in batch.shapes])
    for block, shape in zip(blocks, batch.shapes, strict=True):
        q, k, v = layers.split_heads(attention, block.view(*shape, -1))
        attended.append(layers.attend(q, k, v, rate, causal=not batch.packed, visible=visible).flatten(0, 1))
    return torch.cat(attended)

"""The arithmetic of a post-norm Transformer, over the weights of PyTorch's own layers.

PyTorch's `forward` methods keep no cache and are slow on short sentences. The tests hold ours equal to them.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

_LEVELS = 1 << 16
_MOST_SCORES = 1 << 25  # attention weights that a layer may hold at once on a CPU: 128 MB
_MANY_ROWS, _FEW_TOKENS = 64, 16


class Kernels(NamedTuple):
    linear: Callable[..., Tensor]
    transpose: Callable[[Tensor], Tensor]
    short_attention: Callable[..., Tensor]


def _unchanged(x: Tensor) -> Tensor:
    return x


class Extras(NamedTuple):
    """What a variant of the Transformer does within one layer."""

    before_attention: Callable[[Tensor], Tensor] = _unchanged
    after_projection: Callable[[Tensor], Tensor] = _unchanged  # to queries, keys and values side by side
    before_feed_forward: Callable[[Tensor], Tensor] = _unchanged


_PLAIN = Extras()


# Quicker routines for a CPU, which formsense puts here while it trains or scores a model.
QUICK: ContextVar[Kernels | None] = ContextVar("QUICK", default=None)


def _quick(x: Tensor) -> Kernels | None:
    return QUICK.get() if x.is_cpu and not torch.compiler.is_compiling() else None


def _dense(layer: nn.Linear, x: Tensor) -> Tensor:
    return quick.linear(x, layer.weight, layer.bias) if (quick := _quick(x)) else layer(x)


def dropout(x: Tensor, rate: float) -> Tensor:
    if not rate:
        return x
    if x.device.type != "cpu" or torch.compiler.is_compiling():
        return F.dropout(x, rate)
    return x * dropout_mask(x, rate)


def dropout_mask(x: Tensor, rate: float) -> Tensor:
    # On a CPU torch draws one slow random number per element. This takes four 16-bit draws from each
    # number of a faster generator, which is seeded from torch's so that `torch.manual_seed` still rules.
    generator = np.random.SFC64(int(torch.randint(1 << 62, ())))
    draws = generator.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
    dropped = round(rate * _LEVELS)
    mask = (draws >= dropped).astype(np.float32)
    mask *= _LEVELS / (_LEVELS - dropped)
    return torch.from_numpy(mask).view(x.shape).to(x.dtype)


def embedding_table(size: int, width: int) -> nn.Embedding:
    table = nn.Embedding(size, width)
    nn.init.uniform_(table.weight, -0.1, 0.1)
    return table


def project(attention: nn.MultiheadAttention, x: Tensor, first: int = 0, last: int = 3) -> Tensor:
    """Queries, keys and values side by side; `first` and `last` pick a range of the three."""
    linear = quick.linear if (quick := _quick(x)) else F.linear
    if (first, last) == (0, 3):
        return linear(x, attention.in_proj_weight, attention.in_proj_bias)
    part = slice(first * attention.embed_dim, last * attention.embed_dim)
    return linear(x, attention.in_proj_weight[part], attention.in_proj_bias[part])


def split_heads(attention: nn.MultiheadAttention, x: Tensor) -> tuple[Tensor, ...]:
    """From rows x length x (n * width) to n tensors of rows x heads x length x head width."""
    (rows, length), heads = x.shape[:2], (attention.num_heads, attention.head_dim)
    if (quick := _quick(x)) and rows >= _MANY_ROWS and length <= _FEW_TOKENS:
        # The rows run last in memory, by which `attend` knows to use `short_attention`.
        parts = quick.transpose(x.flatten(1)).view(length, -1, *heads, rows)
        return tuple(part.permute(3, 1, 0, 2) for part in parts.unbind(1))
    parts = x.view(rows, length, -1, *heads)
    return parts.permute(2, 0, 3, 1, 4).contiguous().unbind()


def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    rate: float,
    *,
    causal: bool = False,
    visible: Tensor | None = None,
    attentions: list[Tensor] | None = None,
) -> Tensor:
    """Attention with its heads joined again: rows x length x width. Its weights are added to `attentions`."""
    if attentions is None and (quick := _quick(q)) and q.stride(0) == k.stride(0) == 1:
        hidden = None if visible is None else ~visible.permute(3, 2, 1, 0)
        if causal:
            hidden = torch.ones(k.shape[2], q.shape[2], dtype=torch.bool).tril(-1)[:, :, None, None]
        out = quick.short_attention(*(each.permute(2, 1, 3, 0) for each in (q, k, v)), hidden, rate)
        return quick.transpose(out.flatten(0, 2)).view(len(q), q.shape[2], -1)
    per_query = k.shape[:3].numel()
    is_small = q.device.type == "cpu" and per_query * q.shape[2] <= _MOST_SCORES
    lacks_dropout = q.device.type == "mps" and rate > 0  # torch's kernel for an Apple GPU has none
    if attentions is not None or is_small or lacks_dropout:
        return _attend_plainly(q, k, v, rate, 0 if causal else None, visible, attentions)
    if q.device.type != "cpu" or not rate:
        return F.scaled_dot_product_attention(q, k, v, visible, rate, causal).transpose(1, 2).flatten(2)
    # The CPU's frugal kernel has no dropout. So take a few queries at a time, and again for the gradient.
    size, parts = max(1, _MOST_SCORES // 2 // per_query), []
    for start in range(0, q.shape[2], size):
        own = slice(start, start + size)
        seen = visible if visible is None or visible.shape[2] == 1 else visible[:, :, own]
        arguments = q[:, :, own], k, v, rate, start if causal else None, seen
        parts.append(checkpoint(_attend_plainly, *arguments, use_reentrant=False))
    return torch.cat(parts, dim=1)


def _attend_plainly(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    rate: float,
    first: int | None,
    visible: Tensor | None,
    attentions: list[Tensor] | None = None,
) -> Tensor:
    """`first` is the position of the first query, where none may see past its own."""
    # Keys run down the scores' columns, since a softmax over short rows leaves the vector units idle.
    scores = k @ (q * q.shape[-1] ** -0.5).mT
    if first is not None:
        scores = scores + scores.new_full(scores.shape[-2:], -math.inf).tril(-1 - first)
    if visible is not None:
        scores = scores.masked_fill(~visible.mT, -math.inf)
    weights = dropout(scores.softmax(-2), rate)
    if attentions is not None:
        attentions.append(weights.mT)
        weights = attentions[-1].mT  # so that a gradient reaches the tensor that the caller has
    out = v.mT @ weights
    return out.permute(0, 3, 1, 2).flatten(2)


def rows_last(heads: Tensor) -> Tensor:
    """From rows x heads x length x head width to length x heads x head width x rows."""
    return heads.permute(2, 1, 3, 0).contiguous()


def project_rows_last(attention: nn.MultiheadAttention, x: Tensor, parts: int) -> tuple[Tensor, ...]:
    """The first `parts` of query, key and value, for one token a row, already as `rows_last` has them."""
    size = parts * attention.embed_dim
    out = torch.addmm(attention.in_proj_bias[:size, None], attention.in_proj_weight[:size], x[:, 0].T)
    return out.view(parts, 1, attention.num_heads, attention.head_dim, -1).unbind()


def attend_rows_last(q: Tensor, k: Tensor, v: Tensor, rate: float, visible: Tensor | None = None) -> Tensor:
    """`attend` for one query and a few keys a row: long vector operations, not thousands of tiny products."""
    scores = (k * (q * q.shape[2] ** -0.5)).sum(2, keepdim=True)
    if visible is not None:
        scores = scores.masked_fill(~visible.permute(3, 1, 2, 0), -math.inf)
    return (dropout(scores.softmax(0), rate) * v).sum(0).flatten(0, 1).T.contiguous()[:, None]


def _feed_forward(layer: Any, x: Tensor, rate: float) -> Tensor:
    # A hook may have kept the first product, which must then not be changed in place.
    hidden = _dense(layer.linear1, x)
    hidden = hidden.relu() if layer.linear1._forward_hooks else hidden.relu_()
    return _dense(layer.linear2, dropout(hidden, rate))


class EncoderLayer(nn.TransformerEncoderLayer):
    def forward(  # type: ignore[override]
        self,
        x: Tensor,
        visible: Tensor | None = None,
        causal: bool = False,
        cache: Any = None,
        index: int = 0,
        attentions: list[Tensor] | None = None,
        extras: Extras = _PLAIN,
    ) -> Tensor:
        rate = self.dropout.p if self.training else 0.0
        q, k, v = split_heads(self.self_attn, self.begin(x, extras))
        if cache is not None:
            k, v = cache.update(k, v, index)
        attended = attend(q, k, v, rate, causal=causal, visible=visible, attentions=attentions)
        return self.finish(x, attended, rate, extras)

    def begin(self, x: Tensor, extras: Extras) -> Tensor:
        """Queries, keys and values side by side, for tokens in any layout."""
        return extras.after_projection(project(self.self_attn, extras.before_attention(x)))

    def finish(self, x: Tensor, attended: Tensor, rate: float, extras: Extras) -> Tensor:
        """All that follows the attention itself, which works on tokens in any layout."""
        x = self.norm1(x + dropout(_dense(self.self_attn.out_proj, attended), rate))
        return self.norm2(x + dropout(_feed_forward(self, extras.before_feed_forward(x), rate), rate))


# From a decoder layer's number, one of its attention modules and the input, to what was attended to.
Attention = Callable[[int, nn.MultiheadAttention, Tensor], Tensor]


class DecoderLayer(nn.TransformerDecoderLayer):
    def forward(self, x: Tensor, index: int, own: Attention, cross: Attention) -> Tensor:  # type: ignore[override]
        rate = self.dropout.p if self.training else 0.0
        x = self.norm1(x + dropout(_dense(self.self_attn.out_proj, own(index, self.self_attn, x)), rate))
        attended = cross(index, self.multihead_attn, x)
        x = self.norm2(x + dropout(_dense(self.multihead_attn.out_proj, attended), rate))
        return self.norm3(x + dropout(_feed_forward(self, x, rate), rate))

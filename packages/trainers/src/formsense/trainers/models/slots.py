"""An encoder-decoder Transformer with one output head for each position."""

from collections.abc import Callable
from dataclasses import field
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import Seq2SeqLMOutput

from ..data.rows import slot_offsets
from ..data.vocabulary import PAD
from ..errors import TrainerError
from . import layers
from .base import BaseModel
from .transformer import TransformerConfig, stack

# Each decoder layer's keys and values of the source, and which source places are not padding.
Memory = tuple[list[tuple[Tensor, ...]], Tensor | None]
# From a decoder layer's number, one of its attention modules and the input, to what was attended to.
Attention = Callable[[int, nn.MultiheadAttention, Tensor], Tensor]


class SlotsConfig(TransformerConfig):
    model_type = "formsense-slots"
    decoder_layers: int = 1
    max_position_embeddings: int = 128
    slots: list[dict[str, Any]] = field(default_factory=list)


def _position_table(length: int, width: int) -> nn.Parameter:
    """Learned positions. With sinusoids a small model takes several times as long to learn to copy."""
    return nn.Parameter(0.5 * torch.randn(length, width))


class SlotsModel(BaseModel):
    """Output words are numbered through all the slots in turn; `words` spells them."""

    config_class = SlotsConfig

    def __init__(self, config: SlotsConfig) -> None:
        super().__init__(config)
        self.offsets = slot_offsets(config.slots)
        self.words = [word for slot in config.slots for word in slot["words"]]
        width = config.hidden_size
        self.embedding = layers.embedding_table(config.vocab_size, width)
        self.positions = _position_table(config.max_position_embeddings, width)
        self.encoder = stack(nn.TransformerEncoderLayer, config.num_hidden_layers, config)
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder_embedding = layers.embedding_table(len(self.words) + 1, width)  # the last starts a row
        self.decoder_positions = _position_table(len(config.slots), width)
        self.decoder = stack(nn.TransformerDecoderLayer, config.decoder_layers, config)
        self.decoder_norm = nn.LayerNorm(width)
        self.heads = nn.ModuleList(nn.Linear(width, stop - start) for start, stop in pairwise(self.offsets))
        self.post_init()

    def embed_source(self, tokens: Tensor) -> Tensor:
        if tokens.shape[1] > len(self.positions):
            raise TrainerError(
                f"A source has {tokens.shape[1]} tokens, and the limit is {len(self.positions)}."
            )
        x = self.embedding(tokens) * self.config.hidden_size**0.5 + self.positions[: tokens.shape[1]]
        return layers.dropout(x, self.rate)

    def embed_output(self, words: Tensor, start: int = 0) -> Tensor:
        x = self.decoder_embedding(words) * self.config.hidden_size**0.5
        return layers.dropout(x + self.decoder_positions[start : start + words.shape[1]], self.rate)

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Memory:
        visible = None if attention_mask is None else attention_mask.bool()[:, None, None]
        x = self.embed_source(input_ids)
        for layer in self.encoder:
            q, k, v = layers.split_heads(layer.self_attn, layers.project(layer.self_attn, x))
            x = layers.finish_layer(layer, x, layers.attend(q, k, v, self.rate, visible=visible), self.rate)
        x = self.encoder_norm(x)
        crosses = [layer.multihead_attn for layer in self.decoder]
        return [layers.split_heads(cross, layers.project(cross, x, 1, 3)) for cross in crosses], visible

    def _decode(self, x: Tensor, own: Attention, cross: Attention) -> Tensor:
        rate = self.rate
        for i, layer in enumerate(self.decoder):
            x = layers.add_and_norm(
                x, layer.self_attn.out_proj(own(i, layer.self_attn, x)), layer.norm1, rate
            )
            attended = cross(i, layer.multihead_attn, x)
            x = layers.add_and_norm(x, layer.multihead_attn.out_proj(attended), layer.norm2, rate)
            x = layers.add_and_norm(x, layers.feed_forward(layer, x, rate), layer.norm3, rate)
        return self.decoder_norm(x)

    def forced_logits(self, memory: Memory, target: Tensor) -> Tensor:
        """Every word's logit, rows x words, each slot having seen the target's earlier slots."""
        sources, visible = memory

        def own(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            q, k, v = layers.split_heads(attention, layers.project(attention, x))
            return layers.attend(q, k, v, self.rate, causal=True)

        def cross(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            (q,), (k, v) = layers.split_heads(attention, layers.project(attention, x, 0, 1)), sources[i]
            return layers.attend(q, k, v, self.rate, visible=visible)

        previous = F.pad(target[:, :-1], (1, 0), value=len(self.words))
        x = self._decode(self.embed_output(previous), own, cross)
        return torch.cat([head(state) for head, state in zip(self.heads, x.unbind(1), strict=True)], dim=1)

    def greedy(self, memory: Memory) -> Tensor:
        """The best word for each slot in turn, rows x slots, with no sight of the target."""
        sources = [[layers.rows_last(part) for part in pair] for pair in memory[0]]
        caches: list[layers.Cache] = [[] for _ in self.decoder]

        def own(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            q, k, v = layers.project_rows_last(attention, x, 3)
            if caches[i]:
                k, v = torch.cat((caches[i][0], k)), torch.cat((caches[i][1], v))
            caches[i] = [k, v]
            return layers.attend_rows_last(q, k, v, self.rate)

        def cross(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            (q,), (k, v) = layers.project_rows_last(attention, x, 1), sources[i]
            return layers.attend_rows_last(q, k, v, self.rate, memory[1])

        chosen = [torch.full((sources[0][0].shape[-1], 1), len(self.words), device=self.device)]
        for k, head in enumerate(self.heads):
            x = self._decode(self.embed_output(chosen[-1], k), own, cross)
            chosen.append(head(x).argmax(-1) + self.offsets[k])
        return torch.cat(chosen[1:], dim=1)

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, target: Tensor | None = None
    ) -> Seq2SeqLMOutput:
        """Logits given `target`, or given the model's own greedy choices without it."""
        memory = self.encode(input_ids, input_ids != PAD if attention_mask is None else attention_mask)
        logits: Any = self.forced_logits(memory, self.greedy(memory) if target is None else target)
        return Seq2SeqLMOutput(logits=logits)

    @torch.no_grad()
    def produce(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> list[str]:
        """Each row's output as text."""
        memory = self.encode(input_ids, input_ids != PAD if attention_mask is None else attention_mask)
        return [" ".join(self.words[i] for i in row) for row in self.greedy(memory).tolist()]

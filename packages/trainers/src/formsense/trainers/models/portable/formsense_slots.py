"""An encoder-decoder Transformer with one output head for each position."""

from dataclasses import field
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import Seq2SeqLMOutput

from .formsense_base import BaseModel
from .formsense_layers import (
    DecoderLayer,
    EncoderLayer,
    attend,
    attend_rows_last,
    dropout,
    embedding_table,
    project,
    project_rows_last,
    rows_last,
    split_heads,
)
from .formsense_transformer import LayersConfig, stack

# Each decoder layer's keys and values of the source, and which source places are not padding.
Memory = tuple[list[tuple[Tensor, ...]], Tensor | None]
# Tensors that a caller wants to see, by their names in `Seq2SeqLMOutput`.
Kept = dict[str, list[Tensor]]


class SlotsConfig(LayersConfig):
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
        self.offsets = [0, *accumulate(len(slot["words"]) for slot in config.slots)]
        self.words = [word for slot in config.slots for word in slot["words"]]
        width = config.hidden_size
        self.embedding = embedding_table(config.vocab_size, width)
        self.positions = _position_table(config.max_position_embeddings, width)
        self.encoder = stack(EncoderLayer, config.num_hidden_layers, config)
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder_embedding = embedding_table(len(self.words) + 1, width)  # the last starts a row
        self.decoder_positions = _position_table(len(config.slots), width)
        self.decoder = stack(DecoderLayer, config.decoder_layers, config)
        self.decoder_norm = nn.LayerNorm(width)
        self.heads = nn.ModuleList(nn.Linear(width, stop - start) for start, stop in pairwise(self.offsets))
        self.post_init()

    def embed_source(self, vectors: Tensor) -> Tensor:
        if (length := vectors.shape[1]) > len(self.positions):
            raise self.error(f"A source has {length} tokens, and the limit is {len(self.positions)}.")
        return dropout(vectors * self.config.hidden_size**0.5 + self.positions[:length], self.rate)

    def embed_output(self, words: Tensor, start: int = 0) -> Tensor:
        x = self.decoder_embedding(words) * self.config.hidden_size**0.5
        return dropout(x + self.decoder_positions[start : start + words.shape[1]], self.rate)

    def encode(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> Memory:
        return self._encode(self.embedding(input_ids), attention_mask, {})

    def _encode(self, vectors: Tensor, attention_mask: Tensor | None, kept: Kept) -> Memory:
        visible = None if attention_mask is None else attention_mask.bool()[:, None, None]
        states = kept.get("encoder_hidden_states", [])
        states.append(self.embed_source(vectors))
        for layer in self.encoder:
            states.append(layer(states[-1], visible, attentions=kept.get("encoder_attentions")))
        x = self.encoder_norm(states[-1])
        crosses = [layer.multihead_attn for layer in self.decoder]
        return [split_heads(cross, project(cross, x, 1, 3)) for cross in crosses], visible

    def forced_logits(self, memory: Memory, target: Tensor, kept: Kept | None = None) -> Tensor:
        """Every word's logit, rows x words, each slot having seen the target's earlier slots."""
        (sources, visible), keep = memory, (kept or {}).get

        def own(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            q, k, v = split_heads(attention, project(attention, x))
            return attend(q, k, v, self.rate, causal=True, attentions=keep("decoder_attentions"))

        def cross(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            (q,), (k, v) = split_heads(attention, project(attention, x, 0, 1)), sources[i]
            return attend(q, k, v, self.rate, visible=visible, attentions=keep("cross_attentions"))

        states = keep("decoder_hidden_states", [])
        states.append(self.embed_output(F.pad(target[:, :-1], (1, 0), value=len(self.words))))
        for i, layer in enumerate(self.decoder):
            states.append(layer(states[-1], i, own, cross))
        x = self.decoder_norm(states[-1])
        return torch.cat([head(state) for head, state in zip(self.heads, x.unbind(1), strict=True)], dim=1)

    def greedy(self, memory: Memory) -> Tensor:
        """The best word for each slot in turn, rows x slots, with no sight of the target."""
        sources = [[rows_last(part) for part in pair] for pair in memory[0]]
        caches: list[list[Tensor]] = [[] for _ in self.decoder]

        def own(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            q, k, v = project_rows_last(attention, x, 3)
            if caches[i]:
                k, v = torch.cat((caches[i][0], k)), torch.cat((caches[i][1], v))
            caches[i] = [k, v]
            return attend_rows_last(q, k, v, self.rate)

        def cross(i: int, attention: nn.MultiheadAttention, x: Tensor) -> Tensor:
            (q,), (k, v) = project_rows_last(attention, x, 1), sources[i]
            return attend_rows_last(q, k, v, self.rate, memory[1])

        chosen = [torch.full((sources[0][0].shape[-1], 1), len(self.words), device=self.device)]
        for k, head in enumerate(self.heads):
            x = self.embed_output(chosen[-1], k)
            for i, layer in enumerate(self.decoder):
                x = layer(x, i, own, cross)
            chosen.append(head(self.decoder_norm(x)).argmax(-1) + self.offsets[k])
        return torch.cat(chosen[1:], dim=1)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        target: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool = False,
        output_attentions: bool = False,
    ) -> Seq2SeqLMOutput:
        """Logits given `target`, or given the model's own greedy choices without it."""
        if attention_mask is None and input_ids is not None:
            attention_mask = input_ids != self.config.pad_token_id
        kept: Kept = {}
        if output_hidden_states:
            kept |= {"encoder_hidden_states": [], "decoder_hidden_states": []}
        if output_attentions:
            kept |= {"encoder_attentions": [], "decoder_attentions": [], "cross_attentions": []}
        memory = self._encode(self.vectors(input_ids, inputs_embeds), attention_mask, kept)
        logits: Any = self.forced_logits(memory, self.greedy(memory) if target is None else target, kept)
        shown: dict[str, Any] = {name: tuple(tensors) for name, tensors in kept.items()}
        return Seq2SeqLMOutput(logits=logits, **shown)

    @torch.no_grad()
    def produce(self, input_ids: Tensor, attention_mask: Tensor | None = None) -> list[str]:
        """Each row's output as text."""
        real = input_ids != self.config.pad_token_id if attention_mask is None else attention_mask
        memory = self.encode(input_ids, real)
        return [" ".join(self.words[i] for i in row) for row in self.greedy(memory).tolist()]

"""What `transformers` needs of our models."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutput

from ..data.batching import IGNORED, Batch
from ..data.vocabulary import BOS, EOS, PAD
from ..errors import TrainerError
from ..files import FORMAT_VERSION
from .layers import Cache


class BaseConfig(PreTrainedConfig):
    format_version: int = FORMAT_VERSION
    vocab_size: int = 5023
    hidden_size: int = 32
    num_hidden_layers: int = 4
    dropout: float = 0.0
    pad_token_id: int = PAD
    bos_token_id: int = BOS
    eos_token_id: int = EOS
    tie_word_embeddings: bool = False


class BaseModel(PreTrainedModel):
    embedding: nn.Embedding

    def __init__(self, config: BaseConfig) -> None:
        if config.format_version > FORMAT_VERSION:
            raise TrainerError(
                f"config.json has format_version {config.format_version}. Upgrade formsense-trainers."
            )
        super().__init__(config)

    def _init_weights(self, module: nn.Module) -> None:
        """Keep the constructors' initial weights, which `post_init` would redraw at std 0.02."""

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    @property
    def rate(self) -> float:
        """The dropout rate now in force."""
        return self.config.dropout if self.training else 0.0


class CausalLM(BaseModel, GenerationMixin):
    """A language model. Subclasses give `states` for whole sentences and `step` for one more token."""

    output: nn.Linear

    def __init__(self, config: BaseConfig) -> None:
        super().__init__(config)
        self.generation_config.use_cache = False

    def states(self, batch: Batch) -> list[Tensor]:
        """Each place's vector at the input and after every layer."""
        raise NotImplementedError

    def step(self, tokens: Tensor, position: int, caches: list[Cache]) -> Tensor:
        """The last layer's vector for one more token a row. Cached tensors have the rows first."""
        raise NotImplementedError

    def prepare_inputs_for_generation(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **_: Any
    ) -> dict[str, Any]:
        return {"input_ids": input_ids, "attention_mask": attention_mask, "logits_to_keep": 1}

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        # With a cache, `generate` feeds the model only the last token, and ours are not of its kind.
        return super().generate(*args, **kwargs | {"use_cache": False})

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        logits_to_keep: int = 0,
        return_dict: bool | None = None,
    ) -> CausalLMOutput:
        real = input_ids != PAD if attention_mask is None else attention_mask.bool()
        # Move each row's tokens to the left, where padding cannot reach them, and move the results back.
        order = (~real).to(torch.uint8).argsort(dim=1, stable=True)
        back = order.argsort(dim=1)[..., None]
        rows, width = input_ids.shape
        tokens = input_ids.gather(1, order).flatten()
        positions = torch.arange(width, device=tokens.device).repeat(rows)
        states = self.states(Batch(tokens, positions, tokens, ((rows, width),)))
        states = states if output_hidden_states else states[-1:]
        states = [state.view(rows, width, -1).take_along_dim(back, 1) for state in states]
        logits: Any = self.output(states[-1][:, -logits_to_keep:])
        loss: Any = None
        if labels is not None:
            targets = F.pad(
                labels[:, 1:].masked_fill(~(real[:, 1:] & real[:, :-1]), IGNORED), (0, 1), value=IGNORED
            )
            loss = F.cross_entropy(logits.flatten(0, 1), targets.flatten())
        hidden: Any = tuple(states) if output_hidden_states else None
        return CausalLMOutput(loss=loss, logits=logits, hidden_states=hidden)

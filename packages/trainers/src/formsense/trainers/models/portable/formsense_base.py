"""What `transformers` needs of formsense's models."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import DynamicCache, GenerationMixin, PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import CausalLMOutputWithPast

FORMAT_VERSION = 1
# Later releases of transformers 5 renamed `past_key_values`.
CACHE = "cache" if "cache" in CausalLMOutputWithPast.__dataclass_fields__ else "past_key_values"
_IGNORED = -100


class BaseConfig(PreTrainedConfig):
    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    vocab_size: int = 5023
    hidden_size: int = 32
    num_hidden_layers: int = 4
    dropout: float = 0.0
    pad_token_id: int = 0
    bos_token_id: int = 1
    eos_token_id: int = 2
    tie_word_embeddings: bool = False


class BaseModel(PreTrainedModel):
    _auto_class: Any = "AutoModel"  # which makes `save_pretrained` copy this code
    error: ClassVar[type[ValueError]] = ValueError  # formsense puts its own kind here
    embedding: nn.Embedding

    def __init__(self, config: BaseConfig) -> None:
        if config.format_version > FORMAT_VERSION:
            raise self.error(
                f"config.json has format_version {config.format_version}. Upgrade formsense-trainers."
            )
        name = f"{type(self).__module__.rpartition('.')[2]}.{type(self).__name__}"
        config.auto_map = getattr(config, "auto_map", {}) | {"AutoModel": name}
        super().__init__(config)

    def _init_weights(self, module: nn.Module) -> None:
        """Keep the constructors' initial weights, which `post_init` would redraw at std 0.02."""

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    @property
    def rate(self) -> float:
        """The dropout rate now in force."""
        return self.config.dropout if self.training else 0.0

    def vectors(self, input_ids: Tensor | None, inputs_embeds: Tensor | None) -> Tensor:
        if (input_ids is None) == (inputs_embeds is None):
            raise self.error("Give either input_ids or inputs_embeds.")
        return self.embedding(input_ids) if inputs_embeds is None else inputs_embeds


class CausalLM(BaseModel, GenerationMixin):
    """A language model. Each of its `layers` takes and returns a tensor of rows x length x width."""

    _auto_class: Any = "AutoModelForCausalLM"
    output: nn.Linear

    def get_output_embeddings(self) -> nn.Linear:
        return self.output

    def states(
        self, vectors: Tensor, real: Tensor | None, cache: Any, attentions: list[Tensor] | None = None
    ) -> list[Tensor]:
        """Each place's vector at the input and after every layer.

        `real` is false at padding, over the cached places and the new ones. It is None if there is none.
        """
        raise NotImplementedError

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        output_hidden_states: bool | None = None,
        logits_to_keep: int = 0,
        return_dict: bool | None = None,
        inputs_embeds: Tensor | None = None,
        output_attentions: bool | None = None,
        use_cache: bool | None = None,
        cache: Any = None,
        past_key_values: Any = None,
    ) -> Any:
        vectors, cache = self.vectors(input_ids, inputs_embeds), past_key_values if cache is None else cache
        if cache is None and use_cache:
            cache = DynamicCache()
        past, length = 0 if cache is None else cache.get_seq_length(), vectors.shape[1]
        if attention_mask is not None:
            real = attention_mask.bool()
        elif input_ids is not None:
            real = F.pad(input_ids != self.config.pad_token_id, (past, 0), value=True)
        else:
            real = torch.ones(len(vectors), past + length, dtype=torch.bool, device=vectors.device)
        if real.shape != (len(vectors), past + length):
            raise self.error("attention_mask needs a column for each token, the cached ones included.")

        attentions: list[Tensor] | None = [] if self._wanted("attentions", output_attentions) else None
        states = self.states(vectors, None if real.all() else real, cache, attentions)
        outputs: dict[str, Any] = {"logits": self.output(states[-1][:, -logits_to_keep:]), CACHE: cache}
        if labels is not None:
            counted = real[:, past + 1 :] & real[:, past:-1]
            targets = F.pad(labels[:, 1:].masked_fill(~counted, _IGNORED), (0, 1), value=_IGNORED)
            outputs["loss"] = F.cross_entropy(outputs["logits"].flatten(0, 1), targets.flatten())
        if self._wanted("hidden_states", output_hidden_states):
            outputs["hidden_states"] = tuple(states)
        if attentions:
            outputs["attentions"] = tuple(attentions)
        result = CausalLMOutputWithPast(**outputs)
        return result.to_tuple() if return_dict is False else result

    def _wanted(self, name: str, asked: bool | None) -> bool:
        return getattr(self.config, f"output_{name}") if asked is None else asked

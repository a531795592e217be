"""The model that the loop and the instruments see."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import CausalLMOutput

from ...errors import NoSuchPart, TrainerError
from ...users_code.reading import Code
from ...users_code.running import running


@dataclass
class ModuleConfig:
    """What config.json holds. Parts go by their names in the user's module."""

    vocab_size: int
    max_position_embeddings: int | None = None  # the most tokens that it reads, if it has a limit
    by_vocabulary: dict[str, list[int]] = field(default_factory=dict)  # the axes that grow with it
    embedding: str | None = None
    layers: list[str] = field(default_factory=list)
    output: str | None = None  # a linear layer whose result the module returns as it is


def first_of(output: Any) -> Any:
    """A recurrent or attention layer gives a tuple, with each token's vector first."""
    return output[0] if isinstance(output, tuple) and output else output


class ModuleLM(nn.Module):
    """`net` is the user's module. Rows must be padded on the right, where no real token sees the padding."""

    def __init__(self, net: nn.Module, config: ModuleConfig, code: Code) -> None:
        super().__init__()
        self.net = net
        self.config = config
        self.code = code
        self.name_or_path = ""

    @property
    def device(self) -> torch.device:
        return next(self.net.parameters()).device

    @property
    def base_model(self) -> "ModuleLM":
        return self

    def num_parameters(self) -> int:
        return sum(weight.numel() for weight in self.parameters() if weight.requires_grad)

    def get_input_embeddings(self) -> Any:
        if self.config.embedding is None:
            raise NoSuchPart(
                f"{self.code.model} has no embeddings to read: it looks its tokens up in no nn.Embedding "
                "of vocab_size rows."
            )
        return self.net.get_submodule(self.config.embedding)

    def get_output_embeddings(self) -> Any:
        return None if self.config.output is None else self.net.get_submodule(self.config.output)

    def logits(self, ids: Tensor) -> Any:
        with running(self.code, f"on {len(ids)} × {ids.shape[1]} token ids"):
            return self.net(ids.clone(memory_format=torch.contiguous_format))  # which it may change in place

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        output_hidden_states: bool = False,
        use_cache: bool = False,
        logits_to_keep: int = 0,
    ) -> CausalLMOutput:
        """It has no cache, so `use_cache` changes nothing."""
        if attention_mask is not None and (attention_mask.long().diff() > 0).any():
            raise TrainerError(f"{self.code.model} takes no mask, so its rows must be padded on the right.")
        states: list[Any] = []
        with ExitStack() as hooks:
            for part in self._read_parts() if output_hidden_states else ():
                keep = part.register_forward_hook(lambda _, __, out: states.append(first_of(out).clone()))
                hooks.enter_context(keep)
            logits = self.logits(input_ids)
        return CausalLMOutput(logits=logits[:, -logits_to_keep:], hidden_states=tuple(states) or None)

    def _read_parts(self) -> list[nn.Module]:
        if not self.config.layers:
            raise NoSuchPart(
                f"{self.code.model} has no layers to read: none of its parts gives rows × length × width."
            )
        names = [self.config.embedding] if self.config.embedding else []
        return [self.net.get_submodule(name) for name in (*names, *self.config.layers)]

"""Sampling sentences from a causal language model."""

import logging
from dataclasses import dataclass

import torch

from ..errors import TrainerError
from ..learners import as_learner
from ..models.stock import context_length
from ..runs.module_files import Trust
from .opening import Source, opened_model
from .scoring import sentence_ends

log = logging.getLogger(__package__)


@dataclass(frozen=True)
class Samples:
    sentences: list[str]
    capped: list[bool]  # true where the length cap came before `<eos>`


def sample(
    run: Source,
    count: int = 1000,
    *,
    max_tokens: int = 500,
    seed: int = 0,
    trust_code: Trust = False,
    device: str = "auto",
) -> Samples:
    """Draw sentences from `<bos>` to `<eos>`, from the model's whole distribution at temperature 1.

    - `run`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `count`, `max_tokens`: how many sentences, and the length at which one is cut off.
    - `seed`: decides the draws.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the `sentences`, and for each whether it was `capped`.
    """
    if count < 1 or max_tokens < 1:
        raise TrainerError("count and max_tokens must be at least 1.")
    with opened_model(run, "causal", device=device, trust_code=trust_code) as opened, torch.inference_mode():
        if opened.labelled:
            raise TrainerError(
                f"Samples need a model of whole sentences, and {opened.name} was trained on sources and "
                "targets. It never learned to write a source."
            )
        if None in (ends := sentence_ends(opened)):
            raise TrainerError("The model's tokenizer has no end token, so no sample would end.")
        if max_tokens >= (limit := context_length(opened.model) or max_tokens + 1):
            max_tokens = limit - 1
            log.warning(
                "Note: samples stop at %d tokens, the most that %s can read.", max_tokens, opened.name
            )
        generator = torch.Generator(opened.model.device).manual_seed(seed)
        drawn = as_learner(opened.model).sample(count, max_tokens, generator, ends)
    return Samples(
        [opened.tokenizer.decode(ids[:max_tokens]) for ids in drawn], [len(ids) > max_tokens for ids in drawn]
    )

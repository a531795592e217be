"""Starts a run from the weights of an earlier one, its first stage."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..config import TrainConfig
from ..data.corpus import Corpus
from ..errors import TrainerError
from ..files import digest
from ..models.growth import MORE_TOKENS, growing_axes
from ..models.stock import fresh_copy
from ..runs.folder import Run, open_run, read_finished, stored_settings
from ..sizing import sized
from ..stages import EMBEDDINGS, check_shapes, check_vocabulary

_SLOT_WORDS = ("decoder_embedding.", "heads.")


def take_weights(
    model: Any, config: TrainConfig, corpus: Corpus, folder: Path, embeddings: str
) -> dict[str, Any]:
    """Copy the best weights of the run in `folder` into an untrained model. Returns what records that."""
    if embeddings not in EMBEDDINGS:
        raise TrainerError(f"embeddings: {embeddings!r} is not one of {', '.join(EMBEDDINGS)}.")
    record, done = read_finished(folder)
    earlier = stored_settings(folder, record)
    earlier = earlier.model_copy(update={"parameters": None, **done.get("widths", {})})
    check_shapes(earlier, sized(config, corpus.extent(config.objective)))
    # The caller's own code opens it, since the shapes' check has found that to be the same.
    first = open_run(folder, device="cpu", trust_code=config.module and config.code())
    tokens = corpus.tokens_for(config.objective)
    start = {
        "run": record["id"],
        "weights": digest((folder / "model.safetensors").read_bytes())[:16],
        "steps": done["steps"],
        "best_step": done["best_step"],
        "embeddings": embeddings,
        "fresh_tokens": len(tokens),
        "fresh_share": 1.0,
    }
    if embeddings == "kept":
        fresh = check_vocabulary(first.tokens, corpus.token_counts())
        start |= {"fresh_tokens": len(fresh.tokens), "fresh_share": fresh.share}
        if corpus.slots != getattr(first.model.config, "slots", []):
            raise TrainerError(
                'The first stage has other slots, or other words in them. Use embeddings = "new".'
            )
    _copy(first, model, config, tokens, embeddings == "kept")
    return start | ({"start": record["start"]} if "start" in record else {})


def _by_vocabulary(model: Any, config: TrainConfig) -> dict[str, list[int]]:
    if config.module:
        return {f"net.{name}": axes for name, axes in model.config.by_vocabulary.items()}
    if config.own:
        return {name: [0] for name in ("embedding.weight", "output.weight", "output.bias")}
    shape = copy.deepcopy(model.config)
    shape.vocab_size += MORE_TOKENS
    return growing_axes(model, fresh_copy(shape, config))


@torch.no_grad()
def _copy(first: Run, model: Any, config: TrainConfig, tokens: list[str], kept: bool) -> None:
    learned = first.model.state_dict()
    by_vocabulary = _by_vocabulary(model, config)
    for name, weight in model.state_dict().items():
        is_of_words = name in by_vocabulary or (config.task == "slots" and name.startswith(_SLOT_WORDS))
        if is_of_words and not kept:
            continue
        if name not in learned:
            raise TrainerError(f"The first stage's weights do not fit: they lack {name}.")
        if name in by_vocabulary and tokens != first.tokens:
            _copy_by_spelling(name, learned[name], weight, by_vocabulary[name], first.tokens, tokens)
        elif learned[name].shape == weight.shape:
            weight.copy_(learned[name])
        elif config.module:
            raise TrainerError(f"The first stage's weights do not fit: {name} has another shape.")
        else:  # a table of positions, whose length follows the corpus
            shared = tuple(slice(min(sizes)) for sizes in zip(weight.shape, learned[name].shape, strict=True))
            weight[shared] = learned[name][shared]


def _copy_by_spelling(
    name: str, learned: Tensor, weight: Tensor, axes: list[int], known: list[str], tokens: list[str]
) -> None:
    old_ids = {token: place for place, token in enumerate(known)}
    shared = [place for place, token in enumerate(tokens) if token in old_ids]
    sources = [torch.arange(size) for size in weight.shape]
    targets = list(sources)
    for axis in axes:
        if (learned.shape[axis], weight.shape[axis]) != (len(known), len(tokens)):
            raise TrainerError(
                f"{name} grows with the vocabulary, but does not have one place for each token, so its "
                'weights cannot be matched by spelling. Use embeddings = "new".'
            )
        sources[axis] = torch.tensor([old_ids[tokens[place]] for place in shared])
        targets[axis] = torch.tensor(shared)
    weight[torch.meshgrid(*targets, indexing="ij")] = learned[torch.meshgrid(*sources, indexing="ij")]

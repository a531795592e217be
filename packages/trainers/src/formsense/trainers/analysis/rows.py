"""A causal model's answers to many rows at once: each token's loss, and what it writes after a source."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import DynamicCache

from ..data.batching import make_batch
from ..data.rows import Sentences
from ..data.vocabulary import BOS, EOS
from ..errors import TrainerError
from ..kernels import quick_layers
from ..kernels.output_loss import token_scores
from ..learners import as_learner
from ..learners.module import Module
from ..models.module.wrapper import ModuleLM
from ..models.portable.formsense_base import CausalLM
from ..models.stock import context_length
from ..tasks.language_model import SCORED_TOGETHER, predicted_tokens
from .opening import Opened
from .scoring import equal_length_batches

_DECODED_TOGETHER = 50_000  # tokens


class Forced(NamedTuple):
    """For each row, when every token is predicted from the right ones before it."""

    losses: list[np.ndarray]  # of each predicted token, the end included, in nats
    all_likeliest: np.ndarray  # whether each of those is the likeliest, so that decoding gives just them


def _chunks(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Of rows, the longest first."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, tokens // (1 + lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def _check_length(model: Any, longest: int) -> None:
    if longest > (limit := context_length(model) or longest):
        raise TrainerError(f"The longest row takes {longest} tokens, and the model reads up to {limit}.")


def _read(model: Any, sentences: Sentences, score: Callable[..., Any]) -> Iterator[tuple[np.ndarray, Any]]:
    """Some rows at a time, with what `score` makes of the model's outputs and the targets."""
    _check_length(model, 1 + sentences.lengths.max(initial=0))
    learner = as_learner(model)
    layout = learner.layout(model.device)
    for rows in _chunks(sentences.lengths, SCORED_TOGETHER):
        batch = make_batch(sentences, rows, "blocks" if layout == "packed" else layout).to(model.device)
        with quick_layers():
            scores = score(*learner.outputs(batch), batch.targets)
        yield rows, scores


@torch.no_grad()
def forced(model: Any, sentences: Sentences) -> Forced:
    counts = predicted_tokens(sentences, np.arange(len(sentences)))
    found = Forced([np.empty(0)] * len(sentences), np.zeros(len(sentences), bool))
    for rows, (losses, hits) in _read(model, sentences, token_scores):
        starts = np.cumsum(counts[rows]) - counts[rows]
        found.all_likeliest[rows] = np.add.reduceat(hits, starts) == counts[rows]
        for row, own in zip(rows, np.split(losses, starts[1:]), strict=True):
            found.losses[row] = own
    return found


def _probabilities(x: torch.Tensor, output: torch.nn.Linear | None, targets: torch.Tensor) -> np.ndarray:
    logits = x[targets >= 0] if output is None else output(x[targets >= 0])
    return logits.float().softmax(1).cpu().numpy()


@torch.no_grad()
def expected(model: Any, sentences: Sentences) -> list[np.ndarray]:
    """For each row, the probability of every token at each place where one is predicted."""
    counts = predicted_tokens(sentences, np.arange(len(sentences)))
    found = [np.empty(0)] * len(sentences)
    for rows, probabilities in _read(model, sentences, _probabilities):
        for row, own in zip(rows, np.split(probabilities, np.cumsum(counts[rows])[:-1]), strict=True):
            found[row] = own
    return found


@torch.no_grad()
def greedy(opened: Opened, prompts: Sequence[Sequence[int]], most: np.ndarray) -> list[list[int]]:
    """The likeliest token at each step after the start and a prompt, up to the end or `most` tokens.

    An output also ends where the model has no position left to read it from.
    """
    model = opened.model
    lengths = np.array([1 + len(prompt) for prompt in prompts])
    outputs: list[list[int]] = [[] for _ in prompts]
    _check_length(model, lengths.max(initial=0))
    if limit := context_length(model):
        most = np.minimum(most, limit + 1 - lengths)
    is_own = isinstance(model, CausalLM | ModuleLM)
    chunks = _chunks(lengths + most, _DECODED_TOGETHER) if is_own else equal_length_batches(opened, lengths)
    for rows in chunks if len(prompts) else ():
        ids = np.full((len(rows), (lengths + most)[rows].max()), EOS)
        for place, row in enumerate(rows):
            ids[place, : lengths[row]] = BOS, *prompts[row]
        fill = _fill_in_step if is_own else _fill_stock
        filled = fill(model, torch.from_numpy(ids).to(model.device), lengths[rows], most[rows]).tolist()
        for row, own in zip(rows, filled, strict=True):
            written = own[lengths[row] : lengths[row] + most[row]]
            outputs[row] = written[: written.index(EOS)] if EOS in written else written
    return outputs


def _fill_in_step(model: Any, ids: torch.Tensor, given: np.ndarray, most: np.ndarray) -> torch.Tensor:
    """All rows step together, so none is padded. One that is still in its prompt takes the prompt's token."""
    starts = torch.from_numpy(given).to(ids.device)
    ends = torch.from_numpy(given + most).to(ids.device)
    alive = torch.arange(len(ids), device=ids.device)
    cache: Any = DynamicCache()
    for place in range(given.min(), ids.shape[1]):
        logits = _next_logits(model, ids[alive, :place], cache)
        is_free = place >= starts[alive]
        ids[alive, place] = logits.argmax(1).where(is_free, ids[alive, place])
        going = ((ids[alive, place] != EOS) & (place + 1 < ends[alive])).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(alive):
            alive = alive[going]
            cache.reorder_cache(going)
    return ids


def _next_logits(model: Any, ids: torch.Tensor, cache: Any) -> torch.Tensor:
    if isinstance(model, ModuleLM):
        return Module(model).next_logits(ids)
    states = model.states(model.embedding(ids[:, cache.get_seq_length() :]), None, cache)
    return model.output(states[-1][:, -1])


def _fill_stock(model: Any, ids: torch.Tensor, given: np.ndarray, most: np.ndarray) -> torch.Tensor:
    prompts = ids[:, : given[0]]
    return model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        do_sample=False,
        pad_token_id=EOS,
        max_new_tokens=int(most.max()),
    )

"""Minimal pairs: how often a causal language model finds the valid sentence the more probable."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch.nn import functional as F

from .. import hub
from ..data.pair_files import GROUPS, SENTENCES, read_pairs
from ..errors import TrainerError

_BATCH_LOGITS = 1 << 22
_BATCH_TOKENS = 2048
log = logging.getLogger(__package__)


@dataclass(frozen=True, kw_only=True)
class PairScores:
    """`accuracy` and `pairs` are by group: "all", and then such as "kind=operator". A tie counts half."""

    accuracy: dict[str, float]
    pairs: dict[str, int]
    margins: tuple[float, ...]  # for each pair, the good sentence's log-probability less the bad one's


def score_pairs(
    model: str | Path,
    pairs: str | Path | Iterable[Mapping[str, Any]],
    *,
    subset: str | None = None,
    good: str = SENTENCES[0],
    bad: str = SENTENCES[1],
    by: str | Sequence[str] | None = None,
    end_token: bool = True,
    progress: bool = False,
) -> PairScores:
    """Score a run folder, or any causal `transformers` model, on a file, folder or dataset of pairs, or rows.

    `good` and `bad` name the columns of sentences, and `by` those to group the scores by; "file" stands for
    each file of a folder. Without `end_token`, a sentence's probability stops at its last word.
    """
    by = [by] if isinstance(by, str) else by
    rows = read_pairs(pairs, subset, (good, bad), by)
    network, tokenizer = _load_causal(model)
    sentences = encode_pairs(tokenizer, rows, end_token)
    limit = getattr(network.config, "max_position_embeddings", None)
    if limit and (longest := max(map(len, sentences)) - 1) > limit:
        raise TrainerError(f"The longest sentence takes {longest} tokens, and {model} reads up to {limit}.")
    return judge(network, sentences, rows, GROUPS if by is None else by, progress)


def encode_pairs(
    tokenizer: Any, rows: Sequence[Mapping[str, Any]], end_token: bool = True
) -> list[list[int]]:
    """Each pair's two sentences in turn, from a start token to an end token."""
    end = tokenizer.eos_token_id
    start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if start is None or (end is None and end_token):
        raise TrainerError("The model's tokenizer has no end token, so a sentence has no probability.")
    texts = [row[column] for row in rows for column in SENTENCES]
    for word in dict.fromkeys(word for text in texts for word in text.split()):
        try:
            ids = tokenizer.encode(word, add_special_tokens=False)
            known = ids.count(tokenizer.unk_token_id) <= word.count(tokenizer.unk_token or " ")
        except Exception:  # `tokenizers` raises nothing narrower for a vocabulary without <unk>
            known = False
        if not known:
            raise TrainerError(f"The model does not know {word!r}. Use pairs made from its own corpus.")
    encoded = tokenizer(texts, add_special_tokens=False)["input_ids"]
    bare = [ids[ids[:1] == [start] : len(ids) - (ids[-1:] == [end])] for ids in encoded]
    if bare != encoded:
        log.warning("Note: some sentences spell out the start or end token, which is not counted twice.")
    return [[start, *ids, end] if end_token else [start, *ids] for ids in bare]


@torch.no_grad()
def _log_probabilities(model: Any, sentences: list[list[int]], progress: bool) -> np.ndarray:
    lengths, found = np.array(list(map(len, sentences))), np.zeros(len(sentences))
    room = min(_BATCH_TOKENS, _BATCH_LOGITS // model.get_input_embeddings().num_embeddings)
    # Sentences of one length need no padding, which not every model has a token for.
    batches = []
    for length in np.unique(lengths[lengths > 1]):
        same, size = np.flatnonzero(lengths == length), max(1, room // length)
        batches += np.split(same, range(size, len(same), size))
    console = Console(stderr=True)
    for rows in track(
        batches, "scoring", console=console, transient=True, disable=not (progress and console.is_terminal)
    ):
        ids = torch.tensor([sentences[row] for row in rows], device=model.device)
        logits = model(input_ids=ids[:, :-1], attention_mask=torch.ones_like(ids[:, 1:])).logits
        losses = F.cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten(), reduction="none")
        found[rows] = -losses.view(len(rows), -1).cpu().double().sum(1).numpy()
    return found


def judge(
    model: Any,
    sentences: list[list[int]],
    rows: Sequence[Mapping[str, Any]],
    groups: Sequence[str] = GROUPS,
    progress: bool = False,
) -> PairScores:
    scores = _log_probabilities(model, sentences, progress)
    if not np.isfinite(scores).all():
        raise TrainerError("The model gives some sentence no finite log-probability.")
    margins = scores[::2] - scores[1::2]
    wins: dict[str, list[float]] = {}
    for row, margin in zip(rows, margins, strict=True):
        for group in (
            "all",
            *(f"{column}={row[column]}" for column in dict.fromkeys(groups) if row.get(column)),
        ):
            wins.setdefault(group, []).append((1 + np.sign(margin)) / 2)
    return PairScores(
        accuracy={group: float(np.mean(won)) for group, won in wins.items()},
        pairs={group: len(won) for group, won in wins.items()},
        margins=tuple(margins.tolist()),
    )


def _load_causal(name: str | Path) -> tuple[Any, Any]:
    from safetensors import SafetensorError
    from transformers import AutoModelForCausalLM, AutoTokenizer

    if not Path(name).is_dir():
        # Asked first, since for a model with only a pickle `transformers` has the Hub convert it.
        hub.need_safetensors(name)
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise TrainerError(f"Cannot load {name} as a causal language model: {reason}") from None
    model, report = loaded
    if report["missing_keys"]:  # they would be drawn at random
        raise TrainerError(f"{name} lacks weights of a causal model, such as {min(report['missing_keys'])}.")
    model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()
    # An encoder such as BERT loads under this class too, and would see the word that it is to predict.
    with torch.no_grad():
        first = model(input_ids=torch.tensor([[3, 3], [3, 2]], device=model.device)).logits[:, 0]
    if not torch.allclose(first[0], first[1], rtol=1e-4, atol=1e-4):
        raise TrainerError(f"{name} looks ahead, so it is not a causal language model.")
    return model, tokenizer

"""Minimal pairs: how often a causal language model finds the valid sentence the more probable."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from . import hub
from .errors import TrainerError
from .pairs_reading import GROUPS, SENTENCES, check_rows, read_pairs

_BATCH_LOGITS = 1 << 22
_BATCH_TOKENS = 2048


@dataclass(frozen=True, kw_only=True)
class PairScores:
    """`accuracy` and `pairs` are by group: "all", and then such as "kind=operator". A tie counts half."""

    accuracy: dict[str, float]
    pairs: dict[str, int]
    margins: tuple[float, ...]  # for each pair, the good sentence's log-probability less the bad one's


def score_pairs(
    model: str | Path, pairs: str | Path | Iterable[Mapping[str, Any]], *, subset: str | None = None
) -> PairScores:
    """Score a run folder, or any causal `transformers` model, on a dataset of pairs or on its rows."""
    rows = read_pairs(pairs, subset) if isinstance(pairs, str | Path) else list(pairs)
    check_rows(rows)
    network, tokenizer = _load_causal(model)
    sentences = encode_pairs(tokenizer, rows)
    limit = getattr(network.config, "max_position_embeddings", None)
    if limit and (longest := max(map(len, sentences)) - 1) > limit:
        raise TrainerError(f"The longest sentence takes {longest} tokens, and {model} reads up to {limit}.")
    return judge(network, sentences, rows)


def encode_pairs(tokenizer: Any, rows: Sequence[Mapping[str, Any]]) -> list[list[int]]:
    """Each pair's two sentences in turn, from a start token to an end token."""
    end = tokenizer.eos_token_id
    start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if end is None:
        raise TrainerError("The model's tokenizer has no end token, so a sentence has no probability.")
    texts = [row[column] for row in rows for column in SENTENCES]
    for word in dict.fromkeys(word for text in texts for word in text.split()):
        try:
            known = tokenizer.unk_token_id not in tokenizer.encode(word, add_special_tokens=False)
        except Exception:  # `tokenizers` raises nothing narrower for a vocabulary without <unk>
            known = False
        if not known:
            raise TrainerError(f"The model does not know {word!r}. Use pairs made from its own corpus.")
    return [[start, *ids, end] for ids in tokenizer(texts, add_special_tokens=False)["input_ids"]]


@torch.no_grad()
def _log_probabilities(model: Any, sentences: list[list[int]]) -> np.ndarray:
    lengths, found = np.array(list(map(len, sentences))), np.zeros(len(sentences))
    room = min(_BATCH_TOKENS, _BATCH_LOGITS // model.get_input_embeddings().num_embeddings)
    # Sentences of one length need no padding, which not every model has a token for.
    for length in np.unique(lengths):
        same, size = np.flatnonzero(lengths == length), max(1, room // length)
        for rows in np.split(same, range(size, len(same), size)):
            ids = torch.tensor([sentences[row] for row in rows], device=model.device)
            logits = model(input_ids=ids[:, :-1], attention_mask=torch.ones_like(ids[:, 1:])).logits
            losses = F.cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten(), reduction="none")
            found[rows] = -losses.view(len(rows), -1).cpu().double().sum(1).numpy()
    return found


def judge(model: Any, sentences: list[list[int]], rows: Sequence[Mapping[str, Any]]) -> PairScores:
    scores = _log_probabilities(model, sentences)
    if not np.isfinite(scores).all():
        raise TrainerError("The model gives some sentence no finite log-probability.")
    margins = scores[::2] - scores[1::2]
    wins: dict[str, list[float]] = {}
    for row, margin in zip(rows, margins, strict=True):
        for group in ("all", *(f"{column}={row[column]}" for column in GROUPS if row.get(column))):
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

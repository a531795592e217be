"""Minimal pairs: how often a language model finds the valid sentence the more probable."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..data.columns import Given
from ..data.pair_files import GROUPS, groups_of, read_pairs
from ..data.pair_rows import SENTENCES
from ..runs.module_files import Trust
from .opening import Opened, Source, opened_model
from .scoring import Encoded, encode, log_probabilities, with_sources_given

log = logging.getLogger(__package__)


@dataclass(frozen=True, kw_only=True)
class PairScores:
    """`accuracy` and `pairs` are by group: "all", and then such as "kind=operator". A tie counts half."""

    accuracy: dict[str, float]
    pairs: dict[str, int]
    margins: tuple[float, ...]  # for each pair, the good sentence's log-probability less the bad one's


def score_pairs(
    model: Source,
    pairs: str | Path | Iterable[Mapping[str, Any]],
    *,
    subset: str | None = None,
    good: str = SENTENCES[0],
    bad: str = SENTENCES[1],
    columns: Given = None,
    by: str | Sequence[str] | None = None,
    end_token: bool = True,
    progress: bool = False,
    whole_words: bool = False,
    trust_code: Trust = False,
    device: str = "auto",
) -> PairScores:
    """Score a causal or masked language model on a file, folder or dataset of pairs, or rows.

    `good` and `bad` name the columns of sentences, and `by` those to group the scores by; "file" stands for
    each file of a folder. Without `end_token`, a sentence's probability stops at its last word. With
    `whole_words`, a masked model predicts a piece of a word without seeing the word's later pieces. A model
    that was trained on sources and targets needs `<sep>` between the two, and is scored on the targets alone.

    - `model`: a run folder, a snapshot, or a `transformers` model by folder, by name or loaded.
    - `pairs`: the file, folder, dataset or list of rows.
    - `subset`: which corpus or configuration, where there are several.
    - `columns`: for a file with one sentence a row, which columns are the `sentence`, its `label` and its
      `item`, as in {"label": "condition"}. `good` and `bad` are then labels. Without a header, each
      column's name, as in ["label", "sentence"].
    - `progress`: whether to show a progress bar.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the `accuracy` and the number of `pairs` by group, and in `margins` each good sentence's lead.
    """
    by = [by] if isinstance(by, str) else by
    rows = read_pairs(pairs, subset, (good, bad), by, columns=columns)
    with opened_model(model, "causal", "masked", device=device, trust_code=trust_code) as opened:
        if opened.kind == "masked":
            log.info("%s is a masked model, so sentences are scored by pseudo-log-likelihood.", opened.name)
        if whole_words if opened.kind == "causal" else not end_token:
            setting = "whole-words" if opened.kind == "causal" else "no-end-token"
            log.warning("Note: --%s has no effect on a %s model.", setting, opened.kind)
        sentences = encode_pairs(opened, rows, end_token)
        return judge(
            opened, sentences, rows, GROUPS if by is None else by, whole_words=whole_words, progress=progress
        )


def encode_pairs(opened: Opened, rows: Sequence[Mapping[str, Any]], end_token: bool = True) -> list[Encoded]:
    """Each pair's two sentences in turn."""
    sentences = [row[column] for row in rows for column in SENTENCES]
    encoded = encode(opened, sentences, end_token=end_token, strict=True)
    return with_sources_given(opened, encoded, "Minimal pairs")


def judge(
    opened: Opened,
    sentences: Sequence[Encoded],
    rows: Sequence[Mapping[str, Any]],
    groups: Sequence[str] = GROUPS,
    **scoring: bool,
) -> PairScores:
    scores = np.array([each.sum() for each in log_probabilities(opened, sentences, **scoring)])
    margins = scores[::2] - scores[1::2]
    wins: dict[str, list[float]] = {}
    for row, margin in zip(rows, margins, strict=True):
        for group in groups_of(row, groups):
            wins.setdefault(group, []).append((1 + np.sign(margin)) / 2)
    return PairScores(
        accuracy={group: float(np.mean(won)) for group, won in wins.items()},
        pairs={group: len(won) for group, won in wins.items()},
        margins=tuple(margins.tolist()),
    )

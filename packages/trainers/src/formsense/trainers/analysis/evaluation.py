"""What can be read off a finished run: scores, scores under dropout, and hidden states."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from ..data.corpus import load_corpus
from ..data.rows import encode_sentences
from ..data.vocabulary import BOS
from ..errors import TrainerError
from ..runs.folder import Run, open_run
from ..tasks import TASKS, slots
from ..tasks.shards import Metric

Scores = dict[str, dict[str, float]]  # by metric, then by group
_CHUNK = 64
log = logging.getLogger(__package__)


def _nested(metrics: list[Metric]) -> Scores:
    scores: Scores = {}
    for group, name, value in metrics:
        scores.setdefault(name, {})[group] = value
    return scores


def _read_split(
    run: Run, corpus: str | Path, subset: str | None, split: str, text_column: str | None = None
) -> Any:
    load = partial(load_corpus, corpus, subset, text_column=text_column, tokens=run.tokens)
    data = load(hold_out=False)
    if data.task != run.config.task or data.slots != getattr(run.model.config, "slots", []):
        raise TrainerError(f"{corpus} is not the kind of corpus that this {run.config.model} was trained on.")
    trained_on = Path(run.record["corpus"]["source"]).resolve() == Path(corpus).resolve()
    if "validation" not in data.splits and len(data.splits.get("train", ())) > 1:
        divided = load()  # only the run's own corpus has a part that was held out
        data = divided if divided.content_hash == run.record["corpus"]["hash"] else data
    for note in data.origin["notes"]:
        log.warning("%s: %s", corpus, note)
    if (
        len(data.splits) == 1
        and Path(corpus).is_file()
        and split in ("validation", "test")
        and not trained_on
    ):
        return data.splits["train"]
    if split not in data.splits:
        raise TrainerError(f"{corpus} has no split {split!r}, only {', '.join(data.splits)}.")
    return data.splits[split]


def evaluate(
    run: str | Path,
    corpus: str | Path,
    *,
    subset: str | None = None,
    split: str = "test",
    text_column: str | None = None,
) -> Scores:
    """Score a run's best model on a split: `scores["perplexity"]["all"]`, `scores["correct"][group]`.

    A single file is scored whole. Only the file that the run was trained on has "train" and "validation".
    """
    opened = open_run(run)
    task, data = TASKS[opened.config.task], _read_split(opened, corpus, subset, split, text_column)
    return _nested(task.measure(opened.model, data, task.choose_rows(data, None), opened.config))


def dropout_passes(
    run: str | Path,
    corpus: str | Path,
    *,
    subset: str | None = None,
    passes: int = 250,
    rows: int | None = None,
    seed: int = 0,
) -> list[Scores]:
    """Decode the test split `passes` times with dropout on. `rows` takes a stratified sample of it."""
    opened = open_run(run, "slots")
    if not opened.config.dropout:
        raise TrainerError(f"{run} was trained without dropout, so every pass would be the same.")
    if passes < 1 or (rows is not None and rows < 1):
        raise TrainerError("passes and rows must be at least 1.")
    data = _read_split(opened, corpus, subset, "test")
    chosen, model = slots.choose_rows(data, rows), opened.model.train()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return [
            _nested(slots.measure(model, data, chosen, opened.config, with_loss=False)) for _ in range(passes)
        ]


@torch.no_grad()
def hidden_states(
    run: str | Path, sentences: Sequence[str], places: Sequence[int] | None = None, *, untrained: bool = False
) -> list[np.ndarray]:
    """A language model's vector for one token of each sentence, at the input and after every layer.

    `places` counts tokens from 0, and by default picks each sentence's last. The result has a matrix of
    sentences x width for each layer. `untrained` reads the model as it was before its first step.
    """
    opened = open_run(run, "language-model", untrained=untrained)
    data = encode_sentences([pa.array(list(sentences), pa.string())], opened.tokens, "sentences")
    chosen = data.lengths - 1 if places is None else np.asarray(places)
    if chosen.shape != data.lengths.shape or ((chosen < 0) | (chosen >= data.lengths)).any():
        raise TrainerError("places needs one index for each sentence, from 0 to its length less one.")
    order, parts = np.argsort(chosen, kind="stable"), []
    for start in range(0, len(order), _CHUNK):
        rows = order[start : start + _CHUNK]
        # The model is causal, so nothing after the chosen token matters.
        ids = np.pad(data.padded(rows)[:, : chosen[rows].max() + 1], ((0, 0), (1, 0)), constant_values=BOS)
        tensor = torch.from_numpy(ids).to(opened.model.device)
        states = opened.model(tensor, output_hidden_states=True, logits_to_keep=1).hidden_states
        parts.append([state.cpu().numpy()[np.arange(len(rows)), chosen[rows] + 1] for state in states])
    return [np.concatenate(layer)[np.argsort(order)] for layer in zip(*parts, strict=True)]

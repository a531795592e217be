"""The ideal learner, which knows how likely each row really is. No model does better, other than by luck."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..records.item import target_of
from ..records.plan import Job
from ..records.run import Run, Scorer
from ..sources.grammar_rows import grammar_of

Rows = Sequence[Mapping[str, Any]]


def known_sets(job: Job) -> list[str]:
    """A masked model sees both sides of a token, so the ideal learner's loss is no floor for it."""
    return [] if job.config.objective == "masked" else job.found.get("ideal", [])


def _scores(rows: Rows) -> np.ndarray:
    return np.array([row.get("log_probability", np.nan) for row in rows], float)


def row_floors(job: Job, rows: Rows, sets: Sequence[str], tokens: Any) -> np.ndarray:
    """Its mean loss on each row, or NaN where the row's set has no ideal learner."""
    return np.where(np.isin(sets, known_sets(job)), -_scores(rows) / tokens, np.nan)


def floors(rows: Rows, groups: Mapping[str, Sequence[int]]) -> dict[str, float]:
    """Its loss for each token of each group, whose places among the rows are given."""
    scores = _scores(rows)
    tokens = np.array([len(target_of(row).split()) + 1 for row in rows])
    return {group: -scores[list(own)].sum() / tokens[list(own)].sum() for group, own in groups.items()}


def token_losses(run: Run, split: str, rows: Rows) -> list[np.ndarray | None]:
    """Only a grammar gives these, and only for its own sentences: not after a transform, or an edit."""
    settings = run.corpus_settings
    grammar = None if settings.transform else grammar_of(settings, split)
    if not grammar:
        return [None] * len(rows)
    is_same = np.isclose(grammar.log_probabilities([row["text"] for row in rows]), _scores(rows))
    return [
        grammar.token_losses(row["text"]) if own else None for row, own in zip(rows, is_same, strict=True)
    ]


IDEAL = Scorer(
    "ideal",
    "the ideal learner",
    {"true_probabilities": lambda run, rows: _scores(rows)},
    lambda job: bool(known_sets(job)),
)

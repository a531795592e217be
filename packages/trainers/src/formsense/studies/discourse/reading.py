"""A run's questions, and how probable its model, the untrained one and the ideal one find each answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from formsense.logic_corpora import Discourse, meaning_tests

from ..corpora import once
from ..instrument import Run
from .design import EVALUATION

Asked = Sequence[tuple[str, str]]  # what is given, and the words that follow it, or "" for the end


def questions(run: Run, kind: str) -> Any:
    size, repeats = run.settings.items, run.settings.repeats

    def make() -> Any:
        return meaning_tests(Discourse(run.corpus.name, run.corpus_settings), size=size, repeats=repeats)

    return once(run.corpus, f"questions-{size}-{repeats}", make)[kind]


def log_probabilities(run: Run, asked: Asked) -> dict[str, np.ndarray]:
    """By a metric's ending: "" for the model, "_untrained" and, where the corpus has a speaker, "_ideal"."""
    from formsense.trainers.analysis import scoring
    from formsense.trainers.analysis.opening import opened_model

    found, rows = {}, None
    for ending in ("", "_untrained"):
        with opened_model(run.folder, untrained=bool(ending)) as opened:
            rows = rows or scoring.encode(opened, [f"{given} {words}" for given, words in asked])
            scores = scoring.log_probabilities(opened, rows)
        # A run's tokens are whole words, after a start token and before an end token.
        found[ending] = np.array(
            [
                own[1 + len(given.split()) : -1].sum() if words else own[-1]
                for own, (given, words) in zip(scores, asked, strict=True)
            ]
        )
    if run.corpus.name != EVALUATION:
        ideal = Discourse(run.corpus.name, run.corpus_settings).log_probability
        before = {given: ideal(given, ended=False) for given in {given for given, _ in asked}}
        found["_ideal"] = np.array(
            [ideal(f"{given} {words}", ended=not words) - before[given] for given, words in asked]
        )
    return found


def scores_of(run: Run, items: list[list[dict[str, Any]]], baselines: Sequence[str]) -> dict[str, np.ndarray]:
    """Items x questions, by a metric's ending, with the baselines' own scores among them."""
    flat = [question for item in items for question in item]
    found = log_probabilities(run, [(each["given"], each["asked"]) for each in flat])
    found |= {f"_{name}": np.array([each[name] for each in flat], float) for name in baselines}
    return {ending: scores.reshape(len(items), -1) for ending, scores in found.items()}


def share_ahead(first: np.ndarray, second: np.ndarray) -> float:
    """How often the first is higher. A tie counts half, and so does a gap that is mere rounding."""
    return float(np.where(np.isclose(first, second, rtol=0, atol=1e-9), 0.5, first > second).mean())

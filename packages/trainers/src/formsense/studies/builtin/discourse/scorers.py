"""The discourse study's questions, and the scorers that answer them beside the model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from formsense.logic_corpora import Discourse, LogicError, meaning_tests
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run, Scorer
from formsense.studies.scorers import BASELINES
from formsense.studies.sources.store import once

from . import tagged
from .design import CONTROL, EVALUATION
from .tagged import Questions


def questions(run: Run, kind: str) -> Any:
    size = run.settings.items
    repeats = run.settings.repeats

    def make() -> Any:
        return meaning_tests(_speaker(run), size=size, repeats=repeats)

    return once(run.corpus, f"questions-2-{size}-{repeats}", make)[kind]


def answers(run: Run, items: list[Questions]) -> np.ndarray:
    """The scorer's, with a row for each item and a column for each of its questions."""
    return run.ask("continuations", [each for item in items for each in item]).reshape(len(items), -1)


def _speaker(run: Run) -> Discourse:
    return Discourse(run.corpus.name, run.corpus_settings)


def _each_text(log_probability: Callable[[str], float], texts: Sequence[str]) -> np.ndarray:
    found = np.full(len(texts), -np.inf)
    for index, text in enumerate(texts):
        with suppress(LogicError):  # no speaker says what is outside the grammar
            found[index] = log_probability(text)
    return found


def _ideal_texts(run: Run, texts: Sequence[str]) -> np.ndarray:
    return _each_text(_speaker(run).log_probability, texts)


def _blind_texts(run: Run, texts: Sequence[str]) -> np.ndarray:
    return _each_text(_speaker(run).blind_log_probability, texts)


def _ideal_continuations(run: Run, asked: Questions) -> np.ndarray:
    ideal = _speaker(run).log_probability
    before = {given: ideal(given, ended=False) for given in {each["given"] for each in asked}}
    whole = [ideal(f"{each['given']} {each['asked']}", ended=False) for each in asked]
    return np.array(whole) - [before[each["given"]] for each in asked]


def _stored(name: str, words: str) -> Scorer:
    """A baseline whose answers were worked out with the questions."""
    return Scorer(
        name, words, {"continuations": lambda run, asked: np.array([each[name] for each in asked], float)}
    )


def _has_speaker(job: Job) -> bool:
    return job.corpus != EVALUATION


def _has_world(job: Job) -> bool:
    return job.corpus != CONTROL


IDEAL = Scorer(
    "ideal",
    "the ideal learner",
    {"log_probabilities": _ideal_texts, "continuations": _ideal_continuations},
    _has_speaker,
)
BLIND = Scorer("blind", "the blind learner", {"log_probabilities": _blind_texts}, _has_speaker)
_SHALLOW = (
    _stored("polarity", "the polarity count"),
    _stored("weighted", "the weighted count"),
    _stored("parts", "the count of true parts"),
    _stored("under_and", "the count leaning to AND"),
    _stored("under_or", "the count leaning to OR"),
    _stored("joined", "the joined counts"),
    _stored("memory", "template memory"),
    Scorer("tagged", "the tagged n-gram learner", {"continuations": tagged.by_ngrams}, _has_world),
    Scorer("skip_grams", "the skip-gram learner", {"continuations": tagged.by_skip_grams}, _has_world),
)
SHALLOW = [each.name for each in _SHALLOW]
SCORERS = (*BASELINES, IDEAL, BLIND, *_SHALLOW)

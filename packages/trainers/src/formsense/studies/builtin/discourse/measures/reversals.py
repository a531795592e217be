"""Rung 3: is a formula of a form that was never seen more probable in a world where it is true?"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.measures.items import wins
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..claims import meaning_test
from ..scorers import SHALLOW, answers, questions
from ..tagged import Questions

_LEAST_REVERSED = 4
_LEAST_DISTANT = 5
_REVERSED = Metric(
    "reversed",
    "How often a formula is more probable where it is true than where it is false, when one symbol helps it "
    "in one world and harms it in another. The group all has the held-out forms.",
    title="Reversals",
)
_DISTANT = Metric(
    "distant",
    "How often a formula is more probable in a true world than in a false one, when it says that two "
    "far-apart symbols agree or differ. The group all has depth 5.",
    title="Distant reversals",
)
_DISTANT_WHOLE = Metric(
    "distant_whole",
    "How often a distant reversal is more probable in both of its true worlds than in either false one.",
    title="Distant reversals, wholly right",
)
_TWINS = Metric(
    "twins",
    "How often a formula’s probabilities in four worlds give the truth table of its main connective, when "
    "each formula has a twin with another one. Ignoring that connective gets at most half right.",
    title="Twins",
)
_COMPOSED = Metric("composed", "The lower of “distant_whole” and “twins”.", title="Rung 3, composition")


def distant_scores(log_probabilities: np.ndarray) -> dict[str, float]:
    """From a row for each formula, with two true worlds and then two false ones."""
    pairs = wins(log_probabilities[:, :2, None], log_probabilities[:, None, 2:])
    return {"distant": pairs.mean(), "distant_whole": (pairs == 1).all((1, 2)).mean()}


def twins_score(log_probabilities: np.ndarray, true: np.ndarray) -> float:
    """A formula is right if each true world leads each false one by over half of the highest probability."""
    log_probabilities, true = log_probabilities.reshape(-1, 4), true.reshape(-1, 4)
    relative = np.exp(log_probabilities - log_probabilities.max(1, keepdims=True))
    lead = np.where(true, relative, 1).min(1) - np.where(true, 0, relative).max(1)
    return np.mean(lead > 0.5)


def _by_depth(run: Run, kind: str, tested: int) -> Iterator[tuple[list[str], list[Questions]]]:
    """The items of each depth, with the groups that they count for."""
    for depth, items in questions(run, kind).items():
        # The ideal learner knows that nothing deeper is ever said.
        if items and (run.scorer.name != "ideal" or int(depth) <= run.corpus_settings.max_depth):
            yield ["all"] * (int(depth) == tested) + [f"depth={depth}"], items


def measure(run: Run) -> Iterator[Measurement]:
    for groups, items in _by_depth(run, "by_depth", run.corpus_settings.max_depth):
        score = wins(*answers(run, items).T).mean()
        yield from (Measurement(None, group, "reversed", score, f"{len(items)} items") for group in groups)
    whole = {}
    for groups, items in _by_depth(run, "distant", _LEAST_DISTANT):
        scores = distant_scores(answers(run, items))
        for group, name in product(groups, scores):
            whole[group] = scores["distant_whole"]
            yield Measurement(None, group, name, scores[name], f"{len(items) // 4} forms")
    for groups, items in _by_depth(run, "twins", _LEAST_DISTANT):
        true = np.array([[each["true"] for each in item] for item in items])
        score = twins_score(answers(run, items), true)
        for group in groups:
            yield Measurement(None, group, "twins", score, f"{len(items) // 2} forms")
            if group in whole:
                yield Measurement(None, group, "composed", min(whole[group], score), "two tests")


def metrics(job: Job) -> Iterator[Metric]:
    beyond = DiscourseConfig(**job.corpus_settings).max_depth + 1
    for metric, least, to_beat in (
        (_REVERSED, _LEAST_REVERSED, ("tagged",)),
        (_DISTANT, _LEAST_DISTANT, ()),
        (_DISTANT_WHOLE, _LEAST_DISTANT, ()),
        (_TWINS, _LEAST_DISTANT, ()),
        (_COMPOSED, _LEAST_DISTANT, ("chance", "untrained", *SHALLOW)),
    ):
        groups = ["all", *(f"depth={depth}" for depth in range(least, beyond + 1))]
        shown = "untrained", *SHALLOW, "ideal"
        yield meaning_test(job, metric._replace(groups=groups, chance=0.5), to_beat, shown)


INSTRUMENT = Instrument("reversals", 3, measure, metrics=metrics)

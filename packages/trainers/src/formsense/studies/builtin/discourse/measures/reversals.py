"""Rung 3: is a formula of a form that was never seen more probable in a world where it is true?"""

from collections.abc import Iterator

import numpy as np

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.measures.items import wins
from formsense.studies.records.instrument import Instrument
from formsense.studies.records.metric import Measurement, Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run

from ..claims import meaning_test
from ..scorers import SHALLOW, Questions, answers, questions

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
    "The same, where which way the symbol counts depends on another that is at least nine tokens away. The "
    "group all has depth 5.",
    title="Distant reversals",
)
_TWINS = Metric(
    "twins",
    "How often a distant reversal gains more probability in a world that makes it true than its twin does, "
    "which has another main connective and the same truth value in both worlds.",
    title="Twins",
)
_COMPOSED = Metric("composed", "The lower of “distant” and “twins”.", title="Rung 3, composition")


def distant_scores(log_probabilities: np.ndarray) -> dict[str, float]:
    """From a row for each item: its formula in two true worlds and two false ones, and then its twin."""
    formula = log_probabilities[:, :4]
    distant = wins(formula[:, :2, None], formula[:, None, 2:]).mean()
    # In probability, since the logarithm of what is impossible in both worlds can differ by any amount.
    relative = np.exp(log_probabilities - log_probabilities.max(1, keepdims=True))
    gains = (own[:, :2, None] - own[:, None, 2:] for own in np.hsplit(relative, 2))
    twins = wins(*gains).mean()
    return {"distant": distant, "twins": twins, "composed": min(distant, twins)}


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
    for groups, items in _by_depth(run, "distant", _LEAST_DISTANT):
        over = f"{len(items) // 4} forms"
        for name, score in distant_scores(answers(run, items)).items():
            yield from (Measurement(None, group, name, score, over) for group in groups)


def metrics(job: Job) -> Iterator[Metric]:
    beyond = DiscourseConfig(**job.corpus_settings).max_depth + 1
    for metric, least, to_beat in (
        (_REVERSED, _LEAST_REVERSED, ("tagged",)),
        (_DISTANT, _LEAST_DISTANT, ()),
        (_TWINS, _LEAST_DISTANT, ()),
        (_COMPOSED, _LEAST_DISTANT, ("chance", "untrained", *SHALLOW)),
    ):
        groups = ["all", *(f"depth={depth}" for depth in range(least, beyond + 1))]
        shown = "untrained", *SHALLOW, "ideal"
        yield meaning_test(job, metric._replace(groups=groups, chance=0.5), to_beat, shown)


INSTRUMENT = Instrument("reversals", 1, measure, metrics=metrics)

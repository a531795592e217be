"""The entailment score of Merrill, Warstadt and Linzen, for the model and for the ideal learner."""

from collections.abc import Iterator

import numpy as np

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import each_cell, mean_of
from ...results import Results
from ..design import EVALUATION, TESTED
from ..ladder import Test
from ..reading import log_probabilities, questions, share_ahead

TEST = Test(
    "entailment",
    "Entailment",
    "How often the entailment score is nearer 0 for a premise that entails the conclusion than for one that "
    "leaves it open.",
    ("control", "untrained", "weighted"),
    ("ideal",),
    others={"contradiction": "Against a premise that contradicts the conclusion"},
)
_KINDS = ("entailed", "open", "contradicted")
_SPOKEN = tuple(name for name in TESTED if name != EVALUATION)


def measure(run: Run) -> Iterator[Measurement]:
    if not (items := questions(run, "entailments")):
        return
    asked = [
        (x, then)
        for each in items
        for x in (*each["premises"], each["conclusion"])
        for then in (each["conclusion"], "")
    ]
    nearness, over = (
        {"_weighted": np.array([each["weighted"] for each in items])},
        f"{len(items)} conclusions",
    )
    for ending, found in log_probabilities(run, asked).items():
        odds = -np.diff(found.reshape(-1, 4, 2))[..., 0]  # of going on with the conclusion, against stopping
        scores = odds[:, :3] - odds[:, 3:]
        nearness[ending] = -np.abs(scores)
        for kind, mean in zip(_KINDS, scores.mean(0), strict=True):
            if np.isfinite(mean):
                yield Measurement(None, kind, f"score{ending}", mean, over)
    for ending, own in nearness.items():
        for group, column in (("all", 1), ("contradiction", 2)):
            yield Measurement(
                None, group, f"entailment{ending}", share_ahead(own[:, 0], own[:, column]), over
            )


def blocks(results: Results) -> Iterator[Block]:
    if not (cells := each_cell(results, "all", TEST.metric)):
        return
    text = (
        "If x entails y, then y adds nothing after x, just as it adds nothing after y itself. The entailment "
        "score compares the two: it is the log-odds of saying y and not stopping after x, less those after "
        "y. For the ideal learner it is 0 where x entails y. Each item has one y, with an x that entails it "
        "and another that leaves it open, and is right if the first score is nearer 0. The table has the "
        "mean scores. A dash stands where the ideal learner rules a contradiction out."
    )
    rows = [
        [
            results.names[cell],
            *(mean_of(results.cells[cell], kind, f"score{end}") for kind in _KINDS for end in ("", "_ideal")),
        ]
        for cell in cells
    ]
    columns = ["Condition", *(name for kind in _KINDS for name in (kind.capitalize(), f"Ideal, {kind}"))]
    yield Block(TEST.title, text, [TEST.plot(results)], columns, rows)
    yield from TEST.table(results)


def metrics(job: Job) -> Iterator[Metric]:
    if job.corpus != EVALUATION:
        yield from TEST.metrics()
        yield Metric(
            "score…",
            "The mean entailment score of the model, the untrained one or the ideal learner.",
            _KINDS,
            better="neither",
        )


INSTRUMENT = Instrument(
    "entailment", 1, measure, lambda results: TEST.compare(results, _SPOKEN), blocks, metrics=metrics
)

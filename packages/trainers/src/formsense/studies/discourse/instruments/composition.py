"""Rung 3: is a formula of a form that was never seen more probable in a world where it is true?"""

from collections.abc import Iterator

from ...comparisons import Comparison
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.text import each_cell
from ...results import Results
from ..design import TESTED
from ..ladder import Test
from ..reading import questions, scores_of, share_ahead

_MEANING = "How often a formula of an unseen form is more probable where it is true than where it is false"
TIED = Test(
    "tied",
    "Rung 3, tied worlds",
    f"{_MEANING}, in two worlds with the same polarity count.",
    ("control", "untrained", "polarity", "memory"),
    ("weighted", "parts", "ideal"),
)
REVERSED = Test(
    "reversed",
    "Rung 3, reversals",
    f"{_MEANING}, where one symbol helps it in one world and harms it in another.",
    ("control", "untrained", "weighted"),
    ("polarity", "parts", "memory", "ideal"),
)
EXCHANGED = Test(
    "exchanged",
    "Rung 3, exchanges",
    "How often a reversal matters more to its formula than to the same two parts under another connective, "
    "which is true in both worlds.",
    ("control", "untrained", "weighted", "parts"),
    ("polarity", "memory", "ideal"),
)
TESTS = TIED, REVERSED, EXCHANGED
LIMIT = (
    "Passing rung 3 does not show that a model works out a formula from its parts. With AND, OR and NOT, "
    "its tests are also passed by adding up weights for short runs of tokens, and by counting true parts "
    "with a little more weight under AND. Neither is among this study’s baselines."
)
_TEXT = (
    "A formula’s form is its shape, whatever its symbols and whichever two-place connectives it has. Some "
    "forms were kept out of training. Each item is a formula of such a form in two worlds, and is right if "
    "the formula is more probable in the world where it is true. In the tied worlds the polarity count is no "
    "help, but the weighted count is. The reversals come in twos. Take “x and y, or else not x and z”. Where "
    "y is true and z false, it needs x to be true. Where z is true and y false, it needs x to be false. Any "
    "count of symbols gets just one of the two right. A count of true parts gets both, so the exchanges ask "
    "for more. Making one of two true parts false should matter if AND joins them, and not if OR does. A "
    f"model passes this rung only if it passes all three tests. {LIMIT}"
)


def measure(run: Run) -> Iterator[Measurement]:
    for test in TESTS:
        if items := questions(run, test.metric):
            for ending, scores in scores_of(run, items, ("polarity", "weighted", "parts", "memory")).items():
                if test is EXCHANGED:
                    scores = scores[:, ::2] - scores[:, 1::2]
                yield Measurement(
                    None, "all", test.metric + ending, share_ahead(*scores.T), f"{len(items)} items"
                )


def compare(results: Results) -> Iterator[Comparison]:
    for test in TESTS:
        yield from test.compare(results, TESTED)


def blocks(results: Results) -> Iterator[Block]:
    if tests := [test for test in TESTS if each_cell(results, "all", test.metric)]:
        yield Block("Rung 3, composition", _TEXT, [test.plot(results) for test in tests])
    for test in tests:
        yield from test.table(results)


def metrics(job: Job) -> list[Metric]:
    return [metric for test in TESTS for metric in test.metrics()]


INSTRUMENT = Instrument("composition", 2, measure, compare, blocks, metrics=metrics)

"""Whether a model beats its baselines. Every answer in every report goes by this one rule."""

from typing import Literal

from ..records.metric import Baseline, Metric
from ..records.plan import Cell
from ..records.results import Results, by_seed

# "matched": some rival does as well. "ahead": none does, but some test cannot confirm that.
Standing = Literal["unmeasured", "matched", "ahead", "beats"]


def _is_close(gap: float, metric: Metric) -> bool:
    """`gap` is the model's mean minus its rival's."""
    lead = -gap if metric.better == "lower" else gap
    return round(lead, 9) <= metric.as_well


def standing(results: Results, cell: Cell, headline: str) -> Standing:
    """Each test is corrected over the conditions. All must be won, so their number needs no correction."""
    claims = results.claims_on[cell, headline]
    tested = [each for each in claims if not each.problem]
    if not tested:
        return "unmeasured"
    if any(_is_close(each.test.effect, each.match.a.metric) for each in tested):
        return "matched"
    return "beats" if all(each.differs for each in claims) else "ahead"


def is_behind(results: Results, cell: Cell, headline: str) -> bool:
    """Whether some rival's mean is better than the model's, by more than counts as a tie."""
    tested = [each for each in results.claims_on[cell, headline] if not each.problem]
    return any(not _is_close(-each.test.effect, each.match.a.metric) for each in tested)


def doing_as_well(results: Results, cell: Cell, metric: Metric, group: str) -> list[Baseline]:
    """The baselines that do as well on a group, over the seeds that have both scores, from the best down."""
    rows = results.cells[cell]
    ours = by_seed(rows, group, metric.name)
    gaps = {each: (ours - by_seed(rows, group, each.metric)).mean() for each in metric.to_beat.values()}
    close = [each for each, gap in gaps.items() if _is_close(gap, metric)]
    return sorted(close, key=gaps.__getitem__, reverse=metric.better == "lower")

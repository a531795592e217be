"""What a contrast comes to: its two sides, its tests and their outcome. The report puts these into words."""

import math
from dataclasses import KW_ONLY, dataclass
from statistics import mean
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .contrast import Contrast
from .metric import Baseline, Metric
from .plan import Cell

if TYPE_CHECKING:
    from formsense.probing import Curve

SIGNIFICANT = ("significant", "fragile")  # the statuses of a test that rejects
Outcome = Literal["untested", "higher", "lower", "tiny", "same", "undecided", "unfinished"]


class Side(NamedTuple):
    label: str
    cell: Cell
    group: str  # as the tables name it
    metric: Metric = Metric("", "")
    baseline: Baseline | None = None  # whose scores these are, if not the model's
    number: float | None = None  # in place of any scores
    missing: str = ""  # why nothing will be measured for it, if that is known
    # With `over` or a slope: for each combination that is averaged over, its cell or those along the slope.
    parts: tuple[tuple[Cell, ...], ...] = ()

    @property
    def cells(self) -> list[Cell]:
        return [cell for own in self.parts for cell in own] or [self.cell]

    @property
    def column(self) -> str:
        """The metric under which the tables have its scores."""
        return self.baseline.metric if self.baseline else self.metric.name


class Match(NamedTuple):
    """One test. A contrast has one for each combination of whatever else varies, which `rest` names."""

    contrast: Contrast
    a: Side
    b: Side
    rest: str = ""
    same_corpus: bool = True
    paired: bool = True
    over: tuple[str, ...] = ()  # the full names of what is averaged over
    along: str = ""  # for a slope, the swept setting or the corpus's number. Side b is then the number 0

    @property
    def cells(self) -> list[Cell]:
        return list(dict.fromkeys([*self.a.cells, *self.b.cells]))


@dataclass(frozen=True)
class Comparison:
    """A row of comparisons.csv. `key` is for programs, `question` for readers, and `test` names the method.

    `result` is from a test of `formsense.probing`. Tests of one `family`, by default of one question, are
    corrected together, and `size` is how many it will have once every run is done.

    - `cell`: the corpus, model and variant that it is about.
    - `seeds`: how many it had.
    - `note`: a remark for a reader.
    - `doubt`: "unfinished", "censored", "coarse" or "fragile", where the test is weaker than it looks.
    """

    cell: Cell
    key: str
    question: str
    test: str
    seeds: int
    result: Any
    _: KW_ONLY
    size: int
    family: str = ""
    note: str = ""
    doubt: Literal["unfinished", "censored", "coarse", "fragile"] | None = None


class Tested(NamedTuple):
    """A comparison, once it has been corrected with the rest of its family.

    One that could never have rejected is no test. It has an effect, and NaN for its p-values and interval.
    """

    comparison: Comparison
    p_adjusted: float
    status: str
    powerless: str = ""  # "tied" or "too-few-seeds", if it could never have rejected
    fewest_seeds: int | None = None  # that it would then take, where that is known

    @property
    def effect(self) -> float:
        return getattr(self.comparison.result, "effect", math.nan)

    @property
    def p_value(self) -> float:
        return math.nan if self.powerless else self.comparison.result.p_value

    @property
    def interval(self) -> tuple[float, float]:
        unknown = math.nan, math.nan
        return unknown if self.powerless else getattr(self.comparison.result, "interval", unknown)


class Training(NamedTuple):
    """For a contrast of learning curves."""

    first_step: float
    shortest: float  # the last step of the shortest run
    last_step: float
    unfinished: int  # runs that were still learning at their end
    cut_short: int  # those of them that ended before the longest
    batch_sizes: tuple[int, ...]  # of each side, or along a slope


@dataclass(frozen=True)
class Verdict:
    """A match and what came of it. Where nothing could be tested, `problem` says why."""

    match: Match
    declared: bool = True
    problem: str = ""
    taken: Literal["best", "last", "training"] = "best"  # of the best model, the last evaluation, or all
    row_set: str = ""  # such as "test"
    values: tuple[dict[int, float], ...] = ()  # each side's, by seed
    unseen: tuple[dict[int, float], ...] = ()  # the same for the rows not trained on, if they differ
    excess: tuple[dict[int, float], ...] = ()  # the same for the excess loss, where losses are compared
    points: tuple[tuple[float, int, float], ...] = ()  # of a slope: each run's place, seed and value
    incomplete: int = 0  # seeds that are left out, since they lack one of the runs that are pooled
    curves: tuple[list["Curve"], ...] = ()
    training: Training | None = None
    criterion: float | None = None
    censored: int = 0  # curves that never reach the criterion
    at_ceiling: bool = False  # whether both sides get nearly everything right
    unfinished: bool = False  # whether it would rank two conditions, though a run was cut short
    margin: float | None = None
    difference: Tested | None = None
    equivalence: Tested | None = None
    seeds_needed: int | None = None  # where it is undecided, and more seeds would help

    @property
    def test(self) -> Tested:
        """Of a difference, for a verdict without a problem."""
        assert self.difference
        return self.difference

    @property
    def tests(self) -> list[Tested]:
        return [each for each in (self.difference, self.equivalence) if each]

    @property
    def differs(self) -> bool:
        return not self.problem and self.test.status == "significant"

    @property
    def equivalent(self) -> bool:
        return self.equivalence is not None and self.equivalence.status in SIGNIFICANT

    @property
    def outcome(self) -> Outcome:
        """Of side a against side b. A gap that is real, but inside the margin, is "tiny"."""
        if self.problem:
            return "untested"
        if self.unfinished:
            return "unfinished"
        if self.equivalent:
            return "tiny" if self.differs else "same"
        if self.differs:
            return "higher" if self.test.effect > 0 else "lower"
        return "undecided"

    @property
    def unseen_disagrees(self) -> bool:
        """Whether the verdict fails on the rows that memory cannot help with."""
        # Two languages leave unlike rows unseen, whose losses say nothing of the languages.
        if not self.unseen or (self.match.a.metric.scale and not self.match.same_corpus):
            return False
        gap = mean(self.unseen[0].values()) - mean(self.unseen[1].values())
        if self.equivalent:
            return bool(abs(gap) > (self.margin or 0))
        return self.differs and bool(gap * self.test.effect <= 0)

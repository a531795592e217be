"""A comparison that is asked for before training: by the user in a study file, or by a study itself."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from formsense.trainers.config import Settings
from formsense.trainers.files import fingerprint

LOWER = BeforeValidator(lambda name: str(name).lower())
ONE_IS_A_LIST = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
ONE_SET = 'Both sides are scored on one set: beside a and b, write test = "NAME".'


class Contrast(Settings):
    """A comparison that the user asks for: `metric` where `a` holds, minus `metric` where `b` holds.

    With `slope` there is no b, and it is the trend of `metric` where `a` holds.

    - `name`: what the report calls it, and its `key` in comparisons.csv.
    - `metric`: what is compared, such as "correct", "excess_loss", "pairs" or a metric of your own.
    - `a`, `b`: the two sides. Each selects by `group`, `corpus`, `model` or a swept setting. Side b may also
      be a baseline, as in `{ scorer = "ngram" }`, or a number.
    - `test`: the set that both sides are scored on: "test", "held_out" or a named set.
    - `summary`: how a run becomes one number: "final", "area", "steps" or "curve".
    - `criterion`: for "steps", the score that counts as learned, by default 0.99. A loss must be given one.
    - `margin`: the largest gap that counts as no difference. It adds a test of equivalence.
    - `over`: settings to average over within each seed, which gives a main effect.
    - `slope`: in place of side b, a number along which to test for a trend.
    - `scale`: "log" gives the slope for each doubling, and "linear" for each unit.
    """

    name: Annotated[str, Field(min_length=1)]
    metric: str
    summary: Annotated[Literal["final", "area", "steps", "curve"], LOWER] = "final"
    test: Annotated[str, LOWER] | None = None
    a: dict[str, JsonValue] | None = None
    b: dict[str, JsonValue] | Annotated[float, Field(strict=True)] | None = None
    over: Annotated[list[str] | None, ONE_IS_A_LIST] = None
    slope: str | None = None
    scale: Annotated[Literal["linear", "log"], LOWER] = "linear"
    margin: Annotated[float, Field(gt=0, strict=True)] | None = None
    criterion: Annotated[float, Field(strict=True)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.slope and self.b is not None:
            raise ValueError("a slope has no side b. Select its runs and its group with a")
        if not self.slope and (self.a is None or self.b is None):
            raise ValueError(
                f"{'a' if self.a is None else 'b'} is missing. Give the sides a and b, or a slope"
            )
        if self.scale != "linear" and not self.slope:
            raise ValueError("scale applies only to a slope")
        if self.summary == "curve" and (self.over or self.slope):
            raise ValueError('over and slope need one number for each run. Try summary = "area"')
        return self

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.model_dump(exclude_defaults=True))


class Names(NamedTuple):
    """A test's place in comparisons.csv."""

    key: str
    question: str
    family: str


class Claim(Contrast):
    """A study's own contrast within one cell. `b` may name another group, a scorer or another corpus."""

    a: dict[str, JsonValue]
    b: dict[str, JsonValue] | float
    question: str
    family: str = ""  # by default, the tests of one question are corrected together
    headline: str = ""  # the key of the headline metric that must win this test to beat its baselines
    rival: str = ""  # side b, in words
    equivalence: Names | None = None  # of the test of the margin
    relative_margin: bool = False  # the margin is a share of the two sides' mean
    absent_is_tie: bool = False  # a run that was not fit to be measured counts as no gap
    # Against a number: the metric with each run's own p-value, and the least that it can be.
    p_values: str = ""
    least_p: float = 0

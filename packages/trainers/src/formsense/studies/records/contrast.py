"""A comparison that is asked for before training: by the user in a study file, or by a study itself."""

from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, JsonValue

from formsense.trainers.config import Settings
from formsense.trainers.files import fingerprint

LOWER = BeforeValidator(lambda name: str(name).lower())


class Contrast(Settings):
    """A comparison that the user asks for: `metric` where `a` holds, minus `metric` where `b` holds."""

    name: Annotated[str, Field(min_length=1)]
    metric: str
    summary: Annotated[Literal["final", "area", "steps", "curve"], LOWER] = "final"
    test: Annotated[str, LOWER] | None = None
    a: dict[str, JsonValue]
    b: dict[str, JsonValue] | Annotated[float, Field(strict=True)]
    margin: Annotated[float, Field(gt=0, strict=True)] | None = None
    criterion: Annotated[float, Field(strict=True)] | None = None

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

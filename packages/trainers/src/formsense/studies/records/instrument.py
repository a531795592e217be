"""An instrument is one measure: what it will score, and how it scores one run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from formsense.trainers.config import TrainConfig

from .contrast import Claim
from .display import Block
from .metric import Measurement, Metric
from .plan import Job
from .run import Run
from .verdict import Comparison

if TYPE_CHECKING:  # `status` has no use for pandas
    from .results import Results


@dataclass(frozen=True)
class Instrument:
    """One thing that is measured in each run, tested across seeds and shown in the report.

    Raise `version` whenever `measure` would give other rows: finished runs are then measured again.

    - `name`: letters, digits, - and _.
    - `metrics`: gives each `Metric` that a planned run will have. With none, the run is not measured.
    - `claims`: gives further contrasts for a planned run, beyond those of a headline with its baselines.
    - `compare`, `blocks`: functions from the `Results` to each `Comparison` that no contrast can express,
      and to each `Block` that is to stand in place of the usual figure and table.
    - `skip`: gives the reason why it does not apply to some training settings, or None.
    """

    name: str
    version: int
    measure: Callable[[Run], Iterable[Measurement]]
    compare: Callable[["Results"], Iterable[Comparison]] = lambda results: ()
    blocks: Callable[["Results"], Iterable[Block]] | None = None
    skip: Callable[[TrainConfig], str | None] = lambda config: None
    metrics: Callable[[Job], Iterable[Metric]] | None = None
    claims: Callable[[Job], Iterable[Claim]] = lambda job: ()


def causal_only(config: TrainConfig) -> str | None:
    return "A masked model does not predict the next token." if config.objective == "masked" else None

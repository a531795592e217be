"""An instrument measures one thing in each run, tests it across seeds, and shows it in the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from formsense.trainers.config import TrainConfig
from formsense.trainers.files import read_table

from .plan import Job

if TYPE_CHECKING:  # `status` has no use for pandas or matplotlib
    import pandas as pd
    from matplotlib.figure import Figure

    from .comparisons import Comparison
    from .results import Results


class Run(NamedTuple):
    """A finished run. The two settings are the study's own classes, filled from [measure] and [corpus]."""

    folder: Path
    corpus: Path  # the folder that it was trained on, which has the corpus's name
    seed: int
    settings: Any
    corpus_settings: Any
    found: Any = None  # the job's, if the study has a `survey`


class Measurement(NamedTuple):
    """One number from one run. `step` is None for the run's best model."""

    step: int | None
    group: str
    metric: str
    value: float
    averaged_over: str


class Metric(NamedTuple):
    """What an instrument will measure. "…" ends a name or group whose rest is not known before training."""

    name: str
    meaning: str
    groups: Sequence[str] = ("all",)
    curve: bool = False  # measured during training, and not on the best model
    # For a contrast's answer: other metrics of the same groups. The baselines have a phrase each.
    untrained: str = ""
    baselines: Mapping[str, str] = {}


def fits(known: str, name: str) -> bool:
    """Whether `name` is one that a `Metric` gives as `known`."""
    return name.startswith(known[:-1]) if known.endswith("…") else name == known


class Plot(NamedTuple):
    """A figure, one column of a paper wide, and just the numbers that it shows."""

    figure: "Figure"
    data: "pd.DataFrame"
    caption: str = ""


@dataclass(frozen=True)
class Block:
    """A heading with its explanation, and then figures or a table. A row of one cell heads those under it."""

    title: str
    text: str
    plots: Sequence[Plot] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    folded: bool = False


@dataclass(frozen=True)
class Answer:
    """What the report opens with. `points` has a sentence or two under each label, such as "Control"."""

    verdict: str
    points: Mapping[str, str] = field(default_factory=dict)
    plot: Plot | None = None


@dataclass(frozen=True)
class Instrument:
    """Raise `version` whenever `measure` would give other rows: finished runs are then measured again."""

    name: str
    version: int
    measure: Callable[[Run], Iterable[Measurement]]
    compare: Callable[["Results"], Iterable["Comparison"]] = lambda results: ()
    blocks: Callable[["Results"], Iterable[Block]] = lambda results: ()
    # Why it does not apply to a run of these training settings, if it does not.
    skip: Callable[[TrainConfig], str | None] = lambda config: None
    # With this, a contrast that selects nothing is refused before training, and the codebook has meanings.
    metrics: Callable[[Job], Iterable[Metric]] | None = None


def causal_only(config: TrainConfig) -> str | None:
    return "A masked model does not predict the next token." if config.objective == "masked" else None


def validation_curves(run: Run, metrics: tuple[str, ...], over: str) -> Iterable[Measurement]:
    for row in read_table(run.folder / "metrics.csv"):
        if row["split"] == "validation" and row["metric"] in metrics:
            yield Measurement(int(row["step"]), row["group"], row["metric"], float(row["value"]), over)

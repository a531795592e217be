"""An instrument measures one thing in each run, tests it across seeds, and shows it in the report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from formsense.trainers.config import TrainConfig
from formsense.trainers.files import read_table

from .plan import Job

if TYPE_CHECKING:  # `status` has no use for pandas or matplotlib
    import pandas as pd
    from matplotlib.figure import Figure

    from .comparisons import Comparison
    from .results import Results

Direction = Literal["higher", "lower", "neither"]


class Run(NamedTuple):
    """A finished run. The two settings are the study's own classes, filled from [measure] and [corpus].

    - `folder`, `corpus`: the run's folder, and that of the corpus that it was trained on.
    - `seed`: its seed.
    - `settings`, `corpus_settings`: those two.
    - `found`: what the study's survey saw in the user's files, if it has one.
    """

    folder: Path
    corpus: Path  # the folder that it was trained on, which has the corpus's name
    seed: int
    settings: Any
    corpus_settings: Any
    found: Any = None


class Measurement(NamedTuple):
    """One number from one run. `step` is None for the run's best model.

    - `group`, `metric`: which rows it is about, such as "all", and what was measured.
    - `value`: the number.
    - `averaged_over`: what it is a mean or a share of, in words.
    """

    step: int | None
    group: str
    metric: str
    value: float
    averaged_over: str


class Metric(NamedTuple):
    """What an instrument will measure. "…" ends a name or group whose rest is not known before training.

    - `name`, `meaning`: the metric, and a sentence for the codebook.
    - `groups`: those that it is measured for.
    - `curve`: whether it is followed during training.
    - `untrained`, `baselines`: the metrics that stand beside it in a contrast's answer.
    - `better`: "higher", "lower", or "neither" for a number that only describes. Left out, it is taken to
      be "higher", and the report says so.
    - `test`: the set of rows that these groups are scored on, where the same metric has several.
    - `scale`: what it is taken over, where that differs between models. Two sides of a contrast must agree.
    """

    name: str
    meaning: str
    groups: Sequence[str] = ("all",)
    curve: bool = False  # measured during training, and not on the best model
    # For a contrast's answer: other metrics of the same groups. The baselines have a phrase each.
    untrained: str = ""
    baselines: Mapping[str, str] = {}
    better: Direction | None = None
    test: str = ""
    scale: str = ""


def fits(known: str, name: str) -> bool:
    """Whether `name` is one that a `Metric` gives as `known`."""
    return name.startswith(known[:-1]) if known.endswith("…") else name == known


class Plot(NamedTuple):
    """A figure, one column of a paper wide, and just the numbers that it shows.

    - `figure`: a matplotlib figure.
    - `data`: a data frame of its numbers.
    - `caption`: a sentence to go under it.
    """

    figure: "Figure"
    data: "pd.DataFrame"
    caption: str = ""


@dataclass(frozen=True)
class Block:
    """A heading with its explanation, and then figures or a table. A row of one cell heads those under it.

    - `title`, `text`: the heading and its explanation.
    - `plots`: a list of `Plot`.
    - `columns`, `rows`: the table.
    - `folded`: whether a reader has to open it.
    """

    title: str
    text: str
    plots: Sequence[Plot] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    folded: bool = False


@dataclass(frozen=True)
class Answer:
    """What the report opens with. `points` has a sentence or two under each label, such as "Control".

    - `verdict`: the answer itself, in a sentence or two.
    - `plot`: the figure beside it.
    """

    verdict: str
    points: Mapping[str, str] = field(default_factory=dict)
    plot: Plot | None = None


@dataclass(frozen=True)
class Instrument:
    """One thing that is measured in each run, tested across seeds and shown in the report.

    Raise `version` whenever `measure` would give other rows: finished runs are then measured again.

    - `name`: letters, digits, - and _.
    - `compare`, `blocks`: functions from the `Results` to each `Comparison`, and to each `Block`.
    - `skip`: gives the reason why it does not apply to some training settings, or None.
    - `metrics`: gives each `Metric` that a planned run will have.
    """

    name: str
    version: int
    measure: Callable[[Run], Iterable[Measurement]]
    compare: Callable[["Results"], Iterable["Comparison"]] = lambda results: ()
    blocks: Callable[["Results"], Iterable[Block]] = lambda results: ()
    skip: Callable[[TrainConfig], str | None] = lambda config: None
    # With this, a contrast that selects nothing is refused before training, and the codebook has meanings.
    metrics: Callable[[Job], Iterable[Metric]] | None = None


def causal_only(config: TrainConfig) -> str | None:
    return "A masked model does not predict the next token." if config.objective == "masked" else None


def validation_curves(run: Run, metrics: tuple[str, ...], over: str) -> Iterable[Measurement]:
    for row in read_table(run.folder / "metrics.csv"):
        if row["split"] == "validation" and row["metric"] in metrics:
            yield Measurement(int(row["step"]), row["group"], row["metric"], float(row["value"]), over)

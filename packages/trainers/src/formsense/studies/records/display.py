"""What a report is made of. A study from another package may hand these to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # `status` has no use for pandas or matplotlib
    import pandas as pd
    from matplotlib.figure import Figure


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
    - `table`: a `Block` whose table goes under it.
    """

    verdict: str
    points: Mapping[str, str] = field(default_factory=dict)
    plot: Plot | None = None
    table: Block | None = None


class Asked(NamedTuple):
    question: str
    answer: Answer
    key: str  # ends the names of its files

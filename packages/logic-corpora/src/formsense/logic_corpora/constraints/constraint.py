"""What the rest of the package needs to know of a rule."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from ..config import LogicConfig
from ..language.formula import Formula
from ..language.solvers import Sat
from .holdout import check_shapes
from .sampling import Row, Sampler

WORLD_SETTINGS = ("targets", "alternatives", "max_variables")


class Stored(NamedTuple):
    """A row that `verify` has found to be a sentence of the grammar. `solver` holds its formula."""

    row: dict[str, Any]
    formula: Formula
    assignment: dict[str, bool] | None
    solver: Sat
    config: LogicConfig
    timeout: float


@dataclass
class Judge:
    """What `breaks` keeps from call to call.

    `work` counts steps of under a microsecond. Stopping by it, unlike by a clock, is repeatable.
    """

    config: LogicConfig
    work: int = 0
    memory: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Constraint:
    """A rule that the sentences of a corpus obey.

    `draw` makes a row. `fault` says what is wrong with a stored one, or gives None.

    `breaks` says whether a sentence with one token changed disobeys the rule, given its assignment, or gives
    None if it cannot tell. Pass None in its place only if no such change can. `columns` has the type and the
    meaning of each column that `draw` adds.

    - `name`, `description`: what the corpus is called, and a sentence on what it holds.
    - `when_broken`: a sentence for the card of its minimal pairs.
    - `check`: raises `LogicError` for settings that cannot be built.
    - `unused`: the settings that change no row.
    - `distinct`: whether no split repeats a formula.
    - `from_worlds`: whether it draws worlds, and not trees.
    - `free`: whether it is the grammar itself, whose exact probabilities are known.
    - `paper`: the paper's mean numbers of tokens, symbols, operators and distinct symbols.
    """

    name: str
    description: str
    draw: Callable[[Sampler], Row]
    fault: Callable[[Stored], str | None]
    breaks: Callable[[Formula, Mapping[str, int], Judge], bool | None] | None
    columns: Mapping[str, tuple[pa.DataType, str]] = field(default_factory=dict)
    _: KW_ONLY
    when_broken: str = "A bad sentence breaks that corpus's rule."
    check: Callable[[LogicConfig], None] = check_shapes
    unused: tuple[str, ...] = WORLD_SETTINGS
    distinct: bool = False
    from_worlds: bool = False  # `draw` then ends each row with its redraws of them
    free: bool = False
    paper: tuple[float, ...] = ()  # its Table 5

    @property
    def grounded(self) -> bool:
        return "assignment" in self.columns

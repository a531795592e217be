"""What is measured, as it is declared before training, and the numbers that come of it."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

Direction = Literal["higher", "lower", "neither"]
UNTRAINED_WORDS = "the untrained model"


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


class Baseline(NamedTuple):
    name: str  # as in b = { scorer = "ngram" }
    metric: str  # under which the tables have its scores
    words: str


class Metric(NamedTuple):
    """What an instrument will measure. "…" ends a name or group whose rest is not known before training.

    - `name`, `meaning`: the metric, and a sentence for the codebook.
    - `groups`: those that it is measured for.
    - `curve`: whether it is followed during training.
    - `better`: "higher", "lower", or "neither" for a number that only describes. Left out, it is taken to
      be "higher", and the report says so.
    - `chance`: what guessing scores.
    - `as_well`: a baseline that comes this close to the model, or beats it, does as well. The default suits
      a share or a loss.
    - `asks`: what the instrument asks of a scorer, such as "log_probabilities". Every scorer that can give
      that is then measured too, as a baseline, under a name such as NAME_ngram.
    - `scorers`: the names of the baselines to measure, if not all of those.
    - `untrained`, `baselines`: for baselines that the instrument works out itself, the name of the untrained
      model's metric, and those of the others with a phrase each.
    - `title`: makes it a headline. The report then shows it beside its baselines, and its first group is
      tested against each of its `rivals`, which by default are all the baselines and "chance".
    - `key`: what the keys of those tests start with, if not the name.
    - `test`: the set of rows that these groups are scored on, where the same metric has several.
    - `scale`: what it is taken over, where that differs between models. Two sides of a contrast must agree.
    """

    name: str
    meaning: str
    groups: Sequence[str] = ("all",)
    curve: bool = False
    untrained: str = ""
    baselines: Mapping[str, str] = {}
    better: Direction | None = None
    test: str = ""
    scale: str = ""
    chance: float | None = None
    as_well: float = 0.02
    asks: str = ""
    scorers: Sequence[str] | None = None
    title: str = ""
    key: str = ""
    rivals: Sequence[str] | None = None

    @property
    def beside(self) -> dict[str, Baseline]:
        phrases = {self.untrained: UNTRAINED_WORDS} if self.untrained else {}
        found = {}
        for metric, words in {**phrases, **self.baselines}.items():
            name = "untrained" if metric == self.untrained else metric.removeprefix(f"{self.name}_")
            found[name] = Baseline(name, metric, words)
        return found

    @property
    def to_beat(self) -> dict[str, Baseline]:
        # The ideal learner stands beside a model as its ceiling.
        return {name: each for name, each in self.beside.items() if name != "ideal"}

    def covers(self, name: str, group: str) -> bool:
        return fits(self.name, name) and any(fits(known, group) for known in self.groups)


def fits(known: str, name: str) -> bool:
    """Whether `name` is one that a `Metric` gives as `known`."""
    return name.startswith(known[:-1]) if known.endswith("…") else name == known

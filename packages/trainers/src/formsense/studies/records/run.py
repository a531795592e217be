"""A finished run as an instrument gets it, and the scorers that the instrument may question."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .plan import Job

# What a scorer may give, and the arguments that follow the run:
#   log_probabilities(texts)   a number for each whole text
#   continuations(questions)   a number for the words `asked` of each, after those `given`
#   outputs(rows)              a target for each row
#   plausibilities(rows)       a number for each row, which is higher the likelier its target is
#   text_losses(rows), target_losses(rows)   a `Predicted`, for rows with a text or with a target
#   text_predictions(rows), target_predictions(rows)   an `Expected`, likewise
#   true_probabilities(rows)   as log_probabilities, for the rows of the sets where the truth is known
#   vectors(tokens)            a matrix, with a row for each token
#   states(texts, places)      such a matrix for each layer, with a row for one word of each text
NEEDS_TARGETS = {"log_probabilities": False, "outputs": True}


class Predicted(NamedTuple):
    losses: list[Any]  # for each row, an array: of each token that is predicted and of the end, in nats
    all_likeliest: Any = None  # for each row, whether each of those is the likeliest token there


class Expected(NamedTuple):
    tokens: list[str]
    probabilities: list[Any]  # for each row, a matrix of the places that are predicted by those tokens


@dataclass(frozen=True)
class Scorer:
    """A model, or a baseline that answers the same questions.

    - `name`, `words`: as in the metric pairs_ngram, and as in the sentence "the n-gram model scores 0.6".
    - `gives`: for each thing that it can be asked, such as "log_probabilities", a function of the run and
      the question.
    - `applies`: whether it can stand beside a planned run.
    - `has_weights`: if not, it depends on the corpus alone, and is measured once for all models.
    """

    name: str
    words: str
    gives: Mapping[str, Callable[..., Any]]
    applies: Callable[[Job], bool] = lambda job: True
    has_weights: bool = False


class Run(NamedTuple):
    """A finished run. The two settings are the study's own classes, filled from [measure] and [corpus].

    - `folder`, `corpus`: the run's folder, and that of the corpus that it was trained on.
    - `seed`: its seed.
    - `settings`, `corpus_settings`: those two.
    - `found`: what the study's survey saw in the user's files, if it has one.
    - `job`: the run as it was planned.
    - `scorer`: the `Scorer` that is being measured.
    """

    folder: Path
    corpus: Path
    seed: int
    settings: Any
    corpus_settings: Any
    found: Any = None
    job: Any = None
    scorer: Any = None

    def ask(self, what: str, *question: Any) -> Any:
        """The scorer's answer, as in `run.ask("log_probabilities", ["the dogs run"])`."""
        return self.scorer.gives[what](self, *question)

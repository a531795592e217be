"""What one scorer makes of some rows. Each thing is worked out for all of them when it is first wanted."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from formsense.studies.measures.items import TIE
from formsense.studies.records.item import target_of
from formsense.studies.records.run import Expected, Predicted, Run, Scorer
from formsense.studies.sources.store import read_vocabulary

Row = dict[str, Any]
_MOST_PROBABILITIES = 10_000_000  # in memory at once
# What a scorer must give for each part of an item: where rows are texts, and where they have targets.
_QUESTIONS = {
    "output": ("", "outputs"),
    "surprisals": ("text_losses", "target_losses"),
    "predictions": ("text_predictions", "target_predictions"),
    "choice": ("log_probabilities", "plausibilities"),
}


class Unavailable(BaseException):
    """A scorer lacks a part of an item. A metric's own `except Exception` must not hide that."""


def can_give(scorer: Scorer, part: str, labelled: bool) -> bool:
    return _QUESTIONS[part][labelled] in scorer.gives


def choices_of(row: Row) -> list[str]:
    """The right one first."""
    return list(dict.fromkeys([target_of(row), *row.get("candidates", ())]))


class Answers:
    def __init__(self, run: Run, rows: list[Row]) -> None:
        self.run = run
        self.rows = rows
        self.labelled = "target" in rows[0]
        self._expected = range(0), Expected([], [])

    def has(self, part: str) -> bool:
        return can_give(self.run.scorer, part, self.labelled)

    def _ask(self, part: str, question: list[Any]) -> Any:
        if not self.has(part):
            raise Unavailable(part)
        return self.run.ask(_QUESTIONS[part][self.labelled], question)

    @cached_property
    def predicted(self) -> Predicted:
        return self._ask("surprisals", self.rows)

    @cached_property
    def outputs(self) -> list[str]:
        """A row whose every token is the likeliest need not be decoded."""
        right = self.predicted.all_likeliest if self.labelled and self.has("surprisals") else None
        if right is None:
            return self._ask("output", self.rows)
        wrong = iter(self._ask("output", [row for row, own in zip(self.rows, right, strict=True) if not own]))
        return [row["target"] if own else next(wrong) for row, own in zip(self.rows, right, strict=True)]

    @cached_property
    def choices(self) -> list[float | None]:
        options = [choices_of(row) if len(choices_of(row)) > 1 else [] for row in self.rows]
        asked = [
            {**row, "target": option} if self.labelled else option
            for row, own in zip(self.rows, options, strict=True)
            for option in own
        ]
        scores = self._ask("choice", asked) if asked else np.empty(0)
        found: list[float | None] = []
        for own in np.split(scores, np.cumsum([len(each) for each in options])[:-1]):
            best = np.isclose(own, own.max(initial=-np.inf), rtol=0, atol=TIE)
            found.append(float(best[0] / best.sum()) if len(own) else None)
        return found

    def output(self, index: int) -> list[str]:
        return self.outputs[index].split()

    def surprisals(self, index: int) -> list[float]:
        return (self.predicted.losses[index] / math.log(2)).tolist()

    def predictions(self, index: int) -> list[dict[str, float]]:
        """These are large, so only a stretch of the rows is asked about at a time."""
        if index not in self._expected[0]:
            places = np.cumsum([len(target_of(row).split()) + 1 for row in self.rows[index:]])
            room = _MOST_PROBABILITIES / len(read_vocabulary(self.run.corpus))
            stretch = range(index, index + max(1, int(np.searchsorted(places, room))))
            self._expected = stretch, self._ask("predictions", self.rows[index : stretch.stop])
        stretch, (tokens, probabilities) = self._expected
        return [dict(zip(tokens, own, strict=True)) for own in probabilities[index - stretch.start].tolist()]

    def choice(self, index: int) -> float | None:
        return self.choices[index]

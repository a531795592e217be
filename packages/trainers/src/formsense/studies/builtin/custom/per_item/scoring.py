"""From a scorer and some sets of rows to a column of scores for each metric, and to their means."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from formsense.studies.measures.items import members
from formsense.studies.records.item import Item
from formsense.studies.records.metric import Measurement
from formsense.studies.records.row_sets import in_words, within
from formsense.studies.records.run import Run
from formsense.trainers.errors import TrainerError

from . import functions
from .answers import Answers, Row, Unavailable
from .functions import Scores

_ADVICE = "Mend the metric and run this again: nothing is trained twice."


class Scored:
    """The rows of all sets are asked about together, since a baseline is fitted for each question."""

    def __init__(self, run: Run, sets: Mapping[str, list[Row]]) -> None:
        self.run = run
        self.rows = [row for own in sets.values() for row in own]
        self.tests = [name for name, own in sets.items() for _ in own]
        self.answers = Answers(run, self.rows)

    def columns(self, names: Sequence[str]) -> dict[str, Scores]:
        """Of those metrics that the scorer can serve."""
        specs = {functions.name_of(spec): spec for spec in self.run.settings.metrics or ()}
        planned = {each.name: each.code for each in map(functions.Described._make, self.run.found["metrics"])}
        found = {}
        for name in names:
            with suppress(Unavailable), functions.opened(specs.get(name, name)) as own:
                if own.code != planned[name]:
                    raise TrainerError(
                        f"{own.path} was edited since this command began. Run it again: nothing is "
                        "trained twice."
                    )
                items = (Item(dict(row), self.answers, index) for index, row in enumerate(self.rows))
                found[name] = functions.applied(own, items, self._context)
        return found

    def _context(self, item: Item) -> str:
        is_decoded = "outputs" in vars(self.answers)
        said = functions.in_words(item, self.tests[item._index], item.output if is_decoded else None)
        return f"{said} It was scored for {self.run.scorer.words}. {_ADVICE}"

    def means(
        self,
        columns: Mapping[str, Scores],
        labels: Mapping[str, str],
        step: int | None = None,
        weights: Any = None,
    ) -> Iterator[Measurement]:
        """Over each set and each of its groups. `labels` has what the names of a set's groups start with."""
        weights = np.ones(len(self.rows)) if weights is None else weights
        groups = members(
            [within(labels[test], group) for group in ("all", *row.get("groups", ()))]
            for test, row in zip(self.tests, self.rows, strict=True)
        )
        for group, own in groups.items():
            is_member = np.zeros(len(self.rows), bool)
            is_member[own] = True
            of_set = in_words(self.tests[own[0]])
            label = labels[self.tests[own[0]]]
            for name, scores in columns.items():
                parts = _by_part(scores, is_member, weights)
                if not parts:
                    continue
                count = len(np.unique(scores.items[is_member[scores.items]]))
                mean = float(np.mean([value for value, _ in parts.values()]))
                yield Measurement(step, group, name, mean, f"{count} {of_set} rows")
                if step is None and group == within(label, "all"):
                    for part, (value, places) in parts.items():
                        if part and within(label, part) not in groups:
                            over = f"{places} places in the {of_set} rows"
                            yield Measurement(None, within(label, part), name, value, over)


def _by_part(scores: Scores, is_member: np.ndarray, weights: np.ndarray) -> dict[str, tuple[float, int]]:
    """For each group that the metric named, its mean over these items, and the number of its values."""
    kept = is_member[scores.items]
    groups = scores.groups[kept]
    values = scores.values[kept]
    weights = weights[scores.items[kept]]
    found = {}
    for group in np.unique(groups).tolist():
        own = groups == group
        found[group] = float(np.average(values[own], weights=weights[own])), int(own.sum())
    return found

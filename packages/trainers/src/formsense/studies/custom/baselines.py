"""A model's score beside those of its baselines: their tests, their table and figure, and what they show."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from ..comparisons import AS_WELL, Comparison, paired_comparison
from ..instrument import Direction, Metric, Plot
from ..plan import Cell
from ..report.strips import cell_strips
from ..report.text import cite, cite_cells, each_cell, listed, mean_of, seed_range, sentences, spread
from ..results import Results, by_seed

_MOST_TOLD = 3
_MODEL = "the model"
Scores = dict[str, pd.Series]  # by the model's or a baseline's phrase, and then by seed


@dataclass(frozen=True)
class Baselines:
    """`metric` is the model's, and METRIC_NAME that of the baseline with that name."""

    metric: str
    title: str
    subject: str  # in "On …, the model beats every baseline"
    phrases: dict[str, str]  # by name, such as "the untrained model"

    def cells(self, results: Results) -> Iterator[tuple[Cell, pd.DataFrame]]:
        return ((cell, rows) for cell, rows in results.cells.items() if (rows["metric"] == self.metric).any())

    def groups(self, rows: pd.DataFrame) -> list[str]:
        return list(rows[rows["metric"] == self.metric]["group"].unique())

    def compare(self, results: Results, size: int) -> Iterator[Comparison]:
        for cell, rows in self.cells(results):
            for name, phrase in self.phrases.items():
                ours, theirs = (by_seed(rows, "all", each) for each in (self.metric, f"{self.metric}_{name}"))
                asked = f"{self.metric}:{name}", f"{self.title}, minus {phrase}"
                yield from paired_comparison(cell, *asked, ours, theirs, size=size)

    def lines(self, results: Results) -> list[list[str]]:
        lines = []
        for cell, rows in self.cells(results):
            lines.append([results.names[cell]])
            for group in self.groups(rows):
                theirs = (mean_of(rows, group, f"{self.metric}_{name}") for name in self.phrases)
                lines.append([group, spread(by_seed(rows, group, self.metric)), *theirs])
        return lines

    def plot(self, results: Results, axis: str) -> Plot:
        theirs = {words: each_cell(results, "all", name) for name, words in self.baselines.items()}
        return cell_strips(
            results, {"the model": each_cell(results, "all", self.metric)}, axis, baselines=theirs
        )

    @property
    def baselines(self) -> dict[str, str]:
        return {f"{self.metric}_{name}": phrase for name, phrase in self.phrases.items()}

    def declared(
        self, meanings: dict[str, str], groups: Sequence[str], unusual: dict[str, Direction]
    ) -> list[Metric]:
        """Higher is better, but for the `unusual` metrics."""
        untrained, plain = f"{self.metric}_untrained", self.baselines
        del plain[untrained]
        every = {
            name: Metric(name, text, groups, better=unusual.get(name, "higher"))
            for name, text in meanings.items()
        }
        every[self.metric] = every[self.metric]._replace(untrained=untrained, baselines=plain)
        return list(every.values())

    def told(self, results: Results) -> tuple[str, str]:
        """A verdict and its figures, about the real corpora. Their shuffled controls count as baselines."""
        cells = dict(self.cells(results))
        real = without_controls(results, cells)
        scores = {
            cell: {group: self._scores(results, cell, group) for group in self.groups(cells[cell])}
            for cell in real
        }
        matched = [results.names[cell] for cell in real if _as_good(scores[cell]["all"])]
        if not real:
            return "", ""
        if matched:
            where = f" in {len(matched)} of {len(real)} conditions" if len(matched) < len(real) else ""
            verdict = f"On {self.subject}, a baseline does as well as the model{where}."
        elif all(self._proven(results, cell) for cell in real):
            verdict = f"On {self.subject}, the model beats every baseline."
        else:
            verdict = (
                f"On {self.subject}, the model is ahead of every baseline, but {results.seeds} cannot "
                "confirm it."
            )
        if len(real) > _MOST_TOLD:
            ours = cite_cells(results, self.title, {cell: scores[cell]["all"][_MODEL] for cell in real})
            return verdict, f"The model scores {ours}. The table under “{self.title}” has each condition."
        return verdict, " ".join(self._figures(results, cell, scores[cell], len(real) > 1) for cell in real)

    def _figures(self, results: Results, cell: Cell, scores: dict[str, Scores], named: bool) -> str:
        def cited(group: str, name: str) -> str:
            where = results.names[cell] + ("" if group == "all" else f", {group}")
            return cite(results, f"{self.title}, {name}: {where}", scores[group][name])

        start = f"On {results.names[cell]}, the" if named else "The"
        own = f"{start} model scores {cited('all', _MODEL)}{seed_range(scores['all'][_MODEL])}."
        others = listed(f"{name} scores {cited('all', name)}" for name in scores["all"] if name != _MODEL)
        if _as_good(scores["all"]):
            return f"{own} That is no evidence of learning more than a baseline does: {others}."
        partly = [
            f"{g} ({same[0]} scores {cited(g, same[0])})"
            for g, each in scores.items()
            if (same := _as_good(each))
        ]
        return sentences(
            f"{own} For comparison, {others}.",
            partly and f"A baseline does as well on {listed(partly, most=_MOST_TOLD)}.",
        )

    def _scores(self, results: Results, cell: Cell, group: str) -> Scores:
        """The model's, and then the baselines' from the best down."""
        rows, control = results.cells[cell], results.cells.get(shuffled(cell))
        scores = {phrase: by_seed(rows, group, name) for name, phrase in self.baselines.items()}
        if control is not None:
            scores["a model trained on shuffled tokens"] = by_seed(control, group, self.metric)
        ranked = sorted((item for item in scores.items() if len(item[1])), key=lambda item: -item[1].mean())
        return {_MODEL: by_seed(rows, group, self.metric), **dict(ranked)}

    def _proven(self, results: Results, cell: Cell) -> bool:
        tests = (results.test(cell, f"{self.metric}:{name}") for name in self.phrases)
        return all(test and test.status == "significant" for test in tests)


def _as_good(scores: Scores) -> list[str]:
    bar = scores[_MODEL].mean() - AS_WELL
    return [name for name, own in scores.items() if name != _MODEL and own.mean() >= bar]


def shuffled(cell: Cell) -> Cell:
    return f"{cell[0]}-shuffled", cell[1], cell[2]


def without_controls(results: Results, cells: Collection[Cell]) -> list[Cell]:
    """Or all of them, in a study that has nothing else."""
    return [cell for cell in cells if not results.plan.cells[cell].corpus_settings.get("control")] or list(
        cells
    )

"""A model's score beside those of its baselines: their tests, their table and figure, and what they show."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..comparisons import AS_WELL, Comparison, paired_comparison
from ..plan import Cell
from ..report.blocks import counted, listed, mean_of, spread
from ..report.panels import panels, plot_seeds, wrapped
from ..results import Results, by_seed

_MOST_PANELS, _MOST_TOLD = 12, 4


@dataclass(frozen=True)
class Baselines:
    """`metric` is the model's, and METRIC_NAME that of the baseline with that name."""

    metric: str
    title: str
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

    def figure(self, results: Results, ylabel: str) -> Figure:
        found = list(self.cells(results))[:_MOST_PANELS]
        figure, axes = panels(len(found), 2, (4.6, 2.6), sharey=True)
        for ax, (cell, rows) in zip(axes, found, strict=True):
            metrics = {"the model": self.metric} | {p: f"{self.metric}_{n}" for n, p in self.phrases.items()}
            values = [(phrase, list(by_seed(rows, "all", each))) for phrase, each in metrics.items()]
            plot_seeds(ax, values, ylabel, wrapped(results.names[cell], 50))
            ax.set_ylim(-0.03, 1.03)
        return figure

    def sentences(self, results: Results) -> Iterator[str]:
        """About the real corpora, with their shuffled controls among the baselines."""
        jobs, cells = results.plan.cells, dict(self.cells(results))
        controls = {cell: (f"{cell[0]}-shuffled", *cell[1:]) for cell in cells}
        real = [cell for cell in cells if not jobs[cell].corpus_settings.get("control")] or list(cells)
        matched = []
        for cell in real:
            rows, control = cells[cell], cells.get(controls[cell])
            where = f" on {results.names[cell]}" if len(real) > 1 else ""
            equals = {group: self._as_good(rows, control, group) for group in self.groups(rows)}
            matched += [results.names[cell]] if equals["all"] else []
            if len(real) > _MOST_TOLD:
                continue
            yield f"{self.title}{where}: the model scores {by_seed(rows, 'all', self.metric).mean():.2f}."
            if equals["all"]:
                yield (
                    "A baseline does as well, so this is no evidence of learning more than that: "
                    f"{listed(equals['all'])}."
                )
                continue
            yield self._ahead(results, cell, self._scores(rows, control, "all"))
            if partly := [f"{group} ({scores[0]})" for group, scores in equals.items() if scores]:
                more = [counted(len(partly) - _MOST_TOLD, "more group")] if len(partly) > _MOST_TOLD else []
                yield f"A baseline does as well on {listed([*partly[:_MOST_TOLD], *more])}."
        if len(real) > _MOST_TOLD:
            yield (
                f"{self.title}: a baseline does as well as the model in {len(matched)} of {len(real)} "
                "conditions."
            )

    def _scores(self, rows: pd.DataFrame, control: pd.DataFrame | None, group: str) -> dict[str, float]:
        scores = {p: by_seed(rows, group, f"{self.metric}_{name}").mean() for name, p in self.phrases.items()}
        if control is not None:
            scores["a model trained on shuffled tokens"] = by_seed(control, group, self.metric).mean()
        return dict(sorted(scores.items(), key=lambda item: -np.nan_to_num(item[1])))

    def _as_good(self, rows: pd.DataFrame, control: pd.DataFrame | None, group: str) -> list[str]:
        bar = by_seed(rows, group, self.metric).mean() - AS_WELL
        return [
            f"{name} scores {score:.2f}"
            for name, score in self._scores(rows, control, group).items()
            if score >= bar
        ]

    def _ahead(self, results: Results, cell: Cell, scores: dict[str, float]) -> str:
        name, score = next(iter(scores.items()))
        tests = (row for each in self.phrases for row in results.tests(f"{self.metric}:{each}").itertuples())
        statuses = {row.status for row in tests if (row.corpus, row.model, row.variant) == cell}
        best = f"The best baseline is {name}, with {score:.2f}"
        if statuses == {"significant"}:
            return f"{best}."
        return f"{best}, but {results.seeds} cannot show that the model beats every baseline."

"""The tests of meaning, what each has to beat, and whether it did."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ..comparisons import AS_WELL, Comparison, paired_comparison
from ..instrument import Block, Metric, Plot
from ..plan import Cell
from ..report.strips import cell_strips
from ..report.text import each_cell, mean_of, spread
from ..results import Results, by_seed
from .design import CONTROL

PASSED, UNCONFIRMED, FAILED, UNMEASURED = "passed", "unconfirmed", "failed", "unmeasured"
PHRASES = {
    "control": "the model of the control corpus",
    "untrained": "the untrained model",
    "ideal": "the ideal learner",
    "frequency": "token frequency",
    "counts": "token counts",
    "polarity": "the polarity count",
    "weighted": "the weighted count",
    "parts": "the count of true parts",
    "memory": "template memory",
    "arbitrary": "arbitrary answers",
    "random": "a random direction",
}


@dataclass(frozen=True)
class Test:
    """`metric` is the model's, and METRIC_NAME that of the comparison with that name in `PHRASES`."""

    metric: str
    title: str
    meaning: str
    must_beat: tuple[str, ...]
    also_shown: tuple[str, ...] = ()
    chance: float | None = 0.5
    others: Mapping[str, str] = field(default_factory=dict)  # further groups, each with its label

    @property
    def beside(self) -> list[str]:
        """The comparisons that are measured in the same run."""
        return [name for name in PHRASES if name in {*self.must_beat, *self.also_shown} - {"control"}]

    def metrics(self) -> Iterator[Metric]:
        groups, names = (
            ["all", *self.others],
            {f"{self.metric}_{name}": PHRASES[name] for name in self.beside},
        )
        baselines = {
            name: words for name, words in names.items() if not name.endswith(("_untrained", "_ideal"))
        }
        yield Metric(
            self.metric, self.meaning, groups, False, f"{self.metric}_untrained", baselines, better="higher"
        )
        for name, words in names.items():
            yield Metric(name, f"“{self.metric}” for {words}.", groups, better="higher")

    def gaps(self, results: Results, cell: Cell) -> dict[str, pd.Series]:
        """By seed, the model's lead over each thing to beat. A run that was not fit to be tested has none."""
        rows, found = results.cells[cell], {}
        ours, seeds = by_seed(rows, "all", self.metric), by_seed(rows, "test", "loss").index
        for name in self.must_beat if len(ours) else ():
            if name != "control":
                found[name] = (ours - by_seed(rows, "all", f"{self.metric}_{name}")).reindex(
                    seeds, fill_value=0
                )
            elif (control := results.cells.get((CONTROL, *cell[1:]))) is not None:
                found[name] = (ours - by_seed(control, "all", self.metric)).dropna()
        return found

    def compare(self, results: Results, corpora: tuple[str, ...]) -> Iterator[Comparison]:
        """Runs of one seed start from the same weights and get the same questions, which pairs them."""
        planned = [cell for cell in results.plan.cells if cell[0] in corpora]
        for cell in (cell for cell in planned if cell in results.cells):
            for name, gap in self.gaps(results, cell).items():
                asked = f"{self.metric}:{name}", f"{self.title}, minus {PHRASES[name]}"
                yield from paired_comparison(cell, *asked, gap, 0 * gap, size=len(planned))

    def outcome(self, results: Results, cell: Cell) -> str:
        """To pass is to beat every one of several things, which needs no correction for their number."""
        gaps = self.gaps(results, cell)
        if not gaps:  # some languages have no items for a test
            return UNMEASURED
        if any(gap.mean() <= AS_WELL for gap in gaps.values()):
            return FAILED
        tests = (results.test(cell, f"{self.metric}:{name}") for name in self.must_beat)
        return PASSED if all(test and test.status == "significant" for test in tests) else UNCONFIRMED

    def plot(self, results: Results) -> Plot:
        theirs = {PHRASES[name]: each_cell(results, "all", f"{self.metric}_{name}") for name in self.beside}
        ours, line = (
            {"trained model": each_cell(results, "all", self.metric)},
            self.chance and (self.chance, "chance"),
        )
        return cell_strips(results, ours, self.title, baselines=theirs, line=line or None)

    def table(self, results: Results) -> Iterator[Block]:
        lines = []
        for group, label in {"all": "All", **self.others}.items():
            own = [
                [
                    results.names[cell],
                    spread(ours),
                    *(mean_of(results.cells[cell], group, f"{self.metric}_{name}") for name in self.beside),
                ]
                for cell, ours in each_cell(results, group, self.metric).items()
            ]
            lines += [[label], *own] if own and self.others else own
        if lines:
            columns = [
                "Condition",
                "Model",
                *(PHRASES[name].removeprefix("the ").capitalize() for name in self.beside),
            ]
            text = f"{self.meaning} Means over {results.seeds}, with the model’s range."
            yield Block(f"{self.title}: scores", text, columns=columns, rows=lines, folded=True)

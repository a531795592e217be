"""Rung 4: does the answer follow a subformula's state, when that is moved in from another sentence?"""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.colors import TwoSlopeNorm

from formsense import trainers

from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Job
from ...report.panels import cell_panels, plots
from ...report.text import each_cell, mean_of, sentences, spread
from ...results import Results, by_seed
from ..design import EVALUATION, TESTED
from ..ladder import PHRASES, Test
from ..reading import questions

TEST = Test(
    "interchange",
    "Rung 4, interventions",
    "How often the answer is that of the base with the source’s value for its subformula, at the best site.",
    ("untrained", "arbitrary", "random"),
)
_ENDINGS = {
    "model": "",
    "untrained": "_untrained",
    "arbitrary answers": "_arbitrary",
    "random direction": "_random",
}
_METHODS = ("whole vector", "difference of means", "learned direction")
_MOST_MAPS = 6


def measure(run: Run) -> Iterator[Measurement]:
    if not (run.settings.intervention_steps and (pairs := questions(run, "interchanges"))):
        return
    # A text's answer is read at the word after the subformula, where a patch would only copy the source's.
    shifts = (-2, -1, 0, 1) if run.corpus.name == EVALUATION else (-2, -1, 0)
    found = trainers.interchange(
        run.folder, pairs, shifts=shifts, steps=run.settings.intervention_steps, seed=run.seed
    )
    over = f"{len(pairs['test'])} test pairs"
    yield Measurement(None, "all", "unpatched", found.unpatched, over)
    chosen = found.sites.sort_values("validation", ascending=False, kind="stable")
    for condition, accuracy in found.best["test"].items():
        yield Measurement(None, "all", f"interchange{_ENDINGS[str(condition)]}", accuracy, over)
    for row in chosen[chosen["condition"] == "model"].drop_duplicates("method").itertuples():
        yield Measurement(None, f"method={row.method}", "interchange", row.test, over)
    for row in chosen.drop_duplicates(["condition", "layer", "shift"]).sort_index().itertuples():
        site = f"layer {int(row.layer.rpartition('.')[2]) + 1}, word {row.shift}"
        yield Measurement(None, site, f"site{_ENDINGS[row.condition]}", row.test, over)


def _draw(ax: Any, rows: pd.DataFrame) -> None:
    sites = rows["group"].str.extract(r"layer (\d+), word (-?\d+)").astype(int)
    means = rows["value"].groupby([sites[0], sites[1]]).mean().unstack()
    ax.pcolormesh(means, cmap="RdBu", norm=TwoSlopeNorm(0.5, -0.2, 1.2))
    for (layer, shift), mean in means.stack().items():
        place = means.columns.get_loc(shift) + 0.5, means.index.get_loc(layer) + 0.5
        ax.text(
            *place,
            f"{mean:.2f}".removeprefix("0"),
            ha="center",
            va="center",
            fontsize=7,
            color="white" if mean > 0.9 else "black",
        )
    ax.set_xticks(
        [at + 0.5 for at in range(means.shape[1])], [str(each).replace("-", "−") for each in means.columns]
    )
    ax.set_yticks([at + 0.5 for at in range(len(means))], means.index)
    ax.set(xlabel="Word", ylabel="Layer")


def blocks(results: Results) -> Iterator[Block]:
    if not (unpatched := each_cell(results, "all", "unpatched")):
        return
    rows, maps = results.measurements, []
    cells, note = (
        cell_panels(results, rows[rows["metric"].str.match("site")])
        if (rows["metric"] == "site").any()
        else ([], "")
    )
    for name, own in cells[-_MOST_MAPS:]:
        panels = [
            (PHRASES.get(end[1:], name), own[own["metric"] == f"site{end}"]) for end in _ENDINGS.values()
        ]
        maps += plots(panels, _draw, height=0.95)
    text = sentences(
        "The model reads a base sentence that begins with a subformula. At one layer and word, its state is "
        "replaced by the one that it has in a source sentence, whose subformula has another form. If that "
        "state holds the subformula’s truth value, the answer changes just where the two values differ. The "
        "answer is T or F on the evaluation corpus. In a text it is whether a false symbol may come next, "
        "which after OR depends on what came before. Half of the pairs should change, so doing nothing "
        "scores 0.50. We replace the whole vector, or one direction of it, which is either the difference "
        "between the means for true and false or is learned. Method and site are chosen on validation pairs "
        "and scored on test pairs, and the three controls get the same search. A run that is at chance "
        "without a patch is not searched.",
        maps
        and "In the maps, word 0 is the subformula’s last, and each number is a mean over the searched runs.",
        note,
        len(cells) > _MOST_MAPS and f"Only {_MOST_MAPS} conditions have a map.",
    )
    lines = []
    for cell, own in unpatched.items():
        searched = len(by_seed(results.cells[cell], "all", TEST.metric))
        methods = (mean_of(results.cells[cell], f"method={method}", TEST.metric) for method in _METHODS)
        lines.append([results.names[cell], spread(own), f"{searched} of {len(own)}", *methods])
    columns = ["Condition", "Right without a patch", "Runs searched", *map(str.capitalize, _METHODS)]
    yield Block(TEST.title, text, [TEST.plot(results), *maps] if maps else [], columns, lines)
    yield from TEST.table(results)


def metrics(job: Job) -> Iterator[Metric]:
    if job.measure["intervention_steps"]:
        yield Metric(
            "unpatched",
            "The share of the interventions’ bases that the model gets right by itself.",
            better="higher",
        )
        yield from TEST.metrics()
        yield Metric(
            "interchange", "For a method, at that method’s best site.", ["method=…"], better="higher"
        )
        yield Metric(
            "site…",
            "“interchange” at one layer and word, for the model or for a control.",
            ["layer …"],
            better="higher",
        )


INSTRUMENT = Instrument(
    "interventions", 1, measure, lambda results: TEST.compare(results, TESTED), blocks, metrics=metrics
)

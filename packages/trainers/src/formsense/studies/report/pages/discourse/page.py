"""What the discourse study's report shows of each rung."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import TwoSlopeNorm

from formsense.studies.builtin.discourse.measures.interventions import ENDINGS
from formsense.studies.records.display import Block
from formsense.studies.records.results import Results, by_seed
from formsense.studies.report.colours import COLOURS, GREY
from formsense.studies.report.curves import curve_plots
from formsense.studies.report.panels import cell_panels, plots
from formsense.studies.report.scores import score_block, score_plot, scores_of
from formsense.studies.report.text import each_cell, mean_of, sentences, spread

from . import methods
from .answer import LIMIT, answer

_MOST_MAPS = 6
_PARTS = ["distant", "distant_whole", "twins"]
_REVERSALS = (
    "A formula’s form is its shape, whatever its symbols and whichever two-place connectives it has. Take “x "
    "and y, or else not x and z”. Where only y holds, it needs x to be true, and where only z holds, it "
    "needs x to be false. An item is such a formula in two worlds, and is right if it is more probable "
    "where it is true. No count of symbols can do that, but weights for short runs of tokens can, so this "
    "is no rung. At the greatest depth of training, the forms were held out. Shallower ones were seen, and "
    "deeper ones never."
)
_COMPOSITION = (
    "This rung has two tests, with formulas of unseen forms whose truth turns on two symbols that are at "
    "least nine tokens apart. Each formula is put to four worlds, and must be right in all of them. A "
    "distant reversal says that the two symbols agree, or that they differ, which no sum of weights for runs "
    "of up to nine tokens can follow. A count of true parts can. So twins have the same two parts, joined by "
    "two different connectives, and such a count gets at most one of the two right. The rung’s score is the "
    f"lower of the two tests’, and must be above a half, though a guess gets far less. {LIMIT}"
)


def _loss(results: Results) -> Iterator[Block]:
    lines = []
    for cell, loss in each_cell(results, "test", "loss").items():
        own = results.cells[cell]
        bounds = (mean_of(own, "test", f"loss_{name}", ".4f") for name in ("blind", "ideal"))
        shares = (spread(100 * by_seed(own, "test", name), ".0f") for name in ("progress", "correct"))
        lines.append([results.names[cell], spread(loss, ".4f"), *bounds, *shares])
    levels = {f"{name} learner": ("validation", f"loss_{name}") for name in ("ideal", "blind")}
    drawn, note = curve_plots(results, "loss", {"all": "model"}, "Loss", levels)
    text = sentences(
        "The ideal learner knows the speaker, so no model can expect a lower loss. The blind learner knows "
        "the grammar, but forgets each sentence at once. The gap between them is all that the earlier "
        "sentences can tell, and “% of the way” is how much of it the model has closed. It is negative while "
        "the model’s grammar is still poor. The figures have the validation loss, and the table has the test "
        f"loss, with means and ranges over {results.seeds}.",
        note,
    )
    columns = "Condition", "Model", "Blind learner", "Ideal learner", "% of the way", "% correct"
    yield Block("Distance from the ideal learner", text, drawn, columns, lines)


def _classes(results: Results) -> Iterator[Block]:
    text = (
        "The probe picks one synonym of each two-place connective, and gives every other synonym to the "
        "pick whose embedding is nearest. Two baselines give the probe no model, but only each token’s "
        "frequency, or counts of the tokens that share a text with it. A truthful speaker uses OR more "
        "often than AND, so frequency can be enough."
    )
    return score_block(results, ["classes"], "Rung 1, classes", text)


def _tables(results: Results) -> Iterator[Block]:
    rows = results.measurements
    panels, note = cell_panels(results, rows[rows["metric"].isin(["weight", "weight_untrained", "true"])])
    text = sentences(
        "A text first gives the value of every symbol, by saying it or its negation. How probable is “( x "
        "AND y )” next? A bar is that probability as a share of the highest of the four, and the letters "
        "under it are the values of x and y. On the evaluation corpus it is the probability of the answer T. "
        "A bar above the dotted line is read as “true”. The score is how often every table is read rightly, "
        "so a model that treats two connectives alike gets 0. These short sentences all occur in training, "
        "and so memory can pass.",
        note,
    )
    if "truth_table" in results.headlines:
        drawn = [*plots(panels, _draw_table, height=1.35), score_plot(results, "truth_table")]
        yield from score_block(results, ["truth_table"], "Rung 2, truth tables", text, drawn=drawn)


def _draw_table(ax: Any, rows: pd.DataFrame) -> None:
    means = rows.pivot_table("value", "group", "metric", sort=False)
    names = list(dict.fromkeys(group.split()[0] for group in means.index))
    places = pd.Series(np.arange(len(means)) * 1.0 + np.arange(len(means)) // 4 * 0.7, means.index)
    for true, colour in ((1, COLOURS[-1]), (0, COLOURS[4])):
        own = means[means["true"] == true]
        ax.bar(
            places[own.index], own["weight"], color=colour, label=f"sentence is {'true' if true else 'false'}"
        )
    seeds = rows[rows["metric"] == "weight"]
    ax.plot(places[seeds["group"]], seeds["value"], "k.", ms=1.5, label="one seed")
    hollow = {"color": GREY, "mfc": "none", "ms": 2.5, "mew": 0.5}
    ax.plot(places, means["weight_untrained"], "D", label="untrained model", **hollow)
    ax.axhline(0.5, color=GREY, ls=":", lw=1)
    ax.set_xticks(places, ["\n".join(group.split()[1]) for group in means.index])
    ax.secondary_xaxis(-0.3).set_xticks(places.to_numpy().reshape(-1, 4).mean(1), names)
    ax.child_axes[0].tick_params(length=0)
    ax.child_axes[0].spines["bottom"].set_visible(False)
    ax.set(ylabel="Relative probability", ylim=(0, 1.05))
    ax.legend()


def _reversals(results: Results) -> Iterator[Block]:
    yield from score_block(results, ["reversed"], "Reversals, by depth", _REVERSALS)
    yield from score_block(results, ["composed"], "Rung 3, composition", _COMPOSITION)
    text = "The first score counts pairs of worlds. Rung 3 is the lower of the other two."
    yield from score_block(results, _PARTS, "Rung 3, each test", text, drawn=[], folded=True)


def _interventions(results: Results) -> Iterator[Block]:
    if not (unpatched := each_cell(results, "all", "unpatched")):
        return
    rows = results.measurements
    cells, note = cell_panels(results, rows[rows["metric"].str.match("site")])
    maps = []
    for name, own in cells[-_MOST_MAPS:]:
        panels = [
            (label if end else name, own[own["metric"] == f"site{end}"]) for label, end in ENDINGS.items()
        ]
        maps += plots(panels, _draw_map, height=0.95)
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
    searched = scores_of(results, "interchange")
    lines = []
    for cell, own in unpatched.items():
        lines.append([results.names[cell], spread(own), f"{len(searched.get(cell, ()))} of {len(own)}"])
    drawn = [score_plot(results, "interchange"), *maps] if searched else []
    yield Block(
        "Rung 4, interventions", text, drawn, ["Condition", "Right without a patch", "Runs searched"], lines
    )
    text = "The group all is the best of the methods."
    yield from score_block(results, ["interchange"], "Rung 4, scores", text, drawn=[], folded=True)


def _draw_map(ax: Any, rows: pd.DataFrame) -> None:
    sites = rows["group"].str.extract(r"layer (\d+), word (-?\d+)").astype(int)
    means = rows["value"].groupby([sites[0], sites[1]]).mean().unstack()
    ax.pcolormesh(means, cmap="RdBu", norm=TwoSlopeNorm(0.5, -0.2, 1.2))
    for (layer, shift), mean in means.stack().items():
        place = means.columns.get_loc(shift) + 0.5, means.index.get_loc(layer) + 0.5
        colour = "white" if mean > 0.9 else "black"
        ax.text(*place, f"{mean:.2f}".removeprefix("0"), ha="center", va="center", fontsize=7, color=colour)
    ax.set_xticks(
        [at + 0.5 for at in range(means.shape[1])], [str(each).replace("-", "−") for each in means.columns]
    )
    ax.set_yticks([at + 0.5 for at in range(len(means))], means.index)
    ax.set(xlabel="Word", ylabel="Layer")


TASK = methods.task
DESCRIBE = methods.describe
BLOCKS = {
    "rows": _loss,
    "classes": _classes,
    "tables": _tables,
    "reversals": _reversals,
    "interventions": _interventions,
}
WORDS = {
    "answer": answer,
    "terms": methods.TERMS,
    "methods": methods.methods,
    "lead": ("rows",),
    "about_tests": "Each question is corrected by Holm’s method over the corpora, models and swept settings. "
    "In the tests of rung 4, a run that was not searched counts as no gap.",
}

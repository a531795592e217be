"""The paper's probe: do the embeddings of a connective's synonyms lie together?"""

import math
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import combine_pvalues

from formsense.logic_corpora import (
    LogicConfig,
)
from formsense.probing import (
    exemplar_probe,
    pca,
    plot_pca,
)
from formsense.trainers.runs.folder import read_tokens

from ...comparisons import ALPHA, Comparison, paired_comparison
from ...counts import COUNTS
from ...instrument import Block, Instrument, Measurement, Metric, Plot, Run
from ...plan import CELL, Cell, Job
from ...report.panels import cell_panels, plots
from ...report.strips import cell_strips
from ...report.text import each_cell, mean_of, sentences, spread
from ...results import Results, by_seed
from .. import findings
from ..design import CONTROL, own_connectives
from ..probes import (
    ALL,
    THREE_WAY,
    all_probes,
    measured_rivals,
    members,
    occurring,
    planned_probes,
    planned_rivals,
    title,
)

_MOST_DRAWN = 7  # pairs of connectives


def measure(run: Run) -> Iterator[Measurement]:
    arities, classes = occurring(run)
    with np.load(run.folder / "embeddings.npz") as arrays:
        tokens, initial, final = read_tokens(run.folder), arrays["initial"], arrays["final"]
    for probe, names in all_probes(arities).items():
        labels, rows = members(classes, names, tokens)
        trained = exemplar_probe(final[rows], labels, permutations=run.settings.permutations, rng=run.seed)
        untrained = exemplar_probe(initial[rows], labels, permutations=0, rng=run.seed)
        over = f"{len(trained.fold_accuracies)} probe folds"
        yield Measurement(None, probe, "accuracy", trained.accuracy, over)
        yield Measurement(None, probe, "untrained", untrained.accuracy, over)
        yield Measurement(None, probe, "p_value", trained.p_value, "label permutations")
    labels, rows = members(classes, arities, tokens)
    if len(rows) > 2 and final.shape[1] > 1:
        projection = pca(final[rows], normalize=True)
        for axis, metric in enumerate(("pc1", "pc2")):
            yield Measurement(None, "pca", f"{metric}_variance", projection.explained[axis], "")
            for label, row, point in zip(labels, rows, projection.coordinates, strict=True):
                yield Measurement(None, f"{label}={tokens[row]}", metric, float(point[axis]), "")


def _smallest_p(synonyms: tuple[int, int], permutations: int) -> float:
    """The best that one run's permutation test can do: it tries every relabelling, if they are few."""
    relabellings, mirrored = math.comb(sum(synonyms), synonyms[0]), synonyms[0] == synonyms[1]
    return (1 + mirrored) / relabellings if relabellings <= permutations + 1 else 1 / (permutations + 1)


def compare(results: Results) -> Iterator[Comparison]:
    """A question's tests are corrected together, over every corpus, model and swept setting."""
    jobs = results.plan.cells
    synonyms = {cell: planned_rivals(LogicConfig(**job.corpus_settings)) for cell, job in jobs.items()}
    several, others, sizes = len(set().union(*synonyms.values())) > 1, {}, Counter[str]()
    for cell in jobs:
        wanted = {CONTROL: [], "informativity": [CONTROL, "truthfulness"]}.get(cell[0], [CONTROL])
        others[cell] = [other for other in wanted if (other, *cell[1:]) in jobs]
        sizes.update(dict.fromkeys(["chance", *others[cell]], len(synonyms[cell])))

    def asked(cell: Cell, probe: str, minus: str) -> tuple[tuple[Cell, str, str], dict[str, Any]]:
        family = f"Each pair of connectives, minus {minus}" if several else ""
        named = cell, f"{probe}:{minus}", f"{title(probe)}, minus {minus}"
        return named, {"family": family, "size": sizes[minus]}

    for cell, rows in results.cells.items():
        for probe in measured_rivals(rows):
            accuracy = by_seed(rows, probe, "accuracy")
            # Fisher's method needs independent runs, and runs on one shared corpus all inherit its accidents.
            if not results.plan.settings.shared_corpus:
                p_values = by_seed(rows, probe, "p_value")
                least = _smallest_p(synonyms[cell][probe], jobs[cell].measure["permutations"])
                combined = SimpleNamespace(
                    effect=float(accuracy.mean() - 0.5),
                    p_value=float(combine_pvalues(p_values.to_numpy()).pvalue),
                    smallest_p=combine_pvalues([least] * len(p_values)).pvalue,
                    level=ALPHA / sizes["chance"],
                )
                named, family = asked(cell, probe, "chance")
                test = "label permutations, joined by Fisher's method"
                yield Comparison(*named, test, len(p_values), combined, **family)
            # Runs of one seed start from the same weights, which pairs them across corpora too.
            for other in others[cell]:
                if (theirs := results.cells.get((other, *cell[1:]))) is not None:
                    named, family = asked(cell, probe, other)
                    yield from paired_comparison(
                        *named, accuracy, by_seed(theirs, probe, "accuracy"), **family
                    )


def blocks(results: Results) -> Iterator[Block]:
    yield from _scores(results)
    rows = results.measurements[results.measurements["metric"].str.match("pc[12]")]
    if len(rows):
        panels, note = cell_panels(results, rows[rows["seed"] == rows.groupby(CELL)["seed"].transform("min")])
        text = (
            "Each point is the embedding of one synonym, from the first seed, scaled to unit length. The "
            "axes are the first two principal components, whose shares of the variance are in brackets."
        )
        shares = ("{:.0%} and {:.0%}".format(*own[own["group"] == "pca"]["value"]) for _, own in panels)
        panels = [(f"{name} ({share})", own) for (name, own), share in zip(panels, shares, strict=True)]
        drawn = plots(panels, _projection, height=1.3, sharey=False)
        yield Block("Operator embeddings", sentences(text, note), drawn, folded=True)
    if not own_connectives(results.plan):
        yield findings.block(results)


def probe_plot(results: Results, probe: str) -> Plot:
    names = {"untrained": "untrained model", "frequency": "token frequency", "counts": "token counts"}
    return cell_strips(
        results,
        {"trained model": each_cell(results, probe, "accuracy")},
        f"Accuracy, {title(probe)}",
        baselines={name: each_cell(results, probe, metric) for metric, name in names.items()},
        line=(1 / 2, "chance"),
    )


def _scores(results: Results) -> Iterator[Block]:
    names, lines, rivals = results.names, [], measured_rivals(results.measurements)
    for probe in (*rivals, THREE_WAY, ALL):
        own = []
        for cell, p_values in each_cell(results, probe, "p_value").items():
            rows, apart = results.cells[cell], f"{(p_values <= ALPHA).sum()} of {len(p_values)}"
            others = (mean_of(rows, probe, name) for name in ("untrained", *COUNTS))
            own.append([names[cell], spread(by_seed(rows, probe, "accuracy")), *others, apart])
        lines += [[title(probe)], *own] if own else []
    if lines:
        yield Block(
            "Exemplar probe",
            "The probe picks one synonym of each connective as its exemplar, and gives every other synonym "
            "to "
            "the exemplar whose embedding is nearest. Accuracy is the share that it gets right, as a mean "
            f"and a range over {results.seeds}. Grammar alone sets a one-place connective apart from a "
            "two-place one, which scores 0.67 among AND, OR and NOT, so the real test is between two of one "
            "kind. The baselines give the probe only each token’s frequency, or only counts of the tokens "
            "that share a sentence with it. The last column counts the runs that beat chance "
            "alone, at a raw p of 0.05.",
            [probe_plot(results, probe) for probe in rivals[1:_MOST_DRAWN]],  # the first is beside the answer
            ("Condition", "Accuracy", "Untrained", "Frequency", "Counts", "Runs above chance"),
            lines,
        )


def _projection(ax: Any, rows: pd.DataFrame) -> None:
    x, y = (rows[rows["metric"] == metric] for metric in ("pc1", "pc2"))
    labels = [group.partition("=")[0].upper() for group in x["group"]]
    plot_pca(list(zip(x["value"], y["value"], strict=True)), labels, ax=ax)
    ax.set(xlabel="First component", ylabel="Second component")


def metrics(job: Job) -> Iterator[Metric]:
    probes, baselines = planned_probes(job), {"frequency": "token frequency", "counts": "token counts"}
    yield Metric(
        "accuracy",
        "For a group such as and-or, the exemplar probe's accuracy.",
        probes,
        False,
        "untrained",
        baselines,
        better="higher",
    )
    yield Metric("untrained", "The accuracy of the same model before training.", probes, better="higher")
    yield Metric(
        "p_value",
        "The share of relabellings on which this one model's probe does as well.",
        probes,
        better="lower",
    )
    yield Metric(
        "pc…",
        "A principal component of the operators' embeddings: a token's place, or its variance.",
        ["…"],
        better="neither",
    )


INSTRUMENT = Instrument("exemplars", 1, measure, compare, blocks, metrics=metrics)

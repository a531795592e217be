"""The paper's probe: do the embeddings of a connective's synonyms lie together?"""

import math
from collections import Counter
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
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
from ...instrument import Block, Instrument, Measurement, Metric, Run
from ...plan import Cell, Job
from ...report.blocks import mean_of, spread
from ...report.panels import legend_below
from ...results import Results, by_seed
from .. import findings
from ..design import CONTROL, own_connectives
from ..figures import boxes, grid, panel_title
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
    rows = results.measurements
    if measured_rivals(rows):
        yield Block(
            "Exemplar probe",
            "Each operator has several synonyms. The probe picks one of each as an exemplar and sorts the "
            "others by the cosine of their input embeddings. A point is one seed, averaged over the picks, "
            "and a cross is the same model before training. Grammar alone sets apart operators that differ "
            "in arity, which scores 2/3 among AND, OR and NOT, so the real test is two of one arity. No "
            f"rule distinguishes those in {CONTROL}, which is the negative control. A high score shows two "
            "classes, and not that the model knows what either means.",
            _probe_boxes(rows),
        )
    yield from _scores(results)
    if (rows["metric"] == "pc1").any():
        text = (
            "Principal components of the operators’ embeddings, scaled to unit length, from the first seed."
        )
        yield Block("Operator embeddings", text, _projections(rows, results.names))
    if not own_connectives(results.plan):
        yield findings.block(results)


def _scores(results: Results) -> Iterator[Block]:
    names, lines = results.names, []
    for probe in (*measured_rivals(results.measurements), THREE_WAY, ALL):
        own = []
        for cell, rows in results.cells.items():
            if len(p_values := by_seed(rows, probe, "p_value")):
                scores = (spread(by_seed(rows, probe, metric)) for metric in ("accuracy", "untrained"))
                counted = (mean_of(rows, probe, name) for name in COUNTS)
                own.append(
                    [names[cell], *scores, *counted, f"{(p_values <= ALPHA).sum()} of {len(p_values)}"]
                )
        lines += [[title(probe)], *own] if own else []
    if lines:
        yield Block(
            "Probe scores",
            f"Means and ranges over {results.seeds}. Two baselines give the probe no model: only each "
            "token’s frequency, or only counts of the tokens that it shares a sentence with. The last "
            "column counts runs whose own label-permutation p is at most 0.05.",
            columns=("Runs", "Accuracy", "Untrained", "Frequency", "Counts", "Apart in"),
            rows=lines,
        )


def _probe_boxes(measurements: pd.DataFrame) -> Figure:
    groups: dict[str, Any] = {probe: (title(probe), 1 / 2) for probe in measured_rivals(measurements)}
    if (measurements["group"] == THREE_WAY).any():
        groups[THREE_WAY] = title(THREE_WAY), 1 / 3
    return legend_below(boxes(measurements, groups, "Probe accuracy")[0])


def _projections(measurements: pd.DataFrame, names: dict[Any, str]) -> Figure:
    figure, places = grid(measurements[measurements["metric"].str.match("pc[12]")], 2.4)
    for ax, (cell, rows) in places:
        rows = rows[rows["seed"] == rows["seed"].min()]
        x, y = (rows[rows["metric"] == metric] for metric in ("pc1", "pc2"))
        labels = [group.partition("=")[0].upper() for group in x["group"]]
        plot_pca(
            list(zip(x["value"], y["value"], strict=True)), labels, title=panel_title(names, cell), ax=ax
        )
        shares = rows[rows["group"] == "pca"]["value"].tolist()
        ax.set(xlabel=f"PC1 ({shares[0]:.0%} of variance)", ylabel=f"PC2 ({shares[1]:.0%})")
    return legend_below(figure)


def metrics(job: Job) -> Iterator[Metric]:
    probes = planned_probes(job)
    yield Metric("accuracy", "For a group such as and-or, the exemplar probe's accuracy.", probes)
    yield Metric("untrained", "The accuracy of the same model before training.", probes)
    yield Metric("p_value", "The share of relabellings on which this one model's probe does as well.", probes)
    yield Metric(
        "pc…", "A principal component of the operators' embeddings: a token's place, or its variance.", ["…"]
    )


INSTRUMENT = Instrument("exemplars", 1, measure, compare, blocks, metrics=metrics)

"""Tests each contrast across seeds. All of a study's contrasts are corrected together."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from formsense import probing
from formsense.probing import Curve, ProbingError

from ..comparisons import SIGNIFICANT, Comparison, corrected, family_of
from ..instrument import Metric
from ..results import Results, by_seed, curves_by_seed
from ..row_sets import within
from ..study import Study
from .doubts import Training, row_sets, training_behind
from .measured import Side, unlike, why_nothing
from .selection import Match, family_size, fewest_seeds, matches

FAMILY = "Contrasts"
POST_HOC = "Not declared before the first result."
_BEST = "of the best model"


@dataclass(frozen=True)
class Judged:
    """A match and what came of it. Where nothing could be tested, `problem` says why."""

    match: Match
    declared: bool
    problem: str = ""
    measure: str = ""  # in words, such as "correct, averaged over training"
    values: tuple[dict[int, float], ...] = ()  # each side's, by seed
    curves: tuple[list[Curve], ...] = ()
    criterion: float | None = None
    censored: int = 0
    tests: list[Comparison] = field(default_factory=list)  # of a difference, and then of equivalence
    rows: list[dict[str, Any]] = field(default_factory=list)  # the same, corrected
    seeds_needed: int | None = None  # where it is undecided, and more seeds would help
    row_set: str = ""  # such as "test"
    training: Training | None = None
    # `values` for the rows that were not trained on, if they differ.
    unseen: tuple[dict[int, float], ...] = ()

    @property
    def differs(self) -> bool:
        return bool(self.rows) and self.rows[0]["status"] == "significant"

    @property
    def equivalent(self) -> bool:
        return len(self.rows) > 1 and self.rows[1]["status"] in SIGNIFICANT

    @property
    def unseen_disagrees(self) -> bool:
        """Whether the verdict fails on the rows that memory cannot help with."""
        # Two languages leave unlike rows unseen, whose losses say nothing of the languages.
        if not self.unseen or (self.match.a.metric.scale and not self.match.paired):
            return False
        a, b = (np.mean(list(side.values())) for side in self.unseen)
        if self.equivalent:
            return bool(abs(a - b) > (self.match.contrast.margin or 0))
        return self.differs and bool((a - b) * self.rows[0]["effect"] <= 0)


def judge_contrasts(results: Results, study: Study) -> list[Judged]:
    found = matches(results.plan, study)
    size = family_size(found)
    judged = [_with_unseen(_judge(match, results, size), results, size) for match in found]
    rows = iter(corrected([test for each in judged for test in each.tests]))
    return [_with_advice(replace(each, rows=[next(rows) for _ in each.tests]), size) for each in judged]


def _series(results: Results, side: Side, metric: str, final: bool) -> tuple[dict[int, Any], str]:
    """By seed, a curve or a final value, and in words which it is."""
    rows = results.cells[side.cell]
    if final and len(best := by_seed(rows, side.group, metric)):
        return dict(zip(best.index.astype(int), best, strict=True)), _BEST
    curves = curves_by_seed(rows, side.group, metric)
    if final:
        return {seed: curve.values[-1] for seed, curve in curves.items()}, "at the last evaluation"
    return curves, "averaged over training"


def _judge(match: Match, results: Results, size: int) -> Judged:
    contrast, sides = match.contrast, (match.a, match.b)
    judged = Judged(match, contrast.fingerprint in results.plan.declared)
    if any(side.cell not in results.cells for side in sides):
        return replace(judged, problem="its runs are not done.")
    if problem := unlike(*sides):
        return replace(judged, problem=problem)
    (a, when), (b, other) = (
        _series(results, side, contrast.metric, contrast.summary == "final") for side in sides
    )
    if not (a and b):
        side = sides[bool(a)]
        rows = results.cells[side.cell]
        kinds = rows.groupby(["metric", rows["step"].notna()], sort=False)["group"].unique()
        have = [Metric(name, "", list(groups), curve) for (name, curve), groups in kinds.items()]
        return replace(judged, problem=why_nothing(contrast, side.group, have))
    sets = row_sets(results, sides, contrast.metric, curves=when != _BEST)
    if len(sets) > 1:
        return replace(judged, problem=f"it would mix {' rows with '.join(sets)} rows.")
    if when != other:
        return replace(judged, problem=f"one side is measured {when}, and the other {other}.")
    judged = replace(judged, row_set="".join(sets))
    if match.paired:
        a, b = ({seed: side[seed] for seed in sorted(a.keys() & b.keys())} for side in (a, b))
        if not a:
            return replace(judged, problem="no seed has finished on both sides.")
    if contrast.summary != "final":
        judged = replace(judged, training=training_behind(results, sides, (a, b)))
    try:
        return _test(replace(judged, measure=f"{contrast.metric} {when}"), a, b, results, size)
    except ProbingError as error:  # such as curves with no steps in common
        return replace(judged, problem=str(error))


def _with_unseen(judged: Judged, results: Results, size: int) -> Judged:
    sides = []
    for side in (judged.match.a, judged.match.b):
        seen, unseen = results.plan.cells[side.cell].found.get("memory", ("", ""))
        if judged.problem or not unseen or side.group in (seen, unseen):
            return judged
        sides.append(side._replace(group=within(unseen, side.group)))
    # Only the values are wanted, so the tests of equivalence and of clusters are not run again.
    contrast = judged.match.contrast
    summary = "area" if contrast.summary == "curve" else contrast.summary
    plain = contrast.model_copy(update={"margin": None, "summary": summary})
    alone = _judge(judged.match._replace(contrast=plain, a=sides[0], b=sides[1]), results, size)
    if alone.problem or alone.measure != judged.measure or alone.values == judged.values:
        return judged
    return replace(judged, unseen=alone.values)


def _test(judged: Judged, a: dict[int, Any], b: dict[int, Any], results: Results, size: int) -> Judged:
    match, contrast = judged.match, judged.match.contrast
    x, y, options = list(a.values()), list(b.values()), family_of(size) | {"paired": match.paired}
    method, doubt = "paired sign-flip" if match.paired else "unpaired permutation", None
    if contrast.summary == "final":
        found: Any = (probing.paired_test if match.paired else probing.unpaired_test)(x, y, **family_of(size))
    elif contrast.summary == "steps":
        criterion = contrast.criterion
        if criterion is None:
            criterion = results.plan.cells[match.a.cell].measure.get("criterion", 0.99)
        below = match.a.metric.better == "lower"
        found = probing.criterion_test(x, y, criterion=criterion, below=below, **options)
        censored, measure = (
            found.censored_a + found.censored_b,
            f"steps until {contrast.metric} is {criterion:g}",
        )
        judged = replace(judged, measure=measure, criterion=criterion, censored=censored)
        # Curves cut off at one step look alike, and so do any that differ by less than between evaluations.
        gap = max(np.diff(curve.steps).max(initial=0) for curve in (*x, *y))
        doubt = "censored" if censored else "coarse" if (contrast.margin or math.inf) < gap else None
    else:
        found = probing.area_test(x, y, **options)
        # A run that was cut short would not have kept its last value, so nothing shows the sides to be alike.
        doubt = "censored" if judged.training and judged.training.cut_short else None
    result, named = found, method
    if contrast.summary == "curve" and min(len(x), len(y)) > 1:
        # A cluster's edges estimate nothing, so the effect and its interval are those of the mean height.
        cluster = probing.cluster_test(x, y, **options | family_of(size, 9_999))
        result = SimpleNamespace(**vars(cluster), effect=found.effect, interval=found.interval)
        named = "cluster permutation"

    remarks = [f"Means: {np.mean(found.a):.4g} against {np.mean(found.b):.4g}."]
    if judged.censored:
        remarks.append(f"{judged.censored} of {len(x) + len(y)} curves never get there.")
    if judged.training and contrast.summary != "steps":
        remarks.append(f"Steps {judged.training.first_step:g} to {judged.training.last_step:g}.")
    if judged.row_set:
        remarks.append(f"On the {judged.row_set} rows.")
    late = [] if judged.declared else [POST_HOC]
    # Of corpus, model and variant, what the two sides do not share is left empty.
    cell: Any = tuple(
        one if one == other else "" for one, other in zip(match.a.cell, match.b.cell, strict=True)
    )
    asked = (
        f"{match.a.label} minus {match.b.label}{f' ({match.rest})' if match.rest else ''}: {judged.measure}"
    )
    seeds, common = min(len(x), len(y)), dict[str, Any](size=size, family=FAMILY)
    note = " ".join(remarks + late)
    tests = [Comparison(cell, contrast.name, asked, named, seeds, result, note=note, doubt=doubt, **common)]  # type: ignore[arg-type]
    if contrast.margin and not doubt:
        equal = probing.equivalence_test(found.a, found.b, margin=contrast.margin, **options)
        about = (
            f"{contrast.name}:equivalence",
            f"{asked}, within ±{contrast.margin:g}",
            f"two one-sided, {method}",
        )
        common |= {
            "note": " ".join([equal.caveat, *late]).strip(),
            "doubt": "fragile" if equal.caveat else None,
        }
        tests.append(Comparison(cell, *about, seeds, equal, **common))
    values = dict(zip(a, found.a, strict=True)), dict(zip(b, found.b, strict=True))
    return replace(judged, values=values, curves=() if contrast.summary == "final" else (x, y), tests=tests)


def _with_advice(judged: Judged, size: int) -> Judged:
    """How many seeds would settle it four times in five, if the gap and its spread are as measured."""
    if not judged.rows or judged.differs or judged.equivalent or judged.tests[0].doubt == "censored":
        return judged
    a, b = (np.array(list(side.values())) for side in judged.values)
    paired, margin, effect = judged.match.paired, judged.match.contrast.margin, judged.rows[0]["effect"]
    counts = []
    if min(len(a), len(b)) > 1:
        sd = (a - b).std(ddof=1) if paired else math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
        for goal in [None, margin][: len(judged.rows)]:  # to show a gap, or to rule one out
            with suppress(ProbingError):  # that goal is out of reach
                options: dict[str, Any] = {"paired": paired, "margin": goal, "comparisons": size}
                counts.append(probing.seeds_needed(effect, sd=max(sd, 1e-12), **options))
    elif effect:
        counts.append(fewest_seeds(paired, size))
    if not counts:
        return judged
    needed = max(min(counts), min(len(a), len(b)) + 1)
    needed = needed if needed < 100 else int(float(f"{needed:.2g}"))
    first = judged.rows[0] | {"note": f"{judged.rows[0]['note']} About {needed:,} seeds would settle it."}
    return replace(judged, seeds_needed=needed, rows=[first, *judged.rows[1:]])

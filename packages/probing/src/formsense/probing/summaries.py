"""Results as text for the terminal."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .probes.classes import ClassProbes
from .significance.comparison import CurveComparison
from .significance.permutation import Comparison, Equivalence

MOST_CLUSTERS = 8


def class_summary(result: ClassProbes) -> str:
    rows = [["Classes", "Accuracy", "Chance", "Untrained", "p", "p (Holm)"]]
    for contrast in result.contrasts:
        trained, untrained = contrast.trained, contrast.untrained
        before = f"{untrained.accuracy:.3f}" if untrained else "-"
        scores = [f"{trained.accuracy:.3f}", f"{trained.chance:.3f}", before]
        rows.append(
            [" / ".join(contrast.classes), *scores, _p(trained.p_value), _p(contrast.adjusted_p_value)]
        )
    if result.contrasts[0].untrained is None:
        rows = [row[:3] + row[4:] for row in rows]
    sizes = ", ".join(f"{name} {count}" for name, count in Counter(result.labels).items())
    lines = [f"Exemplar probe on {len(result.words)} tokens ({sizes})", "", *_aligned(rows), ""]
    if respelt := [(w, t) for w, t in zip(result.words, result.tokens, strict=True) if w != t]:
        lines.append("Words are read as inside a sentence: {!r} is the token {!r}.".format(*respelt[0]))
    lines.append("Accuracy is the mean over picks of exemplars. The p-values come from shuffling the labels:")
    lines.append("they speak of this one model, and a claim about a kind of model needs several seeds.")
    return "\n".join(lines)


def curve_summary(result: CurveComparison) -> str:
    cluster, area, speed = result.cluster, result.area, result.criterion
    n, m = len(result.runs_a), len(result.runs_b)
    design = f"{n} paired runs" if result.paired else f"{n} and {m} independent runs"
    lines = [f"A = {result.a}, B = {result.b}: {design}, tested at level {cluster.level:.3g}", ""]
    rows = [["", "A", "B", "A - B", f"{100 * (1 - area.level):.4g}% interval", "d", "p"]]
    if speed:
        rows.append(_row(f"Steps to {speed.criterion:g}", speed))
    rows.append(_row("Area (mean height)", area))
    lines += [*_aligned(rows), ""]
    if speed:
        lines.append(
            f"Never reached the criterion (censored): {speed.censored_a} of A, {speed.censored_b} of B."
        )
    lines.append(f"The area covers steps {_number(area.first_step)} to {_number(area.last_step)}.")
    if area.held_a or area.held_b:
        lines.append(
            f"Ended before step {_number(area.last_step)}: {area.held_a} of A, {area.held_b} of B. "
            "In the area and the cluster test, these runs hold their last value."
        )
    for name, equivalence in (("Steps", result.criterion_equivalence), ("Area", result.area_equivalence)):
        if equivalence:
            lines.append(_equivalence(name, equivalence))
    verdict = "the curves differ" if cluster.significant else "no difference shown"
    if cluster.smallest_p > cluster.level:
        verdict = "too few seeds to tell"
    span = f"steps {_number(cluster.steps[0])} to {_number(cluster.steps[-1])}"
    lines += [
        "",
        f"Cluster test on {len(cluster.steps)} checkpoints, {span}: p = {_p(cluster.p_value)}, {verdict}.",
    ]
    heaviest = sorted(cluster.clusters, key=lambda found: -found.mass)[:MOST_CLUSTERS]
    rows = [["  Steps (descriptive)", "Higher", "Mass", "p"]]
    for found in sorted(heaviest, key=lambda found: found.start):
        steps = f"  {_number(found.first_step)} to {_number(found.last_step)}"
        rows.append([steps, "A" if found.effect > 0 else "B", f"{found.mass:.2f}", _p(found.p_value)])
    if heaviest:
        lines += _aligned(rows)
    if len(cluster.clusters) > len(heaviest):
        lines.append(f"  and {len(cluster.clusters) - len(heaviest)} lighter clusters (see --json)")
    return "\n".join(lines)


def _row(name: str, result: Comparison) -> list[str]:
    means = [_number(float(np.mean(side))) for side in (result.a, result.b)]
    size = "-" if math.isnan(result.standardized_effect) else f"{result.standardized_effect:.2f}"
    return [name, *means, _number(result.effect), _interval(result.interval), size, _p(result.p_value)]


def _equivalence(name: str, result: Equivalence) -> str:
    return (
        f"{name} equivalent within ±{_number(result.margin)}: {'yes' if result.equivalent else 'not shown'}, "
        f"p = {_p(result.p_value)}, {100 * (1 - 2 * result.level):.4g}% interval "
        f"{_interval(result.interval)}."
        + (
            f" A kind of seed rarer than {result.unseen_share:.0%} may have been missed."
            if result.equivalent
            else ""
        )
    )


def _interval(ends: tuple[float, float]) -> str:
    return "unbounded" if math.isinf(ends[0]) else f"{_number(ends[0])} to {_number(ends[1])}"


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _p(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3g}"


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]

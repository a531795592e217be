"""The contrasts in the report: a sentence, a figure and a table for each."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from formsense.probing import plot_curves

from ..contrasts.testing import Judged
from ..instrument import Block
from ..results import Results
from .blocks import counted, listed, p_text
from .panels import legend_inside, panels, plot_seeds, wrapped

_MOST_TOLD, _MOST_DRAWN = 3, 12  # tests of one contrast


def _by_name(results: Results) -> dict[str, list[Judged]]:
    found: dict[str, list[Judged]] = {}
    for each in results.contrasts:
        found.setdefault(each.match.contrast.name, []).append(each)
    return found


def figure_text(value: float, sign: str = "") -> str:
    """Three digits that matter, and never an exponent for a large number."""
    value = round(value, 12) + 0.0
    return format(value, f"{sign},.0f" if abs(value) >= 100 else f"{sign}.3g").replace("-", "−")


def _interval(row: dict[str, Any]) -> str:
    return (
        "unbounded" if math.isinf(row["low"]) else f"{figure_text(row['low'])} to {figure_text(row['high'])}"
    )


def _means(judged: Judged) -> list[str]:
    return [figure_text(float(np.mean(list(side.values())))) for side in judged.values]


def verdict(judged: Judged) -> str:
    if judged.problem:
        return "not tested"
    if judged.equivalent:
        return "a difference, but too small to count" if judged.differs else "no difference that counts"
    return "a difference" if judged.differs else "undecided"


def _advice(judged: Judged) -> str:
    row, contrast = judged.rows[0], judged.match.contrast
    if judged.censored:
        cut = (
            f"{judged.censored} of {sum(map(len, judged.values))} curves never get there, and count as "
            "their last step"
        )
        return f"{cut}." if judged.differs else f"{cut}: train longer, or choose an easier criterion."
    if judged.equivalent:
        fragile = " A few unusual seeds could overturn that." if judged.rows[1]["status"] == "fragile" else ""
        return (
            f"The gap is inside the margin of ±{contrast.margin:g} (p = "
            f"{p_text(judged.rows[1]['p_adjusted'])}).{fragile}"
        )
    if judged.differs:
        return ""
    parts = (
        ["There are too few seeds for this test ever to reject."] if row["status"] == "too-few-seeds" else []
    )
    if judged.seeds_needed:
        parts.append(f"If the gap is as measured, about {judged.seeds_needed:,} seeds would settle it.")
    if row["status"] == "coarse":
        parts.append("Evaluations lie further apart than the margin, so a gap cannot be ruled out.")
    elif not contrast.margin and not judged.seeds_needed:
        parts.append("More seeds are unlikely to show a gap. To rule one out, give the contrast a margin.")
    return " ".join(parts)


def _sentence(judged: Judged) -> str:
    match = judged.match
    opening = f"“{match.contrast.name}”{f' ({match.rest})' if match.rest else ''}: {verdict(judged)}"
    if judged.problem:
        return f"{opening}, since {judged.problem}"
    row, (a, b) = judged.rows[0], _means(judged)
    return (
        f"{opening}. The measure is {judged.measure}: {a} for {match.a.label}, and {b} for {match.b.label} "
        f"(gap {figure_text(row['effect'], '+')}, interval {_interval(row)}, corrected p = "
        f"{p_text(row['p_adjusted'])}, {counted(row['seeds'], 'seed')}). {_advice(judged)}"
    ).strip()


def contrast_sentences(results: Results) -> Iterator[str]:
    named = _by_name(results)
    for name, own in named.items():
        if len(own) <= _MOST_TOLD:
            yield from map(_sentence, own)
        else:
            tally = Counter(map(verdict, own))
            yield f"“{name}” has {len(own)} tests: {listed(f'{each} in {n}' for each, n in tally.items())}."
        if not own[0].declared:
            yield f"“{name}” was not declared before the first result, so confirm it on fresh seeds."
    if dropped := [f"“{name}”" for name in results.plan.declared.values() if name not in named]:
        yield f"Declared before the first result, and since taken out: {listed(dropped)}."


def contrast_blocks(results: Results) -> Iterator[Block]:
    tests = sum(2 if each.match.contrast.margin else 1 for each in results.contrasts)
    for name, own in _by_name(results).items():
        rows = []
        for each in own:
            where = f"{each.match.a.label} minus {each.match.b.label}"
            where += f" ({each.match.rest})" if each.match.rest else ""
            if each.problem:
                rows.append([where, *"––––––", f"Not tested, since {each.problem}"])
                continue
            row, said = each.rows[0], f"{verdict(each).capitalize()}. {_advice(each)}"
            figures = figure_text(row["effect"], "+"), _interval(row), p_text(row["p_adjusted"])
            rows.append([where, row["seeds"], *_means(each), *figures, said.strip()])
        tested = [each for each in own if not each.problem]
        yield Block(
            f"Contrast: {name}" + ("" if own[0].declared else " (not declared before the first result)"),
            _method(tested, tests) if tested else "There is nothing to test yet.",
            _figure(tested[:_MOST_DRAWN]) if tested else None,
            ("Comparison", "Seeds", "First", "Second", "Gap", "Interval", "Corrected p", "Outcome"),
            rows,
        )


def _method(tested: list[Judged], tests: int) -> str:
    first = tested[0]
    parts = [f"The measure is {first.measure}, and the gap is the first side’s mean minus the second’s."]
    if first.match.paired:
        parts.append("The two sides of a seed share a corpus, so the test is paired, and a line joins them.")
    else:
        parts.append("The two sides have different corpora, so the test is unpaired.")
    if first.match.contrast.summary == "curve":
        parts.append("The p-value is from a cluster test, which asks whether the curves differ anywhere.")
    if tests > 1:
        parts.append(
            f"The {tests} tests of this study’s contrasts are corrected together by Holm’s method, and their "
            "intervals hold together at 95%."
        )
    else:
        parts.append("The interval is one of 95%.")
    parts.append("Each point is one seed, and a bar is their mean.")
    if len(tested) > _MOST_DRAWN:
        parts.append(f"The figure has the first {_MOST_DRAWN} comparisons.")
    return " ".join(parts)


def _figure(tested: list[Judged]) -> Figure:
    with_curves = bool(tested[0].curves)
    figure, axes = panels(
        len(tested) * (1 + with_curves), 2 if with_curves else 3, (4.6 if with_curves else 3.3, 2.7)
    )
    places = iter(axes)
    for each in tested:
        labels, title = [each.match.a.label, each.match.b.label], wrapped(each.match.rest, 40)
        if with_curves:
            curves, metric = dict(zip(labels, each.curves, strict=True)), each.match.contrast.metric
            plot_curves(curves, ylabel=metric, title=title, criterion=each.criterion, ax=(ax := next(places)))
            legend_inside(ax)
        values = [(label, list(side.values())) for label, side in zip(labels, each.values, strict=True)]
        plot_seeds(next(places), values, each.measure, "" if with_curves else title, joined=each.match.paired)
    return figure

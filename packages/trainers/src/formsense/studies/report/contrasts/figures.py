"""The figures of a contrast: its two sides, a main effect, or learning curves."""

from collections import defaultdict

import pandas as pd

from formsense.studies.contrasts.factors import factors_of, label
from formsense.studies.contrasts.sides import values_of
from formsense.studies.records.display import Plot
from formsense.studies.records.results import Results
from formsense.studies.records.row_sets import naturally
from formsense.studies.records.verdict import Verdict
from formsense.studies.report import slopes
from formsense.studies.report.curves import draw_curves
from formsense.studies.report.panels import MOST_CELLS, plots
from formsense.studies.report.strips import Row, strips
from formsense.studies.report.text import number, sentences

from .words import measure_of

_CLEAR = 3  # standard errors
_FEWEST_SEEDS = 4
_MOST_EFFECTS = 3
_MOST_LEVELS = 16


def contrast_plot(results: Results, tested: list[Verdict]) -> Plot:
    first = tested[0]
    if first.match.along:
        return slopes.slope_plot(
            tested, "Steps" if first.criterion is not None else first.match.contrast.metric
        )
    if all(map(_has_parts, tested)):
        return _main_effect(results, tested)
    return _sides(tested)


def _has_parts(verdict: Verdict) -> bool:
    match = verdict.match
    return bool(match.over) and match.paired and not (match.along or verdict.curves)


def reversal(results: Results, verdict: Verdict, form: str) -> str:
    """Where a main effect hides gaps that clearly go opposite ways."""
    if not _has_parts(verdict) or len(verdict.values[0]) < _FEWEST_SEEDS:
        return ""
    gaps = _gaps(results, verdict)
    clear = {
        level: own.mean() for level, own in list(gaps.items())[1:] if abs(own.mean()) > _CLEAR * own.sem()
    }
    if not clear or min(clear.values()) >= 0 or max(clear.values()) <= 0:
        return ""
    ends = (choose(clear, key=clear.__getitem__) for choose in (max, min))
    both = " but ".join(f"{number(clear[level], f'+{form}')} with {level}" for level in ends)
    where = f" on {verdict.match.rest}" if verdict.match.rest else ""
    return f"The gap{where} is {both}."


def _gaps(results: Results, verdict: Verdict) -> dict[str, pd.Series]:
    """By seed: the main effect, and the same at each value of each setting that it is averaged over."""
    match = verdict.match
    a, b, _ = values_of(match, results)
    by_level = defaultdict(list)
    for one, other in zip(match.a.cells, match.b.cells, strict=True):
        gaps = pd.Series({seed: a[one, seed] - b[other, seed] for seed in verdict.values[0]})
        factors = factors_of(results.plan.cells[one])
        for level in ("on average", *(label({name: factors.get(name)}) for name in match.over)):
            by_level[level].append(gaps)
    levels = sorted(by_level, key=lambda level: (level != "on average", naturally(level)))
    return {level: pd.concat(by_level[level], axis=1).mean(axis=1) for level in levels}


def _main_effect(results: Results, tested: list[Verdict]) -> Plot:
    gaps = {each.match.rest: _gaps(results, each) for each in tested[:_MOST_EFFECTS]}
    levels = list(dict.fromkeys(level for own in gaps.values() for level in own))
    rows: list[Row] = [
        (level, {rest: list(own.get(level, ())) for rest, own in gaps.items()})
        for level in levels[: 1 + _MOST_LEVELS]
    ]
    points = [
        (rest, level, seed, gap)
        for rest, own in gaps.items()
        for level, _ in rows
        for seed, gap in own.get(level, {}).items()
    ]
    match = tested[0].match
    caption = sentences(
        "A point is one seed’s gap, and a bar their mean. The first row is the main effect, which is tested.",
        "Each other row has only the conditions with that setting.",
        len(levels) > len(rows) and f"These are {_MOST_LEVELS} of {len(levels) - 1:,} such rows.",
        len(tested) > len(gaps) and f"These are the first {len(gaps)} of {len(tested):,} conditions.",
    )
    axis = f"“{match.contrast.metric}”: {match.a.label} minus {match.b.label}"
    data = pd.DataFrame(points, columns=["condition", "setting", "seed", "gap"])
    return Plot(strips(rows, axis, line=(0, "no gap")), data, caption)


def _sides(tested: list[Verdict]) -> Plot:
    shown = tested[:MOST_CELLS]
    rows: list[Row] = []
    points = []
    for each in shown:
        sides = {each.match.a.label: each.values[0]}
        if each.match.b.number is None:
            sides[each.match.b.label] = each.values[1]
        rows.append((each.match.rest, {side: list(own.values()) for side, own in sides.items()}))
        points += [(each.match.rest, side, *seed) for side, own in sides.items() for seed in own.items()]
    if len(shown) == 1:
        rows = [(side, {side: values}) for side, values in rows[0][1].items()]
    level = shown[0].match.b.number
    joined = level is None and all(each.match.paired for each in shown)
    caption = sentences(
        "A point is one seed, and a bar their mean.",
        joined and "A line joins the two scores of a seed.",
        len(tested) > len(shown) and f"These are the first {len(shown)} of {len(tested):,} conditions.",
    )
    line = None if level is None else (level, f"{level:g}")
    data = pd.DataFrame(points, columns=["condition", "side", "seed", "value"])
    return Plot(strips(rows, measure_of(shown[0]), line=line, joined=joined), data, caption)


def curves_plot(verdict: Verdict) -> Plot:
    match = verdict.match
    curves = dict(zip((match.a.label, match.b.label), verdict.curves, strict=True))
    points = [
        (side, seed, step, value)
        for (side, own), seeds in zip(curves.items(), verdict.values, strict=True)
        for seed, curve in zip(seeds, own, strict=True)
        for step, value in zip(curve.steps, curve.values, strict=True)
    ]
    title = ", ".join(filter(None, (match.contrast.name, match.rest)))
    panel = title, pd.DataFrame(points, columns=["group", "seed", "step", "value"])
    in_order = {side: curves[side] for side in sorted(curves, key=naturally)}  # as in the other figures
    options = {"ylabel": match.contrast.metric, "criterion": verdict.criterion}
    return plots([panel], lambda ax, _: draw_curves(ax, in_order, **options))[0]

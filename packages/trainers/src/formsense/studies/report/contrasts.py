"""The contrasts in the report: an answer with its figure, and a table, for each."""

from collections import Counter
from collections.abc import Callable, Iterator

import pandas as pd

from formsense.probing import plot_curves

from ..contrasts.measured import Side
from ..contrasts.testing import Judged
from ..instrument import Answer, Block, Metric, Plot
from ..results import Results, by_seed
from .doubts import on_unseen, said_first, what_was_measured
from .panels import MOST_CELLS, plots
from .strips import Row, strips
from .text import cite, counted, gap_form, interval, listed, number, p_is, p_text, sentences

_MOST_TOLD = 3  # tests of one contrast


def _by_name(results: Results) -> dict[str, list[Judged]]:
    found: dict[str, list[Judged]] = {}
    for each in results.contrasts:
        found.setdefault(each.match.contrast.name, []).append(each)
    return found


def _form(results: Results, judged: Judged) -> str:
    """Contrasts of one measure share a precision."""
    if judged.criterion is not None:
        return ",.1f"
    return gap_form(
        pd.DataFrame(
            each.rows[0] for each in results.contrasts if each.measure == judged.measure and each.rows
        )
    )


def verdict(judged: Judged) -> str:
    if judged.problem:
        return "not tested"
    if judged.equivalent:
        return "a difference, but too small to count" if judged.differs else "no difference that counts"
    return "a difference" if judged.differs else "undecided"


def _in_plain_words(judged: Judged, several: bool) -> str:
    match, said = judged.match, verdict(judged)
    opening = f"On {match.rest}: {said}" if several else said.capitalize()
    if judged.problem:
        return f"{opening}, since {judged.problem}"
    a, b = match.a.label, match.b.label
    if not judged.differs:
        return (
            f"{opening}{': a gap was neither found nor ruled out' if said == 'undecided' else ''} between "
            f"{a} and {b}."
        )
    if match.contrast.summary == "curve":
        return f"{opening}. The curves of {a} and {b} part during training."
    lower = judged.criterion is not None or match.a.metric.better == "lower"
    ahead, behind = (a, b) if (judged.rows[0]["effect"] < 0) == lower else (b, a)
    if judged.criterion is not None:
        return f"{opening}. The model gets there sooner on {ahead} than on {behind}."
    return f"{opening}. The model scores {'lower' if lower else 'higher'} on {ahead} than on {behind}."


def _advice(judged: Judged, linked: Callable[[str], str] = str) -> str:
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
            f"The gap is inside the margin of ±{contrast.margin:g} "
            f"({linked(p_is(judged.rows[1]['p_adjusted']))}).{fragile}"
        )
    if judged.differs:
        return ""
    if row["status"] == "censored":
        return "Some runs were cut short, so a gap cannot be ruled out: give both sides the same max_steps."
    parts = (
        ["There are too few seeds for any gap to be significant."] if row["status"] == "too-few-seeds" else []
    )
    if judged.seeds_needed:
        parts.append(f"If the gap is as measured, about {judged.seeds_needed:,} seeds would settle it.")
    if row["status"] == "coarse":
        parts.append("Evaluations lie further apart than the margin, so a gap cannot be ruled out.")
    elif not contrast.margin and not judged.seeds_needed:
        parts.append("More seeds are unlikely to show a gap. To rule one out, give the contrast a margin.")
    return " ".join(parts)


def _measure(judged: Judged) -> str:
    metric = judged.match.contrast.metric
    if judged.criterion is not None:
        return f"Training steps until “{metric}” is {judged.criterion:g}"
    return f"“{metric}”{',' if judged.curves else ''}{judged.measure.removeprefix(metric)}"


def _named(judged: Judged, side: Side) -> str:
    return ", ".join(filter(None, (side.label, judged.match.rest)))


def _result(results: Results, judged: Judged) -> str:
    match, row, form = judged.match, judged.rows[0], _form(results, judged)
    values, sides = [pd.Series(each) for each in judged.values], (match.a, match.b)
    labels = [f"{match.contrast.name}, {judged.measure}: {_named(judged, side)}" for side in sides]
    a, b = (cite(results, label, own, form) for label, own in zip(labels, values, strict=True))
    figures = (
        f"{number(row['effect'], f'+{form}')} (95% interval {interval(row['low'], row['high'], form)}; "
        f"{p_is(row['p_adjusted'])})"
    )

    def linked(text: str) -> str:
        if match.paired:
            return cite(results, f"{labels[0]}, minus {match.b.label}", values[0] - values[1], text=text)
        return cite(results, labels[0], values[0], text=text)  # the other side's stand right under these

    start = f"On {match.rest}, over" if match.rest else "Over"
    return sentences(
        f"{start} {counted(row['seeds'], 'seed')}, the mean is {a} for {match.a.label} and {b} for "
        f"{match.b.label}. The gap is {linked(figures)}.",
        _advice(judged, linked),
    )


def _both(results: Results, judged: Judged, what: str, values: list[pd.Series]) -> str:
    sides, form = (
        (judged.match.a, judged.match.b),
        ".3f" if judged.criterion is not None else _form(results, judged),
    )
    name = judged.match.contrast.name
    return " and ".join(
        cite(results, f"{name}, {what}: {_named(judged, side)}", own, form)
        for side, own in zip(sides, values, strict=True)
    )


def _comparisons(results: Results, judged: Judged, metric: Metric, several: bool) -> tuple[str, str]:
    """What the two sides score before training, and under the best baseline."""
    sides = [(results.cells[side.cell], side.group) for side in (judged.match.a, judged.match.b)]
    where = f" on {judged.match.rest}" if several else ""
    before = [by_seed(rows, group, metric.untrained) for rows, group in sides]
    if not metric.untrained:
        before = [by_seed(rows, group, judged.match.contrast.metric, 0) for rows, group in sides]
    control = baseline = ""
    if all(map(len, before)):
        control = (
            f"Before training, the two score {_both(results, judged, 'before training', before)}{where}."
        )
    scores = {
        words: [by_seed(rows, group, name) for rows, group in sides]
        for name, words in metric.baselines.items()
    }
    if scores := {words: both for words, both in scores.items() if all(map(len, both))}:
        best = (min if metric.better == "lower" else max)(
            scores, key=lambda words: sum(own.mean() for own in scores[words])
        )
        baseline = f"The best baseline{where} ({best}) scores {_both(results, judged, best, scores[best])}."
    return control, baseline


def contrast_answers(results: Results) -> Iterator[tuple[str, Answer]]:
    for name, own in _by_name(results).items():
        tested, points = [each for each in own if not each.problem], {}
        if len(own) <= _MOST_TOLD:
            said = " ".join(_in_plain_words(each, len(own) > 1) for each in own)
            told = tested
        else:
            tally = Counter(map(verdict, own))
            said = (
                f"{own[0].match.a.label} is compared with {own[0].match.b.label} in {len(own):,} conditions: "
                f"{listed(f'{each} in {n:,}' for each, n in tally.items())}."
            )
            told = sorted(tested, key=lambda each: -abs(each.rows[0]["effect"]))[:1]
        if told:
            metric, several = told[0].match.a.metric, len(own) > 1
            form = _form(results, told[0])
            firsts = dict.fromkeys(said_first(each, form, several) for each in tested)
            said = sentences(*[first for first in firsts if first][:_MOST_TOLD], said)
            controls, baselines = zip(
                *(_comparisons(results, each, metric, several) for each in told), strict=True
            )
            points = {
                "Measure": sentences(f"{_measure(told[0])}.", metric.meaning, what_was_measured(told[0])),
                "Largest gap" if len(own) > _MOST_TOLD else "Result": " ".join(
                    _result(results, each) for each in told
                ),
                "Memory": sentences(*(on_unseen(each, form, several) for each in told)),
                "Control": sentences(*controls) or "This measure has none of its own.",
                "Without a model": sentences(*baselines) or "No baseline is measured for this.",
            }
        if not own[0].declared:
            points["Caution"] = (
                f"“{name}” was not declared before the first result, so confirm it on fresh seeds."
            )
        yield f"Contrast “{name}”.", Answer(said, points, _plot(tested) if tested else None)


def dropped_contrasts(results: Results) -> Iterator[str]:
    if dropped := [f"“{name}”" for name in results.plan.declared.values() if name not in _by_name(results)]:
        yield f"Declared before the first result, and since taken out: {listed(dropped)}."


def _plot(tested: list[Judged]) -> Plot:
    shown = tested[:MOST_CELLS]
    sides = [
        (each, dict(zip((each.match.a.label, each.match.b.label), each.values, strict=True)))
        for each in shown
    ]
    rows: list[Row] = [
        (each.match.rest, {label: list(v.values()) for label, v in both.items()}) for each, both in sides
    ]
    if len(shown) == 1:
        rows = [(label, {"": values}) for label, values in rows[0][1].items()]
    points = [
        (each.match.rest, label, *seed)
        for each, both in sides
        for label, own in both.items()
        for seed in own.items()
    ]
    paired = all(each.match.paired for each in shown)
    caption = sentences(
        "A point is one seed, and a bar their mean.",
        paired and "A line joins the two scores of a seed.",
        len(tested) > len(shown) and f"These are the first {len(shown)} of {len(tested):,} conditions.",
    )
    data = pd.DataFrame(points, columns=["condition", "side", "seed", "value"])
    return Plot(strips(rows, _measure(shown[0]), joined=paired), data, caption)


def contrast_blocks(results: Results) -> Iterator[Block]:
    rows, curves = [], []
    for name, own in _by_name(results).items():
        late = "" if own[0].declared else " (not declared before the first result)"
        rows.append([f"{name}: {own[0].match.a.label} minus {own[0].match.b.label}{late}"])
        form = next((_form(results, each) for each in own if each.rows), "")
        for each in own:
            if each.problem:
                rows.append([each.match.rest or "all", *"––––––", f"Not tested, since {each.problem}"])
                continue
            row, means = each.rows[0], [number(pd.Series(side).mean(), form) for side in each.values]
            figures = (
                number(row["effect"], f"+{form}"),
                interval(row["low"], row["high"], form),
                p_text(row["p_adjusted"]),
            )
            outcome = sentences(f"{verdict(each).capitalize()}.", _advice(each))
            rows.append([each.match.rest or "all", row["seeds"], *means, *figures, outcome])
        curves += [each for each in own if each.curves][:_MOST_TOLD]
    if rows:
        columns = "Condition", "Seeds", "First", "Second", "Gap", "Interval", "Corrected p", "Outcome"
        yield Block(
            "Contrasts", _method(results), [_curves(each) for each in curves[:MOST_CELLS]], columns, rows
        )


def _method(results: Results) -> str:
    every = results.contrasts
    tests, paired = (
        sum(2 if each.match.contrast.margin else 1 for each in every),
        {each.match.paired for each in every},
    )
    return sentences(
        "The gap is the first side’s mean minus the second’s.",
        True in paired
        and "Where the two sides of a seed share a corpus, the test compares them seed by seed.",
        False in paired and "Where they have different corpora, it compares two independent sets of seeds.",
        any(each.match.contrast.summary == "curve" for each in every)
        and "Whole curves are compared by a cluster test.",
        tests > 1
        and f"The {tests:,} tests are corrected together by Holm’s method, and their intervals hold together "
        "at 95%.",
    )


def _curves(judged: Judged) -> Plot:
    match = judged.match
    points = [
        (side.label, seed, step, value)
        for side, seeds, curves in zip((match.a, match.b), judged.values, judged.curves, strict=True)
        for seed, curve in zip(seeds, curves, strict=True)
        for step, value in zip(curve.steps, curve.values, strict=True)
    ]
    panel = (
        ", ".join(filter(None, (match.contrast.name, match.rest))),
        pd.DataFrame(points, columns=["group", "seed", "step", "value"]),
    )
    options = {"run": "seed", "ylabel": match.contrast.metric, "criterion": judged.criterion}
    return plots([panel], lambda ax, rows: plot_curves(rows, ax=ax, **options))[0]  # type: ignore[arg-type]

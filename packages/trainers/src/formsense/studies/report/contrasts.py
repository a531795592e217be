"""The contrasts in the report: an answer with its figure, and a table, for each."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from statistics import mean
from typing import Any

import pandas as pd

from formsense.probing import plot_curves

from ..contrasts.learning import CEILING
from ..contrasts.sides import final_scores
from ..records.display import Answer, Block, Plot
from ..records.results import Results
from ..records.verdict import Side, Tested, Verdict
from . import slopes
from .comparisons import asked, how_sure, incomplete, measure_in_words, no_test, runs_behind
from .doubts import on_excess, on_unseen, said_first, what_was_measured
from .learning import diverged
from .panels import MOST_CELLS, plots
from .sizes import compares_architectures, sizes
from .strips import Row, strips
from .text import cite, counted, gap_form, interval, listed, number, p_is, p_text, sentences

_MOST_TOLD = 3  # tests of one contrast
_OUTCOMES = {
    "untested": "not tested",
    "tiny": "a difference, but too small to count",
    "same": "no difference that counts",
    "undecided": "undecided",
    "unfinished": "no ranking yet",
}


def _by_name(results: Results) -> dict[str, list[Verdict]]:
    found: dict[str, list[Verdict]] = {}
    for each in results.contrasts:
        found.setdefault(each.match.contrast.name, []).append(each)
    return found


def _form(results: Results, verdict: Verdict) -> str:
    """Contrasts of one measure share a precision."""
    if verdict.match.along:
        return slopes.FORM
    if verdict.criterion is not None:
        return ",.1f"
    measure = measure_in_words(verdict)
    gaps = [each for each in results.contrasts if not each.problem and not each.match.along]
    tests = [each.test for each in gaps if measure_in_words(each) == measure]
    return gap_form([(test.effect, *test.interval) for test in tests])


def _outcome(verdict: Verdict) -> str:
    if verdict.at_ceiling and verdict.outcome == "undecided":
        return "at ceiling"
    said = _OUTCOMES.get(verdict.outcome, "a difference")
    return said.replace("difference", "trend").replace("ranking", "verdict") if verdict.match.along else said


def figures_of(verdict: Verdict, form: str) -> list[str]:
    """For a table: the two means, the gap, its interval and its corrected p."""
    means = [number(mean(side.values()), form) for side in verdict.values]
    means = ["–", "–"] if verdict.match.along else means
    test = verdict.test
    return [*means, number(test.effect, f"+{form}"), interval(*test.interval, form), p_text(test.p_adjusted)]


def _in_plain_words(verdict: Verdict, several: bool) -> str:
    match = verdict.match
    said = _outcome(verdict)
    opening = f"On {match.rest}: {said}" if several else said.capitalize()
    if verdict.problem:
        return f"{opening}, since {verdict.problem}"
    if match.along:
        return f"{opening}. {slopes.trend(verdict)}"
    a = match.a.label
    b = match.b.label
    if verdict.unfinished:
        return f"{opening} of {a} and {b}, since more training may close a gap or open one."
    if said == "at ceiling":
        return f"{opening}. Both {a} and {b} score {CEILING} or more, which leaves no room for a gap."
    if verdict.at_ceiling and not verdict.differs:
        return f"{opening} between {a} and {b}. Both are at ceiling, so harder rows might still show one."
    if said == "undecided" and verdict.test.powerless:
        return f"{opening}: the gap between {a} and {b} could not be tested."
    if not verdict.differs:
        return (
            f"{opening}{': a gap was neither found nor ruled out' if said == 'undecided' else ''} between "
            f"{a} and {b}."
        )
    if match.contrast.summary == "curve":
        return f"{opening}. The curves of {a} and {b} part during training."
    if match.b.baseline or match.b.number is not None:
        rows = "" if a == "the model" else f" on {a}"
        return (
            f"{opening}. The model scores {'higher' if verdict.test.effect > 0 else 'lower'}{rows} than {b}."
        )
    lower = verdict.criterion is not None or match.a.metric.better == "lower"
    ahead, behind = (a, b) if (verdict.test.effect < 0) == lower else (b, a)
    if verdict.criterion is not None:
        return f"{opening}. The model gets there sooner on {ahead} than on {behind}."
    return f"{opening}. The model scores {'lower' if lower else 'higher'} on {ahead} than on {behind}."


def _advice(verdict: Verdict, linked: Callable[[str], str] = str) -> str:
    status = verdict.test.status
    contrast = verdict.match.contrast
    if verdict.censored:
        cut = (
            f"{verdict.censored} of {runs_behind(verdict)} curves never get there, and count as "
            "their last step"
        )
        is_early = verdict.training and verdict.training.unfinished
        remedy = f"{'train longer, or ' if is_early else ''}choose an easier criterion"
        return f"{cut}." if verdict.differs else f"{cut}: {remedy}."
    if verdict.equivalence and verdict.equivalent:
        fragile = (
            " A few unusual seeds could overturn that." if verdict.equivalence.status == "fragile" else ""
        )
        return (
            f"The gap is inside the margin of ±{contrast.margin:g} "
            f"({linked(p_is(verdict.equivalence.p_adjusted))}).{fragile}"
        )
    if verdict.differs:
        return ""
    if verdict.unfinished:
        gap = "That gap is significant, but" if status == "unfinished" else "That"
        return (
            f"{gap} holds only for this much training. To let the runs finish, raise or remove their limit."
        )
    if verdict.at_ceiling:
        return 'To ask which is learned sooner, use summary = "steps". Or test on harder rows.'
    if status == "censored":
        return "Some runs were cut short, so a gap cannot be ruled out: give both sides the same limit."
    parts = []
    if verdict.seeds_needed:
        parts.append(f"If the gap is as measured, about {verdict.seeds_needed:,} seeds would settle it.")
    if status == "coarse":
        parts.append("Evaluations lie further apart than the margin, so a gap cannot be ruled out.")
    elif not contrast.margin and not verdict.seeds_needed and status != "too-few-seeds":
        parts.append("More seeds are unlikely to show a gap. To rule one out, give the contrast a margin.")
    return " ".join(parts)


def _measure(verdict: Verdict) -> str:
    metric = verdict.match.contrast.metric
    if verdict.criterion is not None:
        return f"Training steps until “{metric}” is {verdict.criterion:g}"
    return f"“{metric}”{',' if verdict.curves else ''}{measure_in_words(verdict).removeprefix(metric)}"


def _named(verdict: Verdict, side: Side) -> str:
    return ", ".join(filter(None, (side.label, verdict.match.rest)))


def _result(results: Results, verdict: Verdict) -> str:
    match = verdict.match
    if match.along:
        return sentences(slopes.in_figures(results, verdict), incomplete(verdict), _advice(verdict))
    form = _form(results, verdict)
    a, b = (pd.Series(each) for each in verdict.values)
    label = f"{match.contrast.name}, {measure_in_words(verdict)}"
    first = cite(results, f"{label}: {_named(verdict, match.a)}", a, form)
    means = f"{first} for {match.a.label}"
    if match.b.number is None:
        means += f" and {cite(results, f'{label}: {_named(verdict, match.b)}', b, form)} for {match.b.label}"

    def linked(text: str) -> str:
        if not match.paired:  # the other side's seeds stand right under these
            return cite(results, f"{label}: {_named(verdict, match.a)}", a, text=text)
        return cite(results, f"{label}: {_named(verdict, match.a)}, minus {match.b.label}", a - b, text=text)

    start = f"On {match.rest}, over" if match.rest else "Over"
    return sentences(
        f"{start} {counted(verdict.test.comparison.seeds, 'seed')}, the mean is {means}.",
        f"The gap is {linked(gap_in_words(verdict.test, form))}.",
        incomplete(verdict),
        _advice(verdict, linked),
    )


def gap_in_words(test: Tested, form: str, unit: str = "") -> str:
    return f"{number(test.effect, f'+{form}')}{unit} ({how_sure(test, form)})"


def _scores(results: Results, verdict: Verdict, metric: str, step: int | None = None) -> dict[str, pd.Series]:
    """Of each side that is a model, if all have some."""
    sides = [side for side in (verdict.match.a, verdict.match.b) if not side.baseline and side.number is None]
    found = {
        _named(verdict, side): final_scores(results, verdict.match, side, metric, step) for side in sides
    }
    return found if all(map(len, found.values())) else {}


def _cited(results: Results, verdict: Verdict, what: str, scores: dict[str, pd.Series]) -> str:
    form = ".3f" if verdict.criterion is not None else _form(results, verdict)
    name = verdict.match.contrast.name
    return " and ".join(cite(results, f"{name}, {what}: {side}", own, form) for side, own in scores.items())


def _before_training(results: Results, verdict: Verdict, several: bool) -> str:
    metric = verdict.match.a.metric
    scores = _scores(results, verdict, metric.untrained) or _scores(results, verdict, metric.name, step=0)
    if not scores:
        return ""
    who = (
        "the two score" if len(scores) > 1 else "the slope is" if verdict.match.along else "the model scores"
    )
    where = f" on {verdict.match.rest}" if several else ""
    is_pretrained = any(results.plan.cells[cell].pretraining for cell in verdict.match.cells)
    when = "Before training on this corpus" if is_pretrained and not metric.untrained else "Before training"
    return f"{when}, {who} {_cited(results, verdict, 'before training', scores)}{where}."


def _best_baseline(results: Results, verdict: Verdict, several: bool) -> str:
    if verdict.match.along:
        return slopes.of_baselines(results, verdict, several)
    side = verdict.match.a
    # A baseline has no curve, so beside a curve stands its score on the test rows.
    declared = chain.from_iterable(results.metrics[side.cell].values())
    final = [each for each in declared if each.covers(side.metric.name, side.group) and not each.curve]
    baselines = [
        each
        for metric in (side.metric, *final)
        for each in metric.to_beat.values()
        if each.name != "untrained"
    ]
    scores = {each.words: own for each in baselines if (own := _scores(results, verdict, each.metric))}
    if not scores:
        return ""
    choose = min if side.metric.better == "lower" else max
    best = choose(scores, key=lambda words: sum(own.mean() for own in scores[words].values()))
    where = f" on {verdict.match.rest}" if several else ""
    return f"The best baseline{where} ({best}) scores {_cited(results, verdict, best, scores[best])}."


def contrast_answers(results: Results) -> Iterator[tuple[str, Answer]]:
    for name, own in _by_name(results).items():
        tested = [each for each in own if not each.problem]
        several = len(own) > 1
        points = {}
        if len(own) <= _MOST_TOLD:
            said = " ".join(_in_plain_words(each, several) for each in own)
            told = tested
        else:
            tally = Counter(map(_outcome, own))
            match = own[0].match
            done = (
                "The slope is tested" if match.along else f"{match.a.label} is compared with {match.b.label}"
            )
            said = (
                f"{done} in {len(own):,} conditions: "
                f"{listed(f'{each} in {n:,}' for each, n in tally.items())}."
            )
            told = sorted(tested, key=lambda each: -abs(each.test.effect))[:1]
        if told:
            metric = told[0].match.a.metric
            form = _form(results, told[0])
            firsts = dict.fromkeys(said_first(results, each, form, several) for each in tested)
            said = sentences(*[first for first in firsts if first][:_MOST_TOLD], said)
            controls = [_before_training(results, each, several) for each in told]
            baselines = [_best_baseline(results, each, several) for each in told]
            points = {
                "Measure": sentences(
                    f"{_measure(told[0])}.", metric.meaning, what_was_measured(results, told[0])
                ),
                "Largest gap" if len(own) > _MOST_TOLD else "Result": " ".join(
                    _result(results, each) for each in told
                ),
                "Above the ideal learner": sentences(
                    *dict.fromkeys(on_excess(results, each, several) for each in told)
                ),
                "Size": sentences(
                    *dict.fromkeys(
                        sizes(results, each.match.cells)
                        for each in told
                        if compares_architectures(results, each)
                    )
                ),
                "Memory": sentences(*(on_unseen(each, form, several) for each in told)),
                "Control": sentences(*controls) or "This measure has none of its own.",
                "Without a model": sentences(*baselines) or "No baseline is measured for this.",
            }
        cells = {cell for each in own for cell in each.match.cells}
        said = sentences(diverged(results, cells), said)
        if not own[0].declared:
            points["Caution"] = (
                f"“{name}” was not declared before the first result, so confirm it on fresh seeds."
            )
        yield f"Contrast “{name}”.", Answer(said, points, _plot(tested) if tested else None)


def dropped_contrasts(results: Results) -> Iterator[str]:
    if dropped := [f"“{name}”" for name in results.plan.declared.values() if name not in _by_name(results)]:
        yield f"Declared before the first result, and since taken out: {listed(dropped)}."


def _plot(tested: list[Verdict]) -> Plot:
    if tested[0].match.along:
        return slopes.slope_plot(
            tested, "Steps" if tested[0].criterion is not None else tested[0].match.contrast.metric
        )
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
    rows: list[list[Any]] = []
    curves = []
    for name, own in _by_name(results).items():
        late = "" if own[0].declared else " (not declared before the first result)"
        rows.append([f"{name}: {asked(own[0])}{late}"])
        form = next((_form(results, each) for each in own if not each.problem), "")
        for each in own:
            if each.problem:
                rows.append([each.match.rest or "all", *"––––––", f"Not tested, since {each.problem}"])
                continue
            outcome = sentences(f"{_outcome(each).capitalize()}.", no_test(each.test), _advice(each))
            rows.append(
                [each.match.rest or "all", each.test.comparison.seeds, *figures_of(each, form), outcome]
            )
        curves += [each for each in own if each.curves and not each.match.a.parts][:_MOST_TOLD]
    if rows:
        columns = "Condition", "Seeds", "First", "Second", "Gap", "Interval", "Corrected p", "Outcome"
        yield Block(
            "Contrasts", _method(results), [_curves(each) for each in curves[:MOST_CELLS]], columns, rows
        )


def _method(results: Results) -> str:
    every = results.contrasts
    tests = sum(2 if each.match.contrast.margin else 1 for each in every)
    return sentences(
        "The gap is the first side’s mean minus the second’s.",
        any(each.match.over for each in every)
        and "Where a contrast averages over settings, each seed gives one mean for each side.",
        any(each.match.along for each in every)
        and "For a trend, a straight line is fitted to each seed’s runs, and the gap is the mean "
        "of their slopes.",
        any(each.match.paired and not each.match.along for each in every)
        and "Where the two sides of a seed share their rows or their starting weights, the test compares "
        "them seed by seed.",
        not all(each.match.paired for each in every)
        and "Where their corpora have different settings, it compares two independent sets of seeds.",
        any(each.match.contrast.summary == "curve" for each in every)
        and "Whole curves are compared by a cluster test.",
        tests > 1
        and f"The {tests:,} tests are corrected together by Holm’s method, and their intervals hold together "
        "at 95%.",
    )


def _curves(verdict: Verdict) -> Plot:
    match = verdict.match
    points = [
        (side.label, seed, step, value)
        for side, seeds, curves in zip((match.a, match.b), verdict.values, verdict.curves, strict=True)
        for seed, curve in zip(seeds, curves, strict=True)
        for step, value in zip(curve.steps, curve.values, strict=True)
    ]
    panel = (
        ", ".join(filter(None, (match.contrast.name, match.rest))),
        pd.DataFrame(points, columns=["group", "seed", "step", "value"]),
    )
    options = {"run": "seed", "ylabel": match.contrast.metric, "criterion": verdict.criterion}
    return plots([panel], lambda ax, rows: plot_curves(rows, ax=ax, **options))[0]  # type: ignore[arg-type]

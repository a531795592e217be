"""Each contrast's answer: its verdict, its numbers, its control and its best baseline."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from formsense.studies.contrasts.sides import final_scores
from formsense.studies.records.display import Answer
from formsense.studies.records.results import Results
from formsense.studies.records.verdict import Side, Verdict
from formsense.studies.report import slopes
from formsense.studies.report.comparisons import incomplete, measure_in_words
from formsense.studies.report.doubts import on_excess, on_training, on_unseen, said_first, what_was_measured
from formsense.studies.report.learning import diverged
from formsense.studies.report.sizes import compares_architectures, sizes
from formsense.studies.report.text import cite, counted, lines, listed, scoring, sentences

from .figures import contrast_plot, reversal
from .words import (
    MOST_TOLD,
    advice,
    by_name,
    form_of,
    gap_in_words,
    in_plain_words,
    measure_of,
    outcome_of,
    sides_form,
)


def _named(verdict: Verdict, side: Side) -> str:
    return ", ".join(filter(None, (side.label, verdict.match.rest)))


def _result(results: Results, verdict: Verdict) -> str:
    match = verdict.match
    if match.along:
        return sentences(slopes.in_figures(results, verdict), incomplete(verdict), advice(verdict))
    form = sides_form(verdict, form_of(results, verdict))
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
        advice(verdict, linked),
    )


def _scores(results: Results, verdict: Verdict, metric: str, step: int | None = None) -> dict[str, pd.Series]:
    """Of each side that is a model, if all have some."""
    sides = [side for side in (verdict.match.a, verdict.match.b) if not side.baseline and side.number is None]
    found = {
        _named(verdict, side): final_scores(results, verdict.match, side, metric, step) for side in sides
    }
    return found if all(map(len, found.values())) else {}


def _cited(results: Results, verdict: Verdict, what: str, scores: dict[str, pd.Series]) -> str:
    form = ".3f" if verdict.criterion is not None else form_of(results, verdict)
    name = verdict.match.contrast.name
    return " and ".join(cite(results, f"{name}, {what}: {side}", own, form) for side, own in scores.items())


def _before_training(results: Results, verdict: Verdict, several: bool) -> str:
    metric = verdict.match.a.metric
    scores = _scores(results, verdict, metric.untrained) or _scores(results, verdict, metric.name, step=0)
    if not scores:
        return ""
    who = f"the two {scoring(metric, several=True)}" if len(scores) > 1 else f"the model {scoring(metric)}"
    who = "the slope is" if verdict.match.along else who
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
    theirs = _cited(results, verdict, best, scores[best])
    return f"The best baseline{where} ({best}) {scoring(side.metric)} {theirs}."


def _tally(own: list[Verdict]) -> str:
    match = own[0].match
    done = "The slope is tested" if match.along else f"{match.a.label} is compared with {match.b.label}"
    outcomes = (f"{each} in {count:,}" for each, count in Counter(map(outcome_of, own)).items())
    return f"{done} in {len(own):,} conditions: {listed(outcomes)}."


def _points(results: Results, own: list[Verdict], told: list[Verdict]) -> dict[str, str]:
    several = len(own) > 1
    first = told[0]
    form = form_of(results, first)
    unlike = [cell for each in told if compares_architectures(results, each) for cell in each.match.cells]
    reversals = lines(*(reversal(results, each, form) for each in told))
    controls = lines(*(_before_training(results, each, several) for each in told))
    baselines = lines(*(_best_baseline(results, each, several) for each in told))
    return {
        "Measure": sentences(
            f"{measure_of(first)}.", first.match.a.metric.meaning, what_was_measured(results, first)
        ),
        "Largest gap" if len(own) > MOST_TOLD else "Result": lines(
            *(_result(results, each) for each in told)
        ),
        "Above the ideal learner": lines(*dict.fromkeys(on_excess(results, each, several) for each in told)),
        "Opposite ways": reversals and f"{reversals}\nThat was not tested, so confirm it on fresh seeds.",
        "Size": sizes(results, unlike),
        "Memory": lines(*(on_unseen(each, form, several) for each in told)),
        "Control": controls or "This measure has none of its own.",
        "Without a model": baselines or "No baseline is measured for this.",
    }


def contrast_answers(results: Results) -> Iterator[tuple[str, Answer]]:
    for name, own in by_name(results).items():
        tested = [each for each in own if not each.problem]
        several = len(own) > 1
        if len(own) <= MOST_TOLD:
            said = lines(*(in_plain_words(each, several) for each in own))
            told = tested
        else:
            said = _tally(own)
            told = sorted(tested, key=lambda each: -abs(each.test.effect))[:1]
        points = _points(results, own, told) if told else {}
        if not own[0].declared:
            points["Caution"] = (
                f"“{name}” was not declared before the first result, so confirm it on fresh seeds."
            )
        doubts = dict.fromkeys(said_first(results, each, form_of(results, each), several) for each in tested)
        cells = {cell for each in own for cell in each.match.cells}
        first = sentences(
            diverged(results, cells), on_training(results, tested), *[*filter(None, doubts)][:MOST_TOLD]
        )
        yield (
            f"Contrast “{name}”.",
            Answer(lines(first, said), points, contrast_plot(results, tested) if tested else None),
        )


def dropped_contrasts(results: Results) -> Iterator[str]:
    if dropped := [f"“{name}”" for name in results.plan.declared.values() if name not in by_name(results)]:
        yield f"Declared before the first result, and since taken out: {listed(dropped)}."

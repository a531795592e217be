"""The attitude study's opening question and answer."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..comparisons import SIGNIFICANT
from ..instrument import Answer, Plot
from ..plan import Cell, Plan
from ..report.strips import cell_strips
from ..report.text import cite, cite_cells, each_cell, interval, listed, number, p_is, sentences
from ..results import Results
from .contrasts import STEPS, censored, margin_of, steps_of, tests_of
from .instruments.advantage import rejections
from .languages import BASELINES, Contrast, configs, contrasts, is_exact_null, share_gap

_MOST_TOLD = 2  # datasets, each with all its figures
_EQUAL, _TINY = "No, the two took equally long", "There is a gap, but too small to count"
_SLOWER, _SOONER = "Yes, it took longer", "No, it was learned sooner"

Tested = dict[Cell, dict[str, Any]]  # each cell's tests of two verbs


def question(plan: Plan) -> str:
    tasks = {config.task for config in configs(plan).values()}
    verb = "comprehend" if tasks == {"comprehension"} else "learn"
    return f"Is a contrafactive harder to {verb} than a factive?"


def answer(results: Results) -> Answer:
    languages, tested = configs(results.plan), defaultdict[Contrast, Tested](dict)
    for cell in results.cells:
        for contrast in contrasts(languages[cell]):
            if tests := tests_of(results, cell, contrast):
                tested[contrast][cell] = tests
    pairs = sorted(tested.items(), key=lambda item: not item[0].main)
    main = {cell: tests for contrast, own in pairs if contrast.main for cell, tests in own.items()}
    verdict = sentences(
        not main and "These datasets lack a factive or a contrafactive, so they cannot say.",
        *(text for contrast, own in pairs for text in _verdicts(results, contrast, own)),
    )
    points = {
        "Result": " ".join(_result(results, contrast, own) for contrast, own in pairs),
        "Control": _control(results),
        "Without a model": _without_a_model(results),
        "The paper": _paper(results, main),
        "Caution": sentences(
            *(text for contrast, own in pairs for text in _cautions(results, contrast, own)),
            results.plan.settings.shared_corpus
            and "All seeds share one sample of each dataset, so this speaks of that sample alone.",
        ),
    }
    return Answer(verdict, points, _plot(results, *pairs[0]) if pairs else None)


def _verdict(tests: dict[str, Any]) -> str:
    steps, equal = tests["steps"], tests.get("equivalence")
    if equal and equal.status in SIGNIFICANT:
        return _TINY if steps.status == "significant" else _EQUAL
    return {
        "significant": _SLOWER if steps.effect > 0 else _SOONER,
        "censored": "Training was too short to tell",
        "too-few-seeds": "There are too few seeds to tell",
        "coarse": "No gap was found, but evaluations were too far apart to rule one out",
    }.get(steps.status, "A difference was neither found nor ruled out")


def _verdicts(results: Results, contrast: Contrast, tested: Tested) -> Iterator[str]:
    verdicts = defaultdict(list)
    for cell, tests in tested.items():
        verdicts[_verdict(tests)].append(results.names[cell])
    for verdict, names in verdicts.items():
        if not contrast.main:  # yes and no answer the study's own question
            plain = verdict.removeprefix("Yes, ").removeprefix("No, ").lower()
            verdict = f"For {contrast.verb} against {contrast.reference}, {plain}"
        where = f"on {listed(names)}" if len(names) <= 3 else f"in {len(names)} of {len(tested)} conditions"
        yield f"{verdict}." if len(results.plan.cells) == 1 else f"{verdict} {where}."


def _result(results: Results, contrast: Contrast, tested: Tested) -> str:
    if len(tested) <= _MOST_TOLD:
        return " ".join(_figures(results, contrast, cell, tests) for cell, tests in tested.items())
    both = {cell: steps_of(results, cell, contrast) for cell in tested}
    what = f"Steps to criterion, {contrast.verb} minus {contrast.reference}"
    gaps = cite_cells(results, what, {cell: a - b for cell, (a, b) in both.items()}, f"+{STEPS}")
    steps = cite_cells(
        results, f"Steps to criterion, {contrast.reference}", {c: b for c, (_, b) in both.items()}, STEPS
    )
    return (
        f"Over {results.seeds}, the {contrast.reference} reaches the criterion after {steps} training steps, "
        "and "
        f"the {contrast.verb} takes {gaps} steps more. The table “Steps to criterion” has each interval and "
        "margin."
    )


def _figures(results: Results, contrast: Contrast, cell: Cell, tests: dict[str, Any]) -> str:
    name, settings = results.names[cell], results.plan.cells[cell].measure
    (a, b), short = steps_of(results, cell, contrast), censored(results, cell, contrast)
    start = f"On {name}, over" if len(results.plan.cells) > 1 else "Over"
    goal = f"{100 * settings['criterion']:g}% correct"
    if tests["steps"].status == "censored":
        return f"{start} {results.seeds}, {short} of the two verbs’ {2 * len(a)} curves never reach {goal}."
    first, second = (
        cite(results, f"Steps to criterion, {verb}: {name}", own, STEPS)
        for verb, own in ((contrast.verb, a), (contrast.reference, b))
    )
    equal = _verdict(tests) in (_EQUAL, _TINY)
    test, level = (tests["equivalence"], "90%") if equal else (tests["steps"], "95%")
    label = f"Steps to criterion, {contrast.verb} minus {contrast.reference}: {name}"
    figures = (
        f"{number(test.effect, f'+{STEPS}')} steps ({level} interval {interval(test.low, test.high, STEPS)}"
    )
    gap = cite(results, label, a - b, text=f"{figures})" if equal else f"{figures}; {p_is(test.p_adjusted)})")
    margin = f"±{margin_of(results, cell, contrast):{STEPS}}"
    return sentences(
        f"{start} {results.seeds}, the {contrast.verb} reaches {goal} after {first} training steps on "
        f"average, and the {contrast.reference} after {second}. The gap is {gap}.",
        equal
        and f"That is inside the margin of {margin} steps, or {100 * settings['margin']:g}% of the mean, "
        f"that counts as no difference ({cite(results, label, a - b, text=p_is(test.p_adjusted))}).",
        test.status == "fragile" and "A few unusual seeds could overturn that.",
        short and f"{short} of the curves never got there, and count as their last step.",
    )


def _control(results: Results) -> str:
    languages, before = configs(results.plan), each_cell(results, "all", "correct", step=0)
    nulls = {c: rows for c, rows in results.cells.items() if is_exact_null(results.plan, languages[c], rows)}
    ahead, behind = (sum(rejections(rows)[side] for rows in nulls.values()) for side in (0, 1))
    return sentences(
        before
        and "Before training, the model gets "
        f"{cite_cells(results, 'Correct before training', before, '.1%')} of the rows right.",
        nulls
        and f"On {listed((results.names[cell] for cell in nulls), most=3)} neither verb can be harder, by "
        f"construction; the paper’s test finds a difference there in {ahead + behind} of "
        f"{sum(rows['seed'].nunique() for rows in nulls.values())} runs, {ahead} for the factive and "
        f"{behind} for the contrafactive.",
    )


def _without_a_model(results: Results) -> str:
    told = []
    for metric, words in BASELINES.items():
        if theirs := each_cell(results, "all", metric):
            ours = {
                cell: own for cell, own in each_cell(results, "all", "test_correct").items() if cell in theirs
            }
            told.append(
                f"{words.capitalize()} gets "
                f"{cite_cells(results, f'Test rows correct, by {words}', theirs, '.1%')} of the test rows "
                "right"
                + (
                    f", and the trained model {cite_cells(results, 'Test rows correct', ours, '.1%')}."
                    if ours
                    else "."
                )
            )
    return " ".join(told)


def _paper(results: Results, main: Tested) -> str:
    languages, found = configs(results.plan), "It found neither verb harder to learn in production"
    own = {cell: _verdict(tests) for cell, tests in main.items() if languages[cell].task == "production"}
    if not own:
        return f"{found}. This run does not test that."
    against = [results.names[cell] for cell, verdict in own.items() if verdict in (_SLOWER, _SOONER)]
    agreeing = sum(verdict in (_EQUAL, _TINY) for verdict in own.values())
    if agreeing == len(own):
        here = "This run agrees"
    elif against:
        here = f"This run disagrees on {listed(against, most=3)}" + (
            f", and agrees in {agreeing} of {len(own)} conditions" if agreeing else ""
        )
    elif agreeing:
        here = f"This run agrees in {agreeing} of {len(own)} conditions, and leaves the rest open"
    else:
        here = "This run neither confirms nor contradicts that"
    return f"{found}. {here}. The table “The paper’s findings” rules on the rest of what it reports."


def _cautions(results: Results, contrast: Contrast, tested: Tested) -> Iterator[str]:
    pair, names = (
        "the two verbs" if contrast.main else f"{contrast.verb} and {contrast.reference}",
        results.names,
    )
    if differing := [
        names[cell]
        for cell, tests in tested.items()
        if "cluster" in tests and tests["cluster"].status == "significant" != tests["steps"].status
    ]:
        yield f"Along the way the curves of {pair} do differ on {listed(differing, most=4)}."
    if uneven := [names[cell] for cell in tested if share_gap(results.cells[cell], contrast) > 0.01]:
        yield f"In {listed(uneven, most=4)}, {pair} are not equally frequent, which alone can make a gap."


def _plot(results: Results, contrast: Contrast, tested: Tested) -> Plot:
    both = {cell: steps_of(results, cell, contrast) for cell in tested}
    series = {
        verb: {cell: own[side] for cell, own in both.items()}
        for side, verb in ((1, contrast.reference), (0, contrast.verb))
    }
    return cell_strips(results, series, "Training steps to criterion")

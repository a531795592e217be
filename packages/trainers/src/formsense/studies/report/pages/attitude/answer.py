"""The attitude study's opening question and answer."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from formsense.studies.builtin.attitude.claims import key
from formsense.studies.builtin.attitude.languages import (
    Verbs,
    compared,
    configs,
    is_exact_null,
    share_gap,
    task_of,
)
from formsense.studies.builtin.attitude.measures.advantage import rejections
from formsense.studies.builtin.attitude.scorers import WITHOUT_A_MODEL
from formsense.studies.records.display import Answer, Plot
from formsense.studies.records.plan import Cell, Plan
from formsense.studies.records.results import Results
from formsense.studies.records.verdict import Verdict
from formsense.studies.report.contrasts.words import gap_in_words, is_fragile, sides_form
from formsense.studies.report.scores import Scores, scores_of
from formsense.studies.report.strips import cell_strips
from formsense.studies.report.text import (
    capital,
    cite,
    cite_cells,
    each_cell,
    interval,
    listed,
    number,
    p_is,
    sentences,
)

_MOST_TOLD = 2  # datasets, each with all its figures
_OUTCOMES = {
    "higher": "Yes, it took longer",
    "lower": "No, it was learned sooner",
    "same": "No, the two took equally long",
    "tiny": "There is a gap, but too small to count",
}
_FRAGILE = {
    "same": "Probably not: the two seem to take equally long",
    "tiny": "There is a gap, but probably too small to count",
}
_UNDECIDED = {
    "censored": "Training was too short to tell",
    "too-few-seeds": "There are too few seeds to tell",
    "tied": "Too many seeds tie to tell",
    "coarse": "No gap was found, but evaluations were too far apart to rule one out",
}

STEPS = ",.1f"  # how a mean number of steps is written
Verdicts = dict[Cell, Verdict]


def question(plan: Plan) -> str:
    tasks = {config.task for config in configs(plan).values()}
    verb = "comprehend" if tasks == {"comprehension"} else "learn"
    return f"Is a contrafactive harder to {verb} than a factive?"


def steps_verdicts(results: Results) -> dict[Verbs, Verdicts]:
    """On the steps to criterion of each two verbs that were compared, the study's own question first."""
    pairs = dict.fromkeys(pair for config in configs(results.plan).values() for pair in compared(config))
    found = {
        pair: results.verdicts(key("steps", pair)) for pair in sorted(pairs, key=lambda pair: not pair.main)
    }
    return {pair: own for pair, own in found.items() if own}


def answer(results: Results) -> Answer:
    pairs = list(steps_verdicts(results).items())
    main = {cell: verdict for pair, own in pairs if pair.main for cell, verdict in own.items()}
    verdict = sentences(
        not main and "These datasets lack a factive or a contrafactive, so they cannot say.",
        *(text for pair, own in pairs for text in _verdicts(results, pair, own)),
    )
    points = {
        "Result": " ".join(_result(results, pair, own) for pair, own in pairs),
        "Control": _control(results),
        "Without a model": _without_a_model(results),
        "The paper": _paper(results, main),
        "Caution": sentences(
            *(text for pair, own in pairs for text in _cautions(results, pair, own)),
            results.plan.settings.shared_corpus
            and "All seeds share one sample of each dataset, so this speaks of that sample alone.",
        ),
    }
    return Answer(verdict, points, _plot(results, *pairs[0]) if pairs else None)


def _in_words(verdict: Verdict) -> str:
    undecided = _UNDECIDED.get(verdict.test.status, "A difference was neither found nor ruled out")
    outcomes = _OUTCOMES | _FRAGILE if is_fragile(verdict) else _OUTCOMES
    return outcomes.get(verdict.outcome, undecided)


def _steps(verdicts: Verdicts, side: int) -> Scores:
    return {cell: pd.Series(verdict.values[side]) for cell, verdict in verdicts.items()}


def _verdicts(results: Results, pair: Verbs, tested: Verdicts) -> Iterator[str]:
    verdicts = defaultdict(list)
    for cell, own in tested.items():
        verdicts[_in_words(own)].append(results.names[cell])
    for verdict, names in verdicts.items():
        if not pair.main:  # yes and no answer the study's own question
            plain = verdict.removeprefix("Yes, ").removeprefix("No, ").removeprefix("Probably not: ").lower()
            verdict = f"For {pair.verb} against {pair.reference}, {plain}"
        where = f"on {listed(names)}" if len(names) <= 3 else f"in {len(names)} of {len(tested)} conditions"
        yield f"{verdict}." if len(results.plan.cells) == 1 else f"{verdict} {where}."


def _result(results: Results, pair: Verbs, tested: Verdicts) -> str:
    if len(tested) <= _MOST_TOLD:
        return " ".join(_figures(results, pair, cell, verdict) for cell, verdict in tested.items())
    reference = _steps(tested, 1)
    gaps = {cell: own - reference[cell] for cell, own in _steps(tested, 0).items()}
    more = cite_cells(results, f"Steps to criterion, {pair.verb} minus {pair.reference}", gaps, f"+{STEPS}")
    steps = cite_cells(results, f"Steps to criterion, {pair.reference}", reference, STEPS)
    return (
        f"Over {results.seeds}, the {pair.reference} reaches the criterion after {steps} training steps, and "
        f"the {pair.verb} takes {more} steps more. The table “Steps to criterion” has each gap and margin."
    )


def _figures(results: Results, pair: Verbs, cell: Cell, verdict: Verdict) -> str:
    name = results.names[cell]
    settings = results.plan.cells[cell].measure
    a, b = (pd.Series(side) for side in verdict.values)
    start = f"On {name}, over {results.seeds}" if len(results.plan.cells) > 1 else f"Over {results.seeds}"
    goal = f"{100 * settings['criterion']:g}% correct"
    if verdict.test.status == "censored":
        return f"{start}, {verdict.censored} of the two verbs’ {2 * len(a)} curves never reach {goal}."

    def linked(text: str) -> str:
        return cite(
            results, f"Steps to criterion, {pair.verb} minus {pair.reference}: {name}", a - b, text=text
        )

    form = sides_form(verdict, STEPS)
    first = cite(results, f"Steps to criterion, {pair.verb}: {name}", a, form)
    second = cite(results, f"Steps to criterion, {pair.reference}: {name}", b, form)
    means = (
        f"{start}, the {pair.verb} reaches {goal} after {first} training steps on average, and the "
        f"{pair.reference} after {second}."
    )
    if not (verdict.equivalent and (test := verdict.equivalence)):
        return sentences(
            f"{means} The gap is {linked(gap_in_words(verdict.test, form, ' steps'))}.",
            verdict.censored
            and f"{verdict.censored} of the curves never got there, and count as their last step.",
        )
    gap = f"{number(test.effect, f'+{form}')} steps"
    return sentences(
        f"{means} The gap is {linked(gap)}.",
        f"A gap within ±{verdict.margin:{STEPS}} steps, or {100 * settings['margin']:g}% of the mean, "
        "counts as no difference.",
        f"The test of that asks whether the gap’s 90% interval, {interval(*test.interval, STEPS)}, "
        f"lies inside this margin, and it does ({linked(p_is(test.p_adjusted))}).",
        is_fragile(verdict) and "A few unusual seeds could overturn that.",
    )


def _control(results: Results) -> str:
    languages = configs(results.plan)
    before = each_cell(results, "all", "correct", step=0)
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
    for metric, words in WITHOUT_A_MODEL.items():
        if theirs := each_cell(results, "all", metric):
            score = cite_cells(results, f"Test rows correct, by {words}", theirs, ".1%")
            ours = scores_of(results.only(theirs), "test_correct")
            model = (
                ours and f", and the trained model {cite_cells(results, 'Test rows correct', ours, '.1%')}"
            )
            told.append(f"{capital(words)} gets {score} of the test rows right{model or ''}.")
    return " ".join(told)


def _paper(results: Results, main: Verdicts) -> str:
    found = "It found neither verb harder to learn in production"
    own = {cell: each for cell, each in main.items() if task_of(results.plan.cells[cell]) == "production"}
    if not own:
        return f"{found}. This run does not test that."
    against = [results.names[cell] for cell, verdict in own.items() if verdict.outcome in ("higher", "lower")]
    agreeing = sum(verdict.equivalent for verdict in own.values())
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


def _cautions(results: Results, pair: Verbs, tested: Verdicts) -> Iterator[str]:
    verbs = "the two verbs" if pair.main else f"{pair.verb} and {pair.reference}"
    parting = {cell for cell, each in results.verdicts(key("cluster", pair)).items() if each.differs}
    if differing := [results.names[cell] for cell in tested if cell in parting and not tested[cell].differs]:
        yield f"Along the way the curves of {verbs} do differ on {listed(differing, most=4)}."
    if uneven := [results.names[cell] for cell in tested if share_gap(results.cells[cell], pair) > 0.01]:
        yield f"In {listed(uneven, most=4)}, {verbs} are not equally frequent, which alone can make a gap."


def _plot(results: Results, pair: Verbs, tested: Verdicts) -> Plot:
    series = {pair.reference: _steps(tested, 1), pair.verb: _steps(tested, 0)}
    return cell_strips(results, series, "Training steps to criterion")

"""Whether memory, counting or an untrained model could have earned the scores."""

from formsense.studies.contrasts.standing import doing_as_well, standing
from formsense.studies.records.display import Answer, Block
from formsense.studies.records.results import Results, by_seed
from formsense.studies.records.row_sets import HELD_OUT
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.scores import (
    Scores,
    against_baselines,
    beside,
    declared,
    score_plot,
    scores_of,
    where,
)
from formsense.studies.report.text import cite_cells, each_cell, lines, mean_of, scoring, sentences

from . import sets

_FORM = ".3f"
_NOTABLE = 0.005  # the least share of rows that is worth a sentence
_ANOTHER_STORY = 0.1  # how far the share correct must fall on the unseen rows to be said first
_SUBJECTS = {"pairs": "the minimal pairs", "probe": "sorting words into their classes"}
_BEATS = "the model beats every baseline."
_MOST_TOLD = 6
_STANDINGS = {"beats": "Yes", "ahead": "Not confirmed", "matched": "No", "unmeasured": "–"}


def answer(results: Results, real: Results) -> Answer:
    """`real` lacks the shuffled controls."""
    every = headlines_of(real, "rows")
    on_rows = {key: metric for key, metric in every.items() if not sets.is_named(metric)}
    on_test = [key for key, metric in on_rows.items() if metric.test != HELD_OUT]
    verdicts = [against_baselines(real, key, sets.subject(metric)) for key, metric in on_rows.items()]
    verdicts += sets.against_on_named(real)
    for key, metric in headlines_of(real, "items").items():
        verdicts.append(against_baselines(real, key, sets.subject(metric)))
    for key in sets.other_headlines(real):
        verdicts.append(against_baselines(real, key, _SUBJECTS.get(key, f"“{declared(real, key).title}”")))
    rivals = []
    for key in on_test:
        about = f"For the {on_rows[key].title.lower()}" if len(on_test) > 1 else "On the test rows"
        rivals.append((others := beside(real, key, _FORM)) and f"{about}, {others}.")
    points = {
        "Without a model": sentences(*rivals),
        "Memory": sentences(*(_memory(real, key) for key in on_test)),
        "Control": sentences(*(_control(results, real, key) for key in on_test)),
    }
    plot = score_plot(results, next(iter(on_rows))) if on_rows else None
    verdicts = [each for each in verdicts if each]
    # Where a baseline does as well comes first.
    said = lines(*sorted(verdicts, key=lambda each: each.endswith(_BEATS))[:_MOST_TOLD])
    standings = {standing(real, cell, key) for key, own in real.headlines.items() for cell in own}
    if len(verdicts) > 2 and standings - {"unmeasured"} == {"beats"}:
        said = f"No. On every set and by every metric, {_BEATS}"
    return Answer(said or "Nothing was measured beside a baseline.", points, plot, _table(real))


def _table(real: Results) -> Block | None:
    rows = []
    for key, metrics in real.headlines.items():
        own = []
        for cell, metric in metrics.items():
            theirs = {
                each: scores.mean()
                for each in metric.to_beat.values()
                if len(scores := by_seed(real.cells[cell], metric.groups[0], each.metric))
            }
            if theirs:
                best = (min if metric.better == "lower" else max)(theirs, key=theirs.__getitem__)
                means = (
                    mean_of(real.cells[cell], metric.groups[0], name, _FORM)
                    for name in (metric.name, best.metric)
                )
                own.append([real.names[cell], *means, best.words, _STANDINGS[standing(real, cell, key)]])
        rows += [[declared(real, key).title], *own] if own else []
    columns = "Condition", "Model", "Best baseline", "Which", "The model beats it"
    text = "The model beats its baselines if it is over 0.02 ahead of each, and tests across seeds agree."
    return (
        Block("The model and its best baseline", text, columns=columns, rows=rows) if len(rows) > 2 else None
    )


def _control(results: Results, real: Results, key: str) -> str:
    metric = declared(real, key)
    before = each_cell(real.only(real.headlines[key]), "all", metric.name, step=0)
    shuffled = {cell: own for cell, own in scores_of(results, key).items() if cell not in real.cells}
    label = f"{metric.title}, before training"
    what = f"the {metric.title.lower()}"
    when = "Before training on this corpus" if results.plan.settings.pretraining else "Before training"
    return sentences(
        before and f"{when}, {what} is {cite_cells(results, label, before, _FORM)}.",
        shuffled
        and "A model that is trained and tested on shuffled tokens has "
        f"{cite_cells(results, metric.title, shuffled, _FORM)}.",
    )


def _overlap(real: Results, key: str) -> Scores:
    shares = each_cell(real, "corpus", "test_overlap")
    return {
        cell: own for cell, own in shares.items() if cell in real.headlines[key] and own.mean() >= _NOTABLE
    }


def _unseen(real: Results, key: str) -> tuple[str, Scores]:
    """The name of that group, and its scores where it is not all of the test rows."""
    overlapping = _overlap(real, key)
    names = [name for cell in overlapping for name in real.plan.cells[cell].found["memory"][1:]]
    if not names:
        return "", {}
    scores = scores_of(real, key, group=names[0])
    return names[0], {cell: own for cell, own in scores.items() if cell in overlapping}


def _memory(real: Results, key: str) -> str:
    if not (shares := _overlap(real, key)):
        return ""
    share = cite_cells(real, "Share of the test rows that were trained on", shares, ".0%")
    opening = f"{share} of the test rows were trained on, and for those memory is enough."
    group, unseen = _unseen(real, key)
    if not unseen:
        return opening
    score = cite_cells(real, f"{declared(real, key).title}, unseen", unseen, _FORM)
    others = beside(real.only(unseen), key, _FORM, group)
    return sentences(
        f"{opening} On the unseen rows, the model {scoring(declared(real, key))} {score}.",
        others and f"There, {others}.",
    )


def another_story(real: Results, key: str) -> str:
    """What to say first, if the unseen rows tell one."""
    shares = _overlap(real, key)
    if shares and all(own.mean() == 1 for own in shares.values()):
        return "Every test row was trained on, so nothing here shows generalisation."
    group, unseen = _unseen(real, key)
    metrics = real.headlines[key]
    whole = scores_of(real, key)
    ahead = [cell for cell in unseen if standing(real, cell, key) != "matched"]
    only_there = [cell for cell in ahead if doing_as_well(real, cell, metrics[cell], group)]
    fallen = {cell: own for cell, own in unseen.items() if whole[cell].mean() - own.mean() >= _ANOTHER_STORY}
    if only_there:
        story = f"a baseline does as well as the model{where(real, only_there, metrics)}"
    elif fallen and key == "correct":
        score = cite_cells(real, f"{declared(real, key).title}, unseen", fallen, _FORM)
        story = f"the share correct is only {score}{where(real, list(fallen), metrics)}"
    else:
        return ""
    return f"On the test rows that training never saw, {story}. What follows is for all test rows."

"""What a custom study's report says after its contrasts: the scores, and what qualifies them."""

from collections.abc import Iterator

from formsense.studies.builtin.custom.cautions import switches_left_behind, unknown_tokens
from formsense.studies.contrasts.standing import doing_as_well, standing
from formsense.studies.records.display import Answer
from formsense.studies.records.results import Results
from formsense.studies.records.row_sets import HELD_OUT, in_words
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.scores import (
    Scores,
    against_baselines,
    beside,
    declared,
    in_figures,
    score_plot,
    scores_of,
    where,
)
from formsense.studies.report.text import capital, cite_cells, each_cell, listed, seed_range, sentences

from . import ideal, sets, stages
from .methods import same_rows

_FORM = ".3f"
_NOTABLE = 0.005  # the least share of rows that is worth a sentence
_ANOTHER_STORY = 0.1  # how far the share correct must fall on the unseen rows to be said first
_MOST_TOLD = 3
_SUBJECTS = {"pairs": "the minimal pairs", "probe": "sorting words into their classes"}
_LABELS = ("Result", "Ideal learner", "Held out", "Other test sets", "Memory", "Control", "Without a model")


def answer(results: Results) -> Answer:
    cells = [cell for cell in results.cells if not results.plan.cells[cell].corpus_settings.get("control")]
    real = results.only(cells or results.cells)
    every = headlines_of(real, "rows")
    on_rows = {key: metric for key, metric in every.items() if not sets.is_named(metric)}
    several = sum(metric.test != HELD_OUT for metric in on_rows.values()) > 1
    first = list(_mostly_unknown(real))
    verdicts = []
    points = {label: list[str]() for label in _LABELS}
    for key, metric in on_rows.items():
        others = beside(real, key, _FORM)
        about = f"For the {metric.title.lower()}" if several else "For comparison"
        comparison = others and f"{about}, {others}."
        score = cite_cells(real, metric.title, scores_of(real, key), _FORM)
        if metric.test == HELD_OUT:
            labels = listed(dict.fromkeys(each.groups[0] for each in real.headlines[key].values()), most=3)
            verdicts.append(against_baselines(real, key, "the held-out rows"))
            points["Held out"] += [
                f"On the rows of {labels}, which were kept from training, the model scores {score}.",
                comparison,
            ]
            continue
        verdicts.append(
            against_baselines(real, key, "the test rows") or f"The {metric.title.lower()} is {score}."
        )
        first.append(_another_story(real, key))
        points["Result"].append(
            f"Over {real.seeds}, the {metric.title.lower()} is {score}{_detail(real, key)}."
        )
        points["Memory"].append(_memory(real, key))
        points["Control"].append(_control(results, real, key))
        points["Without a model"].append(comparison)
    verdicts.append(sets.against_on_named(real))
    points["Other test sets"] = [
        sets.on_each_set(real, {key: every[key] for key in every if key not in on_rows})
    ]
    points |= {label: [text] for label, text in sets.points(real).items()}
    for key in (key for key in real.headlines if key not in every | headlines_of(real, "items")):
        title = declared(real, key).title
        verdicts.append(against_baselines(real, key, _SUBJECTS.get(key, f"“{title}”")))
        points[title] = [in_figures(real, key)]
    points["Ideal learner"] = [ideal.in_words(results)]
    points["Pretraining"] = [stages.point(results)]
    points["Caution"] = [*_cautions(results, real), *stages.cautions(results), *sets.cautions(results)]
    plot = sets.answer_plot(results) or (score_plot(results, next(iter(on_rows))) if on_rows else None)
    return Answer(
        sentences(*first, *verdicts), {label: sentences(*own) for label, own in points.items()}, plot
    )


def _detail(real: Results, key: str) -> str:
    ours = list(scores_of(real, key).values())
    return seed_range(ours[0], _FORM) if len(ours) == 1 else f" in the {len(ours):,} conditions"


def _mostly_unknown(real: Results) -> Iterator[str]:
    for split in dict.fromkeys(split for job in real.plan.cells.values() for split in job.found["unknown"]):
        unknown = {cell: real.plan.cells[cell].found["unknown"].get(split) for cell in real.cells}
        if cells := [cell for cell, own in unknown.items() if own and own["rows"] > 0.5]:
            yield (
                f"Most {in_words(split)} rows{where(real, cells, real.cells)} have a token that training "
                "never had, so a low score there is no failure to generalise."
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
        f"{opening} On the unseen rows, the model scores {score}.", others and f"There, {others}."
    )


def _another_story(real: Results, key: str) -> str:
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


def _cautions(results: Results, real: Results) -> Iterator[str]:
    plan = results.plan
    yield from list(unknown_tokens(plan.jobs))[:_MOST_TOLD]
    yield from map(capital, switches_left_behind(plan.jobs))
    yield _filtered(real)
    if telling := dict.fromkeys(group for job in plan.cells.values() for group in job.found["telling"]):
        yield (
            f"In training, each of the groups {listed(telling, most=_MOST_TOLD)} has just one target, so the "
            "baselines do not use them. No single token shows which of them a row is in."
        )
    shares = each_cell(real, "all", "pairs_seen")
    if shares := {cell: own for cell, own in shares.items() if own.mean() >= _NOTABLE}:
        share = cite_cells(results, "Share of the pairs’ good sentences that were trained on", shares, ".0%")
        yield f"{share} of the pairs’ good sentences were trained on, and for those memory is enough."
    if same_rows(results):
        yield "All seeds have the same rows, so the tests speak of those rows alone."
    if not plan.settings.contrast:
        yield "The study file has no [[contrast]], so no conditions or groups were compared."


def _filtered(real: Results) -> str:
    """How far `overlap = false` moved the test rows from the language that was trained on."""
    cells = [cell for cell in real.cells if real.plan.cells[cell].corpus_settings.get("overlap") is False]
    if not cells:
        return ""
    leaning = "Rows that were trained on were kept out of the test, so it leans toward rare and long rows."
    own = real.only(cells)
    if not each_cell(own, "corpus", "test_dropped"):
        return leaning

    def cited(label: str, metric: str, form: str) -> str:
        return cite_cells(real, label, each_cell(own, "corpus", metric), form)

    return (
        f"{leaning} That left out {cited('Share of the test rows left out', 'test_dropped', '.0%')} of the "
        f"rows drawn for it. A test row has {cited('Test row length', 'test_tokens', '.1f')} tokens on "
        f"average, and a training row {cited('Training row length', 'tokens', '.1f')}."
    )

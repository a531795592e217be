"""The questions that the report of a user's own study answers, in the order in which its author asks them."""

from formsense.studies.measures.rows import EXCESS
from formsense.studies.records.display import Answer, Asked
from formsense.studies.records.results import Results
from formsense.studies.records.row_sets import HELD_OUT
from formsense.studies.report.items.sample import Sample
from formsense.studies.report.learning import (
    before_the_answer,
    failures_beyond,
    how_training_went,
    training_plot,
)
from formsense.studies.report.measures import headlines_of
from formsense.studies.report.scores import beside, declared, in_figures, score_plot, scores_of
from formsense.studies.report.sizes import sizes
from formsense.studies.report.text import cite_cells, each_cell, lines, listed, scoring, seed_range, sentences

from . import cautions, failures, ideal, sets, simpler, stages

_FORM = ".3f"


def four_questions(
    results: Results, contrasts: list[Asked], sample: Sample, warnings: list[str]
) -> list[Asked]:
    cells = [cell for cell in results.cells if not results.plan.cells[cell].corpus_settings.get("control")]
    real = results.only(cells or results.cells)
    scores = _further_scores(results, real)
    return [
        Asked(
            "Did the models learn the training language, and finish?",
            _training(results, real, warnings),
            "training",
        ),
        *contrasts,
        *([Asked("How do they score on the other tests?", scores, "answer")] if scores else []),
        Asked("What did they do where they failed?", failures.answer(real, sample), "failures"),
        Asked(
            "Could something simpler have done as well?",
            simpler.answer(results, real),
            "baselines" if scores else "answer",
        ),
    ]


def _training(results: Results, real: Results, warnings: list[str]) -> Answer:
    on_test = [key for key, metric in headlines_of(real, "rows").items() if metric.test == "test"]
    has_finished = all(
        ending not in ("cut-short", "") for own in results.endings.values() for ending in own.values()
    )
    is_whole = (results.runs["status"] == "done").all()
    excess = each_cell(real, "all", EXCESS.name)
    verdict = lines(
        *cautions.mostly_unknown(real),
        before_the_answer(results),
        *(simpler.another_story(real, key) for key in on_test),
        sentences(
            has_finished and f"{'All runs' if is_whole else 'The runs so far'} finished learning.",
            *(_on_test_rows(real, key) for key in on_test),
            excess and f"That is {cite_cells(real, 'Excess loss', excess, _FORM)} above the ideal learner’s.",
        ),
        failures.behind(real),
        failures_beyond(results),
    )
    doubts = [
        *cautions.cautions(results, real),
        *stages.cautions(results),
        *sets.cautions(results),
        *warnings,
    ]
    points = {
        "Training": how_training_went(results),
        "Ideal learner": ideal.in_words(results),
        "Pretraining": stages.point(results),
        "Size": sizes(results, results.cells),
        "Caution": sentences(*doubts),
    }
    return Answer(verdict, points, training_plot(results))


def _on_test_rows(real: Results, key: str) -> str:
    metric = declared(real, key)
    ours = scores_of(real, key)
    score = cite_cells(real, metric.title, ours, _FORM)
    detail = (
        seed_range(next(iter(ours.values())), _FORM)
        if len(ours) == 1
        else f" in the {len(ours):,} conditions"
    )
    said = f"Over {real.seeds}, the {metric.title.lower()} is {score}{detail}."
    before = each_cell(real.only(ours), "all", metric.name, step=0)
    if metric.better != "lower" or not before or each_cell(real, "all", EXCESS.name):
        return said
    start = cite_cells(real, f"{metric.title}, before training", before, _FORM)
    return f"{said} When training began, it was {start}."  # a loss alone says nothing


def _further_scores(results: Results, real: Results) -> Answer | None:
    """Of held-out rows, named sets, metrics, minimal pairs and probes."""
    every = headlines_of(real, "rows")
    held = []
    for key in (key for key, metric in every.items() if metric.test == HELD_OUT):
        labels = listed(dict.fromkeys(each.groups[0] for each in real.headlines[key].values()), most=3)
        score = cite_cells(real, every[key].title, scores_of(real, key), _FORM)
        held.append(
            f"On the rows of {labels}, which were kept from training, the model "
            f"{scoring(every[key])} {score}."
        )
        held.append((others := beside(real, key, _FORM)) and f"For comparison, {others}.")
    points = {
        "Held out": sentences(*held),
        "Other test sets": sets.on_each_set(
            real, {key: each for key, each in every.items() if sets.is_named(each)}
        ),
        **sets.points(real),
        **{declared(real, key).title: in_figures(real, key) for key in sets.other_headlines(real)},
    }
    points = {label: text for label, text in points.items() if text}
    if not points:
        return None
    keys = [*sets.other_headlines(real), *headlines_of(real, "items"), *every]
    drawn = next((key for key in keys if declared(real, key).test != "test"), keys[0] if keys else "")
    plot = sets.answer_plot(results) or (score_plot(results, drawn) if drawn else None)
    # On plain text, a metric of the user's says more than a loss does.
    of_loss = ("Held out", "Other test sets") if "correct" not in every else ()
    label = min(points, key=lambda label: label in of_loss)
    start = "" if label in ("Held out", "Other test sets") else f"{label}: "
    return Answer(start + points.pop(label), points, plot, sets.table(real))

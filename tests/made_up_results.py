"""Study results that no model made, so that the right answer is known."""

from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.report.items.sample import Sample
from formsense.studies.report.pages import with_words
from formsense.studies.report.pages.custom.questions import four_questions
from formsense.studies.report.sections import in_words
from formsense.studies.report.tables import write_tables
from formsense.trainers.files import write_json


def made_up(out, kind, rows_of, over="", **overrides):
    (plan,) = make_plans([kind], None, overrides)
    add_plans(out, [plan])
    versions = {each.name: each.version for each in find_study(plan.settings.study).instruments}
    for job in plan.jobs:
        if rows := rows_of(job):
            measurements = [[*row, over, ""] for row in rows]
            write_json(
                result_path(out, job), {"run": {}, "instruments": versions, "measurements": measurements}
            )
    return write_tables(out, [plan])[0]


def separated_on(*corpora):
    def rows_of(job):
        accuracy, p = (1.0, 0.008) if job.corpus in corpora else (0.5, 0.5)
        probes = "and-or", "three-way", "and-not", "or-not"
        return [(None, "and-or", "p_value", p), *((None, probe, "accuracy", accuracy) for probe in probes)]

    return rows_of


def said(results):
    if results.plan.settings.study == "custom":
        cards = four_questions(results, [], Sample([], {}, ""), [])
        return "\n".join(in_words(card.answer) for card in cards)
    return in_words(with_words(find_study(results.plan.settings.study)).answer(results))

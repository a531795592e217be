"""Study results that no model made, so that the right answer is known."""

from formsense.studies.folder import add_plans, result_path
from formsense.studies.planning import make_plans
from formsense.studies.tables import write_tables
from formsense.trainers.files import write_json


def made_up(out, kind, rows_of, over="", **overrides):
    (plan,) = make_plans([kind], None, overrides)
    add_plans(out, [plan])
    for job in plan.jobs:
        if rows := rows_of(job):
            write_json(result_path(out, job), {"run": {}, "measurements": [[*row, over] for row in rows]})
    return write_tables(out, [plan])[0]


def separated_on(*corpora):
    def rows_of(job):
        accuracy, p = (1.0, 0.008) if job.corpus in corpora else (0.5, 0.5)
        probes = "and-or", "three-way", "and-not", "or-not"
        return [(None, "and-or", "p_value", p), *((None, probe, "accuracy", accuracy) for probe in probes)]

    return rows_of

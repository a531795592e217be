"""The attitude study's baselines, which never read the belief."""

from formsense.attitude_corpora import stats
from formsense.studies.records.run import Run, Scorer
from formsense.studies.scorers.memory import Rows, commonest_by

from .languages import task_of


def _by_condition(run: Run, rows: Rows) -> list[str]:
    """A row's first three tokens spell its condition."""
    return [target or "" for target in commonest_by(run, "condition", rows)]


def _by_verb(run: Run, rows: Rows) -> list[str]:
    answers = stats(run.corpus.parent)[run.corpus.name]["verb_only_baseline"]["by_verb"]
    return [answers[row["verb"]]["label"] for row in rows]


TABLE = Scorer(
    "lookup",
    "a table that answers from the first three tokens and ignores the belief",
    {"outputs": _by_condition},
    lambda job: task_of(job) == "production",
)
VERB_ONLY = Scorer(
    "verb_only",
    "answering from the verb alone",
    {"outputs": _by_verb},
    lambda job: task_of(job) == "comprehension",
)
RENAMED = {f"test_correct_{each.name}": f"{each.name}_baseline" for each in (TABLE, VERB_ONLY)}
WITHOUT_A_MODEL = {f"{each.name}_baseline": each.words for each in (TABLE, VERB_ONLY)}

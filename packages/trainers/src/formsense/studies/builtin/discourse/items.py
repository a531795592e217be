"""What a discourse corpus has for the shared measures. Its classes of synonyms are the first rung."""

from collections.abc import Iterator

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.measures.classes import Classes
from formsense.studies.measures.layers import word_task
from formsense.studies.measures.rows import whole_sets
from formsense.studies.records.metric import Metric
from formsense.studies.records.plan import Job
from formsense.studies.records.run import Run
from formsense.studies.records.study import Items

from .claims import meaning_test


def _synonyms(config: DiscourseConfig) -> dict[str, list[str]]:
    """Of the two-place connectives, if each has several."""
    binary = config.language.binary
    if any(each.synonyms < 2 for each in binary):
        return {}
    return {each.name: list(each.tokens) for each in binary}


def _planned_classes(job: Job, metric: Metric) -> Iterator[Metric]:
    if _synonyms(DiscourseConfig(**job.corpus_settings)):
        meaning = "The exemplar probe’s accuracy on the synonyms of the two-place connectives."
        metric = metric._replace(meaning=meaning, title="Rung 1, classes")
        yield meaning_test(job, metric, ("untrained", "frequency", "counts"))


def _classes(run: Run) -> Classes:
    words = _synonyms(run.corpus_settings)
    return Classes(words, {"all": list(words)})


def _planned_tasks(job: Job, metric: Metric) -> Iterator[Metric]:
    if _synonyms(DiscourseConfig(**job.corpus_settings)):
        yield metric._replace(key="operator", title="Operator class")


ITEMS = {
    "rows": whole_sets("loss", "correct", scorers=("ideal", "blind")),
    "classes": Items(_planned_classes, _classes),
    "layers": Items(_planned_tasks, lambda run: {"operator": word_task(run, _synonyms(run.corpus_settings))}),
}

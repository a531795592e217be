"""The items on which each layer of a logic model is probed."""

from formsense.logic_corpora import LogicConfig, parse, satisfiable
from formsense.studies import Run
from formsense.studies.builtin.logic.items import satisfiability_task
from formsense.studies.planning.plans import make_plans


def test_the_satisfiability_set_is_balanced_within_each_size(study_file, unbroken):
    job = make_plans([study_file], None, {})[0].jobs[0]
    corpus = unbroken / "corpora" / job.corpus_folder / job.corpus
    run = Run(unbroken / "runs" / job.run, corpus, job.seed, None, LogicConfig(**job.corpus_settings))
    task = satisfiability_task(run, 60)
    formulas = list(map(parse, task.texts))
    assert list(map(satisfiable, formulas)) == task.labels
    assert len(set(formulas)) == len(formulas) > 40
    sizes = [sorted(f.size for f in formulas if satisfiable(f) == label) for label in (True, False)]
    assert sizes[0] == sizes[1]

"""The attitude study's terms, and its sentences of the methods paragraph."""

from functools import partial

from formsense.attitude_corpora import DISTRIBUTIONS, AttitudeConfig
from formsense.studies.builtin.attitude.languages import task_of
from formsense.studies.records.plan import Job
from formsense.studies.records.results import Results
from formsense.studies.report.methods import corpus_setting, each_job
from formsense.studies.report.text import listed, sentences, source

TERMS = {
    "factive": "A verb like “know”. It ascribes a belief, and takes for granted that the belief is true.",
    "contrafactive": "The mirror image of a factive: a verb that takes for granted that the belief is false. "
    "No language is known to have a simple verb of this kind.",
    "non-factive": "A verb like “believe”, which ascribes a belief and takes nothing for granted.",
    "ascription": "A sentence that reports a belief, such as “Ann knows that it rains”.",
    "production": "The task of writing an ascription that fits a given situation.",
    "comprehension": "The task of judging a given ascription.",
    "criterion": "The share of validation rows that a model must get right for a verb to count as learned.",
    "c-light": "Said of a dataset in which the contrafactive is rare. Of 100 rows, 58 have the factive, "
    "21 the contrafactive and 21 the non-factive. Where a name starts with “equal”, each has a third.",
    "c-heavy": "Said of a dataset in which the factive and the contrafactive each have 42 rows of 100, "
    "and the non-factive 16.",
    "t-medium": "Said of a dataset in which half of the ascriptions are true. The rest are false, or take "
    "something wrong for granted. In a dataset whose name ends with “balanced”, each kind has a third.",
    "t-heavy": "Said of a dataset in which 93 ascriptions of 100 are true.",
}


def methods(results: Results) -> tuple[str, str]:
    corpus = partial(corpus_setting, results)

    def percent(key: str) -> str:
        return each_job(results, lambda job: f"{100 * job.measure[key]:g}%")

    verbs = each_job(results, lambda job: listed(AttitudeConfig(**job.corpus_settings).meanings))
    names = listed(dict.fromkeys(cell[0] for cell in results.cells))
    corpora = sentences(
        f"The language of belief ascriptions followed an earlier design {source('strohmaier2026')}, with the "
        "verbs "
        f"{verbs}. The task was {corpus('task')}. Each dataset ({names}) had {corpus('size')} rows, of which "
        "80% were for training, 10% for validation and 10% for testing.",
        "All seeds shared each dataset."
        if results.plan.settings.shared_corpus
        else "Each seed drew its own data.",
    )
    measures = sentences(
        f"For each verb we also took the first evaluation at which {percent('criterion')} of its validation "
        f"rows were correct. The margin for equivalence was {percent('margin')} of the mean number of steps.",
        results.measurements["metric"].eq("dropout_correct_mean").any()
        and f"The test rows were scored {each_job(results, lambda job: job.measure['dropout_passes'])} more "
        "times with dropout on.",
    )
    return corpora, measures


_TASKS = {
    "production": "In production, the model reads three tokens and a belief. The tokens say how the belief "
    "stands to the world, which truth value the report of it must have, and which its clause must have. The "
    "model must write an ascription with those values: an attitude verb and a clause. It follows the arrow "
    "in the examples.",
    "comprehension": "In comprehension, the model reads a belief, a fact about the world and an ascription, "
    "which is an attitude verb and a clause. It must answer true, false, or failure of a presupposition, as "
    "after the arrow in the examples.",
}


_SHARES = {
    "equal": "The verbs are equally frequent",
    "c-light": "Factive, contrafactive and other verbs occur as 58 to 21 to 21",
    "c-heavy": "Factive, contrafactive and other verbs occur as 42 to 42 to 16",
    "balanced": "A third of the ascriptions are true, a third are false, and a third fail",
    "t-medium": "Half of the ascriptions are true",
    "t-heavy": "93% of the ascriptions are true",
}


def describe(job: Job) -> str:
    if job.corpus not in DISTRIBUTIONS or job.corpus in job.corpus_settings.get("proportions", ()):
        return "The verbs and the truth values are as frequent as the study file says."
    verbs, values = job.corpus.split("_")
    return f"{_SHARES[verbs]}. {_SHARES[values]}."


def task(job: Job) -> str:
    return _TASKS[task_of(job)]

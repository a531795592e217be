"""The attitude study's terms, and its sentences of the methods paragraph."""

from formsense.attitude_corpora import AttitudeConfig

from ..report.methods import each_job
from ..report.text import listed, sentences, source
from ..results import Results

TERMS = {
    "factive": "A verb like “know”. It ascribes a belief, and takes for granted that the belief is true.",
    "contrafactive": "The mirror image of a factive: a verb that takes for granted that the belief is false. "
    "No language is known to have a simple verb of this kind.",
    "non-factive": "A verb like “believe”, which ascribes a belief and takes nothing for granted.",
    "ascription": "A sentence that reports a belief, such as “Ann knows that it rains”.",
    "production": "The task of writing an ascription that fits a given situation.",
    "comprehension": "The task of judging a given ascription.",
    "criterion": "The share of validation rows that a model must get right for a verb to count as learned.",
}


def methods(results: Results) -> tuple[str, str]:
    def corpus(key: str) -> str:
        return each_job(results, lambda job: getattr(AttitudeConfig(**job.corpus_settings), key))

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

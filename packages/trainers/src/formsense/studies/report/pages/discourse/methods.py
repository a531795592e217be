"""The discourse study's terms, and its sentences of the methods paragraph."""

from functools import partial

from formsense.logic_corpora import DiscourseConfig
from formsense.studies.builtin.discourse.design import CONTROL, EVALUATION
from formsense.studies.records.plan import Job
from formsense.studies.records.results import Results
from formsense.studies.report.methods import corpus_setting, each_job, measure_setting
from formsense.studies.report.text import listed, sentences, source

from ..notation import with_notation

TERMS = {
    "connective": "A logical word such as AND, OR or NOT.",
    "synonym": "One of several tokens for the same connective. The model is not told that they belong "
    "together.",
    "truth table": "A connective’s value for each combination of the values that it joins. AND is true only "
    "for two true statements.",
    "subformula": "A part of a formula that is a formula itself.",
    "ideal learner": "A calculation of the exact probability of every text, from the rules that made the "
    "corpus.",
    "polarity count": "A baseline that adds 1 for each symbol that is true, or is false under a NOT, and "
    "takes 1 away for each other. It treats AND and OR alike.",
    "weighted count": "A baseline that counts symbols, with a weight for each series of connectives that a "
    "symbol stands under. The weights are fitted to right answers, which a model of texts is never given.",
    "template memory": "A baseline that counts how often a formula, with any synonyms, occurs in the "
    "training rows of a world. It is told each row’s world.",
    "count of true parts": "A baseline that is told whether each of a formula’s two main parts is true, and "
    "counts those that are. It treats AND and OR alike. A count that leans to one of them multiplies that "
    "connective’s parts by 1.01.",
    "joined counts": "A baseline that guesses the truth of a formula’s two main parts from their polarity "
    "counts, and joins the guesses by the main connective’s truth table.",
    "tagged n-gram learner": "A baseline that adds up a weight for each run of up to nine tokens, in which "
    "every symbol is replaced by what the text has said of it.",
    "skip-gram learner": "A baseline that adds up a weight for each symbol, by its place in the formula, and "
    "for each two symbols, by their places. The weights are fitted to right answers.",
    "reversal": "A case in which making a symbol true helps a formula in one world and harms it in another.",
    "twin": "A formula with the same two main parts as another, but with a different connective between "
    "them.",
    "patch": "The replacement of one of a model’s inner vectors by that from another sentence.",
    "arbitrary answers": "A control for interventions, in which two unrelated tokens stand for the two "
    "answers.",
}


def methods(results: Results) -> tuple[str, str]:
    corpus = partial(corpus_setting, results)
    measure = partial(measure_setting, results)
    names = list(dict.fromkeys(cell[0] for cell in results.cells))
    metrics = set(results.measurements["metric"])
    connectives = each_job(
        results,
        lambda job: listed(
            f"{c.name} ({c.synonyms} synonyms)"
            for c in DiscourseConfig(**job.corpus_settings).language.connectives
        ),
    )
    corpora = sentences(
        f"The corpora were {listed(names)}, after a model of speakers {source('merrill2022')}. Each had "
        f"{corpus('train_size')} training, {corpus('validation_size')} validation and {corpus('test_size')} "
        f"test rows. Formulas had a depth of up to {corpus('max_depth')}, over {corpus('symbols')} symbols "
        f"and the connectives {connectives}. A fifth of the deepest forms with two or more binary "
        "connectives were held out.",
        names != ["evaluation"] and f"A truthful text had about {corpus('sentences')} sentences.",
        "informative" in names and f"The informative speaker had α = {corpus('alpha')}.",
        "All seeds shared each corpus."
        if results.plan.settings.shared_corpus
        else "Each seed drew its own corpora and held-out forms.",
    )
    measures = sentences(
        f"We read truth tables, and scored up to {measure('items')} reversals of held-out forms and "
        "fewer distant reversals and twins, after a text had said each literal of a world "
        f"{measure('repeats')} times.",
        "interchange" in metrics
        and f"Interchange interventions {source('geiger2021')} replaced a whole vector or one "
        "direction of it, with "
        f"the site chosen on validation pairs and a control with arbitrary answers {source('arora2024')}.",
    )
    return corpora, measures


DESCRIPTIONS = {
    "truthful": "Texts whose sentences are all true in one hidden world.",
    "informative": "The same, from a speaker who prefers sentences that rule out many worlds.",
    CONTROL: "Texts in which each sentence is about a new world, so that no sentence bears on another.",
    EVALUATION: "A world, a formula, and the formula’s value there, which the model is trained to give. "
    "This is the positive control: it shows what the tests find where meaning is taught.",
}


_TASK = (
    "The model learns to predict tokens. A symbol such as sym2 stands for a statement, and a world makes "
    "each symbol true or false. The number on a connective marks a synonym, and does not change its meaning."
)


def task(job: Job) -> str:
    return with_notation(_TASK, job)


def describe(job: Job) -> str:
    return DESCRIPTIONS[job.corpus]

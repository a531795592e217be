"""The logic study's terms, and its sentences of the methods paragraph."""

from functools import partial

from formsense.logic_corpora import LogicConfig, find_constraint
from formsense.studies.builtin.logic.design import CONTROL
from formsense.studies.records.plan import Job
from formsense.studies.records.results import Results
from formsense.studies.report.methods import corpus_setting, each_job, measure_setting
from formsense.studies.report.text import listed, sentences, source

from ..notation import with_notation

DESCRIPTIONS = {
    CONTROL: "Any sentences that the grammar allows. Meaning plays no part, so this is the control.",
    "truthfulness": "Only sentences that can be true. Contradictions are left out.",
    "informativity": "The shortest sentences that are true in some given situations and false in others.",
    "grounding": "Sentences that can be true, each followed by truth values (T or F) that make it true.",
}

TERMS = {
    **{name: f"A corpus of {text[0].lower()}{text[1:]}" for name, text in DESCRIPTIONS.items()},
    "template memory": "A baseline that ignores which symbols a sentence has, and prefers the form that is "
    "commoner in training.",
    "connective": "A logical word such as AND, OR or NOT. It is also called an operator.",
    "synonym": "One of several tokens for the same connective. The model is not told that they belong "
    "together.",
}


def methods(results: Results) -> tuple[str, str]:
    corpus = partial(corpus_setting, results)

    def connectives(job_settings: dict[str, object]) -> str:
        own = LogicConfig(**job_settings).language.connectives  # type: ignore[arg-type]
        return listed(f"{each.name} ({each.synonyms} synonyms)" for each in own)

    measure = partial(measure_setting, results)
    metrics = set(results.measurements["metric"].unique())
    jobs = results.plan.cells.values()
    held = [
        key
        for key in ("hold_out_depth", "hold_out_pairing")
        if any(job.corpus_settings.get(key) for job in jobs)
    ]
    corpora = sentences(
        f"The corpora of propositional logic followed an earlier design {source('traylor2021')}, under the "
        f"constraints {listed(dict.fromkeys(cell[0] for cell in results.cells))}. Each had "
        f"{corpus('train_size')} training, {corpus('validation_size')} validation and {corpus('test_size')} "
        f"test sentences, over {corpus('symbols')} symbols and the connectives "
        f"{each_job(results, lambda job: connectives(job.corpus_settings))}.",
        *(
            f"Sentences of {key.removeprefix('hold_out_')} {corpus(key)} were kept for the test."
            for key in held
        ),
        "All seeds shared each corpus."
        if results.plan.settings.shared_corpus
        else "Each seed drew its own corpora.",
    )
    measures = sentences(
        f"The exemplar probe classified the synonyms of connectives by the cosine of their input embeddings, "
        f"and was tested against up to {measure('permutations')} relabellings.",
        "counts" in metrics
        and "Its baselines were untrained embeddings, token frequencies and co-occurrence counts.",
        "template" in metrics
        and f"We scored up to {measure('pairs')} minimal pairs of each kind, beside a Kneser-Ney n-gram "
        f"model {source('chen1999')} and a memory of sentence templates.",
        "compression" in metrics
        and f"Linear probes of each layer had control tasks {source('hewitt2019')} and online codes "
        f"{source('voita2020')}.",
    )
    return corpora, measures


_TASK = (
    "The model learns to predict the tokens of sentences of propositional logic, and is never told what they "
    "mean. A symbol such as sym7 stands for a statement. The number on a connective marks a synonym, and "
    "does not change its meaning."
)


def task(job: Job) -> str:
    return with_notation(_TASK, job)


def describe(job: Job) -> str:
    return DESCRIPTIONS.get(job.corpus) or find_constraint(job.corpus).description

"""The logic study's part of the report."""

from collections.abc import Iterator
from typing import Any

from ..departures import differences_block
from ..page import Block, cell_names, listed, seeds_phrase, tests_block
from ..plan import Job, Plan
from ..tables import Tables
from . import figures, paper, summaries
from .answer import answer, own_connectives, question
from .compare import LAYER_TASKS, PAIR_KINDS
from .design import CONTROL, CorpusSettings
from .probes import measured_rivals

__all__ = ["answer", "blocks", "question"]

SOURCE = (
    "Traylor, Feiman and Pavlick (2021), “AND does not mean OR: Using Formal Languages to Study Language "
    "Models’ Representations”"
)
_LAYER_TEXTS = {
    "operator": "A linear probe reads which two-place connective it is from the state at the operator, for "
    "synonyms and sentences that it was not trained on. With few synonyms an untrained model can fall below "
    "chance, so a gain over it counts only where the trained one is above chance too.",
    "satisfiable": "A linear probe reads from the state at a sentence’s last token whether the sentence can "
    "be true. The sentences are fresh draws from the grammar, in pairs of equal size. Surface cues other "
    "than size remain, so judge the trained model against the untrained one.",
}


def blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    rows, names, seeds = tables.measurements, cell_names(plan), seeds_phrase(tables.runs)
    if measured_rivals(rows):
        yield Block(
            "Exemplar probe",
            "Each operator has several synonyms. The probe picks one of each as an exemplar and sorts the "
            "others by the cosine of their input embeddings. A point is one seed, averaged over the picks, "
            "and a cross is the same model before training. Grammar alone sets apart operators that differ "
            "in arity, which scores 2/3 among AND, OR and NOT, so the real test is two of one arity. No "
            f"rule distinguishes those in {CONTROL}, which is the negative control. A high score shows two "
            "classes, and not that the model knows what either means.",
            figures.probe_boxes(rows),
        )
    if len(own := rows[rows["group"].isin(list(PAIR_KINDS))]):
        lacking = [name for name in rows["corpus"].unique() if name not in (CONTROL, *own["corpus"])]
        yield Block(
            "Minimal pairs",
            "How often a model finds a valid held-out sentence more probable than the same sentence with "
            "one token changed so that it breaks the corpus’s rule. Each change is as frequent as its "
            "reverse, so favouring a token scores 0.5. The n-gram model shows what nearby tokens give away. "
            "A held-out sentence may be new only in its symbols, so template memory picks whichever form is "
            "commoner in training. "
            f"There are no pairs for {CONTROL}, which has no such rule."
            + (f" In {listed(lacking)}, none were found that break it both ways." if lacking else ""),
            figures.pair_boxes(own),
        )
    if len(own := rows[rows["metric"] == "snapshot_accuracy"]):
        text = (
            f"The probe and the pairs at each evaluation: the mean over {seeds_phrase(own)}, and their range."
        )
        yield Block("Over training", text, figures.tracked(own, names))
    if (rows["metric"] == "pc1").any():
        text = (
            "Principal components of the operators’ embeddings, scaled to unit length, from the first seed."
        )
        yield Block("Operator embeddings", text, figures.projections(rows, names))
    for task, title in LAYER_TASKS.items():
        if len(own := rows[rows["group"].str.startswith(f"{task}/")]):
            text = (
                f"{_LAYER_TEXTS[task]} Layer 0 is the input. The control task has arbitrary labels. Lines "
                f"are means over {seeds}, and each point is one seed over all probe folds."
            )
            yield Block(f"{title} by layer", text, figures.layer_probes(own, names))
    text = f"Validation perplexity: the mean over {seeds}, and their range."
    yield Block("Learning curves", text, figures.learning_curves(rows, names))

    if not own_connectives(plan):
        yield Block(
            "The paper’s findings",
            "A ruling “in the means” has no test behind it, and none speaks for settings other than those "
            "used here.",
            columns=("Finding", "Here", "Evidence"),
            rows=paper.rulings(tables),
        )
    yield from summaries.probe_scores(plan, tables)
    yield from summaries.pair_scores(plan, tables)
    yield from summaries.layer_scores(plan, tables)
    yield from summaries.baselines(plan, tables)
    yield from summaries.modelling(plan, tables)
    yield from summaries.corpora(plan, tables)
    yield tests_block(
        plan,
        tables,
        "Each question is corrected by Holm’s method over all its corpora, models and swept settings, and "
        "its intervals hold together at 95%. The opening answer rests "
        "on the probe’s test against chance, which is made only where each seed draws its own corpus.",
    )
    yield differences(plan)


def differences(plan: Plan) -> Block:
    return differences_block(
        plan,
        _corpus_settings,
        paper.published_settings,
        "With any settings, a start token is added so that the first word is predicted too, perplexity is "
        "over all tokens and not an average of batches, and no sentence is truncated. Our LSTM starts with "
        "smaller embeddings than the authors’, and has dropout before and after its layers too.",
    )


def _corpus_settings(job: Job) -> dict[str, Any]:
    config = CorpusSettings(**job.corpus_settings)
    own = (f"{c.name} = {c.table} ({c.synonyms} synonyms)" for c in config.language.connectives)
    return config.model_dump(exclude={"seed"}) | {
        "connectives": ", ".join(own) if config.connectives else "AND, OR, NOT"
    }

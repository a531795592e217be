"""The logic study's part of the report."""

from collections.abc import Iterator

from ..page import (
    Block,
    cell_names,
    counted,
    differences_block,
    listed,
    number,
    seeds_phrase,
    spread,
    tests_block,
)
from ..plan import Plan
from ..tables import ALPHA, CELL, TOO_FEW, Tables, by_seed, cells
from . import figures, paper
from .compare import ABOVE_CHANCE, LAYER_TASKS, last_layer
from .design import CONTROL

QUESTION = "Does a language model tell AND from OR?"
SOURCE = (
    "Traylor, Feiman and Pavlick (2021), “AND does not mean OR: Using Formal Languages to Study Language "
    "Models’ Representations”"
)
_LAYER_TEXTS = {
    "operator": "A linear probe reads AND or OR from the state at the operator, for synonyms and sentences "
    "that it was not trained on.",
    "satisfiable": "A linear probe reads from the state at a sentence’s last token whether the sentence can "
    "be true. The sentences are fresh draws from the grammar, in pairs of equal size. Surface cues other "
    "than size remain, so judge the trained model against the untrained one.",
}


def answer(plan: Plan, tables: Tables) -> str:
    rows = tables.measurements
    means = (
        rows[(rows["group"] == "and-or") & (rows["metric"] == "accuracy")]
        .groupby(CELL, sort=False)["value"]
        .mean()
    )
    basis = f"The figures are mean probe accuracy over {seeds_phrase(tables.runs)}, and chance is 0.50."

    def described(corpus: str, detail: str = "") -> str:
        low, high = f"{means[corpus].min():.2f}", f"{means[corpus].max():.2f}"
        name = f"the {CONTROL} control" if corpus == CONTROL else corpus
        return f"{name} ({detail}{low if low == high else f'{low} to {high}'})"

    corpora = list(means.groupby("corpus").mean().sort_values(ascending=False).index)
    means = means.sort_index()
    tests = tables.comparisons[tables.comparisons["question"] == ABOVE_CHANCE]
    if tests.empty:
        return (
            f"AND versus OR scores as follows: {listed(map(described, corpora))}. {basis} All seeds share "
            "one sample of each corpus, so the tests below speak of that sample alone."
        )
    hits = tests[(tests["p_adjusted"] <= ALPHA) & (tests["effect"] > 0)]["corpus"].value_counts()
    if CONTROL in hits:
        return (
            f"The control failed: AND and OR came apart on {described(CONTROL)}, where nothing distinguishes "
            "them. Draw no conclusion from this study before repeating it with other seeds."
        )
    unit = "setting" if tests["variant"].any() else "model"
    found = [
        described(
            corpus, f"{hits[corpus]} of {counted(len(means[corpus]), unit)}; " * (len(means[corpus]) > 1)
        )
        for corpus in corpora
        if corpus in hits
    ]
    powerless = tests["note"].str.startswith(TOO_FEW).groupby(tests["corpus"]).all()
    absent = [described(corpus) for corpus in corpora if corpus not in hits and not powerless[corpus]]
    unknown = [described(corpus) for corpus in corpora if corpus not in hits and powerless[corpus]]
    sentences = []
    if found:
        rest = f", but not detectably on {listed(absent, 'or')}" if absent else ""
        sentences.append(f"Yes on {listed(found)}{rest}.")
    elif absent:
        sentences.append(f"Not detectably, on {listed(absent, 'or')}.")
    if unknown:
        sentences.append(f"There are too few seeds to tell on {listed(unknown)}.")
    return " ".join([*sentences, basis])


def blocks(plan: Plan, tables: Tables) -> Iterator[Block]:
    rows, names, seeds = tables.measurements, cell_names(plan), seeds_phrase(tables.runs)
    yield Block(
        "Exemplar probe",
        "Each operator has several synonyms. The probe picks one of each as an exemplar and sorts the "
        "others by the cosine of their input embeddings. A point is one seed, averaged over the picks, and "
        "a cross is the same model before training. Setting NOT apart already scores 2/3 among three "
        f"classes, so AND versus OR is the real test. Nothing distinguishes the two in {CONTROL}, which is "
        "the negative control. A high score shows two classes, and not that the model knows which of them "
        "is conjunction.",
        figures.probe_boxes(rows),
    )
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

    yield Block(
        "The paper’s findings",
        "A ruling “in the means” has no test behind it, and none speaks for settings other than those used "
        "here.",
        columns=("Finding", "Here", "Evidence"),
        rows=paper.rulings(tables),
    )
    yield from _tables(plan, tables)
    yield tests_block(
        plan,
        tables,
        "The p-values are corrected by Holm’s method: those against chance over the whole study, and the "
        "others over the corpora of one model. Intervals hold together at 95%. The opening answer rests on "
        "the test against chance, which is made only where each seed draws its own corpus.",
    )
    yield differences_block(
        plan,
        "With any settings, a start token is added so that the first word is predicted too, perplexity is "
        "over all tokens and not an average of batches, and no sentence is truncated.",
    )


def _tables(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, seeds = cell_names(plan), seeds_phrase(tables.runs)
    probes, layers, modelling, corpora = [], [], [], {}
    for cell, rows in cells(tables.measurements):
        name, p_values = names[cell], by_seed(rows, "and-or", "p_value")
        scores = [
            by_seed(rows, probe, m) for probe in ("and-or", "three-way") for m in ("accuracy", "untrained")
        ]
        probes.append([name, *map(spread, scores), f"{(p_values <= ALPHA).sum()} of {len(p_values)}"])

        for task, title in LAYER_TASKS.items():
            layer = last_layer(rows, task)
            wanted = [(w, m) for m in ("accuracy", "compression") for w in ("trained", "untrained")]
            values = [by_seed(rows, f"{task}/{weights}/{layer}", metric) for weights, metric in wanted]
            bits = by_seed(rows, f"{task}/trained/{layer}", "description_length")
            layers.append(
                [name, title, len(bits), *(number(v.mean()) for v in values), number(bits.mean(), ".0f")]
            )

        ours = [by_seed(rows, "test", "perplexity").mean()]
        ours += [
            100 * by_seed(rows, "samples", m).mean() for m in ("well_formed", "satisfiable", "true", "capped")
        ]
        theirs = paper.LANGUAGE_MODELLING.get(cell[:2], (None,) * 3)
        paired = [value for pair in zip(ours, theirs, strict=False) for value in pair]
        modelling.append([name, *(number(value, ".1f") for value in (*paired, *ours[3:]))])

        statistics = "tokens", "symbols", "operators", "distinct_symbols"
        paired = [
            by_seed(rows, group, m).mean() for m in statistics for group in ("corpus", "paper's corpus")
        ]
        overlap = number(by_seed(rows, "corpus", "test_overlap").mean(), ".1%")
        corpora[cell[0], cell[2]] = [f"{cell[0]} {cell[2]}".strip(), *map(number, paired), overlap]

    yield Block(
        "Probe scores",
        f"Means and ranges over {seeds}. The last column counts runs whose own label-permutation p is at "
        "most 0.05.",
        columns=("Runs", "AND versus OR", "Untrained", "Three-way", "Untrained", "AND and OR apart in"),
        rows=probes,
    )
    if any(job.measure["probe_items"] for job in plan.jobs):
        yield Block(
            "Linear probes at the last layer",
            "Means over the seeds that had enough items to probe. Description length is the cost of "
            "sending the labels by online coding, and compression is how many times shorter that is than "
            "guessing.",
            columns=("Runs", "Probe", "Seeds", "Accuracy", "Untrained", "Compression", "Untrained", "Bits"),
            rows=layers,
            folded=True,
        )
    yield Block(
        "Language modelling beside the paper",
        f"Means over {seeds}. Perplexity is on the test split, and is comparable only at the paper’s 5,000 "
        "symbols. %Syn and %Sem are the shares of finished samples that are well formed, and satisfiable "
        "too; %True is how often a grounded sample’s values make it true. Samples that hit the length cap "
        "are counted apart. Test sentences can recur in training, and informativity’s are shorter than its "
        "training ones. The authors’ code stopped samples at 30 tokens, which may have lowered their "
        "shares.",
        columns=("Runs", "Perplexity", "Paper", "%Syn", "Paper", "%Sem", "Paper", "%True", "%Capped"),
        rows=modelling,
    )
    yield Block(
        "Corpora beside the paper",
        "Means per training sentence. The paper’s stated γ of 0.85 gives shorter sentences than its table "
        "shows; about 0.88 comes close. The last column is the share of test formulas that also occur in "
        "training.",
        columns=(
            "Corpus",
            "Tokens",
            "Paper",
            "Symbols",
            "Paper",
            "Operators",
            "Paper",
            "Distinct",
            "Paper",
            "Overlap",
        ),
        rows=list(corpora.values()),
    )

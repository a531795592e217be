"""The logic study's tables of its corpora and samples, beside the paper's."""

from collections.abc import Iterator
from dataclasses import replace

from formsense.logic_corpora import LogicConfig
from formsense.studies.builtin.logic import paper
from formsense.studies.builtin.logic.design import holds_out, own_connectives
from formsense.studies.builtin.logic.measures.templates import MOST_TEMPLATES
from formsense.studies.builtin.logic.paper import TEMPLATES
from formsense.studies.records.display import Block
from formsense.studies.records.plan import CELL
from formsense.studies.records.results import Results, by_seed, seeds_phrase
from formsense.studies.report.blocks import each_corpus
from formsense.studies.report.text import mean_of, number


def _baselines(results: Results) -> Iterator[Block]:
    names = results.names
    lines = []
    # Model and baselines are averaged over the same runs, and those measured by version 0.1 have no audit.
    runs = results.measurements.assign(audited=results.measurements["group"] == "audit").groupby(
        [*CELL, "seed"]
    )
    audited = results.measurements[runs["audited"].transform("any")]
    for cell, rows in replace(results, measurements=audited).cells.items():
        line = [names[cell]]
        for split in ("validation", "test"):
            line.append(mean_of(rows, split, "perplexity"))
            line += [
                mean_of(rows, "audit", f"{model}_{split}_perplexity") for model in ("ngram", "generator")
            ]
        lines.append([*line, mean_of(rows, "audit", "best_perplexity")])
    held_out = holds_out(results.plan)
    about_test = (
        "The test split has only the structure that was kept out of training and validation. Its sentences "
        "differ in other ways too, such as length, so compare the model with the baselines within a split. "
    )
    if len(audited):
        yield Block(
            "Generalisation to held-out structure" if held_out else "Perplexity against baselines",
            f"Mean perplexity over {seeds_phrase(audited)}. {about_test if held_out else ''}"
            "The n-gram model looks as far back as does best on validation. For syntactic, the "
            "probabilities of the program that generated the corpus score the same sentences, and the last "
            "column is the lowest perplexity that any model can expect on a fresh draw.",
            columns=(
                "Condition",
                *(
                    f"{split}: {model}"
                    for split in ("Validation", "Test")
                    for model in ("model", "n-gram", "generator")
                ),
                "Lowest possible",
            ),
            folded=not held_out,
            rows=lines,
        )


def audit(results: Results) -> Iterator[Block]:
    yield from _baselines(results)
    shares = [("audit", "train_duplicates"), ("audit", "validation_overlap"), ("corpus", "test_overlap")]
    shares += [("audit", metric) for metric in ("tautologies", "contradictions", "swap_breaks")]
    shares += [("corpus", "worlds_redrawn")]
    audits = [[name, *(mean_of(rows, *s, ".1%") for s in shares)] for name, _, rows in each_corpus(results)]
    yield Block(
        "What the corpora contain",
        "Shares of formulas, compared without synonyms, as means over the seeds’ corpora. Duplicates, "
        "tautologies (always true) and contradictions (never true) are in training, and overlap is with "
        "training. “Swaps that break” is how often putting another connective of the same kind in one place "
        "breaks the corpus’s rule: one cue that a learner has for telling them apart. In informativity, the "
        "given situations, or worlds, are redrawn where the connectives cannot separate them.",
        columns=(
            *("Corpus", "Duplicates", "Validation overlap", "Test overlap", "Tautologies", "Contradictions"),
            *("Swaps that break", "Worlds redrawn"),
        ),
        rows=audits,
        folded=True,
    )


def corpus(results: Results) -> Iterator[Block]:
    def lines(form: str, *metrics: str) -> list[list[str]]:
        return [
            [name, *(mean_of(rows, g, m, form) for m in metrics for g in ("corpus", "paper's corpus"))]
            for name, _, rows in each_corpus(results)
        ]

    names = "Tokens", "Symbols", "Operators", "Different symbols"
    yield Block(
        "Corpora beside the paper",
        "Means per training sentence. The setting γ decides how readily a sentence branches. The paper’s "
        "stated 0.85 gives shorter sentences than its table shows; about 0.88 comes close.",
        columns=("Corpus", *(column for name in names for column in (name, f"Paper’s {name.lower()}"))),
        folded=True,
        rows=lines(".2f", "tokens", "symbols", "operators", "distinct_symbols"),
    )
    if any("corpus.synonyms" in job.swept for job in results.plan.cells.values()):
        yield Block(
            "Uses of a synonym",
            "How often one synonym occurs in training, on average. The paper has 100,000 training sentences.",
            columns=("Corpus", "Uses", "Paper’s uses"),
            folded=True,
            rows=lines(",.0f", "per_synonym"),
        )


def samples(results: Results) -> Iterator[Block]:
    names = results.names
    lines = []
    held_out = holds_out(results.plan)
    published = {} if held_out or own_connectives(results.plan) else paper.LANGUAGE_MODELLING
    about_test = (
        "Where structure is held out, the test split has only that."
        if held_out
        else "Test sentences can recur in training, and informativity’s are shorter than the paper’s."
    )
    for cell, rows in results.cells.items():
        if not (rows["group"] == "samples").any():
            continue
        ours = [by_seed(rows, "test", "perplexity").mean()]
        ours += [
            100 * by_seed(rows, "samples", m).mean() for m in ("well_formed", "satisfiable", "true", "capped")
        ]
        theirs = published.get(cell[:2], (None,) * 3)
        paired = [value for pair in zip(ours, theirs, strict=False) for value in pair]
        lines.append([names[cell], *(number(value, ".1f") for value in (*paired, *ours[3:]))])
    if not lines:
        return
    yield Block(
        "Language modelling beside the paper",
        f"Means over {results.seeds}. Perplexity is on the test split, and is comparable only "
        "at the paper’s 5,000 symbols. Each model also writes sample sentences. %Syn is the share of the "
        "finished ones that are well formed, and %Sem the share that can be true as well. %True is the share "
        "of those same samples, malformed ones included, that are well formed, give each of their symbols "
        "one value, and are true under those values. Samples that hit the length cap are counted apart, as "
        f"%Capped. {about_test} The authors’ code stopped samples at 30 tokens, which may have lowered their "
        "shares.",
        columns=(
            "Condition",
            "Perplexity",
            "Paper’s perplexity",
            "%Syn",
            "Paper’s %Syn",
            "%Sem",
            "Paper’s %Sem",
            "%True",
            "%Capped",
        ),
        folded=True,
        rows=lines,
    )


def templates(results: Results) -> Iterator[Block]:
    lines = []
    for name, cell, rows in each_corpus(results):
        config = LogicConfig(**results.plan.cells[cell].corpus_settings)
        own = rows[rows["metric"] == "sentences"]
        published = {} if config.connectives else TEMPLATES.get((config.targets, config.alternatives), {})
        if len(own):
            lines.append([f"{name}: {mean_of(rows, 'corpus', 'templates', ',.0f')} templates"])
        for group, mean in own.groupby("group")["value"].mean().nlargest(MOST_TEMPLATES).items():
            form = str(group).removeprefix("template=")
            lines.append([form, number(mean, ",.0f"), number(published.get(form), ",.0f")])
    if lines:
        text = (
            "A template is a sentence with its symbols renamed a, b and so on, and without its synonyms. "
            f"These are the {MOST_TEMPLATES} commonest at most, with their mean numbers of training "
            "sentences. The paper counts them only where there are fewer than four worlds."
        )
        columns = "Template", "Sentences", "Paper’s sentences"
        yield Block("Templates", text, columns=columns, rows=lines, folded=True)

"""The tables in the logic study's report: means over seeds, a row for each cell or corpus."""

from collections.abc import Iterator

import pandas as pd

from ..page import Block, cell_names, number, seeds_phrase, spread
from ..plan import Job, Plan
from ..tables import ALPHA, CELL, Tables, by_seed, cells
from . import paper
from .answer import own_connectives
from .compare import BASELINES, LAYER_TASKS, PAIR_KINDS, last_layer
from .probes import ALL, THREE_WAY, measured_rivals, title


def _mean(rows: pd.DataFrame, group: str, metric: str, form: str = ".2f") -> str:
    return number(by_seed(rows, group, metric).mean(), form)


def _holds_out(job: Job) -> bool:
    return any(key.startswith("hold_out") for key in job.corpus_settings)


def _corpora(plan: Plan, tables: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each corpus once, however many models and recipes were trained on it."""
    settings = {(job.corpus, job.model, job.variant): job.corpus_folder for job in plan.jobs}
    first: dict[str, tuple[str, pd.DataFrame]] = {}
    varied = len(set(settings.values())) > len({cell[0] for cell in settings})
    for cell, rows in cells(tables.measurements):
        first.setdefault(settings[cell], (f"{cell[0]} {cell[2] * varied}".strip(), rows))
    return iter(first.values())


def probe_scores(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, lines = cell_names(plan), []
    for probe in (*measured_rivals(tables.measurements), THREE_WAY, ALL):
        own = []
        for cell, rows in cells(tables.measurements):
            if len(p_values := by_seed(rows, probe, "p_value")):
                scores = (spread(by_seed(rows, probe, metric)) for metric in ("accuracy", "untrained"))
                own.append([names[cell], *scores, f"{(p_values <= ALPHA).sum()} of {len(p_values)}"])
        lines += [[title(probe)], *own] if own else []
    if lines:
        yield Block(
            "Probe scores",
            f"Means and ranges over {seeds_phrase(tables.runs)}. The last column counts runs whose own "
            "label-permutation p is at most 0.05.",
            columns=("Runs", "Accuracy", "Untrained", "Apart in"),
            rows=lines,
        )


def pair_scores(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, lines = cell_names(plan), []
    for kind, heading in PAIR_KINDS.items():
        own = []
        for cell, rows in cells(tables.measurements):
            if len(accuracy := by_seed(rows, kind, "accuracy")):
                over = rows[(rows["group"] == kind) & (rows["metric"] == "accuracy")]["averaged_over"]
                controls = (_mean(rows, kind, metric) for metric in ("untrained", *BASELINES))
                ways = rows[rows["group"].str.startswith("direction=")].groupby("group")["value"].mean()
                shown = [
                    f"{str(way).removeprefix('direction=')} {value:.2f}"
                    for way, value in ways.items()
                    if (way in ("direction=T to F", "direction=F to T")) == (kind == "kind=truth-value")
                ]
                counts = spread(over.str.split().str[0].astype(int), ".0f")
                own.append([names[cell], counts, spread(accuracy), *controls, ", ".join(shown)])
        lines += [[heading], *own] if own else []
    if lines:
        seeds = seeds_phrase(tables.measurements[tables.measurements["group"].isin(list(PAIR_KINDS))])
        yield Block(
            "Minimal-pair scores",
            f"Means and ranges over {seeds}. A model that only favours one of two tokens "
            "scores high in one direction and low in the other.",
            columns=("Runs", "Pairs", "Accuracy", "Untrained", "N-gram", "Templates", "By direction"),
            rows=lines,
        )


def layer_scores(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, lines = cell_names(plan), []
    wanted = [(w, m) for m in ("accuracy", "compression") for w in ("trained", "untrained")]
    for cell, rows in cells(tables.measurements):
        for task, heading in LAYER_TASKS.items():
            layer = last_layer(rows, task)
            values = [_mean(rows, f"{task}/{weights}/{layer}", metric) for weights, metric in wanted]
            bits = by_seed(rows, f"{task}/trained/{layer}", "description_length")
            lines.append([names[cell], heading, len(bits), *values, number(bits.mean(), ".0f")])
    if any(job.measure["probe_items"] for job in plan.jobs):
        yield Block(
            "Linear probes at the last layer",
            "Means over the seeds that had enough items to probe. Description length is the cost of "
            "sending the labels by online coding, and compression is how many times shorter that is than "
            "guessing.",
            columns=("Runs", "Probe", "Seeds", "Accuracy", "Untrained", "Compression", "Untrained", "Bits"),
            rows=lines,
            folded=True,
        )


def baselines(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, lines = cell_names(plan), []
    # Model and baselines are averaged over the same runs, and those measured by version 0.1 have no audit.
    runs = tables.measurements.groupby([*CELL, "seed"])["group"]
    audited = tables.measurements[runs.transform(lambda groups: (groups == "audit").any()).astype(bool)]
    for cell, rows in cells(audited):
        line = [names[cell]]
        for split in ("validation", "test"):
            line.append(_mean(rows, split, "perplexity"))
            line += [_mean(rows, "audit", f"{model}_{split}_perplexity") for model in ("ngram", "generator")]
        lines.append([*line, _mean(rows, "audit", "best_perplexity")])
    held_out = any(map(_holds_out, plan.jobs))
    if len(audited):
        yield Block(
            "Generalisation to held-out structure" if held_out else "Perplexity against baselines",
            f"Mean perplexity over {seeds_phrase(audited)}. "
            + "The test split has only the structure that was kept out of training and validation. Its "
            "sentences differ in other ways too, such as length, so compare the model with the baselines "
            "within a split. "
            * held_out
            + "The n-gram model is Kneser-Ney, of the order that does best on validation. For syntactic, the "
            "generator’s own probabilities score the same sentences, and the last column is the lowest "
            "perplexity that any model can expect on a fresh draw.",
            columns=("Runs", "Validation", "N-gram", "Generator", "Test", "N-gram", "Generator", "Best"),
            rows=lines,
        )


def modelling(plan: Plan, tables: Tables) -> Iterator[Block]:
    names, lines = cell_names(plan), []
    held_out = any(map(_holds_out, plan.jobs))
    published = {} if held_out or own_connectives(plan) else paper.LANGUAGE_MODELLING
    about_test = (
        "Where structure is held out, the test split has only that."
        if held_out
        else "Test sentences can recur in training, and informativity’s are shorter than the paper’s."
    )
    for cell, rows in cells(tables.measurements):
        ours = [by_seed(rows, "test", "perplexity").mean()]
        ours += [
            100 * by_seed(rows, "samples", m).mean() for m in ("well_formed", "satisfiable", "true", "capped")
        ]
        theirs = published.get(cell[:2], (None,) * 3)
        paired = [value for pair in zip(ours, theirs, strict=False) for value in pair]
        lines.append([names[cell], *(number(value, ".1f") for value in (*paired, *ours[3:]))])
    yield Block(
        "Language modelling beside the paper",
        f"Means over {seeds_phrase(tables.runs)}. Perplexity is on the test split, and is comparable only "
        "at the paper’s 5,000 symbols. %Syn and %Sem are the shares of finished samples that are well "
        "formed, and satisfiable too. %True is the share of those same samples, malformed ones included, "
        "that are well formed, give each of their symbols one value, and are true under those values. "
        f"Samples that hit the length cap are counted apart. {about_test} The authors’ code stopped samples "
        "at 30 tokens, which may have lowered their shares.",
        columns=("Runs", "Perplexity", "Paper", "%Syn", "Paper", "%Sem", "Paper", "%True", "%Capped"),
        rows=lines,
    )


def corpora(plan: Plan, tables: Tables) -> Iterator[Block]:
    sizes, audits = [], []
    for name, rows in _corpora(plan, tables):
        statistics = "tokens", "symbols", "operators", "distinct_symbols"
        sizes.append([name, *(_mean(rows, g, m) for m in statistics for g in ("corpus", "paper's corpus"))])
        shares = [("audit", "train_duplicates"), ("audit", "validation_overlap"), ("corpus", "test_overlap")]
        shares += [("audit", metric) for metric in ("tautologies", "contradictions", "swap_breaks")]
        audits.append([name, *(_mean(rows, *s, ".1%") for s in (*shares, ("corpus", "worlds_redrawn")))])
    yield Block(
        "What the corpora contain",
        "Shares of formulas, compared without synonyms, as means over the seeds’ corpora. Duplicates, "
        "tautologies and contradictions are in training, and overlap is with training. “Swaps that break” "
        "is how often putting another connective of the same arity in one place breaks the corpus’s rule: "
        "one cue that a learner has for telling them apart. Worlds are redrawn where the connectives "
        "cannot separate them.",
        columns=(
            *("Corpus", "Duplicates", "Validation overlap", "Test overlap", "Tautologies", "Contradictions"),
            *("Swaps that break", "Worlds redrawn"),
        ),
        rows=audits,
    )
    yield Block(
        "Corpora beside the paper",
        "Means per training sentence. The paper’s stated γ of 0.85 gives shorter sentences than its table "
        "shows; about 0.88 comes close.",
        columns=(
            "Corpus",
            *(c for m in ("Tokens", "Symbols", "Operators", "Distinct") for c in (m, "Paper")),
        ),
        rows=sizes,
    )

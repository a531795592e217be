"""The logic study's opening question and answer."""

import pandas as pd

from ..page import counted, listed, seeds_phrase
from ..plan import Plan
from ..tables import ALPHA, CELL, TOO_FEW, Tables
from . import compare
from .design import CONTROL, CorpusSettings
from .probes import measured_rivals, planned_rivals, title


def own_connectives(plan: Plan) -> bool:
    return any(job.corpus_settings.get("connectives") for job in plan.jobs)


def question(plan: Plan) -> str:
    return (
        f"Does a language model tell {'its connectives apart' if own_connectives(plan) else 'AND from OR'}?"
    )


def answer(plan: Plan, tables: Tables) -> str:
    probes = measured_rivals(tables.measurements)
    settings = {job.variant: job.corpus_settings for job in plan.jobs}.values()
    counts = [pair for each in settings for pair in planned_rivals(CorpusSettings(**each)).items()]
    uneven = {probe for probe, (a, b) in counts if a != b}
    verdicts = [_verdict(tables, probe, probe in uneven) for probe in probes]
    if failed := [text for text in verdicts if text.startswith("The control failed")]:
        return failed[0]
    if own_connectives(plan) and not plan.settings.shared_corpus:
        verdicts = [f"{title(p)}: {v[0].lower()}{v[1:]}" for p, v in zip(probes, verdicts, strict=True)]
    if probes:
        seeds = seeds_phrase(tables.runs)
        verdicts.append(f"The figures are mean probe accuracy over {seeds}, and chance is 0.50.")
    else:
        verdicts.append("No two connectives of one arity occur, so there is nothing to tell apart.")
    if probes and plan.settings.shared_corpus:
        verdicts.append(
            "All seeds share one sample of each corpus, so the tests below speak of that sample alone."
        )
    return " ".join([*verdicts, *_never_occur(tables.measurements), *_minimal_pairs(tables)])


def _means(rows: pd.DataFrame, group: str) -> pd.Series:
    chosen = rows[(rows["group"] == group) & (rows["metric"] == "accuracy")]
    return chosen.groupby(CELL, sort=False)["value"].mean()


def _described(means: pd.Series, corpus: str, detail: str = "") -> str:
    low, high = f"{means[corpus].min():.2f}", f"{means[corpus].max():.2f}"
    name = f"the {CONTROL} control" if corpus == CONTROL else corpus
    return f"{name} ({detail}{low if low == high else f'{low} to {high}'})"


def _verdict(tables: Tables, probe: str, uneven: bool) -> str:
    means = _means(tables.measurements, probe)
    corpora = list(means.groupby("corpus").mean().sort_values(ascending=False).index)
    means = means.sort_index()
    tests = tables.comparisons[tables.comparisons["question"] == compare.question(probe, "chance")]
    if tests.empty:
        return f"{title(probe)} scores as follows: {listed(_described(means, c) for c in corpora)}."
    apart = tests[(tests["p_adjusted"] <= ALPHA) & (tests["effect"] > 0)]
    # A result counts once the control has run with the same model and settings, and as many seeds.
    controls = {(row.model, row.variant): row.seeds for row in tests[tests["corpus"] == CONTROL].itertuples()}
    backed = [controls.get((row.model, row.variant), 0) >= row.seeds for row in apart.itertuples()]
    hits = apart.loc[backed, "corpus"].value_counts()
    waiting = [corpus for corpus in corpora if corpus in set(apart["corpus"]) and corpus not in hits]
    if CONTROL in hits and not uneven:
        return (
            f"The control failed: {title(probe).replace(' versus ', ' and ')} came apart on "
            f"{_described(means, CONTROL)}, where nothing distinguishes them. Draw no conclusion from this "
            "study before repeating it with other seeds."
        )
    unit = "setting" if tests["variant"].any() else "model"
    found = [
        _described(means, c, f"{hits[c]} of {counted(len(means[c]), unit)}; " * (len(means[c]) > 1))
        for c in corpora
        if c in hits
    ]
    powerless = tests["note"].str.startswith(TOO_FEW).groupby(tests["corpus"]).all()
    rest_of = [corpus for corpus in corpora if corpus not in (*hits.index, *waiting)]
    absent = [_described(means, corpus) for corpus in rest_of if not powerless[corpus]]
    unknown = [_described(means, corpus) for corpus in rest_of if powerless[corpus]]
    sentences = []
    if found:
        rest = f", but not detectably on {listed(absent, 'or')}" if absent else ""
        sentences.append(f"Yes on {listed(found)}{rest}.")
    if waiting:
        sentences.append(
            f"It is too early to say on {listed(_described(means, corpus) for corpus in waiting)}: the two "
            f"come apart there, but the {CONTROL} control has not run with the same settings and seeds."
        )
    if absent and not found:
        sentences.append(f"Not detectably, on {listed(absent, 'or')}.")
    if unknown:
        sentences.append(f"There are too few seeds to tell on {listed(unknown)}.")
    if found and uneven:
        sentences.append(
            "The two differ in their numbers of synonyms, so frequency alone may set them apart: go by the "
            f"tests against {CONTROL}."
        )
    return " ".join(sentences)


def _never_occur(rows: pd.DataFrame) -> list[str]:
    unused = rows[(rows["metric"] == "occurrences") & (rows["value"] == 0)]
    return [
        f"{str(group).removeprefix('connective=').upper()} is not probed where it never occurs, in "
        f"{listed(own['corpus'].unique())}."
        for group, own in unused.groupby("group", sort=False)
    ]


def _minimal_pairs(tables: Tables) -> list[str]:
    rows = tables.measurements[tables.measurements["group"] == "kind=operator"]
    means = _means(rows, "kind=operator")
    if means.empty:
        return []
    corpora = means.groupby("corpus").mean().sort_values(ascending=False).index
    scores = listed(_described(means.sort_index(), corpus) for corpus in corpora)
    sentences = [
        f"Minimal pairs that swap one connective score as follows, over {seeds_phrase(rows)}: {scores}."
    ]
    memory = rows[rows["metric"] == "template"].groupby("corpus")["value"].mean()
    for corpus, score in memory[memory >= 0.9].items():
        sentences.append(
            f"On {corpus}, remembering the forms of training sentences is enough for {score:.2f}."
        )
    return sentences

"""The logic study's opening question and answer."""

from collections.abc import Iterator

import pandas as pd

from formsense.logic_corpora import LogicConfig

from ..comparisons import AS_WELL
from ..counts import COUNTS
from ..plan import CELL, Plan
from ..report.blocks import counted, listed
from ..results import Results, seeds_phrase, select
from .design import CONTROL, own_connectives
from .probes import measured_rivals, planned_rivals, title


def question(plan: Plan) -> str:
    return (
        f"Does a language model tell {'its connectives apart' if own_connectives(plan) else 'AND from OR'}?"
    )


def answer(results: Results) -> str:
    plan, probes = results.plan, measured_rivals(results.measurements)
    settings = {job.variant: job.corpus_settings for job in plan.jobs}.values()
    counts = [pair for each in settings for pair in planned_rivals(LogicConfig(**each)).items()]
    uneven = {probe for probe, (a, b) in counts if a != b}
    for probe in probes:
        if probe not in uneven and CONTROL in set(_apart(results, probe)["corpus"]):
            return (
                f"The control failed: {title(probe).replace(' versus ', ' and ')} came apart on "
                f"{_described(_means(results.measurements, probe).sort_index(), CONTROL)}, where nothing "
                "distinguishes them. Draw no conclusion from this study before repeating it with other seeds."
            )
    verdicts = [_verdict(results, probe, probe in uneven) for probe in probes]
    if own_connectives(plan) and not plan.settings.shared_corpus:
        verdicts = [f"{title(p)}: {v[0].lower()}{v[1:]}" for p, v in zip(probes, verdicts, strict=True)]
    if probes:
        verdicts.append(f"The figures are mean probe accuracy over {results.seeds}, and chance is 0.50.")
    else:
        verdicts.append("No two connectives of one arity occur, so there is nothing to tell apart.")
    if probes and plan.settings.shared_corpus:
        verdicts.append(
            "All seeds share one sample of each corpus, so the tests below speak of that sample alone."
        )
    return " ".join(
        [*verdicts, *_counted(results, probes), *_never_occur(results.measurements), *_minimal_pairs(results)]
    )


def _means(rows: pd.DataFrame, group: str) -> pd.Series:
    return select(rows, group, "accuracy").groupby(CELL, sort=False)["value"].mean()


def _described(means: pd.Series, corpus: str, detail: str = "") -> str:
    low, high = f"{means[corpus].min():.2f}", f"{means[corpus].max():.2f}"
    name = f"the {CONTROL} control" if corpus == CONTROL else corpus
    return f"{name} ({detail}{low if low == high else f'{low} to {high}'})"


def _apart(results: Results, probe: str) -> pd.DataFrame:
    return results.tests(f"{probe}:chance").query("status == 'significant' and effect > 0")


def _verdict(results: Results, probe: str, uneven: bool) -> str:
    means = _means(results.measurements, probe)
    corpora = list(means.groupby("corpus").mean().sort_values(ascending=False).index)
    means = means.sort_index()
    tests = results.tests(f"{probe}:chance")
    if tests.empty:
        return f"{title(probe)} scores as follows: {listed(_described(means, c) for c in corpora)}."
    apart = _apart(results, probe)
    # A result counts once the control has run with the same model and settings, and as many seeds.
    controls = {(row.model, row.variant): row.seeds for row in tests[tests["corpus"] == CONTROL].itertuples()}
    backed = [controls.get((row.model, row.variant), 0) >= row.seeds for row in apart.itertuples()]
    hits = apart.loc[backed, "corpus"].value_counts()
    waiting = [corpus for corpus in corpora if corpus in set(apart["corpus"]) and corpus not in hits]
    unit = "setting" if tests["variant"].any() else "model"
    found = [
        _described(means, c, f"{hits[c]} of {counted(len(means[c]), unit)}; " if len(means[c]) > 1 else "")
        for c in corpora
        if c in hits
    ]
    powerless = (tests["status"] == "too-few-seeds").groupby(tests["corpus"]).all()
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


def _counted(results: Results, probes: list[str]) -> Iterator[str]:
    """Where the two come apart, and counting tokens does as well as the best model."""
    for probe in probes:
        rows, matched = results.measurements[results.measurements["group"] == probe], []
        for corpus in _apart(results, probe)["corpus"].unique():
            means = rows[rows["corpus"] == corpus].groupby(["metric", "model", "variant"])["value"].mean()
            best = means.groupby("metric").max()
            if (score := best.reindex(list(COUNTS)).max()) >= best["accuracy"] - AS_WELL:
                matched.append(f"{corpus} ({score:.2f})")
        if matched:
            whose = f" for {title(probe)}" if len(probes) > 1 else ""
            yield f"With no model at all, counts of tokens do as well{whose} on {listed(matched)}."


def _never_occur(rows: pd.DataFrame) -> list[str]:
    unused = rows[(rows["metric"] == "occurrences") & (rows["value"] == 0)]
    return [
        f"{str(group).removeprefix('connective=').upper()} is not probed where it never occurs, in "
        f"{listed(own['corpus'].unique())}."
        for group, own in unused.groupby("group", sort=False)
    ]


def _minimal_pairs(results: Results) -> list[str]:
    rows = results.measurements[results.measurements["group"] == "kind=operator"]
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

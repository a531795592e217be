"""The logic study's opening question and answer."""

from collections.abc import Iterator

import pandas as pd

from formsense.logic_corpora import LogicConfig

from ..comparisons import AS_WELL
from ..instrument import Answer
from ..plan import Cell, Plan
from ..report.text import cite, cite_cells, counted, each_cell, listed, p_is, seed_range, sentences
from ..results import Results, by_seed
from .design import CONTROL, own_connectives
from .instruments.exemplars import probe_plot
from .instruments.pairs import BASELINES
from .probes import measured_rivals, planned_rivals, title

_MOST_TOLD = 3  # pairs of connectives
_COUNTS = {
    "counts": "counting which tokens share a sentence",
    "frequency": "counting how frequent each token is",
}
_PAIRS = "kind=operator"


def question(plan: Plan) -> str:
    return (
        f"Does a language model tell {'its connectives apart' if own_connectives(plan) else 'AND from OR'}?"
    )


def answer(results: Results) -> Answer:
    plan, probes = results.plan, measured_rivals(results.measurements)
    settings = {job.variant: job.corpus_settings for job in plan.jobs}.values()
    counts = [pair for each in settings for pair in planned_rivals(LogicConfig(**each)).items()]
    uneven = {probe for probe, (a, b) in counts if a != b}
    failed = [
        probe for probe in probes if probe not in uneven and CONTROL in set(_apart(results, probe)["corpus"])
    ]
    told = (failed or probes)[:_MOST_TOLD]

    def each_probe(texts: dict[str, str]) -> str:
        named = own_connectives(plan)
        return " ".join(f"{title(p)}: {t[0].lower()}{t[1:]}" if named else t for p, t in texts.items() if t)

    if failed:
        verdict = (
            f"The control failed: {title(failed[0]).replace(' versus ', ' and ')} came apart on {CONTROL}, "
            "where "
            "nothing distinguishes them. Draw no conclusion from this study before repeating it with other "
            "seeds."
        )
    elif not probes and results.measurements["group"].isin(dict(counts)).any():
        verdict = "This was not tested, since the measurements lack the probe’s p-values."
    elif not probes:
        verdict = "No two connectives of one kind occur, so there is nothing to tell apart."
    elif plan.settings.shared_corpus:
        verdict = (
            "This was not tested, since all seeds share one sample of each corpus and are not independent."
        )
    else:
        verdict = each_probe({probe: _verdict(results, probe) for probe in probes})
        matched = {corpus for probe in probes for corpus in _matched(results, probe)}
        if matched:
            every = matched == {corpus for probe in probes for corpus in _apart(results, probe)["corpus"]}
            verdict += (
                f" But counting tokens does as well{'' if every else f' on {listed(sorted(matched))}'}."
            )
    points = {
        "Result": sentences(
            probes
            and "A probe sorts the connectives’ synonyms by the model’s embeddings, where guessing scores "
            "0.50.",
            each_probe({probe: _result(results, probe) for probe in told}),
            len(probes) > len(told) and "The other pairs are under “Exemplar probe”.",
        ),
        "Control": each_probe({probe: _control(results, probe) for probe in told}),
        "Without a model": each_probe({probe: _without_a_model(results, probe) for probe in told}),
        "Minimal pairs": _minimal_pairs(results),
        "Caution": sentences(
            any(len(_apart(results, probe)) for probe in uneven.intersection(probes))
            and "The connectives differ in their numbers of synonyms, so frequency alone may set them apart: "
            f"go by the tests against {CONTROL}.",
            *_never_occur(results.measurements),
        ),
    }
    return Answer(verdict, points, probe_plot(results, probes[0]) if probes else None)


def _apart(results: Results, probe: str) -> pd.DataFrame:
    return results.tests(f"{probe}:chance").query("status == 'significant' and effect > 0")


def _by_corpus(results: Results, group: str, metric: str) -> dict[str, dict[Cell, pd.Series]]:
    """From the highest mean down."""
    found: dict[str, dict[Cell, pd.Series]] = {}
    for cell, own in each_cell(results, group, metric).items():
        found.setdefault(cell[0], {})[cell] = own
    return dict(sorted(found.items(), key=lambda item: -pd.concat(item[1].values()).mean()))


def _verdict(results: Results, probe: str) -> str:
    tests, apart = results.tests(f"{probe}:chance"), _apart(results, probe)
    corpora = list(_by_corpus(results, probe, "accuracy"))
    corpora = [corpus for corpus in corpora if corpus != CONTROL] or corpora
    # A result counts once the control has run with the same model and settings, and as many seeds.
    controls = {(row.model, row.variant): row.seeds for row in tests[tests["corpus"] == CONTROL].itertuples()}
    backed = [controls.get((row.model, row.variant), 0) >= row.seeds for row in apart.itertuples()]
    hits, sizes = apart.loc[backed, "corpus"].value_counts(), tests["corpus"].value_counts()
    waiting = [corpus for corpus in corpora if corpus in set(apart["corpus"]) and corpus not in hits]
    unit = "setting" if tests["variant"].any() else "model"
    found = [
        c + (f" (in {hits[c]} of {counted(sizes[c], unit)})" if sizes[c] > 1 else "")
        for c in corpora
        if c in hits
    ]
    powerless = (tests["status"] == "too-few-seeds").groupby(tests["corpus"]).all()
    rest = [corpus for corpus in corpora if corpus not in (*hits.index, *waiting)]
    absent, unknown = ([corpus for corpus in rest if powerless[corpus] == few] for few in (False, True))
    not_on = listed(absent, "or") if absent else ""
    return sentences(
        found
        and f"Yes, when trained on {listed(found)}{f', but not detectably on {not_on}' if absent else ''}.",
        waiting
        and f"It is too early to say on {listed(waiting)}: the two come apart there, but the {CONTROL} "
        "control has not run with the same settings and seeds.",
        absent and not found and f"Not detectably, on {not_on}.",
        unknown and f"There are too few seeds to tell on {listed(unknown)}.",
    )


def _score(results: Results, probe: str, cells: dict[Cell, pd.Series]) -> str:
    """One corpus's accuracy, with how sure it is."""
    said = cite_cells(results, f"Probe accuracy, {title(probe)}", cells)
    detail = seed_range(*cells.values()) if len(cells) == 1 else ""
    tested = {cell: test.p_adjusted for cell in cells if (test := results.test(cell, f"{probe}:chance"))}
    if not tested:
        return said + detail
    ends = {p_is(tested[cell]): cell for cell in (end(tested, key=tested.__getitem__) for end in (min, max))}
    sure = " to ".join(
        cite(
            results,
            f"The probe’s raw p, {title(probe)}: {results.names[cell]}",
            by_seed(results.cells[cell], probe, "p_value"),
            text=text,
        )
        for text, cell in ends.items()
    )
    return f"{said}{detail[:-1]}; {sure})" if detail else f"{said} ({sure})"


def _result(results: Results, probe: str) -> str:
    corpora = _by_corpus(results, probe, "accuracy")
    scores = [
        f"{_score(results, probe, cells)} on {corpus}"
        for corpus, cells in corpora.items()
        if corpus != CONTROL
    ]
    ranged = (
        ", from each corpus’s worst condition to its best"
        if any(len(own) > 1 for own in corpora.values())
        else ""
    )
    return f"Over {results.seeds} it scores {listed(scores)}{ranged}." if scores else ""


def _control(results: Results, probe: str) -> str:
    if not (cells := _by_corpus(results, probe, "accuracy").get(CONTROL)):
        return f"The {CONTROL} corpus, in which nothing distinguishes the two, has not been run."
    return f"On {CONTROL}, where nothing distinguishes the two, it scores {_score(results, probe, cells)}."


def _best(
    results: Results, group: str, metrics: dict[str, str], corpus: str
) -> tuple[str, dict[Cell, pd.Series]]:
    """The phrase and the scores of the baseline that does best on a corpus, if any was measured."""
    scores = {
        words: cells for name, words in metrics.items() if (cells := each_cell(results, group, name, corpus))
    }
    return max(scores.items(), key=lambda item: _highest(item[1]), default=("", {}))


def _highest(cells: dict[Cell, pd.Series]) -> float:
    return max((own.mean() for own in cells.values()), default=-1.0)


def _matched(results: Results, probe: str) -> list[str]:
    """Where the two come apart, and counting tokens does as well as the best model."""
    return [
        corpus
        for corpus in _apart(results, probe)["corpus"].unique()
        if _highest(_best(results, probe, _COUNTS, corpus)[1])
        >= _highest(each_cell(results, probe, "accuracy", corpus)) - AS_WELL
    ]


def _baselines(results: Results, group: str, metrics: dict[str, str], what: str) -> str:
    """The best one on each corpus."""
    found: dict[str, list[str]] = {}
    for corpus in _by_corpus(results, group, "accuracy"):
        words, cells = _best(results, group, metrics, corpus)
        if cells and corpus != CONTROL:
            found.setdefault(words, []).append(
                f"{cite_cells(results, f'{what}, by {words}', cells)} on {corpus}"
            )
    text = "; ".join(f"{words} scores {listed(scores)}" for words, scores in found.items())
    return text and f"{text[0].upper()}{text[1:]}."


def _without_a_model(results: Results, probe: str) -> str:
    scores = _baselines(results, probe, _COUNTS, f"Probe accuracy, {title(probe)}")
    return scores and sentences(
        scores,
        _matched(results, probe) and "So the probe shows two classes of tokens, and not what they mean.",
    )


def _never_occur(rows: pd.DataFrame) -> Iterator[str]:
    unused = rows[(rows["metric"] == "occurrences") & (rows["value"] == 0)]
    for group, own in unused.groupby("group", sort=False):
        name = str(group).removeprefix("connective=").upper()
        yield f"{name} is not probed where it never occurs, in {listed(own['corpus'].unique())}."


def _minimal_pairs(results: Results) -> str:
    if not (corpora := _by_corpus(results, _PAIRS, "accuracy")):
        return ""
    scores = listed(
        f"{cite_cells(results, 'Operator pairs', cells)} on {corpus}" for corpus, cells in corpora.items()
    )
    matched = [
        c
        for c, cells in corpora.items()
        if _highest(_best(results, _PAIRS, BASELINES, c)[1]) >= _highest(cells) - AS_WELL
    ]
    return sentences(
        f"Where a changed connective breaks the corpus’s rule, the model scores {scores}.",
        _baselines(results, _PAIRS, BASELINES, "Operator pairs"),
        matched
        and "So memory or counting is enough for its score on "
        f"{'each' if len(matched) == len(corpora) > 1 else listed(matched)}.",
    )

"""Whether a study's results bear out each finding of the paper."""

import numpy as np
import pandas as pd

from formsense.logic_corpora import LogicConfig
from formsense.studies.builtin.logic.design import CONTROL
from formsense.studies.builtin.logic.paper import PAPER_CORPORA
from formsense.studies.records.display import Block
from formsense.studies.records.plan import CELL
from formsense.studies.records.results import Results, select
from formsense.studies.records.verdict import Tested
from formsense.studies.report.comparisons import why_no_test
from formsense.studies.report.rulings import UNTESTED, Ruling, by_means, rulings_block
from formsense.studies.report.text import gap_form, listed, number, p_is, sentences


def _accuracy(results: Results, probe: str) -> pd.DataFrame:
    return select(results.measurements, probe, "accuracy")


def _not_is_separated(results: Results) -> Ruling:
    both = pd.concat([_accuracy(results, "and-not"), _accuracy(results, "or-not")])
    if both.empty:
        return UNTESTED, "It needs a corpus in which all three operators occur."
    apart = both.groupby(["corpus", "model", "variant", "seed"])["value"].min() >= 0.9
    evidence = f"In {apart.sum()} of {len(apart)} runs NOT scores at least 0.9 against both AND and OR."
    # Pooled, a setting that has barely trained would overrule one that has.
    agrees = apart.groupby("variant").mean() >= 0.8
    if agrees.all() or not agrees.any():
        return "Agrees" if agrees.all() else "Disagrees", evidence
    short = agrees.index[~agrees]
    named = "; ".join(short[:3]) + ("; and more" if len(short) > 3 else "")
    return f"Agrees in {agrees.sum()} of {len(agrees)} settings", f"{evidence} It falls short with {named}."


def _ranking(results: Results) -> Ruling:
    means = _accuracy(results, "three-way").groupby("corpus")["value"].mean().sort_values(ascending=False)
    if len(means) < len(PAPER_CORPORA):
        return UNTESTED, "It needs all four corpora."
    evidence = (
        "Accuracy among AND, OR and NOT: "
        + ", ".join(f"{corpus} {mean:.2f}" for corpus, mean in means.items())
        + "."
    )
    best, worst = (set(means.index[(means - end).abs() < 1e-9]) for end in (means.max(), means.min()))
    agrees = "grounding" in best and "syntactic" in worst
    if agrees and len(best) + len(worst) > 2:
        return "Undecided", f"{evidence} First or last place is tied."
    return by_means(agrees), evidence


def _only_one_is_perfect(results: Results) -> Ruling:
    means = _accuracy(results, "and-or").groupby(["model", "corpus", "variant"])["value"].mean()
    if means.empty:
        return UNTESTED, "It needs a corpus in which AND and OR occur."
    perfect = dict.fromkeys(f"{model} on {corpus}" for model, corpus, _ in means.index[means >= 0.99])
    evidence = f"Mean accuracy is 0.99 or more for {listed(perfect or ['no model'], most=6)}."
    if set(perfect) - {"small-transformer on grounding"}:
        return by_means(False), evidence
    if ("small-transformer", "grounding") not in means.index.droplevel(2):
        return UNTESTED, f"{evidence} The small Transformer was not trained on grounding."
    return by_means(perfect), evidence


def _p(test: Tested) -> str:
    return why_no_test(test) if test.powerless else p_is(test.p_adjusted)


def _tested(results: Results, corpus: str, other: str, gains: tuple[str, ...]) -> Ruling:
    """Rule by the study's claims. `gains` has the architectures in which the paper finds a gain."""
    verdicts = {cell: each for cell, each in results.verdicts(f"and-or:{other}").items() if cell[0] == corpus}
    if not verdicts:
        return UNTESTED, f"It needs both {corpus} and {other}."
    form = gap_form([(each.test.effect, *each.test.interval) for each in verdicts.values()])
    gaps = [
        f"{sentences(*cell[1:])} {number(each.test.effect, f'+{form}')} ({_p(each.test)})"
        for cell, each in verdicts.items()
    ]
    gained = {cell: each.outcome == "higher" for cell, each in verdicts.items() if each.differs}
    if any(gain != (results.plan.cells[cell].config.architecture in gains) for cell, gain in gained.items()):
        ruling = "Disagrees"
    # Where the paper expects a gain in some model, only finding that gain bears it out.
    elif any(gained.values()) or (gained and not gains):
        ruling = "Agrees, where a test is significant"
    else:
        ruling = "Undecided"
    more = "; more under the tests" if len(gaps) > 4 else ""
    return ruling, f"AND versus OR, minus {other}: {'; '.join(gaps[:4])}{more}."


def _sweep(results: Results, key: str) -> pd.Series:
    """Mean three-way accuracy at each value of a swept setting."""
    rows = _accuracy(results, "three-way")
    given = {
        cell: getattr(LogicConfig(**job.corpus_settings), key) for cell, job in results.plan.cells.items()
    }
    return rows.groupby(np.array([given[cell] for cell in rows[CELL].itertuples(index=False)]))[
        "value"
    ].mean()


def _describe(key: str, means: pd.Series) -> str:
    return (
        f"Accuracy among AND, OR and NOT, by {key}: "
        + ", ".join(f"{m:.2f} at {v:.0f}" for v, m in means.items())
        + "."
    )


def _synonyms_hurt(results: Results) -> Ruling:
    means = _sweep(results, "synonyms")
    if len(means) < 2:
        return UNTESTED, "It needs the paper-synonyms preset."
    return by_means(means.iloc[-1] < means.iloc[0]), _describe("synonyms", means)


def _size_matters_little(results: Results) -> Ruling:
    sweeps = {key: means for key in ("train_size", "symbols") if len(means := _sweep(results, key)) > 1}
    if not sweeps:
        return UNTESTED, "It needs the paper-size preset."
    evidence = " ".join(_describe(key, means) for key, means in sweeps.items())
    within = all(means.max() - means.min() <= 0.1 for means in sweeps.values())
    return by_means(within), f"{evidence} A range within 0.1 counts as little."


def block(results: Results) -> Block:
    theirs = [
        cell for cell, job in results.plan.cells.items() if job.config.architecture in ("lstm", "transformer")
    ]
    others = " Only the paper’s architectures count." if len(theirs) < len(results.plan.cells) else ""
    results = results.only(theirs)
    findings = {
        "NOT is separated in nearly all cases": _not_is_separated(results),
        "Grounding is best and syntactic worst": _ranking(results),
        "Only the small Transformer, on grounding, parts AND from OR fully": _only_one_is_perfect(results),
        "Truthfulness helps Transformers but not LSTMs": _tested(
            results, "truthfulness", CONTROL, ("transformer",)
        ),
        "Informativity is no better than truthfulness": _tested(results, "informativity", "truthfulness", ()),
        "More synonyms lower the score": _synonyms_hurt(results),
        "The numbers of sentences and symbols matter little": _size_matters_little(results),
    }
    return rulings_block(findings, others)

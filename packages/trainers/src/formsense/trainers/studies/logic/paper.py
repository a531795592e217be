"""What Traylor, Feiman and Pavlick report, and whether a study's results bear it out."""

import re
from typing import Any

import pandas as pd

from ..departures import UNSTATED, Published
from ..page import listed, p_text
from ..plan import Job
from ..tables import ALPHA, Tables
from . import compare
from .design import CONTROL

CORPORA = ("syntactic", "truthfulness", "informativity", "grounding")
# Table 2: perplexity, % well formed and % satisfiable, for the corpora in the order above.
_TABLE_2 = {
    "small-lstm": ((21.2, 87.7, 87.7), (17.6, 88.7, 88.6), (21.5, 99.6, 99.5), (21.2, 87.5, 87.5)),
    "medium-lstm": ((17.6, 90.2, 90.1), (17.5, 89.6, 89.5), (20.9, 99.9, 99.8), (8.3, 89.3, 86.8)),
    "small-transformer": ((11.8, 86.9, 84.6), (12.4, 87.2, 85.4), (21.7, 98.4, 98.2), (10.3, 86.2, 83.1)),
    "medium-transformer": ((11.4, 91.3, 90.6), (9.9, 92.0, 91.3), (18.1, 99.5, 99.5), (9.1, 91.7, 89.8)),
}
LANGUAGE_MODELLING = {
    (corpus, model): scores
    for model, row in _TABLE_2.items()
    for corpus, scores in zip(CORPORA, row, strict=True)
}

# Table 6, and then the batch size in the authors' code.
_SHAPE = ("learning_rate", "embedding", "hidden", "heads", "layers", "dropout")
_MODELS = {
    "small-lstm": ((1e-4, 4, 32, None, 1, 0.0), 32),
    "medium-lstm": ((1e-4, 32, 64, None, 2, 0.2), 128),
    "small-transformer": ((1e-4, 4, 32, 2, 4, 0.0), 128),
    "medium-transformer": ((5e-5, 32, 128, 4, 4, 0.2), 128),
}
_CODE = "authors’ code"
# Sections 2.1, 2.2 and 3, with the sweeps of section 7.1.
_SETTINGS = {
    "corpora": Published(", ".join(sorted(CORPORA))),
    "seeds": Published(5),
    "one corpus for all seeds": Published(True),
    "train_size": Published(100_000, swept=(20_000, 100_000, 500_000)),
    "validation_size": Published(1_000),
    "symbols": Published(5_000, swept=(500, 5_000, 50_000)),
    "synonyms": Published(5, swept=(5, 25, 100)),
    "gamma": Published(0.85, swept=(0.7, 0.8, 0.85)),
    "poisson_lambda": Published(2, swept=(2, 3, 5)),
    "targets": Published(2),
    "alternatives": Published(2),
    "connectives": Published("AND, OR, NOT"),
    "patience": Published(15),
    "max_steps": Published(None, "it trains until convergence"),
    "max_epochs": Published(None, "it trains until convergence"),
    "samples": Published(1_000),
    "eval_every": Published(UNSTATED),
    "max_depth": Published(10, _CODE),
    "redraws": Published(5, _CODE),
    "max_variables": Published(4, _CODE),
    "clip_value": Published(0.1, _CODE),
    "batching": Published("random", _CODE),
    "max_tokens": Published(30, _CODE),
}


def published_settings(job: Job) -> dict[str, Published]:
    shape, batch_size = _MODELS[model := job.model.removesuffix("-released")]
    own = dict(zip(_SHAPE, map(Published, shape), strict=True))
    return _SETTINGS | own | {"model": Published(model), "batch_size": Published(batch_size, _CODE)}


Ruling = tuple[str, str]  # the verdict, and the evidence
_UNTESTED = "Not tested"


def _by_means(agrees: Any) -> str:
    return "Agrees, in the means" if agrees else "Disagrees, in the means"


def _accuracy(tables: Tables, probe: str) -> pd.DataFrame:
    rows = tables.measurements
    return rows[(rows["group"] == probe) & (rows["metric"] == "accuracy")]


def _not_is_separated(tables: Tables) -> Ruling:
    both = pd.concat([_accuracy(tables, "and-not"), _accuracy(tables, "or-not")])
    if both.empty:
        return _UNTESTED, "It needs a corpus in which all three operators occur."
    apart = both.groupby(["corpus", "model", "variant", "seed"])["value"].min() >= 0.9
    evidence = f"In {apart.sum()} of {len(apart)} runs NOT scores at least 0.9 against both AND and OR."
    # Pooled, a setting that has barely trained would overrule one that has.
    agrees = apart.groupby("variant").mean() >= 0.8
    if agrees.all() or not agrees.any():
        return "Agrees" if agrees.all() else "Disagrees", evidence
    short = agrees.index[~agrees]
    named = "; ".join(short[:3]) + "; and more" * (len(short) > 3)
    return f"Agrees in {agrees.sum()} of {len(agrees)} settings", f"{evidence} It falls short with {named}."


def _ranking(tables: Tables) -> Ruling:
    means = _accuracy(tables, "three-way").groupby("corpus")["value"].mean().sort_values(ascending=False)
    if len(means) < len(CORPORA):
        return _UNTESTED, "It needs all four corpora."
    evidence = (
        "Three-way accuracy: " + ", ".join(f"{corpus} {mean:.2f}" for corpus, mean in means.items()) + "."
    )
    best, worst = (set(means.index[(means - end).abs() < 1e-9]) for end in (means.max(), means.min()))
    agrees = "grounding" in best and "syntactic" in worst
    if agrees and len(best) + len(worst) > 2:
        return "Undecided", f"{evidence} First or last place is tied."
    return _by_means(agrees), evidence


def _only_one_is_perfect(tables: Tables) -> Ruling:
    means = _accuracy(tables, "and-or").groupby(["model", "corpus", "variant"])["value"].mean()
    if means.empty:
        return _UNTESTED, "It needs a corpus in which AND and OR occur."
    perfect = dict.fromkeys(f"{model} on {corpus}" for model, corpus, _ in means.index[means >= 0.99])
    evidence = f"Mean accuracy reaches 0.99 for {listed(perfect or ['no model'])}."
    if set(perfect) - {"small-transformer on grounding"}:
        return _by_means(False), evidence
    if ("small-transformer", "grounding") not in means.index.droplevel(2):
        return _UNTESTED, f"{evidence} The small Transformer was not trained on grounding."
    return _by_means(perfect), evidence


def _tested(tables: Tables, corpus: str, other: str, gain_disagrees: str) -> Ruling:
    """Rule by paired tests. A significant gain is against the paper in models named like `gain_disagrees`."""
    rows, question = tables.comparisons, compare.question("and-or", other)
    rows = rows[(rows["question"] == question) & (rows["corpus"] == corpus)]
    if rows.empty:
        return _UNTESTED, f"It needs both {corpus} and {other}."
    evidence = "; ".join(
        f"{row.model} {row.variant}".strip() + f" {row.effect:+.2f} (corrected p = {p_text(row.p_adjusted)})"
        for row in rows.head(4).itertuples()
    )
    found = rows[rows["p_adjusted"] <= ALPHA]
    gain, expected = found["effect"] > 0, ~found["model"].str.contains(gain_disagrees)
    if (gain != expected).any():
        verdict = "Disagrees"
    # Where the paper expects a gain in some model, only finding that gain bears it out.
    elif gain.any() or (len(found) and not gain_disagrees):
        verdict = "Agrees, where a test rejects"
    else:
        verdict = "Undecided"
    return verdict, f"{question}: {evidence}" + ("; more under the tests." if len(rows) > 4 else ".")


def _sweep(tables: Tables, key: str) -> pd.Series:
    """Mean three-way accuracy at each value of a swept setting."""
    rows = _accuracy(tables, "three-way")
    values = rows["variant"].map(lambda text: (m := re.search(rf"\b{key}=(\d+)", text)) and int(m[1]))
    return rows.groupby(values)["value"].mean()


def _describe(key: str, means: pd.Series) -> str:
    return f"Three-way accuracy by {key}: " + ", ".join(f"{m:.2f} at {v:.0f}" for v, m in means.items()) + "."


def _synonyms_hurt(tables: Tables) -> Ruling:
    means = _sweep(tables, "synonyms")
    if len(means) < 2:
        return _UNTESTED, "It needs the paper-synonyms preset."
    return _by_means(means.iloc[-1] < means.iloc[0]), _describe("synonyms", means)


def _size_matters_little(tables: Tables) -> Ruling:
    sweeps = {key: means for key in ("train_size", "symbols") if len(means := _sweep(tables, key)) > 1}
    if not sweeps:
        return _UNTESTED, "It needs the paper-size preset."
    evidence = " ".join(_describe(key, means) for key, means in sweeps.items())
    within = all(means.max() - means.min() <= 0.1 for means in sweeps.values())
    return _by_means(within), f"{evidence} A range within 0.1 counts as little."


def rulings(tables: Tables) -> list[list[str]]:
    findings = {
        "NOT is separated in nearly all cases": _not_is_separated(tables),
        "Grounding is best and syntactic worst": _ranking(tables),
        "Only the small Transformer, on grounding, parts AND from OR fully": _only_one_is_perfect(tables),
        "Truthfulness helps Transformers but not LSTMs": _tested(tables, "truthfulness", CONTROL, "lstm"),
        "Informativity is no better than truthfulness": _tested(tables, "informativity", "truthfulness", ""),
        "More synonyms lower the score": _synonyms_hurt(tables),
        "The numbers of sentences and symbols matter little": _size_matters_little(tables),
    }
    return [[finding, *ruling] for finding, ruling in findings.items()]

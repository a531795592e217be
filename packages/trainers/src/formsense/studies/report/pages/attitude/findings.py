"""Whether a study's results bear out each finding of the paper."""

from collections.abc import Iterator

import pandas as pd

from formsense.attitude_corpora import DISTRIBUTIONS
from formsense.studies.builtin.attitude.languages import configs
from formsense.studies.records.display import Block
from formsense.studies.records.plan import CELL
from formsense.studies.records.results import Results, select
from formsense.studies.report.rulings import UNTESTED, Ruling, by_means, rulings_block
from formsense.studies.report.text import listed, number

_RUN = [*CELL, "seed"]
_VERBS = ["verb=factive", "verb=contrafactive", "verb=non-factive"]


def _mean_curves(rows: pd.DataFrame) -> pd.Series:
    """By dataset, group and step. A run that has ended keeps its last value, as it does in the tests."""
    curves = rows.pivot_table("value", [*_RUN, "group"], "step")
    means = curves.ffill(axis=1).groupby(["corpus", "group"]).mean()
    return means.where(curves.notna().groupby(["corpus", "group"]).any()).stack().dropna()


def _over_training(results: Results, groups: list[str]) -> pd.DataFrame:
    """By dataset and group, the mean height of the learning curves."""
    rows = results.measurements
    rows = rows[(rows["metric"] == "correct") & rows["group"].isin(groups)]
    if rows.empty:
        return pd.DataFrame(columns=groups, index=pd.Index([], dtype=str))
    return _mean_curves(rows).groupby(["corpus", "group"]).mean().unstack().reindex(columns=groups).dropna()


def _holds_in(holds: pd.Series, what: str) -> Ruling:
    """`holds` says for each dataset whether the paper's pattern is there."""
    evidence = f"{what} in {holds.sum()} of {len(holds)} datasets."
    if holds.all() or not holds.any():
        return by_means(holds.all()), evidence
    return (
        "Agrees in part, in the means",
        f"{evidence} It is not so in {listed(holds.index[~holds], most=4)}.",
    )


def _slower(results: Results, rarer: bool) -> Ruling:
    """By the claims about steps to criterion, on the c-light datasets or else on the others."""
    verdicts = results.verdicts("steps:contrafactive:factive")
    outcomes = {
        cell: each.outcome for cell, each in verdicts.items() if cell[0].startswith("c-light") == rarer
    }
    if not outcomes:
        return UNTESTED, f"It needs {'a c-light' if rarer else 'an equal or c-heavy'} dataset."
    slower = {cell: outcome == "higher" for cell, outcome in outcomes.items() if outcome != "undecided"}
    agrees = [
        found == (cell[0] in ("c-light_balanced", "c-light_t-medium")) for cell, found in slower.items()
    ]
    if sum(agrees) == len(outcomes):
        ruling = "Agrees"
    else:
        ruling = ("Undecided" if all(agrees) else "Disagrees") + (" in part" if any(agrees) else "")
    count = sum(slower.values())
    return ruling, (
        f"It is shown to reach the criterion later in {count} of {len(outcomes)} conditions, and shown not "
        f"to in {len(slower) - count}."
    )


def _catches_up(results: Results) -> Ruling:
    rows = select(results.measurements, "verb=contrafactive", "correct_lead")
    rows = rows[rows["corpus"].str.startswith("c-light")]
    if rows.empty:
        return UNTESTED, "It needs a c-light dataset."
    lead = _mean_curves(rows).reset_index(name="value")
    last = lead["step"].where(lead["value"] < -0.01, 0).groupby(lead["corpus"]).max()
    verdict, _ = _holds_in(last <= 400, "")
    steps = listed(f"{step:,.0f} on {corpus}" for corpus, step in last.items())
    return verdict, f"Its mean curve is more than a point behind for the last time at step {steps}."


def _nearly_perfect(results: Results) -> Ruling:
    rows = results.measurements
    rows = rows[(rows["metric"] == "dropout_correct_min") & rows["group"].isin(_VERBS)]
    if rows.empty:
        return UNTESTED, "It needs the passes with dropout on."
    lowest = rows.groupby(_RUN)["value"].min().groupby("corpus").mean()
    return _holds_in(lowest >= 0.99, "A run’s worst pass and verb is, on average, at least 99% right")


def _t_heavy_is_harder(results: Results) -> Ruling:
    means = select(results.measurements, "all", "dropout_correct_mean").groupby("corpus")["value"].mean()
    others = means[~means.index.str.endswith("t-heavy")]
    others = others.groupby(lambda name: f"{name.partition('_')[0]}_t-heavy").min()
    if (gaps := (means - others).dropna()).empty:
        return (
            UNTESTED,
            "It needs dropout passes on a t-heavy dataset, and on another with its shares of verbs.",
        )
    return _holds_in(
        gaps < 0, "With dropout on, t-heavy scores below the others that have its shares of verbs"
    )


def _non_factives(results: Results) -> Ruling:
    means = _over_training(results, _VERBS)
    equal = means.index.str.startswith("equal")
    if equal.all() or not equal.any():
        return UNTESTED, "It needs an equal dataset and another."
    factive, contrafactive, non_factive = (means[verb] for verb in _VERBS)
    holds = ((non_factive > factive) & (non_factive > contrafactive)).where(
        equal, non_factive < contrafactive
    )
    return _holds_in(holds, "Averaged over training, the verbs come in that order")


def _matching(results: Results) -> Ruling:
    means = _over_training(results, ["clause=matching", "clause=non-matching"])
    if means.empty:
        return UNTESTED, "It needs validation rows of both kinds."
    harder = means["clause=matching"] < means["clause=non-matching"]
    return _holds_in(harder, "Averaged over training, matching clauses are less often right")


def _preference(results: Results) -> Ruling:
    low, high = (
        select(results.measurements, "attitude=factive", f"dropout_picked_{end}")["value"]
        for end in ("min", "max")
    )
    if len(low) < 2:
        return UNTESTED, "It needs the passes with dropout on, in several runs."
    factive = (low > 0.5).sum()
    other = (high < 0.5).sum()
    return by_means(factive and other and factive + other > len(low) / 2), (
        f"Of {len(low)} runs, {factive} prefer the factive in every dropout pass, and {other} the "
        "contrafactive."
    )


def _errors(results: Results) -> Ruling:
    verb, clause, both = (
        select(results.measurements, "all", f"{kind}_errors")["value"].mean()
        for kind in ("verb", "clause", "both")
    )
    if not (total := verb + clause + both) > 0:
        return UNTESTED, "There are no errors on the test split."
    shares = (number(each / total, ".0%") for each in (clause, verb, both))
    evidence = (
        "Of the errors on the test split, {} are in the clause alone, {} in the verb alone and {} in both."
    )
    return by_means(clause > total / 2), evidence.format(*shares)


def blocks(results: Results) -> Iterator[Block]:
    """Only the paper's own task, verbs and datasets count."""
    cells = [
        cell
        for cell, config in configs(results.plan).items()
        if config.task == "production"
        and not config.verbs
        and cell[0] in {*DISTRIBUTIONS} - {*config.proportions}
    ]
    results = results.only(cells)
    if not results.cells:
        return
    yield rulings_block(
        {
            "A contrafactive that is as frequent as the factive is learned no later": _slower(results, False),
            "A rarer contrafactive is learned later, except on t-heavy": _slower(results, True),
            "It catches up within 400 steps": _catches_up(results),
            "Trained models are nearly always right, even with dropout on": _nearly_perfect(results),
            "Models that were trained on t-heavy end worse": _t_heavy_is_harder(results),
            "The non-factive leads on equal, and trails the contrafactive elsewhere": _non_factives(results),
            "Matching clauses are harder": _matching(results),
            "Most models prefer one verb where two are right, but not all the same one": _preference(results),
            "The errors that remain are mostly in the clause": _errors(results),
        }
    )

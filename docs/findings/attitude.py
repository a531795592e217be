"""Writes the tables attitude-*.csv from a finished study folder: python docs/findings/attitude.py FOLDER"""

import sys
from pathlib import Path

import pandas as pd

from formsense.probing import (
    Curve,
    area_test,
    checkpoint_test,
    cluster_test,
    equivalence_test,
    paired_test,
    steps_to_criterion,
)

RUN = ["study", "corpus", "model", "variant", "seed"]
VERBS = ("factive", "contrafactive", "non-factive")
# The cells whose gap between the two verbs is compared, by study, corpus and variant.
CONTRASTS = {
    f"frequency, {values}": [("production", f"{verbs}_{values}", "") for verbs in ("c-light", "equal")]
    for values in ("balanced", "t-medium", "t-heavy")
} | {
    "shared against distinct value tokens": [(s, "equal_balanced", "") for s in ("production", "exact-null")],
    "substitution against polarity": [
        ("comprehension", "equal_balanced", f"spelling={name}") for name in ("substitution", "polarity")
    ],
}


def curves(rows: pd.DataFrame, group: str) -> pd.DataFrame:
    """Seeds by steps, for one cell."""
    own = rows[(rows["group"] == group) & (rows["metric"] == "correct")]
    return own.pivot_table("value", "seed", "step")


def attitude_runs(rows: pd.DataFrame) -> pd.DataFrame:
    found = []
    for cell, own in rows.groupby(RUN[:-1], sort=False):
        verbs = {verb: curves(own, f"verb={verb}") for verb in VERBS}
        for seed in verbs["factive"].index:
            run = dict(zip(RUN, (*cell, seed), strict=True))
            for verb, table in verbs.items():
                learned = steps_to_criterion([Curve(table.columns, table.loc[seed])])
                run |= {f"steps_{verb}": learned.steps[0], f"reached_{verb}": learned.reached[0]}
            factive, contrafactive = (verbs[verb].loc[seed] for verb in VERBS[:2])
            papers, leads = checkpoint_test(factive, contrafactive, rng=seed), (factive - contrafactive).abs()
            run |= {"factive_ahead": papers.wins, "contrafactive_ahead": papers.losses}
            found.append(run | {"checkpoint_p": papers.p_value, "median_lead": leads[leads > 0].median()})
    tested = rows[rows["metric"] == "test_correct"].pivot_table("value", RUN, "group")
    tested = pd.DataFrame({f"test_{verb}": tested[f"verb={verb}"] for verb in VERBS})
    return pd.DataFrame(found).merge(tested.reset_index())


def attitude_clusters(rows: pd.DataFrame) -> pd.DataFrame:
    """Each cell's heaviest cluster, and the contrafactive's mean lead within it."""
    found = []
    for cell, own in rows.groupby(RUN[:-1], sort=False):
        a, b = curves(own, "verb=contrafactive"), curves(own, "verb=factive")
        if clusters := cluster_test(a.to_numpy(), b.to_numpy()).clusters:
            top = max(clusters, key=lambda cluster: cluster.mass)
            within = (a - b).iloc[:, top.start : top.stop]
            found.append([*cell, within.columns[0], within.columns[-1], within.mean(axis=None), top.p_value])
    return pd.DataFrame(found, columns=[*RUN[:-1], "first_step", "last_step", "lead", "p_value"])


def attitude_contrasts(rows: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """How the gap between the verbs moves with frequency or spelling, paired by seed.

    The intervals, and the p-values after Bonferroni, hold over the five contrasts of each measure.
    """
    size, cell = len(CONTRASTS), ["study", "corpus", "variant"]
    steps = runs.assign(gap=runs["steps_contrafactive"] - runs["steps_factive"]).pivot_table(
        "gap", "seed", cell
    )
    gaps = {
        key: curves(own, "verb=contrafactive") - curves(own, "verb=factive")
        for key, own in rows.groupby(cell)
    }
    found = []
    for name, cells in CONTRASTS.items():
        seeds = steps[cells].dropna().index
        a, b = (gaps[key].loc[seeds].to_numpy() for key in cells)
        later = paired_test(*(steps.loc[seeds, key] for key in cells), comparisons=size)
        for measure, test in (("steps", later), ("mean correctness", area_test(a, b, comparisons=size))):
            found.append([name, measure, len(seeds), test.effect, *test.interval, test.p_value])
        found.append([name, "clusters", len(seeds), None, None, None, cluster_test(a, b).p_value])
    table = pd.DataFrame(found, columns=["contrast", "measure", "seeds", "effect", "low", "high", "p_value"])
    return table.assign(p_adjusted=(size * table["p_value"]).clip(upper=1))


def censored_equivalence(runs: pd.DataFrame) -> pd.DataFrame:
    """The report leaves this test out where a curve never reaches the criterion, since it then errs toward
    equivalence. A failure to show equivalence still stands."""
    found = []
    for cell, own in runs.groupby(RUN[:-1], sort=False):
        if not own[["reached_factive", "reached_contrafactive"]].all(axis=None):
            a, b = own["steps_contrafactive"], own["steps_factive"]
            test = equivalence_test(a, b, margin=0.1 * pd.concat([a, b]).mean())
            found.append(
                dict(zip(RUN, cell, strict=False))
                | {"question": "Steps are equal, counting a censored curve as its last step"}
                | {"test": "two one-sided sign-flip", "seeds": len(own), "effect": test.effect}
                | {"p_value": test.p_value, "note": f"Not corrected. The margin is {test.margin:.0f} steps."}
            )
    return pd.DataFrame(found)


def write(table: pd.DataFrame, name: str) -> None:
    path = Path(__file__).with_name(f"{name}.csv")
    table.to_csv(path, index=False, float_format="%.5g", lineterminator="\n")


if __name__ == "__main__":
    rows, tests = (
        pd.read_csv(Path(sys.argv[1], f"{name}.csv"), low_memory=False).fillna({"variant": ""})
        for name in ("measurements", "comparisons")
    )
    write(runs := attitude_runs(rows), "attitude-runs")
    write(attitude_clusters(rows), "attitude-clusters")
    write(attitude_contrasts(rows, runs), "attitude-contrasts")
    write(pd.concat([tests.drop(columns="family"), censored_equivalence(runs)]), "attitude-tests")

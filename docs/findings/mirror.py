"""Tests whether the rare verb trails equally far on the two datasets of mirror.toml.

A study's contrast cannot ask this, since the rare verb is another one on each side.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from formsense.probing import adjust_p_values, equivalence_test, paired_test, unpaired_test

MARGIN = 0.5  # as a share of the mean lag
SCORES = ("correct", "verb_correct")


def lead(rows: pd.DataFrame, corpus: str, score: str) -> pd.Series:
    """The contrafactive's lead over the factive in each seed, in points and averaged over training."""
    own = rows[(rows["corpus"] == corpus) & (rows["metric"] == f"{score}_lead")]
    curves = own.pivot_table("value", "seed", "step")
    heights = (curves.to_numpy()[:, 1:] + curves.to_numpy()[:, :-1]) / 2
    return pd.Series(100 * np.average(heights, axis=1, weights=np.diff(curves.columns)), curves.index)


def compare(rows: pd.DataFrame) -> pd.DataFrame:
    found = {}
    for score in SCORES:
        contrafactive, factive = -lead(rows, "c-light_t-heavy", score), lead(rows, "f-light_t-heavy", score)
        margin = MARGIN * abs(contrafactive.mean() + factive.mean()) / 2
        gap = paired_test(contrafactive, factive, comparisons=2 * len(SCORES))
        same = equivalence_test(contrafactive, factive, margin=margin, comparisons=2 * len(SCORES))
        found[score] = {
            "lag of the rare contrafactive": contrafactive.mean(),
            "lag of the rare factive": factive.mean(),
            "difference": gap.effect,
            "low": gap.interval[0],
            "high": gap.interval[1],
            "margin": margin,
            "p of a difference": gap.p_value,
            "p of equivalence": same.p_value,
        }
    table = pd.DataFrame(found)
    tests = ["p of a difference", "p of equivalence"]
    table.loc[tests] = adjust_p_values(table.loc[tests].to_numpy().ravel()).reshape(len(tests), -1)
    return table


def compare_under_adam(production: pd.DataFrame, mirrored: pd.DataFrame) -> str:
    """Unlike `compare`, this was written after the runs. It uses the steps that both studies evaluated."""
    shared = production[production["step"].isin(mirrored["step"])]
    contrafactive = -lead(shared, "c-light_t-heavy", "correct")
    factive = lead(mirrored, "f-light_t-heavy", "correct")
    gap = unpaired_test(contrafactive, factive)
    low, high = gap.interval
    return (
        f"Under Adam, after the fact: lags of {contrafactive.mean():.2f} and {factive.mean():.2f}, "
        f"a difference of {gap.effect:.2f} ({low:.2f}, {high:.2f}), uncorrected p = {gap.p_value:.3f}"
    )


def stored(study: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(study) / "measurements.csv.gz")


if __name__ == "__main__":
    print(compare(stored("mirror")).round(5))
    print(compare_under_adam(stored("production"), stored("mirror-adam")))

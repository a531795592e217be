import itertools
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from formsense.probing import (
    Curve,
    ProbingError,
    TooFewSeedsWarning,
    area_test,
    area_under_curve,
    cluster_test,
    compare_curves,
    criterion_test,
    steps_to_criterion,
)
from formsense.probing.significance import clusters
from formsense.probing.summaries import curve_summary

quiet = pytest.mark.filterwarnings("ignore::formsense.probing.TooFewSeedsWarning")


def masses(test):
    """(start, stop, mass) of each cluster, from SciPy's pointwise t-tests."""
    found, sign = [], np.sign(test.statistic) * (test.pvalue < 0.05)
    for value, stretch in itertools.groupby(range(len(sign)), key=sign.__getitem__):
        steps = list(stretch)
        if value:
            found.append((steps[0], steps[-1] + 1, (test.statistic[steps] ** 2).sum()))
    return found


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seed", range(2))
def test_clusters_match_a_brute_force_search(paired, seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(6, 14)) + np.repeat([0, 2.5, -2.5, 0, 1.5, 0, 0], 2)
    b = rng.normal(size=(6 if paired else 3, 14))
    if paired:
        flips = itertools.product([1, -1], repeat=6)
        null = [stats.ttest_1samp((a - b) * np.array(signs)[:, None], 0) for signs in flips]
    else:
        both = np.vstack([a, b])
        splits = map(list, itertools.combinations(range(9), 6))
        null = [stats.ttest_ind(both[rows], np.delete(both, rows, axis=0)) for rows in splits]
    heaviest = np.array([max((mass for *_, mass in masses(test)), default=0) for test in null])
    expected = [(*cluster, np.mean(heaviest >= cluster[2] - 1e-9)) for cluster in masses(null[0])]
    result = cluster_test(a, b, paired=paired)
    assert len(expected) > 1
    assert np.array([(c.start, c.stop, c.mass, c.p_value) for c in result.clusters]) == pytest.approx(
        np.array(expected)
    )
    assert result.exact
    assert result.p_value == min(row[3] for row in expected)
    assert result.t == pytest.approx(null[0].statistic)


@pytest.mark.parametrize("paired", [True, False])
def test_sampled_cluster_test_is_near_the_exact_one(paired, monkeypatch):
    a, b = np.random.default_rng(0).normal(size=(2, 14 if paired else 8, 20))
    a[:, 5:8] += 0.9
    exact = cluster_test(a, b, paired=paired)
    monkeypatch.setattr(clusters, "EXACT_LIMIT", 1)
    sampled = cluster_test(a, b, paired=paired)
    assert exact.exact and not sampled.exact and exact.p_value < 1
    assert sampled.p_value == pytest.approx(exact.p_value, abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [0.01, 0])
@pytest.mark.parametrize("paired", [True, False])
def test_an_early_gap_is_found_though_both_curves_end_at_exactly_one(noise, paired):
    a, b = np.ones((2, 8, 30))
    a[:, :10], b[:, :10] = np.random.default_rng(0).normal([[[0.8]], [[0.6]]], noise, size=(2, 8, 10))
    result = cluster_test(a, b, paired=paired, steps=np.arange(30) * 20)
    (cluster,) = result.clusters
    assert (cluster.start, cluster.stop, cluster.first_step, cluster.last_step) == (0, 10, 0, 180)
    assert np.isfinite(cluster.mass)
    assert cluster.effect == pytest.approx(0.2, abs=0.01)
    assert result.p_value == result.smallest_p == pytest.approx(2 / (256 if paired else 12870))


def test_curves_that_differ_only_by_rounding_have_no_cluster():
    with pytest.warns(TooFewSeedsWarning, match="8 of them tied"):
        result = cluster_test(np.full((8, 5), 0.1 + 0.2), np.full((8, 5), 0.3))
    assert (result.clusters, result.p_value) == ((), 1)


def test_the_cluster_test_holds_a_run_that_has_ended():
    a, b = np.random.default_rng(0).normal(size=(2, 8, 20)) + np.array([1.5, 0])[:, None, None]
    short = [row[: 12 + i] for i, row in enumerate(a)]
    padded = [np.pad(row, (0, 20 - len(row)), mode="edge") for row in short]
    ragged = cluster_test(short, pd.DataFrame(b))
    assert ragged.clusters
    assert ragged == cluster_test(padded, b)


def test_the_cluster_test_takes_runs_that_end_between_checkpoints():
    a = [Curve([10, 20, 30, 34 + seed], [0.5, 0.7, 0.9, 0.9]) for seed in range(6)]
    b = [Curve([4 + seed], [0.5]) for seed in range(3)] + [Curve([10, 13], [0.5, 0.2])] * 3
    result = cluster_test(a, b)
    assert result.steps == (10, 20, 30, 39)
    # b stays at a mean of 0.35, so the gaps are 0.35, 0.55 and 0.55. Only 2 of 64 sign flips match that.
    (cluster,) = result.clusters
    assert (cluster.first_step, cluster.last_step, cluster.p_value) == (20, 39, 2 / 64)
    assert cluster.effect == pytest.approx(1.45 / 3)


def test_steps_to_criterion_keeps_every_run():
    runs = [[0.5, 0.99, 0.9, 1, 1], [0.5, 0.6, 0.7], np.array([0.2, 0.99], np.float32)]
    result = steps_to_criterion(runs, steps=[0, 20, 40, 60, 80])
    assert (result.steps, result.reached) == ((20, 40, 20), (True, False, True))
    sustained = steps_to_criterion(runs, sustain=2)
    assert (sustained.steps, sustained.reached) == ((3, 2, 1), (True, False, False))
    assert steps_to_criterion([Curve([5, 50], [3, 0.5])], criterion=1, below=True).steps == (50,)


def run(reaches, length):
    return (np.arange(length) >= reaches).astype(float)


@quiet
def test_censored_runs_are_compared_only_as_far_as_both_sides_are_known():
    a, b = [run(3, 10), run(99, 10), run(99, 5)], [run(2, 10), run(4, 10), run(8, 10)]
    paired = criterion_test(a, b)
    # The third a stopped at step 4 without reaching it. That must not count as faster than b's 8.
    assert (paired.a, paired.b, paired.effect) == ((3, 9, 4), (2, 4, 4), 2)
    assert (paired.censored_a, paired.censored_b, paired.runs_b.steps) == (2, 0, (2, 4, 8))
    unpaired = criterion_test(a, b, paired=False)
    assert (unpaired.a, unpaired.b) == ((3, 4, 4), (2, 4, 4))


@quiet
def test_area_is_the_mean_height_up_to_the_end_of_the_longest_run():
    runs = [Curve([0, 10, 40], [0, 1, 1]), Curve([0, 20], [0, 1]), Curve([0, 40], [0, 1])]
    # A triangle and then a rectangle: 5 + 30, 10 + 20 and 20 + 0, out of 40.
    assert area_under_curve(runs) == pytest.approx([0.875, 0.75, 0.5])
    result = area_test(runs[:1], runs[1:], paired=False)
    assert (result.effect, result.first_step, result.last_step) == pytest.approx((0.25, 0, 40))
    assert (result.held_a, result.held_b) == (0, 1)


@quiet
def test_a_side_that_stops_before_it_learns_is_not_equivalent_to_one_that_learns():
    learns = {seed: [0, 0, 0.4, 0.8, 0.8 + seed / 100] for seed in range(6)}
    stops = {seed: [0, 0] for seed in range(6)}
    result = compare_curves(tidy({"a": learns, "b": stops}), "a", "b", criterion=0, area_margin=0.05)
    assert result.area.effect == pytest.approx((0.4 + 0.8 + 0.825 / 2) / 4)
    assert result.cluster.significant
    assert not result.area_equivalence.equivalent
    said = curve_summary(result)
    assert "The area covers steps 0 to 4.\nEnded before step 4: 0 of A, 6 of B." in said


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cluster_test([[1, 2], [1, np.nan]], [[1, 2], [1, 2]]), r"a\[1\]\[1\] is nan"),
        (lambda: cluster_test([1, 2, 3], [1, 2, 3]), "seeds x steps"),
        (lambda: cluster_test([[1, 2]], [[1, 2]]), "at least 2 seeds"),
        (lambda: cluster_test([[1]] * 3, [[1]] * 2), "a has 3 and b has 2"),
        (
            lambda: cluster_test([Curve([0, 2, 4], [1, 2, 3])] * 2, [Curve([1, 3, 4, 5, 6], range(5))] * 2),
            "Up to step 4, the runs share only 1",
        ),
        (lambda: criterion_test([[1, 2, 3]], [[1, 2, 3]], steps=[0, 1]), "3 values but 2 steps"),
        (lambda: Curve([0, 2, 2], [1, 2, 3]), "must increase"),
        (lambda: area_under_curve([[1], [2]]), "needs a range of steps"),
        (lambda: area_test([], [[1, 2]]), "no runs"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ProbingError, match=message):
        call()


def tidy(groups):
    rows = [
        (run, g, i, x) for g, runs in groups.items() for run, xs in runs.items() for i, x in enumerate(xs)
    ]
    return pd.DataFrame(rows, columns=["run", "group", "step", "value"])


def test_compare_curves_pairs_runs_by_name_and_not_by_order():
    a, b = {seed: run(seed + 2, 12) for seed in range(7)}, {seed: run(seed, 12) for seed in range(6, -1, -1)}
    result = compare_curves(tidy({"a": a, "b": b}), "a", "b", steps_margin=3)
    assert result.paired and result.criterion.interval == (2, 2) and result.criterion_equivalence.equivalent
    renamed = {seed + 10: values for seed, values in b.items()}
    assert not compare_curves(tidy({"a": a, "b": renamed}), "a", "b").paired
    del b[3]
    with pytest.raises(ProbingError, match="only one of 'a' and 'b': 3"):
        compare_curves(tidy({"a": a, "b": b}), "a", "b")


def test_compare_curves_warns_of_copies_and_of_percentages():
    a, b = np.random.default_rng(0).uniform(50, 100, size=(2, 7, 9))
    a[4] = a[1]
    with pytest.warns(UserWarning) as caught:
        result = compare_curves(tidy({"a": dict(enumerate(a)), "b": dict(enumerate(b))}), "a", "b")
    assert result.criterion is None
    assert "Runs 1 and 4" in str(caught[0].message) and "--criterion" in str(caught[1].message)


@quiet
def test_only_the_checkpoint_test_raises_false_alarms_in_the_calibration():
    benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
    rates = benchmark["rejection_rates"](0, 0.95, False, 150)
    assert rates.pop(benchmark["CHECKPOINT"]) > 0.4
    assert max(rates.values()) < 0.12  # four standard errors above 5%

import json
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from formsense import probing
from formsense.probing import (
    ProbingError,
    TooFewSeedsWarning,
    adjust_p_values,
    advantage,
    checkpoint_test,
    equivalence_test,
    paired_test,
    seeds_needed,
    unpaired_test,
)
from formsense.probing.significance import rearrangements

quiet = pytest.mark.filterwarnings("ignore::formsense.probing.TooFewSeedsWarning")
scores = st.lists(st.integers(-8, 8).map(float), min_size=2, max_size=8)


def scipy_p(*samples, alternative="two-sided"):
    one = len(samples) == 1
    return stats.permutation_test(
        samples,
        (lambda x, axis: x.sum(axis)) if one else (lambda x, y, axis: x.sum(axis)),
        permutation_type="samples" if one else "independent",
        n_resamples=np.inf,
        alternative=alternative,
    ).pvalue


@quiet
@given(scores)
def test_paired_p_value_is_scipys(gaps):
    assert paired_test(gaps, [0] * len(gaps)).p_value == pytest.approx(scipy_p(gaps))


@quiet
@given(scores.map(lambda x: x[:5]), scores.map(lambda x: x[:6]))
def test_unpaired_p_value_is_scipys(a, b):
    assert unpaired_test(a, b).p_value == pytest.approx(scipy_p(a, b))


@quiet
@given(scores)
def test_equivalence_is_two_of_scipys_one_sided_tests(gaps):
    gaps = np.array(gaps)
    expected = max(scipy_p(gaps + 3, alternative="greater"), scipy_p(gaps - 3, alternative="less"))
    result = equivalence_test(gaps, 0 * gaps, margin=3)
    assert result.p_value == pytest.approx(expected)
    assert result.equivalent == (result.interval[0] > -3 and result.interval[1] < 3)


@quiet
@given(scores, scores, st.booleans(), st.sampled_from([0.05, 0.0625, 0.25]))
def test_interval_leaves_out_zero_exactly_when_significant(a, b, paired, alpha):
    a = np.add(a, 3) / 10
    result = (
        paired_test(a, np.resize(b, len(a)) / 10, alpha=alpha) if paired else unpaired_test(a, b, alpha=alpha)
    )
    low, high = result.interval
    assert result.significant == (result.p_value <= alpha) == (not low <= 0 <= high)
    assert result.p_value >= result.smallest_p


@pytest.mark.parametrize("test", [paired_test, unpaired_test])
@pytest.mark.parametrize("seeds", [8, 25])
def test_interval_ends_are_where_the_test_starts_to_reject(test, seeds):
    a, b = np.random.default_rng(1).normal(size=(2, seeds))
    result = test(a, b, resamples=999, comparisons=2)
    assert result.exact == (seeds == 8)
    for end, outward in zip(result.interval, (-1e-7, 1e-7), strict=True):
        assert test(a - end, b, resamples=999).p_value > 0.025
        assert test(a - end - outward, b, resamples=999).p_value <= 0.025


@pytest.mark.parametrize("test", [paired_test, unpaired_test])
def test_sampling_approximates_the_exact_test(test, monkeypatch):
    a, b = np.random.default_rng(2).normal(size=(2, 9))
    b = b if test is paired_test else b[:6]
    exact = test(a + 0.5, b)
    monkeypatch.setattr(rearrangements, "EXACT_LIMIT", 1)
    sampled = test(a + 0.5, b)
    assert not sampled.exact
    assert sampled.p_value == pytest.approx(exact.p_value, abs=0.01)
    assert sampled.interval == pytest.approx(exact.interval, abs=0.08)


def test_effect_sizes_and_t_intervals():
    a, b = np.random.default_rng(3).normal(size=(2, 8)) * [[1], [3]]
    paired, t = paired_test(a, b), stats.ttest_rel(a, b)
    assert paired.t_interval == pytest.approx(tuple(t.confidence_interval()))
    assert paired.standardized_effect == pytest.approx(t.statistic / math.sqrt(8))
    unpaired = unpaired_test(a, b[:6])
    assert unpaired.effect == pytest.approx(a.mean() - b[:6].mean())
    assert unpaired.t_interval == pytest.approx(
        tuple(stats.ttest_ind(a, b[:6], equal_var=False).confidence_interval())
    )
    assert unpaired.standardized_effect == pytest.approx(
        stats.ttest_ind(a, b[:6]).statistic * math.sqrt(1 / 8 + 1 / 6)
    )


@quiet
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_unit_does_not_change_the_p_value(dtype):
    a, b = np.array([0.5, 0.825, 0.375, 0.5], dtype), np.array([0.525, 0.775, 0.325, 0.55], dtype)
    # The differences are -1, 2, 2, -2 fortieths. Every flip has an odd sum, so none is nearer 0.
    assert paired_test(a, b).p_value == paired_test(a * 1000, b * 1000).p_value == 1


@pytest.mark.parametrize("test", [paired_test, unpaired_test, checkpoint_test, advantage])
@pytest.mark.parametrize("bad", [math.nan, math.inf, None])
def test_a_nan_is_an_error_and_never_p_zero(test, bad):
    with pytest.raises(ProbingError, match=r"b\[1\] is"):
        test([1, 2, 3], [0, bad, 1])


def test_ties_do_not_make_a_test_random():
    result = paired_test([1.0] * 40 + [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3], [1.0] * 47)
    assert result.exact
    assert result.p_value == 2 / 2**7


def test_too_few_seeds_warn_and_give_no_bounds():
    with pytest.warns(TooFewSeedsWarning, match=r"below 0.0625.*at least 6 seeds") as caught:
        result = paired_test([5, 6, 7, 8, 10], [1, 1, 1, 1, 1])
    assert caught[0].filename == __file__
    assert (result.p_value, result.interval) == (0.0625, (-math.inf, math.inf))
    assert 0 < result.t_interval[0] < result.t_interval[1] < math.inf
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["interval"] == [None, None]
    with pytest.warns(TooFewSeedsWarning):
        assert paired_test([2], [1]).p_value == 1


@pytest.mark.filterwarnings("error")
def test_the_warning_uses_the_corrected_level():
    a, b = np.arange(1, 10), np.zeros(9)
    assert paired_test(a[:6], b[:6]).significant
    assert paired_test(a, b, comparisons=9).significant
    assert unpaired_test(a[:4], b[:4]).significant
    assert equivalence_test(a[:5], b[:5], margin=10).equivalent
    for call in (
        lambda: paired_test(a[:8], b[:8], comparisons=9),
        lambda: paired_test(a, np.where(a > 5, a, 0)),
        lambda: unpaired_test(a[:4], b[:3]),
        lambda: equivalence_test(a[:4], b[:4], margin=10),
    ):
        with pytest.warns(TooFewSeedsWarning):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: paired_test([1, 2], [1, 2, 3]), "a has 2 and b has 3"),
        (lambda: paired_test([], []), "one number per seed"),
        (lambda: paired_test([[1, 2]], [[1, 2]]), "one number per seed"),
        (lambda: paired_test(["x"], [1]), "one number per seed"),
        (lambda: paired_test([1], [1], alpha=5), "alpha"),
        (lambda: paired_test(range(1, 31), [0] * 30, resamples=9), "Too few resamples"),
        (lambda: equivalence_test([1], [1], margin=0), "margin"),
        (lambda: adjust_p_values([0.1], method="sidak"), "'holm', 'bonferroni' or 'fdr'"),
        (lambda: adjust_p_values([1.5]), "between 0 and 1"),
        (lambda: advantage([1], [1, 2]), "same checkpoints"),
        (lambda: seeds_needed(0), "effect"),
        (lambda: seeds_needed(1e-5), "more than 1,000,000"),
        (lambda: seeds_needed(2, margin=1), "inside the margin"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ProbingError, match=message):
        call()


def test_corrections_worked_by_hand():
    p = np.array([0.04, 0.01, 0.03, 0.4])
    assert adjust_p_values(p) == pytest.approx([0.09, 0.04, 0.09, 0.4])
    assert adjust_p_values(p, method="bonferroni") == pytest.approx([0.16, 0.04, 0.12, 1])
    assert adjust_p_values(p, method="fdr") == pytest.approx([0.16 / 3, 0.04, 0.16 / 3, 0.4])
    assert p[0] == 0.04


def test_seeds_needed_matches_the_textbook_t_test_when_many():
    assert seeds_needed(0.5, paired=False) == 64  # Cohen 1992, "A power primer", medium effect
    assert seeds_needed(-5, sd=10) == 34
    assert (seeds_needed(50), seeds_needed(50, comparisons=9), seeds_needed(50, paired=False)) == (6, 9, 4)


@quiet
@pytest.mark.parametrize("margin", [None, 1.2])
def test_seeds_needed_delivers_the_power_and_two_fewer_do_not(margin):
    effect, rng = (0 if margin else 1.4), np.random.default_rng(4)
    seeds = seeds_needed(effect, margin=margin)

    def power(n):
        studies, zero = rng.normal(effect, size=(400, n)), np.zeros(n)
        if margin:
            return np.mean([equivalence_test(x, zero, margin=margin).equivalent for x in studies])
        return np.mean([paired_test(x, zero).significant for x in studies])

    assert power(seeds) > 0.76 > power(seeds - 2)


def test_advantage_leaves_out_ties():
    result = advantage([0.5, 0.7, 0.1 + 0.2, 0.9, 1, 1], [0.4, 0.6, 0.3, 1, 0.9, 1])
    assert (result.wins, result.losses, result.ties, result.share) == (3, 1, 2, 0.75)
    assert math.isnan(advantage([1, 1], [1, 1]).share)


def test_checkpoint_test_is_the_papers_scipy_call():
    a, b = np.random.default_rng(5).normal(size=(2, 60))
    papers = stats.permutation_test(
        (a + 0.3, b), lambda x, y, axis: np.sign(x - y).sum(axis), permutation_type="samples", rng=1
    )
    ours = checkpoint_test(a + 0.3, b)
    assert ours.statistic == papers.statistic
    assert ours.p_value == pytest.approx(papers.pvalue, abs=0.03)
    assert checkpoint_test(a + 0.3, b, resamples=None).p_value == pytest.approx(
        stats.binomtest(ours.wins, 60).pvalue
    )


def test_checkpoint_test_with_ties():
    assert checkpoint_test([1] * 106, [0] * 6 + [1] * 100).p_value == 2 / 2**6
    assert checkpoint_test([1, 1], [0, 1]).p_value == checkpoint_test([1], [1]).p_value == 1


@pytest.mark.parametrize("labels", [[5, 4, 3, 2, 1, 0], [1, 2, 3, 4, 5, 6]])
def test_labels_that_contradict_the_order_are_refused_by_every_paired_test(labels):
    a = pd.DataFrame(np.random.default_rng(0).random((6, 3)))
    b = a.set_axis(labels) + 0.1
    for test in (
        paired_test,
        probing.advantage,
        partial(equivalence_test, margin=1),
        probing.checkpoint_test,
    ):
        with pytest.raises(ProbingError, match=r"b.loc\[a.index\]"):
            test(a[0], b[0])
    for test in (probing.area_test, probing.cluster_test, probing.criterion_test):
        with pytest.raises(ProbingError, match="different indexes"):
            test(a, b)
        with pytest.raises(ProbingError, match="different columns"):
            test(a, a[[2, 1, 0]], paired=False)
    assert paired_test(a[0], b[0].set_axis(range(6, 12))).effect == pytest.approx(-0.1)


@pytest.mark.filterwarnings("ignore:This equivalence is fragile")
@pytest.mark.parametrize(
    "draw",
    [lambda rng: 10.0 * (rng.random(12) < 0.1), lambda rng: rng.exponential(size=12)],
    ids=["rare failures", "exponential"],
)
def test_skewed_differences_on_the_margin_rarely_pass_without_a_caveat(draw):
    rng = np.random.default_rng(0)
    results = [equivalence_test(draw(rng), np.zeros(12), margin=1) for _ in range(600)]
    assert np.mean([result.equivalent for result in results]) > 0.08
    assert np.mean([result.equivalent and not result.caveat for result in results]) <= 0.05


def test_only_a_fragile_equivalence_warns():
    with pytest.warns(UserWarning, match="most seeds have the very same difference"):
        assert equivalence_test(np.ones(12), np.ones(12), margin=1).unseen_share == pytest.approx(
            0.221, abs=1e-3
        )
    clear = equivalence_test(np.random.default_rng(0).normal(0, 0.1, 12), np.zeros(12), margin=1)
    assert clear.equivalent and not clear.caveat

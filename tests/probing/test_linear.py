import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from formsense.probing import ProbingError, linear_probes
from formsense.probing.probes import splits


def test_accuracy_and_code_length_approach_the_best_possible():
    rng, labels = np.random.default_rng(0), np.arange(3000) % 2
    noise = rng.normal(size=(3000, 3))
    signal = noise + np.outer(2 * labels - 1, [1, 0, 0])
    result = linear_probes([noise, signal], labels, groups=np.arange(3000), untrained=[noise, noise])
    blind, seeing = result.layers
    # Two unit normals 2 apart: the Bayes rule is right with probability Φ(1), and the log odds are 2x.
    entropy = stats.norm(1).expect(lambda x: np.logaddexp2(0, -2 * x / np.log(2)))
    assert seeing.accuracy == pytest.approx(stats.norm.cdf(1), abs=0.02)
    assert seeing.description_length / 3000 == pytest.approx(entropy, abs=0.04)
    for accuracy in (blind.accuracy, seeing.control_accuracy, result.untrained[1].accuracy):
        assert accuracy == pytest.approx(result.chance, abs=0.035)
    assert 0.95 < blind.compression < 1.005 and 0.95 < seeing.control_compression < 1.005
    assert result.table()[["weights", "layer"]].to_numpy().tolist()[-1] == ["untrained", 1]


def test_a_sentence_cannot_leak_across_the_split():
    rng, sentence = np.random.default_rng(1), np.repeat(range(100), 5)
    states, labels = rng.normal(size=(1, 100, 120))[:, sentence], sentence % 2
    assert linear_probes(states, labels, groups=np.arange(500)).layers[0].accuracy > 0.95
    assert linear_probes(states, labels, groups=sentence).layers[0].accuracy < 0.65


def test_holding_out_synonyms_tells_a_class_from_memorised_words():
    rng = np.random.default_rng(2)
    types, sentence = rng.integers(20, size=800), np.arange(800) // 8
    labels = types % 2
    words = stats.ortho_group.rvs(20, random_state=0)[types] + rng.normal(0, 0.05, size=(800, 20))
    states = [words, np.column_stack([words, labels + rng.normal(0, 0.05, 800)])]
    seen = linear_probes(states, labels, groups=sentence, types=types).layers[0]
    assert (seen.accuracy, seen.control_accuracy, seen.selectivity) == (1, 1, 0)
    memorised, general = linear_probes(
        states, labels, groups=sentence, types=types, hold_out_types=True
    ).layers
    assert memorised.accuracy < 0.62 and memorised.compression < 1.05
    assert general.accuracy > 0.98 and general.compression > 1.5 and general.selectivity > 0.25


@given(st.integers(0, 9999), st.integers(1, 9), st.integers(2, 4), st.booleans())
def test_every_item_is_tested_once_and_nothing_is_on_both_sides(seed, length, folds, hold_out):
    rng = np.random.default_rng(seed)
    types, groups = rng.permutation(np.arange(72) % 12), np.arange(72) // length
    labels = types % 3
    plan = (
        splits.by_type(labels, groups, types, folds, rng)
        if hold_out
        else splits.by_group(labels, groups, folds, rng)
    )
    for masks in (plan.folds, plan.stages):
        assert (sum(test.astype(int) for _, test in masks) == 1).all()
        for train, test in masks:
            assert not set(groups[train]) & set(groups[test])
            assert not (hold_out and set(types[train]) & set(types[test]))
    sent = np.zeros(72, dtype=bool)
    for train, test in plan.stages:  # a code may learn only from labels that it has already sent
        assert not (train & ~sent).any()
        sent |= test


def test_rounding_noise_in_a_constant_layer_is_no_signal():
    labels = np.arange(200) % 2
    states = (1 + 1.2e-7 * labels)[None, :, None].astype(np.float32)
    assert linear_probes(states, labels, groups=np.arange(200)).layers[0].accuracy == 0.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"states": np.ones((8, 2))}, "layers x items x width"),
        ({"untrained": np.ones((2, 8, 2))}, "same layers"),
        ({"groups": [0, 1] * 4}, "only one of the groups"),
        ({"hold_out_types": True}, "needs types"),
        ({"hold_out_types": True, "types": [0, 1] * 4}, "only one of the types"),
        ({"labels": [1] * 8}, "at least 2 classes"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ProbingError, match=message):
        linear_probes(**{"states": np.ones((1, 8, 2)), "labels": [0, 1] * 4, "groups": range(8)} | change)


def test_sparing_the_controls_code_changes_nothing_else():
    states, labels = np.random.default_rng(0).normal(size=(1, 60, 3)), np.arange(60) % 2
    whole, spared = (
        linear_probes(states, labels, groups=np.arange(60), control_code=each).table()
        for each in (True, False)
    )
    assert spared.pop("control_compression").isna().all()
    assert spared.equals(whole.drop(columns="control_compression"))

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist, pdist

from formsense.probing import Embeddings, ProbingError, exemplar_probe, pca, probe_classes


def slow_folds(vectors, labels):
    labels, distances = np.array(labels), cdist(vectors, vectors, "cosine").round(9)
    folds = []
    for pick in itertools.product(*(np.flatnonzero(labels == name) for name in dict.fromkeys(labels))):
        credit = []
        for item in set(range(len(labels))) - set(pick):
            nearest = [e for e in pick if distances[item, e] == distances[item, list(pick)].min()]
            credit.append(np.mean(labels[nearest] == labels[item]))
        folds.append(np.mean(credit))
    return folds


@settings(max_examples=40)
@given(st.lists(st.integers(2, 4), min_size=2, max_size=3), st.integers(0, 999))
def test_folds_match_a_slow_implementation_even_with_ties(sizes, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    vectors = (
        rng.choice([-2, -1, 1, 2], size=(len(labels), 2)) if seed % 2 else rng.normal(size=(len(labels), 3))
    )
    result = exemplar_probe(vectors, labels, permutations=0)
    assert result.fold_accuracies == pytest.approx(slow_folds(vectors, labels))
    assert result.accuracy == pytest.approx(np.mean(result.fold_accuracies))


def test_exact_p_value_and_chance_over_all_labellings():
    vectors, labels = np.random.default_rng(0).normal(size=(6, 3)), "aabbbb"
    null = np.array([np.mean(slow_folds(vectors, list(x))) for x in set(itertools.permutations(labels))])
    result = exemplar_probe(vectors, list(labels))
    assert result.exact
    assert result.p_value == pytest.approx(np.mean(null >= result.accuracy - 1e-9))
    assert result.chance == pytest.approx(null.mean())  # even with classes of unequal size


def test_sampled_p_value_is_near_the_exact_one():
    vectors, labels = np.random.default_rng(1).normal(size=(14, 3)), [0, 1] * 7
    exact, sampled = exemplar_probe(vectors, labels, permutations=4000), exemplar_probe(vectors, labels)
    assert exact.exact and not sampled.exact
    assert sampled.p_value == pytest.approx(exact.p_value, abs=0.05)


def test_many_synonyms_use_a_thousand_random_picks():
    rng, labels = np.random.default_rng(2), np.repeat(range(3), 12)
    vectors = rng.normal(size=(36, 8)) + 2.5 * np.eye(8)[labels]
    sampled, full = (
        exemplar_probe(vectors, labels),
        exemplar_probe(vectors, labels, max_picks=2000, permutations=0),
    )
    assert (len(sampled.fold_accuracies), len(full.fold_accuracies)) == (1000, 12**3)
    assert sampled.accuracy == pytest.approx(full.accuracy, abs=0.02)
    assert sampled.p_value == 1 / 1000


def test_a_tie_is_shared_and_not_won_by_the_first_class():
    result = exemplar_probe([[1, 2], [1, 2], [2, 4], [0.1, 0.2], [1, 2], [1, 2]], list("aaaabb"))
    assert (result.accuracy, result.p_value) == (0.5, 1)


def test_separating_not_alone_scores_two_thirds_and_the_pairs_show_it():
    tokens = [f"{sign}{k}" for sign in "&|~" for k in range(5)]
    classes = {"and": tokens[:5], "or": tokens[5:10], "not": tokens[10:], "symbol": ["sym1", "sym2"]}
    embeddings = Embeddings(tokens=tokens, vectors=np.repeat(np.eye(2), [10, 5], axis=0), classes=classes)
    result = probe_classes(embeddings, permutations=299)
    assert {c.classes: c.trained.accuracy for c in result.contrasts} == pytest.approx(
        {("and", "or", "not"): 2 / 3, ("and", "or"): 0.5, ("and", "not"): 1, ("or", "not"): 1}
    )
    assert len(result.contrasts[0].trained.fold_accuracies) == 125
    assert result.contrasts[2].trained.p_value == 2 / 252


@pytest.mark.parametrize(
    ("vectors", "labels", "message"),
    [
        ([[1, 0], [0, 0], [0, 1], [1, 1]], "aabb", "token 'x' is zero"),
        ([[1, 0], [np.nan, 0], [0, 1], [1, 1]], "aabb", r"vectors\[1, 0\] is nan"),
        (np.eye(4), "aaaa", "at least 2 classes"),
        (np.eye(4), "aaab", "Class 'b' has one member"),
        (np.eye(4), "aab", "each of the 4 items"),
        (np.eye(4), ["a", "a", None, "b"], r"labels\[2\] is missing"),
    ],
)
def test_bad_input(vectors, labels, message):
    with pytest.raises(ProbingError, match=message):
        exemplar_probe(vectors, list(labels), tokens=list("wxyz"))


def test_pca_of_a_rectangle_in_space():
    corners = np.array([[x, y, 0] for x in (-3, 3) for y in (-1, 1)])
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    result = pca(corners @ rotation + 7)
    assert result.explained == pytest.approx((0.9, 0.1))
    assert pdist(result.coordinates) == pytest.approx(pdist(corners))
    with pytest.raises(ProbingError, match="two different vectors"):
        pca(np.ones((3, 3)))

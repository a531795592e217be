"""Training and probing together find a difference that is planted, and none where there is none."""

import random

import numpy as np

from formsense.logic_corpora import LogicConfig, build
from formsense.probing import exemplar_probe, load_embeddings
from formsense.trainers import TrainConfig, train_model

OPERATORS = [f"{operator}{k}" for operator in "&|" for k in range(1, 6)]


def and_versus_or(corpus, run, seed):
    train_model(corpus, run, TrainConfig(layers=1, batch_size=32, max_steps=400, seed=seed))
    embeddings = load_embeddings(run)
    vectors = embeddings.vectors[[list(embeddings.tokens).index(token) for token in OPERATORS]]
    return exemplar_probe(vectors, [token[0] for token in OPERATORS]).accuracy


def test_operators_that_take_disjoint_symbols_are_told_apart(tmp_path):
    rng = random.Random(0)

    def sentence(depth, symbols=range(1, 21)):
        if depth > 1 and rng.random() > 0.85**depth / 2:
            return f"sym{rng.choice(symbols)}"
        operator = rng.choice(OPERATORS)
        own = range(1, 11) if operator[0] == "&" else range(11, 21)
        return f"( {sentence(depth + 1, own)} {operator} {sentence(depth + 1, own)} )"

    (tmp_path / "planted.txt").write_text("\n".join(sentence(1) for _ in range(5000)))
    accuracy = and_versus_or(tmp_path / "planted.txt", tmp_path / "run", 0)
    print(f"planted: {accuracy:.3f}")
    assert accuracy >= 0.9


def test_interchangeable_operators_are_not(tmp_path):
    accuracies = []
    for seed in range(3):
        build(tmp_path / "corpus", "syntactic", LogicConfig(train_size=5000, symbols=20, seed=seed))
        accuracies.append(and_versus_or(tmp_path / "corpus", tmp_path / f"run-{seed}", seed))
    print(f"syntactic: {np.round(accuracies, 3)}")
    assert 0.3 <= np.mean(accuracies) <= 0.7

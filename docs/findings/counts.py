"""The exemplar probe with no model: each token's vector counts the other tokens in its sentences.

python docs/findings/counts.py
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from tables import write

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, build
from formsense.probing import exemplar_probe

OPERATORS = [f"{sign}{k}" for sign in "&|" for k in range(1, 6)]


def and_or(corpus: str, seed: int) -> float:
    """On the training split that this seed has in the `laptop` preset."""
    with tempfile.TemporaryDirectory() as folder:
        build(folder, corpus, LogicConfig(symbols=100, seed=seed))
        texts = pd.read_parquet(next(Path(folder, corpus).glob("train-*")))["text"]
    counter = CountVectorizer(analyzer=str.split)
    counts = counter.fit_transform(texts)
    together = (counts.T @ counts).toarray() - np.diag(np.ravel(counts.sum(axis=0)))
    vectors = together[[counter.vocabulary_[token] for token in OPERATORS]]
    return exemplar_probe(vectors, [token[0] for token in OPERATORS], permutations=0).accuracy


if __name__ == "__main__":
    rows = [(corpus, seed, and_or(corpus, seed)) for corpus in CONSTRAINTS for seed in range(8)]
    write(pd.DataFrame(rows, columns=["corpus", "seed", "and_or"]), "laptop-counts")

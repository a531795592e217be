"""What the rows hold."""

import json
import re
from collections import Counter

import pytest
from scipy.stats import chisquare

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, LogicError, build, stats, verify
from formsense.logic_corpora.corpus import splits, storage


def manifest(root, name):
    return json.loads((root / name / "corpus.json").read_text())


def hashes(root):
    return {name: manifest(root, name)["content_hash"] for name in CONSTRAINTS}


def changed(config, **settings):
    return LogicConfig(**config.model_dump() | settings)


def test_released_rows_never_change(built, tmp_path):
    """If this fails, published corpora can no longer be rebuilt. Fix the code, not the hashes."""
    assert hashes(built) == {
        "syntactic": "5fc0a7133e763e99",
        "truthfulness": "e5c1a98aac5da3c5",
        "informativity": "c3f99811901b74de",
        "grounding": "c7eb33d7cce0264f",
    }
    paper = LogicConfig(train_size=1_500, validation_size=20, test_size=20)
    assert hashes(build(tmp_path, config=paper)) == {
        "syntactic": "9e2b2a86d9f84f61",
        "truthfulness": "01b7af646d256b90",
        "informativity": "d13dc629e38dac53",
        "grounding": "74208a1e9964eda7",
    }


def test_workers_and_shards_do_not_change_the_rows(small, tmp_path, rows, monkeypatch):
    config = changed(small, train_size=2_500)
    one = build(tmp_path / "one", config=config)
    monkeypatch.setattr(storage, "_ROW_GROUP", 500)
    monkeypatch.setattr(storage, "_SHARD", 1_000)
    monkeypatch.setattr(splits, "_BURST", 1)
    two = build(tmp_path / "two", config=config, workers=2)
    assert len(manifest(two, "syntactic")["files"]["train"]) == 3
    assert hashes(one) == hashes(two)
    assert all(rows(one, name) == rows(two, name) for name in CONSTRAINTS)


def test_neighbouring_seeds_share_no_rows(tmp_path, rows):
    long = []
    for seed in (0, 1):
        config = LogicConfig(train_size=2_000, validation_size=1, test_size=1, seed=seed)
        long.append(
            {r["text"] for r in rows(build(tmp_path, "syntactic", config), "syntactic") if r["size"] > 9}
        )
    assert len(long[0]) > 500 and not long[0] & long[1]


# Tokens, symbols, operators, distinct symbols and the satisfiable share of 100,000 sentences, from a
# separate implementation of the same procedure.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("syntactic", (20.54, 4.56, 5.33, 1.97, 0.914)),
        ("truthfulness", (20.04, 4.46, 5.19, 2.00, 1)),
        ("informativity", (10.85, 2.82, 2.68, 2.18, 1)),
        ("grounding", (24.79, 6.41, 5.13, 1.99, 1)),
    ],
)
def test_full_size_statistics(name, expected, tmp_path):
    found = stats(build(tmp_path, name))[name]
    means = found.tokens, found.symbols, found.operators, found.distinct_symbols, found.satisfiable
    assert means == pytest.approx(expected, rel=0.02)
    assert len(manifest(tmp_path, name)["vocabulary"]) == 5_020


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_recorded_statistics_match_a_recount(name, built, rows):
    train, about = rows(built, name), manifest(built, name)
    tokens = [row["text"].split() for row in train]
    symbols = [[token for token in sentence if token.startswith("sym")] for sentence in tokens]
    formulas = {row["formula"] for row in train}
    signs = Counter(token[0] for sentence in tokens for token in sentence)
    assert about["statistics"].pop("connectives") == {
        "and": {"arity": 2, "occurrences": signs["&"]},
        "or": {"arity": 2, "occurrences": signs["|"]},
        "not": {"arity": 1, "occurrences": signs["~"]},
    }
    assert about["statistics"].pop("unused_connectives") == []
    assert about["statistics"].pop("worlds_redrawn", None) == (0 if name == "informativity" else None)
    assert about["statistics"] == pytest.approx(
        {
            "tokens": sum(map(len, tokens)) / 300,
            "symbols": sum(map(len, symbols)) / 300,
            "operators": sum(token[0] in "&|~" for sentence in tokens for token in sentence) / 300,
            "distinct_symbols": sum(len(set(each)) for each in symbols) / 300,
            "satisfiable": sum(row["satisfiable"] for row in train) / 300,
            "test_overlap": sum(row["formula"] in formulas for row in rows(built, name, "test")) / 40,
        }
    )
    assert not formulas & {row["formula"] for row in rows(built, name, "validation")}
    assert about["vocabulary"] == manifest(built, "syntactic")["vocabulary"]
    assert list(about["token_classes"]) == ["and", "or", "not", "symbol"]


def test_operators_and_synonyms_are_equally_likely(built, rows):
    tokens = Counter(t for row in rows(built, "syntactic") for t in row["text"].split() if t[0] in "&|~")
    assert len(tokens) == 15 and chisquare(list(tokens.values())).pvalue > 0.001


@pytest.mark.parametrize("table_variables", [12, 0], ids=["truth table", "rejection"])
def test_assignments_are_uniform_and_shuffled(table_variables, small, tmp_path, rows, monkeypatch):
    for module in ("shapes", "grounding"):
        monkeypatch.setattr(f"formsense.logic_corpora.constraints.{module}.TABLE_VARIABLES", table_variables)
    build(tmp_path, "grounding", changed(small, train_size=2_000, gamma=1.0, max_depth=2, poisson_lambda=9))
    drawn = Counter(
        (row["assignment"][0]["symbol"] == row["text"].split()[1], *(a["value"] for a in row["assignment"]))
        for row in rows(tmp_path, "grounding")
        if "|" in row["text"] and len(row["assignment"]) == 2
    )
    assert len(drawn) == 6  # two orders of the three models of a | b
    assert chisquare(list(drawn.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("targets", "alternatives", "templates"),
    [
        (1, 2, {"s", "~(s)", "(s&s)", "(s&~(s))", "(~(s)&s)", "~((s|s))"}),
        (2, 1, {"s", "~(s)", "(s|s)", "(s|~(s))", "(~(s)|s)", "~((s&s))"}),
    ],
)
def test_three_worlds_give_six_templates(targets, alternatives, templates, small, tmp_path, rows):
    build(tmp_path, "informativity", changed(small, targets=targets, alternatives=alternatives))
    formulas = (row["formula"].replace(" ", "") for row in rows(tmp_path, "informativity"))
    assert {re.sub(r"sym\d+", "s", formula) for formula in formulas} == templates


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        (CONSTRAINTS, {"symbols": 50_000, "synonyms": 100, "train_size": 30}),
        (CONSTRAINTS, {"poisson_lambda": 0, "redraws": 0, "synonyms": 1}),
        (["truthfulness", "grounding"], {"symbols": 1}),
        (["syntactic", "grounding"], {"gamma": 1, "max_depth": 8, "poisson_lambda": 40}),
        (["informativity"], {"targets": 3, "alternatives": 2, "max_variables": 5, "train_size": 20}),
    ],
)
def test_unusual_settings_pass_the_solvers(names, settings, small, tmp_path):
    config = changed(small, **{"train_size": 60, "validation_size": 10, "test_size": 10} | settings)
    assert verify(build(tmp_path, names, config)).problems == ()


def test_every_last_sentence_can_be_asked_for(small, tmp_path):
    config = changed(small, targets=1, alternatives=1, symbols=50, train_size=99, validation_size=1)
    assert verify(build(tmp_path, "informativity", config)).ok
    with pytest.raises(LogicError, match="only 100 distinct sentences"):
        build(tmp_path, "informativity", changed(config, train_size=100))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"targets": 9, "alternatives": 8}, "limit is 16"),
        ({"symbols": 1}, "at least 2"),
        ({"targets": 3, "max_variables": 2}, "at least 3"),
        ({"symbols": 2}, "only 20 distinct"),  # 4 literals, and 8 ways each to say XOR and its negation
    ],
)
def test_impossible_informativity_is_refused_before_anything_is_written(settings, message, small, tmp_path):
    with pytest.raises(LogicError, match=message):
        build(tmp_path / "out", config=changed(small, **settings))
    assert not (tmp_path / "out").exists()

"""Minimal pairs, rechecked with the solvers."""

import itertools
import json
import re
import shlex
from collections import Counter
from functools import cache

import pytest
from datasets import load_dataset
from scipy.stats import chisquare

from formsense.logic_corpora import (
    Formula,
    LogicConfig,
    LogicError,
    build,
    minimal_pairs,
    publish,
    write_pairs,
)
from formsense.logic_corpora.constraints.constraint import Judge
from formsense.logic_corpora.constraints.informativity import _all_sentences, breaks
from formsense.logic_corpora.instruments.templates import template_counts
from formsense.logic_corpora.language.grammar import read_sentence
from formsense.logic_corpora.language.solvers import Deadline, Sat, synthesise

RULED = ("truthfulness", "informativity", "grounding")


def obeys(text, name, config):
    formula, _, assignment = read_sentence(text, config.language)
    with Sat(formula.postfix, Deadline(10)) as solver:
        if name != "informativity":
            return solver.satisfiable((assignment or {}).items())
        # Tried for sentences of three variables, over those three: a fourth only adds smaller rivals.
        cube = list(itertools.product([False, True], repeat=3))
        true = [w for w in cube if solver.satisfiable(zip(formula.variables, w, strict=True))]
    choices = itertools.product(
        itertools.combinations(true, 2), itertools.combinations([w for w in cube if w not in true], 2)
    )
    patterns = {
        frozenset(sum(v << w for w, v in enumerate(c)) for c in zip(*t, *a, strict=True)) for t, a in choices
    }
    return any(not smaller(columns, formula.size, config.language) for columns in patterns)


@cache
def smaller(columns, size, language):
    return synthesise(sorted(columns), 0b11, 4, size - 1, Deadline(10), language)


def plain(text):
    return re.sub(r"(?<=[&|~A-Z])\d+| <sep>.*", "", text)


@pytest.mark.parametrize("connectives", [None, {"IMPLIES": {}, "XOR": {"synonyms": 2}, "NOR": {}}])
@pytest.mark.parametrize("name", RULED)
def test_good_obeys_the_rule_and_bad_breaks_it(name, connectives, small, tmp_path, rows):
    config = LogicConfig(**small.model_dump() | {"connectives": connectives, "symbols": 400})
    pairs = minimal_pairs(build(tmp_path, name, config), name, size=60)
    train = rows(tmp_path, name)
    formulas, tokens = {row["formula"] for row in train}, {t for row in train for t in row["text"].split()}
    assert set(Counter(pair["kind"] for pair in pairs).values()) == {60}
    directions = Counter(tuple(pair["direction"].split(" to ")) for pair in pairs)
    assert all(count == directions[b, a] for (a, b), count in directions.items())
    assert len({plain(pair["sentence_good"]) for pair in pairs}) == len(pairs)
    assert "fresh" in {pair["source"] for pair in pairs}
    names = {token: c.name for c in config.language.connectives for token in c.tokens} | {"T": "T", "F": "F"}
    checked = 0
    for pair in pairs:
        good, bad = pair["sentence_good"], pair["sentence_bad"]
        (change,) = [
            (i, a, b) for i, (a, b) in enumerate(zip(good.split(), bad.split(), strict=True)) if a != b
        ]
        assert (pair["position"], pair["direction"]) == (
            change[0],
            f"{names[change[1]]} to {names[change[2]]}",
        )
        assert not {plain(good), plain(bad)} & formulas and tokens >= {*good.split(), *bad.split()}
        assert pair["ngram_prefers_good"] in (0.5, pair["ngram_good"] > pair["ngram_bad"])
        if name != "informativity" or len(set(re.findall(r"sym\d+", good))) == 3:
            assert obeys(good, name, config) and not obeys(bad, name, config)
            checked += 1
    assert checked >= 10


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"targets": 3, "alternatives": 1},
        {"poisson_lambda": 0},
        {"max_variables": 3, "connectives": {"IMPLIES": {}, "AND": {}}},
    ],
)
def test_a_swap_breaks_informativity_only_if_no_worlds_give_the_result(settings):
    config = LogicConfig(**settings)
    items, binary = config.language.items, [c.item for c in config.language.binary]

    def renamed(postfix):
        numbers = {}
        return tuple(items.get(i) or f"v{numbers.setdefault(i, len(numbers))}" for i in postfix)

    said, judge = {renamed(s) for s in set(_all_sentences(config)) if s}, Judge(config)
    swapped = {
        (*s[:at], new, *s[at + 1 :]) for s in said for at, i in enumerate(s) if i in binary for new in binary
    }
    assert swapped - said and {s for s in swapped if breaks(Formula(s), {}, judge)} == swapped - said


def test_pairs_repeat_and_swap_in_any_synonym(built):
    pairs = minimal_pairs(built, "grounding", size=401)
    assert len(pairs) == 800 and pairs == minimal_pairs(built / "grounding", "grounding", size=401)
    tokens = Counter(p["sentence_bad"].split()[p["position"]] for p in pairs if p["kind"] == "operator")
    assert len(tokens) == 10 and chisquare(list(tokens.values())).pvalue > 0.001
    assert minimal_pairs(built, "syntactic") == []


def test_a_small_language_gives_what_it_has(tmp_path, rows):
    config = LogicConfig(train_size=20, validation_size=1, test_size=1, symbols=4, synonyms=1, max_depth=2)
    pairs = minimal_pairs(build(tmp_path, "grounding", config), "grounding")
    directions = Counter(pair["direction"] for pair in pairs)
    assert 0 < len(pairs) < 40  # the language has 40 formulas
    assert directions["T to F"] == directions["F to T"] and directions["AND to OR"] == directions["OR to AND"]
    # Without negation nothing is a contradiction.
    monotone = LogicConfig(train_size=50, validation_size=1, max_depth=4, connectives={"AND": {}, "OR": {}})
    with pytest.raises(LogicError, match="truthfulness has none"):
        write_pairs(build(tmp_path, "truthfulness", monotone), tmp_path / "pairs", "truthfulness")
    assert not (tmp_path / "pairs").exists()


def test_the_pairs_load_and_publish_as_a_dataset(built, tmp_path, run, hub, monkeypatch):
    code, out, _ = run("pairs", built, "--out", tmp_path / "p", "--size", 20)
    assert code == 0 and "syntactic: no pairs" in out and "10 T to F, 10 F to T" in out
    expected = minimal_pairs(built, "grounding", size=20)
    assert load_dataset(str(tmp_path / "p"), "grounding", split="test").to_list() == expected
    assert len(publish(tmp_path / "p", "user/pairs").files) == 7
    assert load_dataset("user/pairs", "grounding", split="test").to_list() == expected

    # The card's commands give the same file.
    monkeypatch.chdir(tmp_path)
    for line in re.findall(
        r"^formsense-logic (.*\bgrounding .*)$", (tmp_path / "p/README.md").read_text(), re.M
    ):
        assert run(*shlex.split(line))[0] == 0
    assert (tmp_path / "pairs/grounding/pairs.json").read_text() == (
        tmp_path / "p/grounding/pairs.json"
    ).read_text()

    counts = json.loads(run("pairs", built, "Grounding", "--out", tmp_path / "p", "--size", 4, "--json")[1])
    assert counts["pairs"]["grounding"]["operator"] == {"AND to OR": 2, "OR to AND": 2}
    assert [len(load_dataset(str(tmp_path / "p"), name, split="test")) for name in RULED] == [20, 20, 8]
    assert len(publish(tmp_path / "p", "user/pairs").removed) == 1


def test_pairs_and_corpora_never_replace_each_other(copy, tmp_path, small, hub):
    pairs = tmp_path / "pairs"
    write_pairs(copy, pairs, "grounding", size=2)
    publish(copy, "user/corpora")
    publish(pairs, "user/pairs")
    (tmp_path / "notes").write_text("mine")
    for mistake, message in [
        (lambda: write_pairs(copy, copy), "holds corpora"),
        (lambda: write_pairs(copy, pairs / "grounding"), "folder above"),
        (lambda: write_pairs(copy, pairs, size=1), "size must be"),
        (lambda: write_pairs(copy, pairs, "syntactic"), "no swap can break"),
        (lambda: write_pairs(copy, tmp_path / "notes"), "is a file"),
        (lambda: build(pairs, "grounding", small), "holds minimal pairs"),
        (lambda: publish(pairs, "user/corpora"), "holds logic corpora"),
        (lambda: publish(copy, "user/pairs"), "holds minimal pairs"),
    ]:
        with pytest.raises(LogicError, match=message):
            mistake()
    next(pairs.glob("*/test-*")).write_text("not parquet")
    with pytest.raises(LogicError, match="missing or has changed"):
        publish(pairs, "user/pairs")
    (pairs / "grounding/pairs.json").write_text('{"format_version": 2}')
    with pytest.raises(LogicError, match="format_version 2"):
        write_pairs(copy, pairs)


def test_templates_ignore_names_synonyms_and_the_order_of_values():
    train = [
        "( sym1 &1 sym2 )",
        "( sym7 &3 sym1 )",
        "( sym1 &1 sym1 )",
        "( sym1 |1 sym2 ) <sep> sym2 T sym1 F",
    ]
    expected = {
        "( sym8 &2 sym9 )": 2,
        "( sym8 &2 sym8 )": 1,
        "( sym8 |2 sym9 )": 0,
        "( sym8 |2 sym9 ) <sep> sym8 F sym9 T": 1,
        "( sym8 |2 sym9 ) <sep> sym8 T sym9 F": 0,
    }
    assert template_counts(train, list(expected), LogicConfig().language) == list(expected.values())

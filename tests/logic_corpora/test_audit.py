"""The audit, the n-gram baseline and the generator's exact probabilities."""

import itertools
import json
import math
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import chisquare

from formsense.logic_corpora import (
    CONSTRAINTS,
    LogicConfig,
    LogicError,
    audit,
    build,
    entails,
    log_probability,
    parse,
    satisfiable,
    stats,
)
from formsense.logic_corpora.constraints.sampling import Sampler
from formsense.logic_corpora.constraints.syntactic import draw as syntactic
from formsense.logic_corpora.instruments.ngrams import token_probabilities
from formsense.logic_corpora.instruments.probability import best_perplexity

TINY = {"symbols": 2, "synonyms": 1, "max_depth": 3, "gamma": 0.7, "validation_size": 1, "test_size": 1}
LANGUAGES = [
    {},
    {"symbols": 3, "synonyms": 2, "max_depth": 2},
    {"symbols": 3, "poisson_lambda": 0.5, "connectives": {"IMPLIES": {}, "NOT": {"synonyms": 2}}},
    {"poisson_lambda": 0, "gamma": 1},
]


def language(config, depth):
    """Every sentence of the grammar up to a depth."""
    found = [f"sym{n + 1}" for n in range(config.symbols)]
    below = language(config, depth - 1) if depth > 1 else []
    for each in config.language.connectives:
        for token, operands in itertools.product(each.tokens, itertools.product(below, repeat=each.arity)):
            found.append(
                f"( {f' {token} '.join(operands)} )" if operands[1:] else f"{token} ( {operands[0]} )"
            )
    return found


def chances(config, split="train"):
    every = language(config, config.max_depth)
    return {text: p for text in every if (p := math.exp(log_probability(text, config, split=split)))}


def assert_drawn_from(exact, texts):
    drawn, expected = Counter(texts), {text: p * len(texts) for text, p in exact.items()}
    assert drawn.keys() <= exact.keys()
    bins = defaultdict(lambda: np.zeros(2))
    for text, count in expected.items():
        bins[text if count >= 5 else None] += drawn[text], count
    assert len(bins) > 3 and chisquare(*np.transpose(list(bins.values()))).pvalue > 0.001


@pytest.mark.parametrize("changes", LANGUAGES)
def test_probabilities_sum_to_one_and_match_the_generator(changes):
    config = LogicConfig(**TINY | changes)
    exact = chances(config)
    assert math.fsum(exact.values()) == pytest.approx(1, abs=1e-12)
    entropy = -sum(p * math.log(p) for p in exact.values())
    tokens = sum(p * (len(text.split()) + 1) for text, p in exact.items())
    assert best_perplexity(config) == pytest.approx(math.exp(entropy / tokens), rel=1e-9)
    # A full build would fail here: train has the whole language, and leaves nothing for validation.
    sampler = Sampler(config, [f"sym{n + 1}" for n in range(config.symbols)], "test")
    assert_drawn_from(exact, [syntactic(sampler)[0] for _ in range(8_000)])


@pytest.mark.parametrize(
    "changes",
    [{"hold_out_depth": 2}, {"hold_out_pairing": "NOT over OR"}, {"hold_out_pairing": "AND over AND"}],
)
def test_each_side_of_a_held_out_split_has_its_own_distribution(changes, tmp_path, rows):
    config = LogicConfig(**TINY | changes | {"train_size": 3, "test_size": 600})
    kept, held = chances(config), chances(config, "test")
    assert [math.fsum(side.values()) for side in (kept, held)] == pytest.approx([1, 1], abs=1e-12)
    assert not kept.keys() & held.keys() and len(kept) + len(held) == len(language(config, 3))
    build(tmp_path, "syntactic", config)
    assert_drawn_from(held, [row["text"] for row in rows(tmp_path, "syntactic", "test")])
    assert audit(tmp_path)["syntactic"]["best_perplexity"] is None


def test_a_probability_worked_by_hand():
    # A binary node, its synonym, two leaves, and then two picks that agree: 1 / pool, over 1 + Poisson(2).
    shape = 0.85 / 3 / 5 * (1 - 0.85**2) ** 2
    assert log_probability("( sym7 &2 sym7 )") == pytest.approx(
        math.log(shape * (1 - math.exp(-2)) / 2 / 5000)
    )
    assert best_perplexity(LogicConfig()) == pytest.approx(6.63, abs=0.01)


@pytest.mark.parametrize(
    "text",
    [
        *("", "p", "sym5001", "~6 ( sym1 )", "sym1 <sep> sym1 T", "( sym1 XOR1 sym2 )", "Symbol_1"),
        *("sym" + "9" * 5_000, "~1 ( " * 10 + "sym1" + " )" * 10),
    ],
    ids=range(9),
)
def test_what_the_generator_cannot_write(text):
    assert log_probability(text) == -math.inf


def kneser_ney(train, order, history, word, words):
    """The textbook recursion, one probability at a time."""
    padded = [("<bos>", *text.split(), "<eos>") for text in train]

    def grams(n):
        return Counter(s[i : i + n] for s in padded for i in range(len(s) - n + 1) if s[i + n - 1] != "<bos>")

    def level(n):
        if n == 0:
            return 1 / len(words)
        counts = grams(n)
        if n < order:
            preceded = Counter(gram[1:] for gram in grams(n + 1))
            counts = {g: count if g[0] == "<bos>" else preceded[g] for g, count in counts.items()}
        context = history[len(history) - n + 1 :] if len(history) >= n - 1 else None
        after = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == context}
        if not after:
            return level(n - 1)
        once, twice = (sum(count == k for count in counts.values()) for k in (1, 2))
        discount = once / (once + 2 * twice) if once and twice else 0.5
        return (max(after.get(word, 0) - discount, 0) + discount * len(after) * level(n - 1)) / sum(
            after.values()
        )

    return level(order)


WORDS = st.lists(st.sampled_from("abc"), min_size=1, max_size=7)


@settings(max_examples=25)
@given(st.lists(WORDS.map(" ".join), min_size=1, max_size=12), WORDS)
def test_the_ngram_model_is_kneser_ney_and_sums_to_one(train, prefix):
    words = ["a", "b", "c", "unseen", "<eos>"]
    for cut in {0, len(prefix)}:
        start = prefix[:cut]
        queries = [" ".join([*start, word]) for word in words[:-1]] + [" ".join(start)] * bool(cut)
        found = token_probabilities(pa.array(train), pa.array(queries), words[:-1])
        for order, tokens in enumerate(itertools.islice(found, 5), start=1):
            following = tokens[cut :: cut + 2]
            expected = [kneser_ney(train, order, ("<bos>", *start), word, words) for word in words]
            assert following == pytest.approx(expected[: len(following)])
            assert not cut or following.sum() == pytest.approx(1)


@pytest.fixture(scope="module")
def audits(built):
    return audit(built)


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_the_audit_matches_a_recount(name, audits, built, rows):
    found, splits = audits[name], {s: rows(built, name, s) for s in ("train", "validation", "test")}
    assert found.keys() == audits["syntactic"].keys()
    assert all(value is None or type(value) in (int, float) for value in found.values())
    for (split, own), (column, label) in itertools.product(
        splits.items(), [("formula", ""), ("text", "_text")]
    ):
        cells, trained = [row[column] for row in own], {row[column] for row in splits["train"]}
        assert found[f"{split}{label}_duplicates"] == pytest.approx(1 - len(set(cells)) / len(cells))
        if split != "train":
            assert found[f"{split}{label}_overlap"] == pytest.approx(np.mean([c in trained for c in cells]))
    formulas = [row["formula"] for row in splits["train"]]
    assert found["tautologies"] == pytest.approx(np.mean([entails([], f) for f in formulas]))
    assert found["contradictions"] == pytest.approx(np.mean([not satisfiable(f) for f in formulas]))
    assert (found["best_perplexity"] is None) == (name != "syntactic")

    broken = defaultdict(list)
    for row in splits["train"] if name in ("truthfulness", "grounding") else []:
        formula, world = row["formula"], {a["symbol"]: a["value"] for a in row.get("assignment", [])}
        for at in (at for at, sign in enumerate(formula) if sign in "&|"):
            swapped = parse(formula[:at] + "&|"[formula[at] == "&"] + formula[at + 1 :])
            broken[formula[at]].append(not (swapped.evaluate(world) if world else satisfiable(swapped)))
    if broken:
        shares = [found[f"swap_breaks{way}"] for way in ("", "_and_to_or", "_or_to_and")]
        assert shares == pytest.approx(
            list(map(np.mean, (broken["&"] + broken["|"], broken["&"], broken["|"])))
        )


def test_perplexities_count_the_end_of_each_sentence(tmp_path, rows):
    config = LogicConfig(train_size=12, validation_size=5, test_size=5, symbols=4, max_depth=3)
    found = audit(build(tmp_path, "syntactic", config), "syntactic")["syntactic"]
    train = [row["text"] for row in rows(tmp_path, "syntactic")]
    words = [*json.loads((tmp_path / "syntactic/corpus.json").read_text())["vocabulary"], "<eos>"]

    def ngram(split, order):
        padded = [("<bos>", *row["text"].split(), "<eos>") for row in rows(tmp_path, "syntactic", split)]
        each = [kneser_ney(train, order, s[:i], s[i], words) for s in padded for i in range(1, len(s))]
        return math.exp(-np.mean(np.log(each))), len(each)

    order = found["ngram_order"]
    perplexity, tokens = ngram("test", order)
    assert found["ngram_test_perplexity"] == pytest.approx(perplexity)
    best = min(ngram("validation", n)[0] for n in range(1, order + 3))
    assert found["ngram_validation_perplexity"] == pytest.approx(best, rel=0.001)
    total = sum(log_probability(row["text"], config) for row in rows(tmp_path, "syntactic", "test"))
    assert found["generator_test_perplexity"] == pytest.approx(math.exp(-total / tokens))


def test_a_folder_without_counts_of_connectives_gets_them(copy, audits, run):
    expected = stats(copy)["grounding"].connectives
    about = json.loads((copy / "grounding/corpus.json").read_text())
    del about["statistics"]["connectives"], about["statistics"]["unused_connectives"]
    (copy / "grounding/corpus.json").write_text(json.dumps(about))
    shown = json.loads(run("stats", copy / "grounding", "--json")[1])["corpora"]["grounding"]
    assert shown["connectives"] == expected and shown["audit"] == audits["grounding"]
    assert "ngram test perplexity" in run("stats", copy / "grounding")[1]
    assert "ngram" not in run("stats", copy, "--no-audit")[1]


def test_damaged_rows_are_not_audited(copy, run):
    next((copy / "grounding").glob("test-*")).write_bytes(
        next((copy / "grounding").glob("val*")).read_bytes()
    )
    with pytest.raises(LogicError, match="changed since"):
        audit(copy, "grounding")
    with pytest.raises(LogicError, match="no corpus 'semantic'"):
        audit(copy, "semantic")
    code, out, err = run("stats", copy / "grounding")
    assert code == 0 and "34.06" in out and "No audit" in err

"""The discourse corpora, their ideal learner and the tests of meaning."""

import math
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from formsense.logic_corpora import (
    Discourse,
    DiscourseConfig,
    LogicConfig,
    LogicError,
    entailment_pairs,
    entails,
    meaning_tests,
    parse,
    satisfiable,
)
from formsense.logic_corpora.discourse.counting import forced, polarities
from formsense.logic_corpora.discourse.speaker import Speaker

SPOKEN = ("truthful", "informative", "control")
XOR = {"XOR": {}, "IMPLIES": {}, "NOT": {}}


def papers_speaker(alpha):
    """Three worlds, and a one-token utterance for each set of them. 111 is the stop."""
    tables = np.arange(1, 7)
    prior = {table: math.exp(-0.1 * alpha * (3 - table.bit_count())) for table in range(1, 7)}
    speaker = Speaker(tables, np.array(list(prior.values())), 3, alpha, 1.0)
    return lambda *said, ended=False: (
        math.exp(speaker.log_weight(said, ended)) * math.prod(map(prior.get, said))
    )


def test_the_ideal_learner_matches_figures_for_the_language_of_merrill_warstadt_and_linzen():
    p = papers_speaker(5)
    assert p(0b100) == pytest.approx(0.299160, abs=5e-7)
    assert p(0b100, 0b110) == pytest.approx(0.07030368, abs=5e-9)


@pytest.mark.parametrize("alpha", [0, 1, 5])
def test_the_entailment_score_has_its_closed_form(alpha):
    p = papers_speaker(alpha)
    for x, y in ((x, y) for x, y in product(range(1, 7), repeat=2) if x & y):
        score = math.log(p(x, y) / p(x, ended=True) / p(y, y) * p(y, ended=True))
        assert score == pytest.approx((alpha - 1) * math.log(x.bit_count() / (x & y).bit_count()), abs=1e-12)


def small(name, **more):
    """At depth 3, which a study may not use, there are just 302 formulas."""
    config = DiscourseConfig(symbols=2, synonyms=1, sentences=2, train_size=40_000, **more)
    return Discourse(name, config.model_copy(update={"max_depth": 3}))


def sayable(discourse):
    found = ["sym1", "sym2"]
    for _ in range(2):
        joined = [f"( {a} {sign}1 {b} )" for a in found for b in found for sign in "&|"]
        found = ["sym1", "sym2", *(f"~1 ( {each} )" for each in found), *joined]
    rows = ({"text": f"{s} .", "formulas": [re.sub(r"([&|~])1", r"\1", s)], "worlds": ["TT"]} for s in found)
    kept = [row["text"] for row in rows if "held out" not in (discourse.fault(row) or "")]
    assert len(found) == 302 > len(kept)
    return kept


@pytest.mark.parametrize("name", SPOKEN)
def test_probabilities_sum_to_one(name):
    discourse = small(name)
    sentences = sayable(discourse)

    def begins(text):
        return math.exp(discourse.log_probability(text, ended=False))

    assert sum(map(begins, sentences)) == pytest.approx(1, abs=1e-12)
    for text in ("sym1 .", "( sym1 |1 sym2 ) .", "( sym1 |1 sym2 ) . ~1 ( sym2 ) ."):
        goes_on = sum(begins(f"{text} {sentence}") for sentence in sentences)
        assert goes_on + math.exp(discourse.log_probability(text)) == pytest.approx(begins(text), rel=1e-12)
    assert (begins("sym1 . ~1 ( sym1 ) .") > 0) == (name == "control")


@pytest.mark.parametrize("name", SPOKEN)
def test_the_speaker_says_each_text_as_often_as_the_ideal_learner_expects(name):
    discourse = small(name)
    texts = [text for table in discourse.rows("train") for text in table["text"].to_pylist()]
    counts, said = Counter(texts), ["sym1 .", "~1 ( sym2 ) .", "( sym1 &1 sym2 ) .", "( sym1 |1 sym2 ) ."]
    for text in [*said, *(f"{a} {b}" for a in said for b in said), "sym1 . sym2 . sym1 ."]:
        expected = len(texts) * math.exp(discourse.log_probability(text))
        assert abs(counts[text] - expected) <= 4 * math.sqrt(expected), text
    ideal, blind = (
        np.mean(list(map(f, texts[:1500])))
        for f in (discourse.log_probability, discourse.blind_log_probability)
    )
    assert blind == pytest.approx(ideal, abs=0.02) if name == "control" else blind < ideal - 0.1


@settings(max_examples=12)
@given(
    name=st.sampled_from([*SPOKEN, "evaluation"]),
    symbols=st.integers(2, 4),
    seed=st.integers(0, 2**63 - 1),
    connectives=st.sampled_from([None, XOR]),
)
def test_the_solver_accepts_every_row(name, **config):
    discourse = Discourse(name, DiscourseConfig(test_size=20, **config))
    (table,) = discourse.rows("test")
    assert [discourse.fault(row) for row in table.to_pylist()] == [None] * 20
    assert table.equals(next(discourse.rows("test")))
    assert {word for text in table[0].to_pylist() for word in text.split()} <= {*discourse.vocabulary}


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"text": "sym1 . sym2 .", "formulas": ["sym1", "sym2"], "worlds": ["TFT"] * 2}, "sym2 is false"),
        ({"text": "sym1 . sym2 .", "formulas": ["sym1", "sym2"], "worlds": ["TFT", "TTT"]}, "more than one"),
        ({"text": "sym4 .", "formulas": ["sym4"], "worlds": ["TTT"]}, "not in the language"),
        ({"text": "sym1 . sym1", "formulas": ["sym1"], "worlds": ["TTT"]}, "one whole sentence"),
        ({"text": "sym1 .", "formulas": ["sym2"], "worlds": ["TTT"]}, "is not the formula"),
        (
            {"source": "sym1 T sym2 T sym3 T sym1", "target": "F", "formulas": ["sym1"], "worlds": ["TTT"]},
            "is true",
        ),
    ],
)
def test_the_verifier_names_a_fault(row, fault):
    assert fault in Discourse("truthful").fault(row)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"symbols": 5}, "The limit is 4"),
        ({"max_depth": 9}, "The limit is 5"),
        ({"symbols": 4, "max_depth": 5}, "the limit is 100,000,000"),
        ({"symbols": 4, "alpha": 9}, "more than 1,000 sentences"),
        ({"connectives": {"XOR": {}, "AND": {}}}, "needs NOT"),
        ({"connectives": {"XOR": {}, "NOT": {}}}, "two different two-place"),
    ],
)
def test_what_cannot_be_computed_is_refused(config, message):
    with pytest.raises(ValueError, match=message):
        Discourse("informative", DiscourseConfig(**config))


@pytest.mark.parametrize(
    "text", ["", "sym1", "( sym1 &1 sym2 .", "~1 sym1 ) .", "( sym1 ~1 sym2 ) .", "sym9 ."]
)
def test_a_text_outside_the_language_is_an_error(text):
    with pytest.raises(LogicError):
        Discourse("truthful").log_probability(text)


def test_the_counts_on_hand_worked_cases():
    read = Discourse("truthful", DiscourseConfig(max_depth=5))._grammar.read
    node = read("( sym1 &1 ~1 ( ( sym2 |1 ~1 ( sym1 ) ) ) )")
    assert polarities(node, [0b000, 0b001, 0b010, 0b011]) == [-1, 3, -3, 1]
    assert [forced(node, symbol) for symbol in range(3)] == [2, -1, 0]
    assert forced(read("( sym1 |1 sym2 )"), 0) == 0


@pytest.fixture(scope="module", params=[("informative", None), ("truthful", XOR)], ids=["and-or", "xor"])
def asked(request):
    discourse = Discourse(request.param[0], DiscourseConfig(train_size=3000, connectives=request.param[1]))
    return discourse, meaning_tests(discourse, size=40)


def ideal(discourse, given, asked):
    after, before = (discourse.log_probability(text, ended=False) for text in (f"{given} {asked}", given))
    return math.exp(after - before)


def test_the_ideal_learner_passes_the_tables_and_reversals_perfectly(asked):
    discourse, tests = asked
    for item in (*tests["tables"], *tests["reversed"]):
        weights = [ideal(discourse, each["given"], each["asked"]) for each in item]
        assert [weight > max(weights) / 2 for weight in weights] == [each["true"] for each in item]
    for item, connective in zip(tests["tables"], discourse.config.language.binary, strict=False):
        assert "".join(str(int(each["true"])) for each in item) == connective.table


def test_counting_and_memory_score_chance_on_the_reversals(asked):
    discourse, tests = asked

    def score(kind, baseline):
        return np.mean([(1 + np.sign(true[baseline] - false[baseline])) / 2 for true, false in tests[kind]])

    assert len(tests["reversed"]) == 40
    assert [score("reversed", name) for name in ("polarity", "memory", "weighted")] == [0.5] * 3
    assert discourse.config.connectives or score("reversed", "parts") == 1  # which is why there are twins
    assert any(each["memory"] for item in tests["tables"] for each in item)

    def form(formula):
        """Up to the order of operands it is the same as the product's, so it can only find more."""
        return re.sub(r"[&|]|XOR|IMPLIES", "o", re.sub(r"sym|\d", "", formula))

    seen = " . ".join(
        {
            form(each)
            for table in discourse.rows("train")
            for each in table["formulas"].combine_chunks().flatten().to_pylist()
        }
    )
    assert not any(form(item[0]["asked"][:-2]) in seen for item in tests["reversed"])


def test_the_ideal_learner_gives_the_answer_of_each_interchange(asked):
    discourse, tests = asked
    assert {split: len(pairs) for split, pairs in tests["interchanges"].items()} == {
        "train": 40,
        "validation": 20,
        "test": 20,
    }
    for pair in tests["interchanges"]["test"]:
        for text, value in ((pair["base"], pair["base_value"]), (pair["source"], pair["source_value"])):
            answer, rival = (
                math.exp(discourse.log_probability(f"{text} {pair[key]} ) .", ended=False))
                for key in ("answer", "rival")
            )
            assert (answer * math.exp(pair["offset"]) > rival) == (value == pair["base_value"])


def test_the_evaluation_tasks_pairs_against_the_parser():
    pairs = meaning_tests(Discourse("evaluation", DiscourseConfig(train_size=10)), size=40)["interchanges"]
    parts, copied = {split: set() for split in pairs}, []
    for split, pair in ((split, pair) for split, own in pairs.items() for pair in own):
        base, source = (pair[key].split()[:-1] for key in ("base", "source"))
        world = {name: value == "T" for name, value in zip(base[:6:2], base[1:6:2], strict=True)}
        own, other = base[7 : pair["base_word"] + 1], source[7 : pair["source_word"] + 1]
        exchanged = ["(", *other, *base[pair["base_word"] + 1 :]]
        values = [
            parse(" ".join(words)).evaluate(world) for words in (own, other, base[6:], exchanged, source[6:])
        ]
        wanted = pair["answer" if pair["base_value"] == pair["source_value"] else "rival"]
        assert values[:4] == [pair["base_value"], pair["source_value"], pair["answer"] == "T", wanted == "T"]
        copied.append(values[4] == (wanted == "T"))
        parts[split] |= {parse(" ".join(own)), parse(" ".join(other))}
    assert np.mean(copied) == 0.5 and not parts["test"] & (parts["train"] | parts["validation"])


def test_grounded_pairs_entail_a_symbol_and_its_negation():
    pairs = entailment_pairs(LogicConfig(symbols=50), size=6)
    assert [pair["count_prefers"] == 0.5 for pair in pairs] == [False] * 6 + [True] * 6
    for pair in pairs:
        (true, symbol), (false, same) = (
            pair[key].split(" <sep> ") for key in ("entails_true", "entails_false")
        )
        assert symbol == same and sorted(true.split()) == sorted(false.split())
        assert sum(a != b for a, b in zip(true.split(), false.split(), strict=True)) == 2
        assert (
            entails(true, symbol)
            and entails(false, f"~{symbol}")
            and satisfiable(true)
            and satisfiable(false)
        )
    assert entailment_pairs(LogicConfig(connectives={"NAND": {}})) == []

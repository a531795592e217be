import json
import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

from formsense.logic_corpora import CONSTRAINTS, LogicError, is_well_formed, parse, score, stats

ORIGINAL = "( Symbol_3 &2 ~ ( Symbol_9 ) ) <grounding> Symbol_9 False Symbol_3 True"


@pytest.mark.parametrize(
    "text",
    [
        *("", "( sym1 )", "sym1 &1 sym2", "~1 sym1", "( sym1 & sym2 )", "(sym1 &1 sym2)", "sym0", "p", "T"),
        *("( sym1 &1 sym2 &1 sym3 )", "( sym1 ~1 sym2 )", "sym1 sym1", "~1 ( sym1", "sym1 <eos>", "S"),
        *("( sym1 &1 Symbol_2 )", "sym1 <sep>", "sym1 <sep> sym1 T sym1 T", "sym1 <sep> sym1 True"),
    ],
)
def test_the_judge_is_strict(text):
    assert not is_well_formed(text)


def reduces(text):
    """The grammar as rewriting rules, run backwards."""
    count = 1
    while count:
        text, count = re.subn(r"sym\d|\( S [&|]\d S \)|~\d \( S \)", "S", text)
    return text == "S"


@given(st.data())
def test_the_grammar_agrees_with_rewriting_on_damaged_sentences(built, rows, data):
    tokens = data.draw(st.sampled_from(rows(built, "syntactic")))["text"].split()
    tokens = [re.sub(r"sym\d+", "sym1", token) for token in tokens]
    at = data.draw(st.integers(0, len(tokens)))
    patch = data.draw(st.lists(st.sampled_from(["(", ")", "&1", "|2", "~3", "sym2", "T"]), max_size=2))
    tokens[at : at + data.draw(st.integers(0, 2))] = patch
    assert is_well_formed(" ".join(tokens)) == reduces(" ".join(tokens))


@given(st.lists(st.text() | st.sampled_from(["<sep>", "sym1 <sep> T", "<grounding> Symbol_"])), st.booleans())
def test_garbage_is_counted_and_never_raises(samples, grounded):
    assert score(samples, grounded=grounded).total == len(samples)


def test_counts_worked_by_hand():
    samples = [
        "( sym1 |1 sym2 ) <sep> sym2 T sym1 F",
        "( sym1 &1 sym2 ) <sep> sym2 T sym1 F",  # false
        "( sym1 &1 ~1 ( sym1 ) ) <sep> sym1 T",  # a contradiction
        "( sym1 |1 sym2 ) <sep> sym2 T",  # sym1 has no value
        "sym1 <sep> sym1 T sym2 T",  # sym2 is not in the sentence
        "sym1",
        "( sym1 <sep> sym1 T",
        "",
    ]
    found = score(samples)
    assert (found.total, found.well_formed, found.satisfiable, found.assigned, found.true) == (8, 6, 5, 3, 1)
    assert (found.well_formed_share, found.satisfiable_share, found.true_share) == (6 / 8, 5 / 8, 1 / 8)
    assert found.malformed == (6, 7)
    plain = score(samples, grounded=False)
    assert (plain.well_formed, plain.true, plain.true_share) == (1, None, None)
    assert math.isnan(score([]).well_formed_share)
    with pytest.raises(LogicError, match="not one string"):
        score("sym1")


def test_the_original_studys_notation(tmp_path):
    assert score([ORIGINAL]).true == 1 and score([ORIGINAL.replace("False", "True")]).true == 0
    assert is_well_formed(ORIGINAL) and parse(ORIGINAL) == parse("Symbol_3 & ~Symbol_9")
    (tmp_path / "train.txt").write_text(ORIGINAL)
    found = stats(tmp_path)["train.txt"]
    assert (found.tokens, found.symbols, found.operators, found.distinct_symbols) == (13, 4, 2, 2)


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_an_untidy_file_measures_like_the_corpus_it_came_from(name, built, rows, tmp_path, run):
    file = tmp_path / "samples.txt"
    file.write_bytes(("\ufeff" + " \r\n\r\n".join(row["text"] for row in rows(built, name))).encode())
    corpus = stats(built)[name]
    assert stats(file) == {"samples.txt": replace(corpus, paper=None, test_overlap=None)}
    found = json.loads(run("score", file, "--json")[1])
    assert (found["total"], found["well_formed"], found["satisfiable_share"]) == (
        300,
        300,
        corpus.satisfiable,
    )
    assert found["true"] == (300 if name == "grounding" else None)


def test_faults_in_a_file_are_given_by_line(tmp_path, run):
    (file := tmp_path / "samples.txt").write_text("sym1\n\n( sym1 &1 sym2\n")
    assert run("score", file)[1].rstrip().endswith(": 3")
    with pytest.raises(LogicError, match=r"samples.txt, line 3: .*never closed"):
        stats(file)

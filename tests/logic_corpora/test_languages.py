"""Connectives that users define, and splits that hold something out."""

import itertools
import json
import re
import shlex
from collections import Counter

import pytest
from hypothesis import given, settings, strategies as st

from formsense.logic_corpora import (
    CONSTRAINTS,
    LogicConfig,
    LogicError,
    audit,
    build,
    is_well_formed,
    minimal_pairs,
    score,
    stats,
    verify,
)
from formsense.logic_corpora.language.formula import truth_table
from formsense.logic_corpora.language.smallest import Smallest
from formsense.logic_corpora.language.solvers import Deadline, Sat, synthesise

SIZES = {"train_size": 80, "validation_size": 10, "test_size": 10, "symbols": 30, "max_depth": 6}
SETTINGS = """\
train_size = 80
validation_size = 10
test_size = 10
symbols = 30
synonyms = 2

[connectives.xor]
table = "0 1 1 0"
synonyms = "3"

[connectives.NAND]

[connectives.BUT_NOT]
table = "0010"
"""
TABLES = [f"{n:0{width}b}" for width in (2, 4) for n in range(2**width)]


def manifest(root, name):
    return json.loads((root / name / "corpus.json").read_text())


def test_a_settings_file_gives_four_verified_corpora(tmp_path, run, rows, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(SETTINGS)
    assert (
        run("build", "--out", "c", "--config", "s.toml", "--workers", 2)[0] == 0
        and verify("c").problems == ()
    )
    about, texts = (
        manifest(tmp_path / "c", "grounding"),
        [r["text"] for r in rows(tmp_path / "c", "grounding")],
    )
    assert list(about["token_classes"]) == ["but_not", "nand", "xor", "symbol"]
    assert (
        about["token_classes"]["xor"] == ["XOR1", "XOR2", "XOR3"] and len(about["token_classes"]["nand"]) == 2
    )
    used = Counter(" ".join(texts).split())
    for name, counted in about["statistics"]["connectives"].items():
        assert all(used[token] for token in about["token_classes"][name])
        assert counted == {"arity": 2, "occurrences": sum(used[t] for t in about["token_classes"][name])}
    for language in ("s.toml", "c", tmp_path / "c/grounding", LogicConfig(**about["settings"])):
        assert score(texts, language=language).true_share == 1
    (tmp_path / "samples").write_text("\n".join(texts))
    assert (
        json.loads(run("score", "samples", "--language", "c", "--json")[1])["true"] == 80 > score(texts).true
    )

    command = re.search("^formsense-logic (build grounding.*)", (tmp_path / "c/README.md").read_text(), re.M)[
        1
    ]
    assert run(*shlex.split(command))[0] == 0 and manifest(tmp_path / "corpora", "grounding") == about


def test_tables_list_the_rows_from_false_to_true():
    config = LogicConfig(connectives={"IMPLIES": {}, "BUT": {"table": "0010"}, "ALWAYS": {"table": "11"}})
    for token, true_in in (("IMPLIES1", ["FF", "FT", "TT"]), ("BUT1", ["TF"])):
        for a, b in itertools.product("FT", repeat=2):
            text = f"( sym1 {token} sym2 ) <sep> sym1 {a} sym2 {b}"
            assert score([text], language=config).true == (a + b in true_in)
    assert score(["ALWAYS1 ( sym1 ) <sep> sym1 F"], language=config).true == 1
    for text in ("( sym1 &1 sym2 )", "BUT1 ( sym1 )", "( sym1 ALWAYS1 sym2 )", "( sym1 BUT sym2 )"):
        assert not is_well_formed(text, language=config)


@pytest.mark.parametrize("table", TABLES)
def test_both_engines_follow_every_table(table):
    names = "ab"[: len(table) // 2]
    with Sat([*names, f"[{table}]"], Deadline(10)) as solver:
        for values, result in zip(itertools.product([0, 1], repeat=len(names)), table, strict=True):
            world = dict(zip(names, values, strict=True))
            assert (
                truth_table((*names, f"[{table}]"), world, 1)
                == solver.satisfiable(world.items())
                == int(result)
            )


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(TABLES), min_size=1, max_size=3),
    st.lists(st.integers(0, 15), min_size=2, max_size=3),
    st.integers(0, 15),
)
def test_smallest_sentences_agree_with_exhaustive_search_and_z3(tables, columns, asked):
    language = LogicConfig(connectives={"ABC"[i]: {"table": t} for i, t in enumerate(tables)}).language
    sized = {1: [((v,), column) for v, column in enumerate(columns)]}
    for size in range(2, 6):
        parts = [(a,) for a in sized[size - 1]]
        parts += [p for n in range(1, size - 1) for p in itertools.product(sized[n], sized[size - 1 - n])]
        sized[size] = [
            (
                (*(item for part in operands for item in part[0]), each.sign),
                sum(
                    int(each.table[int("".join(str(x >> w & 1) for _, x in operands), 2)]) << w
                    for w in range(4)
                ),
            )
            for operands in parts
            for each in language.connectives
            if each.arity == len(operands)
        ]
    for goal in range(16):
        smallest = Smallest(columns, goal, 4, Deadline(10), language)
        numbered = Counter(map(smallest.sentence, range(min(smallest.count, 2_000))))
        expected = next(filter(None, ([s for s, x in level if x == goal] for level in sized.values())), [])
        assert numbered == Counter(expected) if expected else all(len(s) > 5 for s in numbered)
        if goal == asked:
            size = len(next(iter(numbered))) if numbered else 8
            assert synthesise(columns, goal, 4, size - 1, Deadline(10), language) is None
            if numbered:
                found = synthesise(columns, goal, 4, size, Deadline(10), language)
                assert truth_table(found, {f"sym{v + 1}": c for v, c in enumerate(columns)}, 15) == goal


def test_naming_the_usual_connectives_changes_no_row(small, built, tmp_path):
    spelled = {"not": {}, "OR": {"table": "0111"}, "AND": {"synonyms": 5}}
    config = LogicConfig(**small.model_dump() | {"connectives": spelled})
    build(tmp_path, config=config)
    assert all(
        manifest(tmp_path, n)["content_hash"] == manifest(built, n)["content_hash"] for n in CONSTRAINTS
    )
    assert len({config, LogicConfig(**config.model_dump()), small}) == 2
    assert LogicConfig().model_dump(exclude_defaults=True) == {}


def test_worlds_that_cannot_be_told_apart_are_redrawn(tmp_path, run):
    # Two variables give 12 situations of one target and two alternatives. AND and OR fit only the 5 where
    # neither alternative has every true variable of the target.
    config = LogicConfig(
        **SIZES | {"train_size": 2_000, "symbols": 50_000},
        targets=1,
        alternatives=2,
        max_variables=2,
        poisson_lambda=100,
        connectives={"AND": {}, "OR": {}},
    )
    found = stats(build(tmp_path, "informativity", config))["informativity"]
    assert found.worlds_redrawn == pytest.approx(7 / 12, abs=0.03)
    assert found.unused_connectives == ("or",)
    shown = run("stats", tmp_path, "--no-audit")[1]
    assert "never in train: OR" in shown and "redrawn" in shown
    assert "**never in `train`**" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize("names", [["IMPLIES"], ["XOR", "NOT"], ["AND", "OR"], ["NOR"], ["NOT"]])
def test_incomplete_and_one_sided_languages_pass_the_solvers(names, tmp_path):
    config = LogicConfig(**SIZES | {"symbols": 100}, connectives={name: {} for name in names})
    assert verify(build(tmp_path, config=config)).problems == ()


def has_not_over_or(formula):
    """Strip inner brackets one at a time, looking for the OR that stands alone inside a NOT."""
    while "(" in formula:
        if re.search(r"~ \( \( \w+ \| \w+ \) \)", formula):
            return True
        formula = re.sub(r"~ \( \w+ \)|\( \w+ [&|] \w+ \)", "x", formula, count=1)
    return False


@pytest.mark.parametrize(
    ("changes", "is_held_out"),
    [
        ({"hold_out_depth": 3}, lambda row: row["depth"] > 3),
        ({"hold_out_pairing": "not OVER or"}, lambda row: has_not_over_or(row["formula"])),
    ],
)
def test_only_test_has_the_held_out_kind(changes, is_held_out, tmp_path, rows):
    build(tmp_path, config=LogicConfig(**SIZES, **changes))
    for name, split in itertools.product(CONSTRAINTS, ("train", "validation", "test")):
        assert {is_held_out(row) for row in rows(tmp_path, name, split)} == {split == "test"}
    assert verify(tmp_path).ok and "`test` is held out" in (tmp_path / "README.md").read_text()
    assert audit(tmp_path, "grounding")["grounding"]["test_overlap"] == 0
    pairs = minimal_pairs(tmp_path, "grounding", size=40)
    for pair, side in itertools.product(pairs, ("sentence_good", "sentence_bad")):
        formula = re.sub(r"(?<=[&|~])\d| <sep>.*", "", pair[side])
        assert not is_held_out(pair | {"formula": formula})
    assert len(pairs) == 80


def test_verify_notices_a_leak(copy):
    about = manifest(copy, "syntactic")
    about["settings"] |= {"hold_out_depth": 9}
    (copy / "syntactic/corpus.json").write_text(json.dumps(about))
    assert {(problem.split, problem.reason[:6]) for problem in verify(copy / "syntactic").problems} >= {
        ("train", "is one"),
        ("test", "is not"),
    }


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("syntactic", {"hold_out_depth": 6}, "no sentence is of that kind"),
        ("grounding", {"hold_out_depth": 2, "gamma": 1}, "no sentence is of another kind"),
        ("syntactic", {"hold_out_depth": 5, "gamma": 0.2}, "1 in .* sentences is of that kind"),
        ("syntactic", {"hold_out_pairing": "NOT over OR", "max_depth": 2}, "no sentence"),
        ("informativity", {"hold_out_pairing": "NOT over NOT"}, "only 0 distinct"),
        ("informativity", {"hold_out_depth": 1}, "only 30 distinct"),
        (
            "informativity",
            {"targets": 3, "alternatives": 1, "max_variables": 2, "connectives": {"XOR": {}}},
            "no sentence of XOR",
        ),
        (
            "grounding",
            {"gamma": 1, "max_depth": 2, "symbols": 1, "connectives": {"XOR": {}}},
            "no satisfiable",
        ),
    ],
)
def test_impossible_requests_are_refused(name, changes, message, tmp_path):
    with pytest.raises(LogicError, match=message):
        build(tmp_path, name, LogicConfig(**SIZES | changes))
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('connectives = ["XOR"]', "such as [connectives.XOR]"),
        ("[connectives]", "1 to 20 tables"),
        ('[connectives]\nXOR = "0110"', "write [connectives.XOR]"),
        ("[connectives.FOO]", "connectives.FOO needs a table"),
        ("[connectives.FOO]\ntable = 1110", "in quotes"),
        ('[connectives.FOO]\ntable = "011"', "4 or 2 binary digits"),
        ('[connectives.IMPLIES]\ntable = "1011"', 'IMPLIES is "1101"'),
        ("[connectives.XOR]\nsynonyms = 0", "connectives.XOR.synonyms must be"),
        ("[connectives.XOR]\nseed = 1", "Write seed above"),
        ('[connectives.X1]\ntable = "01"', "cannot be a name"),
        ('[connectives.Symbol]\ntable = "01"', "cannot be a name"),
        ("[connectives.XOR]\n[connectives.xor]", "twice"),
        ("hold_out_depth = 0", "hold_out_depth must be a whole number from 1"),
        ("hold_out_pairing = true", "must name two connectives"),
        ('hold_out_pairing = "NOT OR"', "must name two connectives"),
        ('hold_out_pairing = "NOT over XOR"', "connectives are AND, OR, NOT"),
    ],
)
def test_mistakes_in_the_settings_are_named(content, message, tmp_path, run):
    (tmp_path / "s.toml").write_text(content)
    code, _, err = run("build", "--out", tmp_path / "o", "--config", tmp_path / "s.toml")
    assert (code, err.count("\n")) == (2, 1) and "s.toml: " in err and message in err

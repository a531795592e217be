import copy
import itertools
import pickle
import random

import pytest
from hypothesis import given, strategies as st

from formsense.logic_corpora import Formula, LogicError, entails, is_well_formed, parse, satisfiable
from formsense.logic_corpora.language.solvers import Deadline, Sat

# Each operator with a Python expression of the same meaning, so that Python is the judge.
PYTHON = {
    "&": "({} and {})",
    "|": "({} or {})",
    "->": "({} <= {})",
    "<->": "({} == {})",
    "xor": "({} != {})",
}
pairs = st.recursive(
    st.sampled_from([("p", "p"), ("q", "q"), ("v", "v"), ("true", "True"), ("false", "False")]),
    lambda part: (
        part.map(lambda a: (f"~{a[0]}", f"(not {a[1]})"))
        | st.builds(
            lambda a, sign, b: (f"({a[0]} {sign} {b[0]})", PYTHON[sign].format(a[1], b[1])),
            part,
            st.sampled_from(list(PYTHON)),
            part,
        )
    ),
    max_leaves=12,
)
WORLDS = [dict(zip("pqv", values, strict=True)) for values in itertools.product([False, True], repeat=3)]


@given(pairs, pairs)
def test_table_and_sat_solver_agree_with_python(first, second):
    formula = parse(first[0])
    truth, other = ([eval(pair[1], {}, world) for world in WORLDS] for pair in (first, second))
    assert [formula.evaluate(world) for world in WORLDS] == truth
    with Sat(formula.postfix, Deadline(10)) as solver:
        assert [solver.satisfiable(world.items()) for world in WORLDS] == truth
    assert satisfiable(formula) == any(truth)
    assert entails(formula, second[0]) == all(a <= b for a, b in zip(truth, other, strict=True))


PIECES = [
    "p",
    "q'",
    "v",
    "é",
    "sym1",
    " ",
    "(",
    ")",
    "[",
    "]",
    "~",
    "~2",
    "-",
    "&",
    "&3",
    "|",
    ">",
    "->",
    "<->",
]
PIECES += [" not ", " AND ", " xor ", "⊤", "false", "\\", "\\lor ", "<sep>", " T", "^", "1", "\n"]
soup = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


@given(
    st.lists(st.one_of(st.text(max_size=8), soup, pairs.map(lambda pair: pair[0])), min_size=5, max_size=5)
)
def test_any_text_survives_printing_or_gets_our_error(texts):
    for text in texts:
        try:
            formula = parse(text)
        except LogicError as error:
            assert "position" in str(error)
        else:
            assert parse(str(formula)) == eval(repr(formula)) == formula


@pytest.mark.parametrize(
    "text",
    [
        *("¬p ∧ q", "!p && q", "not p and q", "NOT p AND q", "~p&q", "-p /\\ q", r"\neg p \land q"),
        *("( ~3 ( p ) &5 q )", "[~{p}] & q", "\ufeff~p\t&\u00a0q \r\n"),
    ],
)
def test_notations_give_the_same_formula(text):
    assert parse(text) == parse("~p & q") == Formula(("p", "~", "q", "&"))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("a | b & c", "a | (b & c)"),
        ("a v v", "a | v"),
        ("a > b => c", "a -> (b -> c)"),
        ("a ↔ b → c | d", "a <-> (b -> (c | d))"),
        ("a | b xor c & d", "a | (b xor (c & d))"),
        ("a & b & c", "(a & b) & c"),
        ("nothing or android", "(nothing) | (android)"),
    ],
)
def test_precedence(text, meant):
    assert parse(text) == parse(meant)


def test_not_binds_tighter_than_and():
    assert parse("~(a) & b").evaluate({"a": False, "b": False}) is False


def test_size_depth_and_variables():
    formula = parse("(q & p) -> ~q")
    assert (formula.size, formula.depth, formula.variables) == (6, 3, ("q", "p"))
    with pytest.raises(LogicError, match="give p"):
        formula.evaluate({"q": True})


@pytest.mark.parametrize(
    ("text", "position"),
    [
        *(("a ~", 3), ("( a & )", 7), ("a b", 3), ("", 1), ("a &", 4), ("(a & b", 1), ("a)", 2), ("(a]", 3)),
        *(("a ^ b", 3), ("a & b <sep> a T", 7), ("a <- b", 3)),
    ],
)
def test_errors_give_the_position(text, position):
    with pytest.raises(LogicError, match=f"position {position} "):
        parse(text)


def test_entailment_by_hand():
    assert entails(["p -> q", "p"], "q") and entails(["p -> q", "~q"], "~p")
    assert not entails(["p -> q", "q"], "p")
    assert entails("p & ~p", "z") and entails([], "z | ~z") and not entails([], "z")


@pytest.mark.parametrize(
    "text",
    [
        " & ".join(f"x{i}" for i in range(5_000)),
        " -> ".join(f"x{i}" for i in range(5_000)),
        "~" * 19_999 + "x",
        "( " * 4_999 + "sym1" + " &1 sym2 )" * 4_999,
    ],
    ids=["conjuncts", "implications", "negations", "strict"],
)
def test_deep_formulas_just_work(text):
    formula = parse(text)
    for again in (parse(str(formula)), pickle.loads(pickle.dumps(formula)), copy.deepcopy(formula)):
        assert again == formula and hash(again) == hash(formula) and again.depth >= 5_000
    assert repr(formula).startswith("parse(")
    assert satisfiable(formula) and entails(formula, formula) and not entails(formula, "y")
    assert is_well_formed(text) == text.startswith("(")


def test_fifty_variables():
    links = [f"x{i} -> x{i + 1}" for i in range(49)]
    random.Random(0).shuffle(links)
    assert entails(links, "x0 -> x49") and not entails(links[1:], "x0 -> x49")


@pytest.mark.parametrize(
    "text",
    [
        "a" * 1_000_001,
        "(" * 20_001 + "a" + ")" * 20_001,
        "~" * 20_000 + "a",
        "|".join("(" + "&".join(f"x{i}_{j}" for j in range(150)) + ")" for i in range(150)),
    ],
    ids=["length", "brackets", "depth", "variables"],
)
def test_limits(text):
    with pytest.raises(LogicError, match="limit") as refusal:
        parse(text)
    assert len(str(refusal.value)) < 200


def test_a_hard_formula_stops_at_the_time_limit():
    holes, pigeons = range(13), range(14)
    clauses = ["(" + "|".join(f"p{p}_{h}" for h in holes) + ")" for p in pigeons]
    clauses += [f"~(p{p}_{h} & p{q}_{h})" for h in holes for p, q in itertools.combinations(pigeons, 2)]
    with pytest.raises(LogicError, match="time limit"):
        satisfiable("&".join(clauses), timeout=0.05)

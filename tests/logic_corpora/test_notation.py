"""Formulas as other programs print them, judged by those programs."""

import itertools

import pytest
import sympy
import z3
from hypothesis import given, strategies as st

from formsense.logic_corpora import LogicError, entails, parse, satisfiable

NAMES = ["a", "p_1", "b"]
WORLDS = [dict(zip(NAMES, values, strict=True)) for values in itertools.product([False, True], repeat=3)]


@st.composite
def trees(draw, leaves, functions, depth=3):
    if not depth or draw(st.integers(0, 3)) == 0:
        return draw(st.sampled_from(leaves))
    function, arity = draw(st.sampled_from(functions))
    return function(*(draw(trees(leaves, functions, depth - 1)) for _ in range(arity)))


SYMPY = [(sympy.Not, 1), (sympy.And, 3), (sympy.Or, 2), (sympy.Implies, 2), (sympy.Equivalent, 2)]
Z3 = [(z3.Not, 1), (z3.And, 3), (z3.Or, 2), (z3.Implies, 2), (z3.Xor, 2), (z3.If, 3)]
Z3 += [(lambda a, b: a == b, 2), (lambda a, b: a != b, 2)]


@given(trees(sympy.symbols(NAMES), SYMPY), st.sampled_from([str, sympy.latex]))
def test_what_sympy_prints(expression, printer):
    formula = parse(printer(expression))
    assert [formula.evaluate(world) for world in WORLDS] == [bool(expression.subs(world)) for world in WORLDS]


@given(trees([*z3.Bools(NAMES), z3.BoolVal(True)], Z3))
def test_what_z3_prints(expression):
    formula = parse(str(expression))
    for world in WORLDS:
        values = [(z3.Bool(name), z3.BoolVal(value)) for name, value in world.items()]
        assert formula.evaluate(world) == z3.is_true(z3.simplify(z3.substitute(expression, *values)))


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("a >> b", "a -> b"),
        ("(a & b) >> ~c", "a & b -> ~c"),
        ("Nand(a, b, c) | Nor(a, b)", "~(a & b & c) | ~(a | b)"),
        ("ITE(a, b, c)", "a & b | ~a & c"),
        ("a and(b or c)", "a & (b | c)"),
        (r"$\neg a \wedge \left(b \vee c\right)$", "~a & (b | c)"),
        (r"a\,\veebar p_{12}", "a xor p_12"),
        (r"\varphi \to \Psi_{1} \lor \lambda", "φ -> Ψ_1 | λ"),
        ("a & 1 | 0", "a & true | false"),
        ("a &1 b'", "a & b'"),
    ],
)
def test_other_spellings(text, plain):
    assert parse(text) == parse(plain)


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("a & b >> c", 7),
        ("a == b | c", 8),
        ("a >> b >> c", 8),
        ("Equivalent(a, b, c)", 16),
        ("Implies(a)", 10),
        ("(a, b)", 3),
        ("And(a,)", 7),
        ("ForAll(x, a)", 7),
        (r"a \wedge \frac", 10),
        ("a & 2", 5),
        ("(and a b)", 2),
    ],
)
def test_what_stays_unread_is_refused_with_its_position(text, position):
    with pytest.raises(LogicError, match=f"At position {position} "):
        parse(text)


def test_nested_conditions_cannot_fill_memory():
    with pytest.raises(LogicError, match="passes the limit"):
        parse("If(" * 40 + "a" + ", b, c)" * 40)


def test_a_prime_beside_its_bare_variable_is_refused():
    for call in (lambda: satisfiable("A * A'"), lambda: parse("A'' + A'"), lambda: entails(["A", "B"], "A'")):
        with pytest.raises(LogicError, match="can be read two ways"):
            call()


@pytest.mark.parametrize("letter", ["phi", "epsilon", "theta", "sigma"])
def test_the_two_forms_of_a_greek_letter_are_two_variables(letter):
    assert satisfiable(rf"\{letter} \land \neg \var{letter}")
    assert not satisfiable(rf"\{letter} \land \neg \{letter}")

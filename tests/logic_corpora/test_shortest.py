import itertools
from collections import Counter

import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import chisquare

from formsense.logic_corpora import LogicError, parse, shortest
from formsense.logic_corpora.language.shortest import columns_of
from formsense.logic_corpora.language.smallest import Smallest
from formsense.logic_corpora.language.solvers import Deadline


def cube(variables):
    return list(itertools.product([False, True], repeat=variables))


def separates(formula, targets, alternatives):
    values = [
        formula.evaluate({f"sym{v + 1}": x for v, x in enumerate(w)}) for w in [*targets, *alternatives]
    ]
    return values == [True] * len(targets) + [False] * len(alternatives)


@pytest.mark.parametrize("method", ["dynamic", "z3"])
def test_worked_by_hand(method):
    found = shortest(targets=[(True, False)], alternatives=[(False, False), (True, True)], method=method)
    assert found in (parse("sym1 & ~sym2"), parse("~sym2 & sym1"))
    assert shortest([(0, 1), (1, 0)], [(0, 0), (1, 1)], method=method).size == 8  # (a | b) & ~(a & b)
    assert shortest([(True,), (False,)], [], method=method).size == 4  # a | ~a


@settings(max_examples=30)
@given(st.lists(st.sampled_from(cube(4)), min_size=2, max_size=6, unique=True), st.integers(1, 3))
def test_dynamic_programming_and_z3_agree(worlds, cut):
    targets, alternatives = worlds[:cut], worlds[cut:]
    dynamic, z3 = (shortest(targets, alternatives, method=method) for method in ("dynamic", "z3"))
    assert dynamic.size == z3.size
    assert separates(dynamic, targets, alternatives) and separates(z3, targets, alternatives)


def test_the_numbered_sentences_are_exactly_those_of_an_exhaustive_search():
    columns = columns_of([(1, 0, 0), (0, 1, 1), (1, 1, 0), (0, 0, 1), (0, 1, 0)])
    sized = {1: [((v,), column) for v, column in enumerate(columns)]}
    for size in range(2, 9):
        sized[size] = [((*a, "~"), x ^ 31) for a, x in sized[size - 1]]
        for left in range(1, size - 1):
            for (a, x), (b, y) in itertools.product(sized[left], sized[size - 1 - left]):
                sized[size] += [((*a, *b, "&"), x & y), ((*a, *b, "|"), x | y)]
    reached = set()
    for sentences in sized.values():
        for goal in {table for _, table in sentences} - reached:
            smallest = Smallest(columns, goal, 5, Deadline(10))
            numbered = Counter(map(smallest.sentence, range(smallest.count)))
            assert numbered == Counter(sentence for sentence, table in sentences if table == goal)
            reached.add(goal)
    assert len(reached) > 25


def test_a_seed_draws_uniformly():
    xor = [(0, 1), (1, 0)], [(0, 0), (1, 1)]
    drawn = Counter(shortest(*xor, seed=seed) for seed in range(800))
    assert len(drawn) == 8  # (a | b) & ~(a & b), with each of three operators either way round
    assert chisquare(list(drawn.values())).pvalue > 0.001


@pytest.mark.parametrize("variables", [4, 6], ids=["16 worlds, dynamic", "64 worlds, z3"])
def test_many_worlds(variables):
    targets = [w for w in cube(variables) if (w[0] and not w[3]) or (w[1] and w[2])]
    alternatives = [w for w in cube(variables) if w not in targets]
    found = shortest(targets, alternatives)
    assert found.size == 8 and separates(found, targets, alternatives)


@pytest.mark.parametrize(
    ("targets", "alternatives", "options", "message"),
    [
        ([(1, 0)], [(True, False)], {}, "both a target and an alternative"),
        ([(1, 0)], [(1,)], {}, "same number"),
        ([], [], {}, "between 1 and"),
        ([True, False], [], {}, "list of worlds"),
        (["TF"], [(1, 1)], {}, r"targets\[0\]"),
        ([(1,) * 257], [], {}, "1 to 256"),
        (itertools.product([0, 1], repeat=60), [], {}, "limit of 1,024"),
        ([(1,)], [(0,)], {"method": "fast"}, "auto, dynamic, z3"),
        ([(1,)], [(0,)], {"timeout": 0}, "positive"),
        (cube(5), [], {"method": "dynamic"}, "at most 16"),
        *(
            (*([w for w in cube(n) if sum(w) % 2 == odd] for odd in (0, 1)), {"timeout": 0.05}, "time limit")
            for n in (4, 5)
        ),
    ],
)
def test_refusals(targets, alternatives, options, message):
    with pytest.raises(LogicError, match=message):
        shortest(targets, alternatives, **options)

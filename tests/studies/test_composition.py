"""The test of composition: what its items guarantee, and how the shallow learners and the ideal one score."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from formsense.logic_corpora import Discourse, DiscourseConfig, parse
from formsense.studies.builtin.discourse.design import MeasureSettings, build
from formsense.studies.builtin.discourse.measures.reversals import distant_scores, measure, twins_score
from formsense.studies.builtin.discourse.scorers import IDEAL, SCORERS, SHALLOW, questions
from formsense.studies.records.run import Run

CONFIG = DiscourseConfig(
    train_size=2000, validation_size=1, test_size=1, max_depth=5, synonyms=2, gamma=0.7, sentences=16
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpora") / "truthful-0" / "truthful"
    corpus.mkdir(parents=True)
    build(corpus, "truthful", CONFIG)
    return Run(None, corpus, 0, MeasureSettings(), CONFIG)


@pytest.fixture(scope="module", params=["5", "6"])
def distant(run, request):
    return questions(run, "distant")[request.param]


@pytest.fixture(scope="module", params=["5", "6"])
def twins(run, request):
    return questions(run, "twins")[request.param]


def truths(items):
    return np.array([[each["true"] for each in item] for item in items])


def world_of(question):
    return {re.search(r"sym\d", each)[0]: "~" not in each for each in question["given"].split(".")[:-1]}


def tagged_ngrams(question, longest=9):
    world = world_of(question)
    words = ["^", *("NY"[world[each]] if each in world else each[0] for each in question["asked"].split())]
    return Counter(
        tuple(words[at : at + n]) for n in range(1, longest + 1) for at in range(len(words) - n + 1)
    )


def form(formula):
    """The depth, and the shape with each two operands in sorted order."""
    stack = []
    for item in parse(formula.removesuffix(".")).postfix:
        operands = sorted(stack.pop() for _ in range({"~": 1, "&": 2, "|": 2}.get(item, 0)))
        stack.append((1 + max((depth for depth, _ in operands), default=0), tuple(operands)))
    return stack[0]


def test_the_truth_values_against_the_parser(run):
    for kind in ("distant", "twins"):
        asked = [each for items in questions(run, kind).values() for item in items for each in item]
        assert all(parse(each["asked"][:-2]).evaluate(world_of(each)) == each["true"] for each in asked)


def test_the_true_worlds_have_the_same_tagged_ngrams_as_the_false_ones(distant):
    def are_alike(item, longest):
        bags = [tagged_ngrams(each, longest) for each in item]
        return bags[0] + bags[1] == bags[2] + bags[3]

    assert (truths(distant) == [True, True, False, False]).all()
    assert all(are_alike(item, 9) for item in distant)
    assert not all(are_alike(item, 10) for item in distant)


def test_neither_a_connective_nor_a_form_says_whether_the_two_symbols_agree(distant):
    def says_agree(item):
        return abs(sum(world_of(item[0]).values()) - sum(world_of(item[1]).values())) == 2

    by_connective = Counter((item[0]["connective"], says_agree(item)) for item in distant)
    assert by_connective == dict.fromkeys(product(["AND", "OR"], [False, True]), 32)
    assert set(Counter((form(item[0]["asked"]), says_agree(item)) for item in distant).values()) == {2}


def test_twins_differ_in_one_connective_and_hold_its_whole_table(twins):
    assert (truths(twins).reshape(-1, 2, 4).sum(2) == [1, 3]).all()
    for item in twins:
        words = [each["asked"].split() for each in item[::4]]
        assert [(a[0], b[0]) for a, b in zip(*words, strict=True) if a[0] != b[0]] == [("&", "|")]
        bags = [tagged_ngrams(each) for each in item]
        assert bags[0] + bags[3] == bags[1] + bags[2] and bags[4] + bags[7] == bags[5] + bags[6]
        assert len({each["polarity"] for each in item}) <= 2


def test_each_test_has_32_unseen_forms_with_as_many_items_each(run):
    said = next(Discourse("truthful", CONFIG).rows("train"))["formulas"].combine_chunks().flatten()
    seen = {form(each) for each in said.unique().to_pylist() if each.count(" ") > 15}
    for kind, each_form in (("distant", 4), ("twins", 2)):
        for depth, items in questions(run, kind).items():
            forms = Counter(form(item[0]["asked"]) for item in items)
            assert list(forms.values()) == [each_form] * 32
            assert {each[0] for each in forms} == {int(depth)} and seen and not forms.keys() & seen


def test_no_shallow_learner_beats_chance_and_the_ideal_one_is_perfect(run):
    scores = {
        (scorer.name, each.group, each.metric): each.value
        for scorer in SCORERS
        if scorer.name in SHALLOW or scorer is IDEAL
        for each in measure(run._replace(scorer=scorer))
    }
    assert [scores["ideal", "all", name] for name in ("reversed", "distant", "twins", "composed")] == [1] * 4
    for group in ("depth=5", "depth=6"):
        assert max(scores[name, group, "composed"] for name in SHALLOW) == 0.5
        assert max(scores[name, group, "twins"] for name in SHALLOW if name != "skip_grams") == 0.5
        assert {scores[name, group, "composed"] for name in ("parts", "under_and", "under_or")} == {0.5}
        for name in ("polarity", "weighted", "memory", "tagged"):
            assert scores[name, group, "distant"] == 0.5
    # The learners are no straw men: each passes an easier test.
    assert scores["tagged", "depth=4", "reversed"] > 0.7 and scores["joined", "all", "distant"] > 0.7
    assert scores["skip_grams", "all", "twins"] > 0.6
    assert scores["under_and", "all", "distant"] == scores["under_or", "all", "distant"] == 1


def test_no_weights_for_ngrams_or_true_parts_pass(run):
    distant, twins = (questions(run, kind)["5"][:20] for kind in ("distant", "twins"))
    asked = [each for item in distant + twins for each in item]
    bags = [tagged_ngrams(each) for each in asked]
    ngrams = sorted(set().union(*bags))
    numbers = st.floats(-3, 3)

    @settings(max_examples=20, deadline=None, derandomize=True)
    @given(st.integers(0, 1000), st.sampled_from([np.tanh, np.exp, np.cbrt, np.negative]), numbers, numbers)
    def check(seed, bend, under_and, under_or):
        weights = dict(zip(ngrams, np.random.default_rng(seed).normal(0, 0.05, len(ngrams)), strict=True))
        sums = np.array([sum(weights[each] * count for each, count in bag.items()) for bag in bags])
        assert distant_scores(bend(sums[:80]).reshape(-1, 4)) == {"distant": 0.5, "distant_whole": 0}
        parts = [each["parts"] * (under_and if each["connective"] == "AND" else under_or) for each in asked]
        assert twins_score((sums + parts)[80:], truths(twins)) <= 0.5

    check()


def test_the_scores_on_hand_worked_items():
    probabilities = [[0.4, 0.2, 0.3, 0.1], [0.4, 0.3, 0.2, 0.1], [0.4, 0.2, 0.2, 0.1], [0.1, 0.1, 0.1, 0.1]]
    assert distant_scores(np.log(probabilities)) == {"distant": 3.125 / 4, "distant_whole": 0.25}
    tables = np.array([[False, False, False, True], [False, True, True, True]])
    for probabilities, score in (
        ([[0.1, 0.2, 0.25, 0.6], [0.1, 0.6, 0.7, 0.9]], 1),
        ([[0.1, 0.2, 0.25, 0.6], [0.1, 0.5, 0.7, 0.9]], 0.5),  # a lead of 0.4 is under half of 0.9
        ([[0.2, 0.2, 0.2, 0.2], [0.1, 0.2, 0.8, 0.9]], 0),
    ):
        assert twins_score(np.log(probabilities), tables) == score

"""The test of composition: what its items guarantee, and how the shallow learners and the ideal one score."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from formsense.logic_corpora import Discourse, DiscourseConfig, parse
from formsense.studies.builtin.discourse.design import MeasureSettings, build
from formsense.studies.builtin.discourse.measures.reversals import distant_scores, measure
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
def items(run, request):
    return questions(run, "distant")[request.param]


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


def test_the_truth_values_against_the_parser(items):
    for item in items:
        truths = [parse(each["asked"][:-2]).evaluate(world_of(each)) for each in item]
        assert truths == [True, True, False, False] + [item[4]["connective"] == "OR"] * 4
        assert truths == [each["true"] for each in item]
        words = [each["asked"].split() for each in item[::4]]
        assert [{a[0], b[0]} for a, b in zip(*words, strict=True) if a != b] == [{"&", "|"}]


def test_the_true_worlds_have_the_same_tagged_ngrams_as_the_false_ones(items):
    def are_alike(item, longest):
        bags = [tagged_ngrams(each, longest) for each in item]
        return bags[0] + bags[1] == bags[2] + bags[3] and bags[4] + bags[5] == bags[6] + bags[7]

    assert all(are_alike(item, 9) for item in items)
    assert not all(are_alike(item, 10) for item in items)


def test_there_are_33_unseen_forms_with_and_and_or_twice_each(run):
    said = next(Discourse("truthful", CONFIG).rows("train"))["formulas"].combine_chunks().flatten()
    seen = {form(each) for each in said.unique().to_pylist() if each.count(" ") > 20}
    for depth, items in questions(run, "distant").items():
        counts = Counter((form(item[0]["asked"]), item[0]["connective"]) for item in items)
        forms = {each for each, _ in counts}
        assert len(forms) == 33 and counts == dict.fromkeys(product(forms, ["AND", "OR"]), 2)
        assert {each[0] for each in forms} == {int(depth)} and seen and not forms & seen


def test_every_shallow_learner_is_at_chance_and_the_ideal_one_is_perfect(run):
    scores = {
        (scorer.name, each.group, each.metric): each.value
        for scorer in SCORERS
        if scorer.name in SHALLOW or scorer is IDEAL
        for each in measure(run._replace(scorer=scorer))
    }
    assert [scores["ideal", "all", name] for name in ("reversed", "distant", "twins", "composed")] == [1] * 4
    for name, group in product(SHALLOW, ["depth=5", "depth=6"]):
        assert 0.46 < scores[name, group, "composed"] <= 0.5
        assert scores[name, group, "twins"] == pytest.approx(0.5, abs=0.04)
    # The learners are no straw men: each passes an easier test.
    assert scores["tagged", "depth=4", "reversed"] > 0.7
    assert scores["under_and", "all", "distant"] == scores["under_or", "all", "distant"] == 1


def test_no_weights_for_ngrams_pass_however_their_sum_is_bent(items):
    bags = [tagged_ngrams(each) for item in items[:40] for each in item]
    ngrams = list(set().union(*bags))

    @settings(max_examples=10, deadline=None, derandomize=True)
    @given(st.integers(0, 1000), st.sampled_from([np.tanh, np.exp, np.cbrt, np.negative]))
    def check(seed, bend):
        weights = dict(zip(ngrams, np.random.default_rng(seed).normal(0, 0.05, len(ngrams)), strict=True))
        sums = np.array([sum(weights[each] * count for each, count in bag.items()) for bag in bags])
        assert distant_scores(bend(sums).reshape(-1, 8))["distant"] == 0.5

    check()


@pytest.mark.parametrize("weights", [(1.01, 1), (1, 1.01), (30, 1), (0.1, 2)])
def test_no_weight_for_either_connective_helps_a_count_of_true_parts(items, weights):
    by_connective = dict(zip(["AND", "OR"], weights, strict=True))
    counts = [[each["parts"] * by_connective[each["connective"]] / 4 for each in item] for item in items]
    assert distant_scores(np.array(counts))["composed"] == pytest.approx(0.5)


def test_the_scores_on_a_hand_worked_item():
    probabilities = [[0.4, 0.2, 0.3, 0.1, 0.5, 0.5, 0.5, 0.3]]
    # The formula gains 0.1, 0.3, -0.1 and 0.1, and its twin 0, 0.2, 0 and 0.2.
    assert distant_scores(np.log(probabilities)) == {"distant": 0.75, "twins": 0.5, "composed": 0.5}

"""What a report shows of single items, and how it writes its numbers and colours its conditions."""

import re
from decimal import Decimal

import pytest
from hypothesis import given, settings, strategies as st
from tests.made_up_results import made_up, said

from formsense.studies.report.assets import Assets
from formsense.studies.report.colours import colours, one_page
from formsense.studies.report.items.marks import MOST_TOKENS, differences, kind_of_error
from formsense.studies.report.scores import groups_of
from formsense.studies.report.text import adding_up


def marked(tokens):
    return " ".join(token.text.upper() if token.differs else token.text for token in tokens)


def test_only_the_tokens_that_differ_are_marked():
    target, output = differences("is the dog that can swim happy", "can the dog that swim is happy")
    assert (marked(target), marked(output)) == (
        "IS the dog that CAN swim happy",
        "CAN the dog that swim IS happy",
    )


def test_a_long_row_keeps_its_first_difference():
    words = [f"w{place}" for place in range(5000)]
    target, _ = differences(" ".join(words), " ".join(words[:4000] + words[4001:]))
    assert len(target) == MOST_TOKENS + 2 and [each.text for each in target if each.differs] == ["w4000"]


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("a b", "too short"),
        ("a b c c", "too long"),
        ("c b a", "another order"),
        ("a x c", "one wrong"),
        ("x x c", "several"),
    ],
)
def test_kinds_of_error(output, kind):
    row = {"target": "a b c", "output": output, "rival_copy": 0}
    assert kind in kind_of_error(row) and kind_of_error(row | {"rival_copy": 1}) == "follow “copy”"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_two_means_differ_by_their_gap_as_printed(one, other):
    a, b = one / 1000, other / 1000
    form = adding_up(".1f", a, b)
    assert Decimal(format(a, form)) - Decimal(format(b, form)) == Decimal(format(a - b, form))


def test_a_condition_keeps_its_colour_whatever_its_place():
    with one_page():
        first = colours(["nested", "crossed"])
        second = colours(["new", "crossed", "nested"])
    assert first.items() <= second.items() and len(set(second.values())) == 3


def test_a_page_that_is_too_large_links_to_its_largest_files():
    assets = Assets()
    links = [assets.add(f"figures/{size}", ".csv", "x" * size) for size in (10, 2_000_000, 3_000_000)]
    page = assets.slimmed("".join(f'<a href="{link.uri}">' for link in links))
    assert len(page) < 5_000_000 and re.findall('href="(figures.*?)"', page) == ["figures/3000000.csv"]


def test_a_rare_group_stays_in_its_own_set_and_is_not_hidden_by_a_ceiling(tmp_path):
    (tmp_path / "g.py").write_text(
        "def rows(rng, most=5):\n    while True:\n"
        "        yield {'source': ' '.join('a' * rng.integers(1, most)), 'target': 'b', 'groups': ['verb=a']}"
    )
    (tmp_path / "s.toml").write_text(
        'seeds = 2\ncorpus = { generator = "g.py:rows", train_size = 50 }\ntests.long.arguments.most = 9'
    )

    def rows_of(job):
        rare = {"verb=rare": 0.25, "test=long & verb=odd": 0.5} if job.seed else {}
        return [
            (None, group, "correct", value)
            for group, value in ({"all": 0.995, "test=long": 0.99} | rare).items()
        ]

    results = made_up(tmp_path / "out", tmp_path / "s.toml", rows_of, over="12 rows")
    (cell,) = results.cells
    by_set = {own[cell].test: groups_of(results, cell, own[cell]) for own in results.headlines.values()}
    assert by_set == {
        "test": {"all": "12 rows", "verb=rare": "12 rows, in 1 seed"},
        "long": {"test=long": "12 rows", "test=long & verb=odd": "12 rows, in 1 seed"},
    }
    assert "But of the group verb=rare, only 0.250 are right." in said(results).partition("\n")[0]

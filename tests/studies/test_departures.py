"""The table of settings that differ from a paper's."""

import pytest

from formsense.studies.builtin.attitude.study import STUDY as attitude
from formsense.studies.builtin.logic.study import STUDY as logic
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.report.pages import with_words


def departures(kind, preset=None, **overrides):
    (plan,) = make_plans([kind], preset, overrides)
    block, _ = with_words(find_study(kind)).paper.differences(plan)
    return {key if key != "–" else words: values for words, *values, key in block.rows}


def test_the_paper_column_holds_the_papers_own_settings():
    quick = departures("logic")
    assert quick["layers"] == ["2", "4"] and quick["train_size"] == ["50,000", "100,000"]
    assert quick["max_tokens"] == ["500", "30 (authors’ code)"]
    assert {quick[key][1] for key in ("pairs", "permutations", "test_size", "recipe")} == {"our addition"}
    assert departures("attitude")["embedding"] == ["64", "searched, 48 to 480"]


@pytest.mark.parametrize("study", [logic, attitude], ids=["logic", "attitude"])
def test_settings_are_described_in_words(study):
    own = {"logic": {"corpus.hold_out_depth": 4}, "attitude": {"corpus.task": "comprehension"}}[study.name]
    (plan,) = make_plans(
        [study.name], None, own | {"training.eval_rows": False, "training.attention_gain": 2}
    )
    rows = with_words(study).paper.differences(plan)[0].rows
    assert len(rows) > 15 and all(row[0][0].isupper() and "_" not in row[0] for row in rows)
    assert "none" not in {row[1] for row in rows}


def test_a_sweep_of_ours_does_not_change_what_the_paper_did():
    swept = departures("logic", **{"training.learning_rate": [1e-3, 3e-3]})
    assert swept["learning_rate"] == ["0.001; 0.003", "5e-05"] and swept["train_size"][1] == "100,000"


@pytest.mark.parametrize(
    ("kind", "preset", "departs"),
    [
        ("logic", "paper", {"max_tokens"}),
        ("logic", "paper-size", {"max_tokens"}),
        ("attitude", "paper", set()),
    ],
)
def test_the_paper_presets_depart_only_where_the_docs_say(kind, preset, departs):
    rows = departures(kind, preset)
    assert {
        key for key, (_, theirs) in rows.items() if theirs not in ("our addition", "not stated")
    } == departs

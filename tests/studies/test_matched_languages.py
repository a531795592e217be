"""Grammars and transforms as a study's corpus, and the ideal learner beside its models."""

import math
from collections import defaultdict

import numpy as np
import pytest

from formsense.studies import read_grammar, run_study
from formsense.studies.builtin.custom.materials import MeasureSettings, pairs_of
from formsense.studies.contrasts.selection import matches
from formsense.studies.planning.plans import make_drafts, make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.sources.extra_fields import as_dict
from formsense.studies.sources.settings import CorpusSettings
from formsense.studies.sources.tally import Tally
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

GRAMMAR = "1\tS\tNP VP\t1\n3\tNP\tdogs\n2\tNP\tcats\n2\tNP\told NP\t2\n1\tVP\tsleep\n1\tVP\tsee NP\t2\n"
CODE = """
import math
from formsense.studies import read_grammar

def rows(rng):
    grammar = read_grammar("mine.gr")
    while True:
        row = grammar.sample(rng)
        yield row | {"log_probability": grammar.log_probability(row["text"])}

def letters(rng):
    while True:
        text = " ".join("abcdefg"[: rng.integers(6, 8)])
        yield {"text": text, "region": "b", "candidates": [text.replace("b", "x")]}

def coins(rng, claimed=None):
    while True:
        side = int(rng.random() < 0.25)
        score = math.log([0.75, 0.25][side]) if claimed is None else rng.choice(claimed)
        yield {"source": "toss", "target": side, "log_probability": score}

def verb_first(row, rng):
    _, subject, (_, verb, *_) = row["tree"]
    if verb == "see":
        return {"text": " ".join([verb, *row["text"].replace("see", "").split()])}

def backwards(row, rng):
    return row | {"text": row["text"][::-1]}

def nothing(row, rng):
    return None

def broken(row, rng):
    return row["text"]

def pairs(rng):
    while True:
        yield {"sentence_good": "old dogs sleep", "sentence_bad": "old sleep sleep"}
"""
SMALL = {"train_size": 200, "validation_size": 50, "test_size": 50}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.gr").write_text(GRAMMAR)
    (tmp_path / "mine.py").write_text(CODE)
    (tmp_path / "mine.txt").write_text("".join(f"a b {n}\n" for n in range(400)))


def corpus(**settings):
    tally = Tally(CorpusSettings(**SMALL | settings))
    rows = defaultdict(list)
    for split, own in tally.chunks():
        rows[split] += map(as_dict, own)
    return rows, tally


def texts(rows):
    return [row["text"].split() for own in rows.values() for row in own]


@pytest.mark.parametrize("source", [{"grammar": "mine.gr"}, {"generator": "mine.py"}, {"path": "mine.txt"}])
def test_a_transform_changes_the_same_draw(source):
    plain, _ = corpus(**source)
    backwards, tally = corpus(**source, transform="Reversed")
    assert texts(backwards) == [words[::-1] for words in texts(plain)]
    scores = [[row.get("log_probability") for row in own["test"]] for own in (plain, backwards)]
    assert scores[0] == scores[1]
    assert tally.ideal.sets == ([] if "path" in source else ["validation", "test"])


def test_each_kind_of_shuffle():
    def orders(transform, **more):
        rows, _ = corpus(generator="mine.py:letters", transform=transform, **more)
        for row in rows["test"]:
            assert row["candidates"] == [row["text"].replace("b", "x")]
            assert "region" not in row or row["text"].split()[slice(*row["region"])] == ["b"]
        assert all(sorted(words) == list("abcdefg")[: len(words)] for words in texts(rows))
        return {"".join(words) for words in texts(rows)}

    assert orders("reversed") == {"fedcba", "gfedcba"}
    assert len(orders("shuffled")) > 250
    windows = orders("window-3")
    assert len(windows) > 60 and {(*sorted(each[:3]), *sorted(each[3:6])) for each in windows} == {
        (*"abcdef",)
    }
    fixed = orders("permuted")
    assert len(fixed) == 2 and "abcdefg" not in fixed and fixed != orders("permuted", seed=1)


def test_a_users_transform_gets_the_tree_and_may_drop_rows():
    plain, _ = corpus(grammar="mine.gr")
    rows, tally = corpus(grammar="mine.gr", transform="mine.py:verb_first")
    kept = [row for row in plain["train"] if "see" in row["text"]]
    assert [row["groups"] for row in rows["train"]] == [row["groups"] for row in kept]
    assert {words[0] for words in texts(rows)} == {"see"}
    assert f"kept {len(kept)} of the 200 in train" in tally.dealing.notes[0]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"transform": "shuffled"}, "may turn different sentences into one"),
        ({"transform": "window-2"}, "may turn different sentences into one"),
        ({"transform": "mine.py:verb_first"}, "or drop some"),
        ({"control": "shuffled"}, "shuffling"),
        ({"hold_out": "length=3"}, "hold_out"),
        ({"overlap": False, "train_size": 20}, "overlap = false"),
    ],
)
def test_rows_that_are_no_fair_sample_have_no_ideal_learner(change, reason):
    _, tally = corpus(grammar="mine.gr", **change)
    assert not tally.ideal.sets and reason in tally.ideal.lacking and "entropy" not in tally.statistics


def test_each_set_has_the_probabilities_of_its_own_lengths():
    tests = {"long": {"min_length": 5, "size": 20}, "file": {"path": "mine.txt"}}
    rows, tally = corpus(grammar="mine.gr", max_length=2, tests=tests)
    assert {round(math.exp(row["log_probability"]), 9) for row in rows["test"]} == {0.6, 0.4}
    longer = read_grammar("mine.gr", min_length=5)
    assert all(
        row["log_probability"] == pytest.approx(longer.log_probability(row["text"])) for row in rows["long"]
    )
    assert tally.ideal.sets == ["validation", "test", "long"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"generator": "mine.py:coins", "arguments": {"claimed": [-2]}}, "0.271 together, but by how often"),
        ({"generator": "mine.py:letters", "transform": "mine.py:backwards"}, "left its candidates as before"),
        ({"grammar": "mine.gr", "transform": "mine.py:nothing"}, "left none of the 200 rows of train"),
        ({"grammar": "mine.gr", "transform": "mine.py:broken"}, r"mine.py, line \d+: broken returned '"),
        ({"path": "mine.txt", "transform": "mine.py:verb_first"}, r"line \d+: KeyError: 'tree'. The row was"),
        (
            {"generator": "mine.py:coins", "arguments": {"claimed": [0.5]}},
            "natural logarithm of a probability",
        ),
        ({"generator": "mine.py:coins", "arguments": {"claimed": [-0.1]}}, "1.81 together, but by how often"),
        ({"generator": "mine.py:coins", "arguments": {"claimed": [-1, -2]}}, "in one row, and -. in another"),
    ],
)
def test_a_faulty_transform_or_probability_is_refused(settings, message):
    with pytest.raises(TrainerError, match=message):
        corpus(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"generator": "mine.py", "switches": {"1": True}}, "switches applies only to a grammar"),
        ({"grammar": "mine.gr", "path": "mine.txt"}, "give one of"),
        ({"grammar": "mine.gr", "transform": "window-1"}, "such as window-3"),
        ({"grammar": "mine.gr", "switches": {"1": "no"}}, "switches.1"),
    ],
)
def test_a_faulty_setting_is_refused(settings, message, tmp_path):
    with pytest.raises(TrainerError, match=message):
        make_drafts([{"corpus": settings}], None, {}, tmp_path)


def test_minimal_pairs_are_asked_in_the_language_that_was_learned():
    measure = MeasureSettings(pairs="mine.py:pairs", pairs_size=1)
    (pair,) = pairs_of(measure, CorpusSettings(grammar="mine.gr", transform="reversed"), [])
    assert (pair["sentence_good"], pair["sentence_bad"]) == ("sleep dogs old", "sleep sleep old")
    study = {"corpus": {"grammar": "mine.gr", "switches": {1: [False, True]}, **SMALL}, "seeds": 1}
    with pytest.raises(TrainerError, match="pairs stay the same while the switches change"):
        make_plans([study | {"measure": {"pairs": "mine.py:pairs", "pairs_size": 1}}], None, {})


def test_conditions_of_one_draw_are_paired_and_each_other_grammar_has_its_test(tmp_path):
    settings = {"grammar": ["a.gr", "b.gr"], "transform": [False, "reversed"], "switches": {1: [False, True]}}
    contrasts = [
        {"a": {"transform": False}, "b": {"transform": "reversed"}, "over": "switches"},
        {"a": {"switches.1": False}, "b": {"switches.1": True}, "over": ["transform", "grammar"]},
        {"a": {"transform": False}, "b": {"transform": "reversed"}, "over": ["corpus", "switches"]},
        {"slope": "entropy", "a": {"transform": False}},
        {"a": {"grammar": "a.gr"}, "b": {"grammar": "b.gr"}, "over": ["transform", "switches"]},
    ]
    contrasts = [each | {"name": str(at), "metric": "loss"} for at, each in enumerate(contrasts)]
    (draft,) = make_drafts([{"corpus": settings, "contrast": contrasts}], None, {}, tmp_path)
    study = find_study("custom")
    for job in draft.plan.jobs:
        job.found.update(*study.could_find(job).values())
    found = [(each.a.label, each.rest, len(each.a.cells), each.paired) for each in matches(draft.plan, study)]
    assert found == [
        ("a", "grammar=a.gr", 2, True),
        ("b", "grammar=b.gr", 2, True),
        ("switch 1=false", "", 4, True),
        ("transform=false", "", 4, True),
        ("the model", "transform=false", 4, True),
        ("grammar=a.gr", "", 4, False),
    ]


def test_a_model_nears_the_ideal_learner_and_does_not_pass_it(tmp_path):
    common = {"seeds": 1, "training": {"model": "small-lstm", "eval_rows": 300, "max_steps": 200}}
    language = {"grammar": "mine.gr", "train_size": 3000, "validation_size": 400, "max_length": [3, 8]}
    gap = {"name": "gap", "metric": "loss", "a": {"max_length": 8}, "b": {"max_length": 3}}
    studies = [
        {"name": "grammar", "corpus": language, "tests": {"short": {"max_length": 2}}, "contrast": gap},
        {
            "name": "coins",
            "corpus": {"generator": "mine.py:coins", "control": [False, "shuffled"], **SMALL},
            "training": {"model": "small-lstm", "max_steps": 2},
        },
    ]
    result = run_study([common | each for each in studies], tmp_path / "out", workers=1)
    assert not result.failed
    items = result.items[result.items["test"] == "test"]
    values = result.measurements.query("group == 'all' or group == 'corpus'")
    for run, own in items[items["study"] == "grammar"].groupby("run", observed=True):
        model, ideal = (own[own["scorer"] == name] for name in ("model", "ideal"))
        grammar = read_grammar("mine.gr", max_length=int(own["corpus.max_length"].iloc[0]))
        assert -(ideal["loss"] * ideal["tokens"]).to_numpy() == pytest.approx(
            grammar.log_probabilities(list(ideal["target"]))
        )
        above = model["excess_loss"] * model["tokens"]
        excess = above.sum() / model["tokens"].sum()
        assert above.mean() > -3 * above.sem() and excess < 0.02
        measured = values[values["run"] == run]
        final = measured[measured["step"].isna()].set_index("metric")["value"]
        assert final["excess_loss"] == pytest.approx(excess, abs=1e-5)
        assert final["loss"] - final["loss_ideal"] == pytest.approx(excess, abs=1e-5)
        curves = measured.dropna(subset="step").pivot(index="step", columns="metric", values="value")
        assert (curves["loss"] - curves["excess_loss"]).to_numpy() == pytest.approx(final["validation_floor"])
        assert abs(curves["excess_loss"].min()) < 0.02
    short = result.measurements.query("group == 'test=short' and metric == 'excess_loss'")
    assert short["step"].notna().any() and short["value"].min() > 0.1  # no model knows that these are short
    assert "Above the ideal learner: The excess loss is" in result.answers["grammar"]

    tosses = items.query("study == 'coins' and scorer == 'ideal'")
    assert np.exp(-2 * tosses["loss"]).to_numpy() == pytest.approx(
        np.where(tosses["target"] == "1", 0.25, 0.75)
    )
    assert "There is no ideal learner on mine-coins-shuffled, since shuffling" in result.answers["coins"]

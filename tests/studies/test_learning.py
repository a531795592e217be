"""What the answer says of how far the models got, in studies that really end in each way."""

import pytest
from tests.made_up_results import made_up

from formsense.studies import load_study, run_study
from formsense.studies.report.contrasts.answers import contrast_answers

pytestmark = pytest.mark.usefixtures("undrawn")

ROWS = """
def rows(rng, task):
    while True:
        words = rng.choice(list("abc"), rng.integers(5, 9))
        is_long = rng.random() < 0.3
        target = {"first": words[0], "noise": rng.choice(list("abc")), "two rules": words[-is_long]}[task]
        yield {"source": " ".join(words), "target": target, "groups": [f"long={int(is_long)}"]}
"""
STUDY = """
study = "custom"
seeds = 1
corpus = { generator = "rows.py", train_size = 2000, validation_size = 200, test_size = 200 }
training = { model = ["medium-lstm", "medium-gru"], layers = 1 }

[[contrast]]
name = "models"
metric = "correct"
a = { model = "medium-lstm" }
b = { model = "medium-gru" }
"""
FIRST = "Did the models learn the training language, and finish?"
ONE_MODEL = {"contrast": [], "training.model": "small-lstm"}


@pytest.fixture
def answer(tmp_path):
    def run(task, settings):
        (tmp_path / "rows.py").write_text(ROWS)
        (tmp_path / "study.toml").write_text(STUDY)
        overrides = {"corpus.arguments.task": task} | settings
        said = run_study(tmp_path / "study.toml", tmp_path / "out", overrides=overrides, workers=1).answers
        return said["custom"], load_study(tmp_path / "out")

    return run


def test_at_ceiling(answer):
    said, study = answer("first", {})
    assert "\nContrast “models”. At ceiling. Both" in said
    assert "would settle" not in said and "2 of 2 runs had finished" in said
    assert list(study.runs["ending"]) == ["perfect", "perfect"]


def test_still_learning(answer):
    said, study = answer("first", {"training.max_steps": 5})
    for question in (FIRST, "Contrast “models”."):
        assert f"{question} Still learning: 2 of 2 runs reached the limit on training, at 5" in said
    assert "No ranking yet" in said and "would settle" not in said
    assert list(study.comparisons.query("key == 'models'")["status"]) == ["censored"]


def test_learned_but_did_not_generalise(answer):
    said, _ = answer("two rules", ONE_MODEL | {"corpus.hold_out": "long=1"})
    first = said.partition("\n")[0]
    assert "Learned, but did not generalise: the model gets 1.000 of the test rows right, but only" in first


def test_not_learned_after_sitting_out_the_plateau(answer):
    said, study = answer("noise", ONE_MODEL | {"training.hidden": 2})
    assert said.startswith(f"{FIRST} Not learned: training had stopped helping")
    assert study.runs["steps"][0] > 2000


def test_a_run_that_diverges_is_named_and_in_no_test(answer):
    contrast = {"name": "rate", "metric": "loss", "a": {"learning_rate": 0.01}, "b": {"learning_rate": 50}}
    settings = {"training.learning_rate": [0.01, 50], "training.max_steps": 20, "contrast": [contrast]}
    said, study = answer("first", ONE_MODEL | settings)
    assert said.startswith(f"{FIRST} Training diverged") and "“rate”. Training diverged in 1 run" in said
    assert list(study.runs["status"]) == ["done", "failed"]
    assert "rate" not in set(study.comparisons["key"])


@pytest.mark.parametrize(("last_gain", "status"), [(200, "significant"), (1000, "unfinished")])
def test_a_significant_gap_is_no_ranking_if_one_side_was_cut_short(last_gain, status, tmp_path):
    def rows_of(job):
        is_lstm = job.model == "medium-lstm"
        end = last_gain if is_lstm else 200
        curve = [(step, "all", "perplexity", 9 - min(step, end) / 200) for step in range(0, 1001, 200)]
        return [*curve, (None, "and-or", "accuracy", 0.9 - 0.3 * is_lstm + job.seed / 100)]

    models = ["medium-lstm", "medium-transformer"]
    a, b = ({"model": model, "group": "and-or"} for model in models)
    contrast = {"name": "models", "metric": "accuracy", "a": a, "b": b}
    settings = {"corpus.names": "grounding", "training.model": models, "seeds": 8, "contrast": [contrast]}
    results = made_up(tmp_path, "logic", rows_of, **settings)
    ((_, answer),) = contrast_answers(results)
    assert results.comparisons["status"][0] == status
    assert ("scores higher" in answer.verdict) == (status == "significant")
    assert answer.verdict.startswith("Still learning (grounding, medium-lstm)") == (status == "unfinished")

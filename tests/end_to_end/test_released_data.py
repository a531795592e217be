"""Folders that version 0.1.0 wrote, from the two study files beside them. Never write them anew."""

import shutil
from pathlib import Path

import pytest

from formsense import attitude_corpora, logic_corpora
from formsense.trainers import TrainConfig, evaluate, train_model
from formsense.trainers.files import read_json
from formsense.trainers.studies import run_study

RELEASED = Path(__file__).parent / "data/release-0.1"


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(RELEASED / "study", tmp_path / "study")


def test_datasets_verify_and_take_the_later_instruments(study):
    (logic,), (attitude,) = study.glob("corpora/grounding-*"), study.glob("corpora/equal_balanced-*")
    assert logic_corpora.verify(logic).ok and attitude_corpora.verify(attitude).ok
    assert logic_corpora.audit(logic)["grounding"]["contradictions"] == 0
    assert len(logic_corpora.minimal_pairs(logic, "grounding", size=4)) == 8


@pytest.mark.parametrize("name", ["grounding", "equal_balanced"])
def test_runs_score_as_recorded_and_keep_their_ids(name, study, tmp_path):
    (corpus,), (run,) = study.glob(f"corpora/{name}-*"), study.glob(f"runs/{name}-*")
    done, config = read_json(run / "done.json"), TrainConfig(**read_json(run / "run.json")["settings"])
    assert evaluate(run, corpus)["loss"]["all"] == pytest.approx(done["test"]["loss"], rel=1e-4)
    (run / "done.json").unlink()
    resumed, fresh = train_model(corpus, run, config), train_model(corpus, tmp_path / "fresh", config)
    assert resumed["id"] == fresh["id"] == done["id"]
    assert resumed["test"] == pytest.approx(done["test"], rel=1e-4)


def test_a_study_keeps_its_results_and_takes_another_seed(study):
    files = [RELEASED / "logic.toml", RELEASED / "attitude.toml"]
    before = (study / "measurements.csv").read_text("utf-8").splitlines()
    assert run_study(files, study, overrides={"seeds": 2}, workers=1).failed == {}
    assert set(before) < set((study / "measurements.csv").read_text("utf-8").splitlines())
    assert len(list(study.glob("runs/*"))) == 4

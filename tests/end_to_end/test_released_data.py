"""What versions 0.1 to 0.3 wrote, from the files beside their folders. Never write them anew."""

import shutil
from pathlib import Path

import pytest
from datasets import load_dataset

from formsense import attitude_corpora, logic_corpora
from formsense.probing import load_embeddings
from formsense.studies import load_study, run_study, write_report
from formsense.studies.commands.run import plans_for
from formsense.studies.folder.study_json import status_of
from formsense.studies.records.installed import find_study
from formsense.trainers import TrainConfig, evaluate, run_search, score_pairs, train_model
from formsense.trainers.config import switched_on
from formsense.trainers.files import fingerprint, read_json, read_table, read_toml

pytestmark = pytest.mark.usefixtures("undrawn")

DATA = Path(__file__).parent / "data"
TUNED = {"training.recipe": "tuned"}  # which was the default then


@pytest.fixture(params=["0.1", "0.2"])
def study(request, tmp_path):
    return shutil.copytree(DATA / f"release-{request.param}", tmp_path / "release") / "study"


@pytest.fixture
def latest(tmp_path):
    return shutil.copytree(DATA / "release-0.2", tmp_path / "release")


def numbers(study):
    rows = read_table(study / "measurements.csv")
    return {tuple(row.values())[:8]: float(row["value"]) for row in rows}


def written(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern) if path.is_file()}


def test_datasets_verify_and_take_the_later_instruments(study):
    (logic,), (attitude,) = study.glob("corpora/grounding-*"), study.glob("corpora/equal_balanced-*")
    assert logic_corpora.verify(logic).ok and attitude_corpora.verify(attitude).ok
    assert logic_corpora.audit(logic)["grounding"]["contradictions"] == 0
    assert len(logic_corpora.minimal_pairs(logic, "grounding", size=4)) == 8


@pytest.mark.parametrize("name", ["grounding", "equal_balanced"])
def test_runs_score_as_recorded_and_resume(name, study, tmp_path):
    (corpus,), (run,) = study.glob(f"corpora/{name}-*"), study.glob(f"runs/{name}-*")
    done, config = read_json(run / "done.json"), TrainConfig(**read_json(run / "run.json")["settings"])
    assert evaluate(run, corpus)["loss"]["all"] == pytest.approx(done["test"]["loss"], rel=1e-4)
    (run / "done.json").unlink()
    resumed, fresh = train_model(corpus, run, config), train_model(corpus, tmp_path / "fresh", config)
    assert resumed["id"] == done["id"] and fresh["test"]["rows"] == done["test"]["rows"]
    assert {key: resumed["test"][key] for key in done["test"]} == pytest.approx(done["test"], rel=1e-4)


def test_a_study_keeps_its_results_and_weights_and_takes_another_seed(study):
    files = [study.with_name("logic.toml"), study.with_name("attitude.toml")]
    before, runs = numbers(study), written(study, "runs/**/*")
    assert run_study(files, study, overrides=TUNED | {"seeds": 2}, workers=1).failed == {}
    after = numbers(study)
    assert {key: after[key] for key in before} == pytest.approx(before)
    assert runs.items() < written(study, "runs/**/*").items() and len(list(study.glob("runs/*"))) == 4
    paired = {
        row["seed"] for row in read_table(study / "measurements.csv") if row["group"] == "kind=operator"
    }
    assert paired == {"0", "1"}  # version 0.1 had no pairs


def test_runs_of_the_earlier_default_recipe_stay_beside_those_of_todays(latest, caplog):
    study = latest / "study"
    before = [row for row in read_table(study / "measurements.csv") if row["study"] == "attitude"]
    for _ in range(2):
        run_study(latest / "attitude.toml", study, workers=1)
        rows = read_table(study / "measurements.csv")
        assert [row | {"study": "attitude"} for row in rows if row["study"] == "attitude-earlier"] == before
    assert caplog.text.count('had recipe = "tuned"') == 1
    assert load_study(study).runs["run"].nunique() == 3


def test_a_custom_study_with_filtered_tests_opens_whole_and_is_kept_apart_from_new_runs(tmp_path):
    study = shutil.copytree(DATA / "release-0.3", tmp_path / "release") / "study"
    before = read_table(study / "measurements.csv")
    answer = write_report(study)["custom"]
    assert "would mix validation rows with test rows" in answer and "kept out of the test" in answer
    assert len(load_study(study).measurements) == len(before)

    for _ in range(2):
        run_study(study.with_name("letters.toml"), study, overrides={"contrast": []}, workers=1)
        rows = read_table(study / "measurements.csv")
        assert [row | {"study": "custom"} for row in rows if row["study"] == "custom-earlier"] == before
        runs = load_study(study).runs
        assert list(runs["study"]) == ["custom"] * 2 + ["custom-earlier"] * 2 and runs["run"].is_unique
    assert "/home/user" not in (study / "study.json").read_text("utf-8")


@pytest.mark.parametrize("lost", [(), ("study.json", "runs", "corpora")])
def test_old_work_is_found_whatever_is_left_of_the_folder(study, lost):
    for name in lost:
        (shutil.rmtree if (study / name).is_dir() else Path.unlink)(study / name)
    plans = plans_for(
        study, [study.with_name("logic.toml"), study.with_name("attitude.toml")], None, TUNED, False
    )
    assert {job.result for plan in plans for job in plan.jobs} == {
        path.stem for path in study.glob("results/*")
    }


def test_the_defaults_that_old_names_left_out_are_still_the_defaults():
    """When one changes, write its old value into `migration.with_kept_names`, and the new one here."""
    kinds = [TrainConfig]
    for name in ("logic", "attitude", "discourse"):
        kinds += [find_study(name).corpus.settings, find_study(name).settings]
    defaults = [switched_on(kind.model_construct().model_dump(mode="json")) for kind in kinds]
    assert fingerprint(defaults) == "601d3b9ec7fa607f"


def test_a_run_on_a_users_text_is_not_trained_again(latest):
    before = written(latest, "run/**/*")
    done = train_model(
        latest / "sentences.txt", latest / "run", TrainConfig(model="small-lstm", recipe="tuned", max_steps=3)
    )
    assert (
        done == read_json(latest / "run/done.json") and before.items() <= written(latest, "run/**/*").items()
    )
    assert "cat" in load_embeddings(latest / "run").tokens


def test_a_search_takes_another_trial(latest):
    before = read_table(latest / "search/trials.csv")
    settings = read_toml(latest / "search.toml")
    settings["training"]["recipe"] = "tuned"
    run_search(latest / "sentences.txt", latest / "search", trials=3, workers=1, **settings)
    *earlier, new = read_table(latest / "search/trials.csv")
    assert earlier == before and new["batch_size"] not in {trial["batch_size"] for trial in before}


def test_a_dataset_and_its_pairs_are_made_again_alike_and_extended(latest, tmp_path):
    dataset, pairs = latest / "dataset", latest / "pairs"
    before = set(latest.glob("[dp]*/*/*.parquet"))
    config = logic_corpora.LogicConfig(train_size=60, validation_size=10, test_size=10, symbols=10)
    train_model(dataset / "informativity", tmp_path / "run", TrainConfig(max_steps=1))
    assert score_pairs(tmp_path / "run", pairs).pairs["all"] == 4
    logic_corpora.build(dataset, ["informativity", "grounding"], config)
    logic_corpora.write_pairs(dataset, pairs, ["informativity", "grounding"], size=4)
    assert before < set(latest.glob("[dp]*/*/*.parquet"))  # their names hold the hashes of their rows
    assert logic_corpora.verify(dataset).ok and len(load_dataset(str(dataset), "truthfulness")["train"]) == 60
    assert len(logic_corpora.publish(pairs, "me/pairs", dry_run=True).files) == 5


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3", "0.3-built-in"])
def test_a_folder_opens_whole_and_nothing_in_it_is_written(release, tmp_path):
    study = shutil.copytree(DATA / f"release-{release}/study", tmp_path / "study")
    before = written(study, "**/*")
    tables = load_study(study)
    assert list(tables.measurements["value"]) == list(numbers(study).values())
    assert {run["status"] for run in status_of(study)} == {"done"}
    earlier = {row.get("key") for row in read_table(study / "comparisons.csv") if release != "0.3"}
    withdrawn = ("tied:", "reversed:", "exchanged:", "entailment:")  # the discourse study's easier tests
    assert set(tables.comparisons["key"]) >= {key for key in earlier if key and not key.startswith(withdrawn)}
    assert written(study, "**/*") == before


def test_a_search_and_a_seed_that_the_plan_had_dropped_are_not_done_again(tmp_path):
    """The discourse study ran with two seeds and then with one, under the `paper` recipe as it was."""
    release = shutil.copytree(DATA / "release-0.3-built-in", tmp_path / "release")
    study = release / "study"
    before = numbers(study)
    stored = "runs/*/[!.]*.*"  # without the lock under which a run is given a new measure
    weights = written(study, stored) | written(study, "searches/*/trials/**/*.*")
    earlier = {"training.lstm_embeddings": "uniform", "training.lstm_dropout": "everywhere"}
    for file, overrides in (("logic", TUNED), ("discourse", earlier)):
        result = run_study(release / f"{file}.toml", study, overrides=overrides, workers=1)
        assert result.failed == result.unmeasured == {}
    assert written(study, stored) | written(study, "searches/*/trials/**/*.*") == weights
    assert before.items() < numbers(study).items() and len(load_study(study).runs) == 3
    assert "lack a measurement" not in result.report.read_text("utf-8")

    (plan,) = plans_for(study, [release / "logic.toml"], None, TUNED | {"seeds": 1}, False)
    assert (study / "searches" / plan.jobs[0].search_folder).exists()
    (plan,) = plans_for(study, [release / "discourse.toml"], None, {}, False)
    assert not any((study / "runs" / job.run).exists() for job in plan.jobs)

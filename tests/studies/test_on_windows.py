"""Windows' rules for names, paths and open files, imitated. test_runner.py runs a whole study under some."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from formsense.studies.folder.paths import check_paths
from formsense.studies.planning.from_python import Functions
from formsense.studies.planning.plans import make_drafts, make_plans
from formsense.trainers import TrainerError, files, paths


@pytest.fixture(autouse=True)
def windows(monkeypatch):
    monkeypatch.setattr(paths, "sys", SimpleNamespace(platform="win32"))


def test_a_file_that_stays_open_is_given_up_after_two_seconds_and_left_whole(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied", str(source), None, str(target))

    pauses = []
    files.write_atomic(tmp_path / "runs.csv", "old")
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=pauses.append))
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(TrainerError, match="has it open, close it"):
        files.write_atomic(tmp_path / "runs.csv", "new")
    assert sum(pauses) == pytest.approx(2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_long_path_is_noted_beforehand_and_named_as_the_cause(tmp_path, caplog):
    jobs = make_plans(["logic"], None, {"seeds": 1})[0].jobs
    check_paths(Path("C:/Users/ana/Documents/formsense/out/demo"), jobs)
    assert not caplog.text
    check_paths(Path("C:/" + "OneDrive/" * 20), jobs)
    assert "Choose a folder with a shorter path" in caplog.text
    with pytest.raises(TrainerError, match="Windows allows 259 characters"):
        files.write_atomic(tmp_path / ("x" * 300), "text")


def test_a_function_named_as_a_device_is_refused(tmp_path):
    def aux(rng):
        yield {"text": "can swim"}

    with pytest.raises(TrainerError, match="Windows keeps the name 'aux'"):
        Functions(tmp_path).as_in_a_file({"corpus": {"generator": aux}})


def test_functions_that_differ_only_in_case_never_share_a_file(tmp_path, monkeypatch):
    def rows(rng):
        yield {"text": "a"}

    def Rows(rng):
        yield {"text": "b"}

    def exists(path):
        return path.name.lower() in (each.name.lower() for each in path.parent.iterdir())

    monkeypatch.setattr(Path, "exists", exists)
    functions = Functions(tmp_path)
    twice = functions.as_in_a_file({"corpus": {"generator": [rows, rows]}})
    assert twice == {"corpus": {"generator": ["rows.function"] * 2}}
    with pytest.raises(TrainerError, match="differ only in case"):
        functions.as_in_a_file({"corpus": {"generator": Rows}})


@pytest.mark.skipif(os.name == "nt", reason="The files could not be made.")
def test_a_users_names_give_folders_that_windows_can_hold(tmp_path):
    generator = tmp_path / 'wh?:"<in|situ>*.py'
    generator.write_text("def rows(rng):\n    yield {'text': 'a'}\nRows = rows\n")
    study = {"seeds": 1, "corpus": {"generator": [f"{generator}:rows", f"{generator}:Rows"]}}
    (draft,) = make_drafts([study], None, {}, tmp_path)
    names = {job.corpus for job in draft.plan.jobs}
    assert len(names) == 2 and not set("".join(names)) & set('<>:"/\\|?*')


def test_a_path_with_backslashes_in_a_study_file_is_explained(tmp_path):
    for folder in ("Users", "data"):
        (tmp_path / "study.toml").write_text(f'corpus.path = "C:\\{folder}"')
        with pytest.raises(TrainerError, match="Write a path with /"):
            files.read_toml(tmp_path / "study.toml")


@pytest.mark.parametrize("slash", ["\\", "\\\\", "/"])
def test_the_home_folder_is_hidden_however_it_is_spelled(monkeypatch, slash):
    monkeypatch.setattr("os.path.expanduser", lambda _: "C:\\Users\\ana")
    assert paths.without_home(slash.join(["C:", "Users", "ana", "rows.py"])) == f"~{slash}rows.py"
    assert "anabel" in paths.without_home(slash.join(["C:", "Users", "anabel", "rows.py"]))

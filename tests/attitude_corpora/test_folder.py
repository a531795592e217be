import json
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from datasets import get_dataset_config_names, load_dataset
from huggingface_hub import DatasetCard

from formsense.attitude_corpora import AttitudeConfig, AttitudeError, build, score, stats, verify

NAME, OTHER = "equal_balanced", "c-light_t-heavy"
RESEEDED = AttitudeConfig(size=1001, seed=1)


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_rebuilt_folder_loads_its_new_rows(folder, read_rows):
    before = load_dataset(str(folder), NAME)
    assert {split: len(rows) for split, rows in before.items()} == {
        "train": 801,
        "validation": 100,
        "test": 100,
    }
    assert before["test"].to_list() == read_rows(folder, split="test")
    build(folder, NAME, RESEEDED)
    after = load_dataset(str(folder), NAME)["test"]
    assert after.to_list() == read_rows(folder, split="test") != before["test"].to_list()
    assert score(after, after["target"]).accuracy == 1
    assert len(list((folder / NAME).iterdir())) == 4
    assert get_dataset_config_names(str(folder)) == [OTHER, NAME]


def test_other_files_are_left_alone(folder):
    mine = {"notes.txt": b"a", f"{NAME}/train-mine.parquet": b"b", f"{NAME}/README.md": b"c"}
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    build(folder, NAME, RESEEDED)
    assert mine.items() <= contents(folder).items()


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("README.md", "# My thesis", "was not written by"),
        ("x/corpus.json", '{"format_version": 1, "package": "formsense-logic-corpora"}', "logic-corpora"),
        ("x/corpus.json", '{"format_version": 2}', "format_version 2"),
        (f"{NAME}/corpus.json", "[1, 2]", "not a formsense manifest"),
        ("corpus.json", "{}", "folder above"),
        (NAME, "", "is a file"),
    ],
)
def test_a_folder_that_is_not_ours_is_refused_untouched(tmp_path, file, text, message):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text)
    with pytest.raises(AttitudeError, match=message):
        build(tmp_path, NAME, RESEEDED)
    assert contents(tmp_path) == {file: text.encode()}


def test_one_impossible_distribution_stops_the_build_before_it_writes(folder):
    before = contents(folder)
    with pytest.raises(AttitudeError, match=f"{OTHER}: size 100 is too small"):
        build(folder, [NAME, OTHER], AttitudeConfig(size=100))
    assert contents(folder) == before


@pytest.mark.parametrize("renames", range(5))
def test_a_failure_at_any_rename_leaves_the_previous_rows_loadable(folder, read_rows, monkeypatch, renames):
    before, replace, allowed = read_rows(folder, split="test"), Path.replace, iter(range(renames))

    def failing(path, target):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(AttitudeError, match="No space left"):
        patch.setattr(Path, "replace", failing)
        build(folder, NAME, RESEEDED)
    assert load_dataset(str(folder), NAME)["test"].to_list() == before
    # Only between the last two renames do the manifest and the card differ, and then verify says so.
    assert [problem.message[:9] for problem in verify(folder).problems] == ["README.md"] * (renames == 4)
    build(folder, NAME, RESEEDED)
    assert verify(folder).ok and len(list((folder / NAME).iterdir())) == 4


def test_a_killed_build(folder):
    before = contents(folder)
    code = (
        "import os, sys; from formsense.attitude_corpora import *;"
        "from formsense.attitude_corpora import folder;"
        f"folder.install = lambda *args: os._exit(9); build(sys.argv[1], '{NAME}', AttitudeConfig(size=500))"
    )
    assert subprocess.run([sys.executable, "-c", code, folder]).returncode == 9
    assert before.items() < contents(folder).items()
    assert verify(folder).ok
    build(folder, NAME, AttitudeConfig(size=1001))
    assert contents(folder) == before


def test_simultaneous_builds_all_reach_the_card(tmp_path):
    names = [OTHER, NAME, "equal_t-medium"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: build(tmp_path, name, RESEEDED), names))
    assert [
        config["config_name"] for config in DatasetCard.load(tmp_path / "README.md").data["configs"]
    ] == names
    assert verify(tmp_path).ok


def test_the_card(built, read_rows):
    card = DatasetCard.load(built / "README.md")
    assert card.data.license == "apache-2.0"
    example = json.loads(card.text.split("```json")[1].split("```")[0])
    assert example == read_rows(built, OTHER, "train")[0]
    assert all(f"| `{column}` |" in card.text for column in example)
    assert f"| `{NAME}` | 801 | 100 | 100 |" in card.text


@pytest.mark.parametrize("name", ["2024", "no", "Mine_1"])
def test_the_cards_command_rebuilds_the_data(tmp_path, monkeypatch, command, name):
    """The first two names would be a number and a boolean in YAML."""
    mine = {name: {"verbs": (1 / 3, 0.25, 0.4), "main_values": "t-medium"}}
    config = AttitudeConfig(size=700, min_per_condition=4, seed=5, value_tokens="distinct", proportions=mine)
    build(tmp_path / "first", config=config)
    card = DatasetCard.load(tmp_path / "first/README.md")
    assert card.data["configs"][0]["config_name"] == name
    *setup, line = card.text.split("```sh\n")[1].split("\n```")[0].split("\n")
    monkeypatch.chdir(tmp_path)
    subprocess.run(["sh", "-c", "\n".join(setup)], check=True)
    assert command(*shlex.split(line)[1:]).code == 0
    assert contents(tmp_path / "attitude-data") == contents(tmp_path / "first")


def test_a_manifest_sorted_and_saved_on_windows(folder, built, command):
    path = folder / OTHER / "corpus.json"
    text = json.dumps(json.loads(path.read_text()), indent=1, sort_keys=True)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert command("stats", folder) == command("stats", built)


def test_a_manifest_cannot_name_files_elsewhere(folder):
    path = folder / NAME / "corpus.json"
    path.write_text(path.read_text().replace('"train-', '"../train-'))
    with pytest.raises(AttitudeError, match="damaged"):
        stats(folder)


def test_a_renamed_subfolder(folder):
    shutil.move(folder / NAME, folder / "copy")
    with pytest.raises(AttitudeError, match=f"describes '{NAME}'"):
        stats(folder)

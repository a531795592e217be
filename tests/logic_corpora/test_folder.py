"""The dataset folder: loading, replacing, and surviving failures."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard

from formsense.logic_corpora import CONSTRAINTS, LogicConfig, LogicError, build, stats, verify
from formsense.logic_corpora.corpus import folder


def snapshot(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"}


def reseeded(config):
    return config.model_copy(update={"seed": 1})


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_plain_datasets_reads_it(name, built, rows):
    loaded = load_dataset(str(built), name)
    assert {split: part.to_list() for split, part in loaded.items()} == {
        split: rows(built, name, split) for split in ("train", "validation", "test")
    }


def test_a_rebuild_loads_as_the_new_rows_and_keeps_everything_else(copy, small, rows):
    old = load_dataset(str(copy), "syntactic", split="train").to_list()
    (copy / "syntactic" / "train-mine.parquet").write_text("mine")
    with (copy / "README.md").open("a") as card:
        card.write("My notes.\n")
    build(copy, "syntactic", reseeded(small))
    (copy / "syntactic" / "train-mine.parquet").unlink()
    assert load_dataset(str(copy), "syntactic", split="train").to_list() == rows(copy, "syntactic") != old
    card = DatasetCard.load(copy / "README.md")
    assert [config["config_name"] for config in card.data["configs"]] == list(CONSTRAINTS)
    assert card.data["license"] == "apache-2.0" and card.text.endswith("My notes.\n")


def test_the_cards_command_rebuilds_the_same_rows(tmp_path, run, monkeypatch):
    config = LogicConfig(
        train_size=50, validation_size=5, test_size=7, gamma=0.7, max_depth=4, redraws=1, seed=9
    )
    card = (build(tmp_path / "first", "grounding", config) / "README.md").read_text()
    monkeypatch.chdir(tmp_path)
    assert run(*shlex.split(card.partition("```sh\n")[2].partition("\n")[0])[1:])[0] == 0
    assert (tmp_path / "corpora" / "README.md").read_text() == card


def test_a_failed_build_changes_nothing(copy, small):
    before = snapshot(copy)
    # Informativity succeeds. Then every syntactic sentence is a lone symbol, and training has them all.
    with pytest.raises(LogicError, match="ran out after 0 of the 40 for validation"):
        build(copy, ["informativity", "syntactic"], small.model_copy(update={"gamma": 0, "symbols": 12}))
    assert snapshot(copy) == before


@pytest.mark.parametrize("moves", range(5))
def test_a_build_stopped_while_swapping_leaves_a_whole_corpus(moves, copy, small, monkeypatch):
    replace, left = Path.replace, iter(range(moves))

    def failing(source, target):
        if next(left, None) is None:
            raise OSError(28, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(LogicError, match="No space"):
        patch.setattr(Path, "replace", failing)
        build(copy, "syntactic", reseeded(small))
    assert verify(copy / "syntactic").ok
    assert len(load_dataset(str(copy), "syntactic", split="train")) == 300
    build(copy, "syntactic", small)
    assert len(list((copy / "syntactic").iterdir())) == 4


def test_a_killed_build_leaves_the_corpus_and_frees_the_lock(copy, small, monkeypatch):
    before = snapshot(copy)
    command = [sys.executable, "-m", "formsense.logic_corpora", "build", "syntactic", "--out", copy]
    with subprocess.Popen([*command, "--train-size", "5000000", "--workers", "2"]) as process:
        try:
            while not list(copy.glob(".*/syntactic/train*")):
                assert process.poll() is None
                time.sleep(0.02)
            monkeypatch.setattr(folder, "_LOCK_SECONDS", 0)
            with pytest.raises(LogicError, match="Another build"):
                build(copy, "syntactic", small)
        finally:
            process.kill()
    assert before.items() <= snapshot(copy).items()
    monkeypatch.setattr(folder, "_LOCK_SECONDS", 30)
    assert snapshot(build(copy, "syntactic", small)) == before


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("README.md", "# My project", "not written by formsense-logic"),
        ("syntactic", "a file", "is a file"),
        ("corpus.json", "{}", "folder above"),
        ("a/corpus.json", '{"format_version": 1, "package": "formsense-attitude-corpora"}', "attitude"),
        ("syntactic/corpus.json", "[1]", "another program"),
        ("syntactic/corpus.json", '{"format_version": 2}', "format_version 2"),
        ("syntactic/corpus.json", "[" * 100_000, "not valid JSON"),
    ],
    ids=range(7),
)
def test_other_peoples_files_are_refused_and_untouched(file, content, message, tmp_path, small):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(content)
    with pytest.raises(LogicError, match=message):
        build(tmp_path, "syntactic", small)
    assert snapshot(tmp_path) == {tmp_path / file: content.encode()}


@pytest.mark.parametrize(
    ("key", "value"),
    [("files", {"train": ["../../secret"]}), ("rows", None), ("statistics", {}), ("package_version", "<b>")],
)
def test_a_damaged_manifest_is_named(key, value, copy):
    path = copy / "grounding" / "corpus.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(LogicError, match=f"corpus.json: '{key}'"):
        stats(copy)

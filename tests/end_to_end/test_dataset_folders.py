"""The contract that both corpus packages keep, and that the trainer and `load_dataset` rely on."""

import json
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from datasets import load_dataset
from huggingface_hub import DatasetCard

from formsense import attitude_corpora, logic_corpora
from formsense.attitude_corpora import folder as attitude_folder
from formsense.logic_corpora.corpus import folder as logic_folder
from formsense.trainers import TrainerError
from formsense.trainers.data.corpus import load_corpus

KEYS = {
    *("format_version", "name", "task", "package", "package_version", "settings", "seed"),
    *("content_hash", "files", "rows", "vocabulary", "token_classes", "statistics"),
}
SPLITS = ["train", "validation", "test"]


def build_logic(folder, names, seed):
    sizes = {"train_size": 300, "validation_size": 20, "test_size": 20}
    logic_corpora.build(folder, names, logic_corpora.LogicConfig(symbols=30, seed=seed, **sizes))


def build_attitude(folder, names, seed):
    attitude_corpora.build(folder, names, attitude_corpora.AttitudeConfig(size=600, seed=seed))


@pytest.fixture(params=["logic", "attitude"])
def package(request):
    if request.param == "logic":
        return build_logic, ["grounding", "informativity"], "text", build_attitude, "equal_balanced"
    return build_attitude, ["c-light_t-medium", "equal_balanced"], "source", build_logic, "syntactic"


def test_the_folder_has_one_format(package, tmp_path):
    build, names, column, *_ = package
    build(tmp_path, names, 3)
    card = DatasetCard.load(tmp_path / "README.md").data
    assert sorted(config["config_name"] for config in card.configs) == names
    assert card.license == "apache-2.0"
    for name in names:
        about, loaded = (
            json.loads((tmp_path / name / "corpus.json").read_text()),
            load_dataset(str(tmp_path), name),
        )
        assert set(about) == KEYS | ({"slots"} if about["task"] == "slots" else set())
        assert (about["format_version"], about["name"], about["seed"]) == (1, name, 3)
        assert list(loaded) == SPLITS
        assert {token for tokens in about["token_classes"].values() for token in tokens} <= set(
            about["vocabulary"]
        )
        corpus = load_corpus(tmp_path, name)
        for split in SPLITS:
            (file,) = about["files"][split]
            assert re.fullmatch(f"{split}-{about['content_hash'][:8]}[0-9a-f]*-00000.parquet", file)
            assert len(loaded[split]) == about["rows"][split] == len(corpus.splits[split])
            read = corpus.splits[split].source if column == "source" else corpus.splits[split]
            assert [corpus.tokens[i] for i in read.ids] == " ".join(loaded[split][column]).split()


def test_a_build_waits_for_files_that_are_briefly_in_use(package, tmp_path, monkeypatch):
    build, names, *_ = package
    build(tmp_path, names[:1], 0)
    refused = set()

    def refusing(change):
        def once(path, *arguments):
            if path not in refused and path.suffix != ".lock":
                refused.add(path)
                raise PermissionError("The file is being used by another process")
            return change(path, *arguments)

        return once

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    old = set(tmp_path.glob("*/*.parquet"))
    build(tmp_path, names[:1], 1)
    assert len(old) == 3 and old < refused and not any(path.exists() for path in old)
    assert json.loads((tmp_path / names[0] / "corpus.json").read_text())["seed"] == 1


@pytest.mark.parametrize("module", [logic_folder, attitude_folder])
def test_a_corpus_may_not_be_named_as_a_device_on_windows(module, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(ValueError, match="Windows keeps the name 'aux'"):
        if module is logic_folder:
            module.check_writable(tmp_path, ["auxiliary", "aux"])
        else:
            module._check_usable(tmp_path, ["auxiliary", "aux"], "production")


def test_a_rebuild_gives_the_new_rows_and_spares_everything_else(package, tmp_path):
    build, names, column, build_other, other = package
    (tmp_path / "notes.txt").write_text("mine")

    def rows():
        return [list(load_dataset(str(tmp_path), name, split="train")[column]) for name in names]

    build(tmp_path, names, 0)
    before = rows()
    build(tmp_path, names[:1], 1)
    with pytest.raises(ValueError, match=re.escape(str(tmp_path))):
        build_other(tmp_path, [other], 0)
    assert [old == new for old, new in zip(before, rows(), strict=True)] == [False, True]
    assert len(list((tmp_path / names[0]).glob("*.parquet"))) == 3
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_trainer_names_a_newer_or_damaged_corpus(package, tmp_path):
    build, names, *_ = package
    build(tmp_path, names, 0)
    next((tmp_path / names[0]).glob("test-*")).write_bytes(b"PAR1")
    with pytest.raises(TrainerError, match="damaged"):
        load_corpus(tmp_path, names[0])
    (tmp_path / names[1] / "corpus.json").write_text('{"format_version": 7}')
    with pytest.raises(TrainerError, match="format_version 7"):
        load_corpus(tmp_path, names[1])


@pytest.fixture(params=[logic_corpora, attitude_corpora], ids=["logic", "attitude"])
def built(request, tmp_path):
    logic = request.param is logic_corpora
    build, name = (build_logic, "grounding") if logic else (build_attitude, "equal_balanced")
    build(tmp_path / "data", [name], 0)
    own = {"publish": request.param.publish, "verify": request.param.verify, "logic": logic}
    return SimpleNamespace(folder=tmp_path / "data", name=name, build=build, **own)


def test_a_strangers_card_is_never_replaced_here_or_on_the_hub(built, hub):
    hub.put("user/data", {"README.md": b"---\nlicense: mit\n---\n# My survey\n"})
    with pytest.raises(ValueError, match="did not write"):
        built.publish(built.folder, "user/data")
    assert len(hub.repo("user/data").commits) == 1
    hub.put("user/data", {"README.md": b"---\nlicense: mit\n---\n", "paper.pdf": b"theirs"})
    built.publish(built.folder, "user/data")
    assert hub.files("user/data")["paper.pdf"] == b"theirs"
    (built.folder / "README.md").write_text("mine")
    with pytest.raises(ValueError, match=r"README\.md"):
        built.build(built.folder, [built.name], 1)
    assert (built.folder / "README.md").read_text() == "mine"


def test_changed_rows_fail_to_verify_and_are_not_uploaded(built, hub):
    shutil.copy(*(next(built.folder.glob(f"*/{split}-*")) for split in ("validation", "test")))
    assert not built.verify(built.folder).ok
    with pytest.raises(ValueError, match="changed since"):
        built.publish(built.folder, "user/data")
    assert not hub.requests


def test_notes_below_the_card_outlast_a_build_and_are_published(built, hub):
    with (built.folder / "README.md").open("a") as card:
        card.write("My own note.\n")
    built.build(built.folder, [built.name], 1)
    built.publish(built.folder, "user/data")
    assert b"My own note." in hub.files("user/data")["README.md"]


def test_a_card_that_lists_old_files_fails_to_verify(built):
    old = (built.folder / "README.md").read_bytes()
    built.build(built.folder, [built.name], 1)
    (built.folder / "README.md").write_bytes(old)
    assert not built.verify(built.folder).ok


def test_a_public_repository_and_the_other_packages_are_refused(built, hub, tmp_path):
    other = attitude_corpora if built.logic else logic_corpora
    build, name = (build_attitude, "equal_balanced") if built.logic else (build_logic, "syntactic")
    build(tmp_path / "other", [name], 0)
    other.publish(tmp_path / "other", "user/data")
    for private, message in ((True, "is public"), (False, "another repository")):
        with pytest.raises(ValueError, match=message):
            built.publish(built.folder, "user/data", private=private)
    assert len(hub.repo("user/data").commits) == 1

import json
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard

from formsense.trainers import TrainConfig, TrainerError, evaluate, publish_run, train_model
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.pair_files import read_pairs


def test_a_run_goes_up_in_one_commit_without_checkpoints(hub, run, slot_run):
    publish_run(run, "me/model", private=True)
    files = hub.files("me/model", "model")
    assert files["model.safetensors"] == (run / "model.safetensors").read_bytes()
    assert not any("checkpoint" in name or name.endswith(".lock") for name in files)
    assert ModelCard(files["README.md"].decode()).data.license == "apache-2.0"
    assert hub.repo("me/model", "model").private

    publish_run(slot_run, "me/model")
    assert "generation_config.json" in set(files) - set(hub.files("me/model", "model"))
    assert len(hub.repo("me/model", "model").commits) == 2


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        (lambda hub: hub.log_out(), "needs a Hub token"),
        (lambda hub: hub.refuse(403), "HTTP 403"),
        (lambda hub: hub.refuse(400, on="validate-yaml"), "rejected"),
        (lambda hub: hub.go_down(), "not serving"),
        (lambda hub: hub.go_down(on="validate-yaml"), "not serving"),
        (lambda hub: hub.refuse_xet(403), "HTTP 403.*token"),
        (lambda hub: hub.drop(on="/commit/"), "could not be reached"),
        (lambda hub: hub.put("me/model", {}, "model"), "is public"),
    ],
)
def test_trouble_gets_a_plain_message_without_the_token(trouble, message, hub, slot_run, capsys):
    trouble(hub)
    with pytest.raises(TrainerError, match=message) as caught:
        publish_run(slot_run, "me/model", private=True)
    assert hub.token not in str(caught.value) + "".join(capsys.readouterr())


def test_training_from_the_hub_records_the_revision(hub, tmp_path):
    old = hub.put("me/words", {"train.csv": b"text\na b\nb a\n", "validation.csv": b"text\na\n"})
    hub.put("me/words", {"validation.csv": b"text\na\nb\n"})
    done = train_model("me/words", tmp_path, TrainConfig(max_steps=1), revision=old.sha)
    assert done["validation"]["rows"] == 1
    assert json.loads((tmp_path / "run.json").read_text())["corpus"]["revision"] == old.sha
    with pytest.raises(TrainerError, match="not on this machine or on the Hub"):
        train_model("me/nothing", tmp_path / "other")


@pytest.mark.parametrize(
    "files",
    [
        {"model.safetensors": b"theirs", "config.json": b"{}"},
        {"README.md": b"---\nlicense: mit\n---\n# My thesis"},
        {"run.json": b'{"by": "another tool"}'},
    ],
)
def test_an_unrelated_model_is_not_overwritten(files, hub, slot_run):
    hub.put("me/model", files, "model")
    with pytest.raises(TrainerError, match="no run of formsense"):
        publish_run(slot_run, "me/model")
    assert hub.files("me/model", "model") == files


def test_what_is_published_says_how_to_load_it_and_names_no_local_path(hub, slot_run, tmp_path_factory):
    hub.put("me/model", {".gitattributes": b"", "README.md": b"---\r\nlicense: mit\r\n---\r\n"}, "model")
    publish_run(slot_run, "me/model")
    files, local = hub.files("me/model", "model"), str(tmp_path_factory.getbasetemp())
    assert local in (slot_run / "run.json").read_text()
    assert not [name for name, content in files.items() if local.encode() in content]
    card = files["README.md"].decode()
    assert "pip install" in card and "AutoModel.from_pretrained('me/model', trust_remote_code=True)" in card


def test_a_dataset_made_by_a_script_is_refused_plainly(hub):
    hub.put("me/words", {"words.py": b"import datasets"})
    for read in (load_corpus, read_pairs):
        with pytest.raises(TrainerError, match="made by a Python script"):
            read("me/words")


@pytest.mark.parametrize("outage", ["drop", "go_down"])
def test_what_was_downloaded_is_read_without_the_hub(outage, hub, corpus):
    hub.put("me/ours", {f"brackets/{path.name}": path.read_bytes() for path in corpus.glob("brackets/*")})
    hub.put("me/words", {"train.csv": b"text\na b\nb a\n", "validation.csv": b"text\na\n"})
    hub.put("me/pairs", {"test.csv": b"sentence_good,sentence_bad\na b,b a\n"})

    def read():
        corpora = map(load_corpus, ("me/ours", "me/words"))
        return [(each.content_hash, each.origin["revision"]) for each in corpora], read_pairs("me/pairs")

    online = read()
    getattr(hub, outage)()
    assert read() == online
    with pytest.raises(TrainerError, match=r"could not be reached|not serving"):
        load_corpus("me/never-fetched")


def test_offline_no_other_commit_stands_in_for_the_one_asked_for(hub):
    old = hub.put("me/words", {"train.csv": b"text\na b\nb a\n", "validation.csv": b"text\na\n"})
    load_corpus("me/words")
    new = hub.put("me/words", {"validation.csv": b"text\na\nb\n"})
    load_corpus("me/words")
    hub.drop()
    assert len(load_corpus("me/words", revision=new.sha).splits["validation"]) == 2
    assert len(load_corpus("me/words", revision=old.sha).splits["validation"]) == 1
    with pytest.raises(TrainerError, match="could not be reached"):
        load_corpus("me/words", revision="0" * 40)


def test_a_cached_model_and_corpus_work_with_the_offline_switch(hub, corpus, tmp_path):
    hub.put("me/ours", {f"brackets/{path.name}": path.read_bytes() for path in corpus.glob("brackets/*")})
    train_model("me/ours", tmp_path, TrainConfig(model="gpt2", layers=1, max_steps=1))
    publish_run(tmp_path, "me/model")
    online = evaluate("me/model", "me/ours")["loss"]["all"]
    hub.requests.clear()
    code = "from formsense.trainers import evaluate; print(evaluate('me/model', 'me/ours')['loss']['all'])"
    offline = subprocess.check_output([sys.executable, "-c", code], env=hub.env | {"HF_HUB_OFFLINE": "1"})
    assert float(offline) == pytest.approx(online) and hub.requests == []

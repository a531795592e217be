import json

import pytest
from huggingface_hub import ModelCard

from formsense.trainers import TrainConfig, TrainerError, publish_run, train_model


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

import json

import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from typer.testing import CliRunner

from formsense.logic_corpora import LogicConfig, build, publish
from formsense.probing import cli as probe
from formsense.trainers import train


def test_build_publish_load_train_probe_and_load_the_model_back(hub, tmp_path):
    corpus, run = tmp_path / "corpus", tmp_path / "run"
    build(corpus, ["syntactic", "informativity"], LogicConfig(train_size=500, validation_size=20, symbols=30))
    publish(corpus, "me/logic")
    rows = load_dataset("me/logic", "informativity", split="train")
    assert rows.to_list() == load_dataset(str(corpus), "informativity", split="train").to_list()

    flags = "--corpus me/logic --subset informativity --max-steps 5 --push me/model --json --out"
    trained = CliRunner().invoke(train.app, [*flags.split(), str(run)])
    assert json.loads(trained.stdout)["validation"]["rows"] == 20
    assert (
        json.loads((run / "run.json").read_text())["corpus"]["revision"]
        == hub.repo("me/logic").commits[-1].sha
    )

    probed = CliRunner().invoke(probe.app, ["embeddings", str(run)])
    assert probed.exit_code == 0
    assert "untrained" in probed.stdout.lower()

    inputs = AutoTokenizer.from_pretrained("me/model")(rows[0]["text"], return_tensors="pt")
    remote, local = (
        AutoModelForCausalLM.from_pretrained(name)(**inputs).logits for name in ("me/model", run)
    )
    assert torch.equal(remote, local)

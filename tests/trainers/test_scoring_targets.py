"""A model of sources and targets is asked only about targets."""

import math

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from typer.testing import CliRunner

from formsense.trainers import (
    TrainConfig,
    TrainerError,
    export_run,
    pairs_cli,
    sample,
    score_pairs,
    surprisals,
    train_model,
)

ROWS = [(f"{first} {second}", f"{second} {first}") for first in "pqrs" for second in "pqrs"]
CONFIG = TrainConfig(model="small-gru", max_steps=2, snapshots=True)
REFUSAL = "Minimal pairs need a model of whole sentences"


@pytest.fixture(scope="module")
def swapper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swap")
    (folder / "swap.csv").write_text("\n".join(map(",".join, [("source", "target"), *ROWS])))
    train_model(folder / "swap.csv", folder / "run", CONFIG)
    return folder / "run"


def pair(good, bad):
    return [{"sentence_good": good, "sentence_bad": bad}]


def test_whole_sentences_are_refused_however_the_model_is_given(swapper, tmp_path):
    loaded = AutoModelForCausalLM.from_pretrained(swapper)
    snapshot = min((swapper / "snapshots").glob("step-*"))
    copy = export_run(swapper, tmp_path / "copy")
    for model in (swapper, snapshot, copy, loaded, (loaded, AutoTokenizer.from_pretrained(swapper))):
        with pytest.raises(TrainerError, match=REFUSAL):
            score_pairs(model, pair("p q", "q p"))
    for bad in ("q p", "p <sep>", "<sep> p", "p <sep> q <sep> r"):
        with pytest.raises(TrainerError, match=REFUSAL):
            score_pairs(swapper, pair("p <sep> q", bad))
    with pytest.raises(TrainerError, match="Surprisals need a model of whole sentences"):
        surprisals(swapper, ["p q"])
    with pytest.raises(TrainerError, match="Samples need a model of whole sentences"):
        sample(swapper)
    (tmp_path / "pairs.csv").write_text("sentence_good,sentence_bad\np q,q p\n")
    assert REFUSAL in CliRunner().invoke(pairs_cli.app, [str(swapper), str(tmp_path / "pairs.csv")]).stderr


def test_only_the_target_is_scored(swapper):
    model = AutoModelForCausalLM.from_pretrained(swapper)
    vocabulary = AutoTokenizer.from_pretrained(swapper).vocab

    def last_three(sentence):
        ids = torch.tensor([vocabulary[word] for word in f"<bos> {sentence} <eos>".split()])
        return model(ids[None, :-1]).logits[0].log_softmax(1)[range(len(ids) - 1), ids[1:]][-3:].detach()

    good = "p q <sep> q p"
    bad = "r s s <sep> q p"
    (margin,) = score_pairs(swapper, pair(good, bad)).margins
    assert margin == pytest.approx(float(last_three(good).sum() - last_three(bad).sum()), abs=1e-5)
    table = surprisals(swapper, [good])
    assert list(table["token"]) == ["q", "p", "<eos>"] and list(table["position"]) == [3, 4, 5]
    assert list(table["surprisal"]) == pytest.approx((-last_three(good) / math.log(2)).tolist(), abs=1e-5)


def test_a_model_of_whole_sentences_may_have_the_separator_as_a_word(tmp_path):
    (tmp_path / "swap.txt").write_text("\n".join(map(" <sep> ".join, ROWS)))
    train_model(tmp_path / "swap.txt", tmp_path / "run", CONFIG)
    for model in (tmp_path / "run", AutoModelForCausalLM.from_pretrained(tmp_path / "run")):
        assert len(surprisals(model, ["p <sep> q", "p q"])) == 4 + 3

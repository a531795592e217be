"""Input inside the stated limits takes memory in proportion."""

import subprocess
import sys

import pytest
import torch
from typer.testing import CliRunner

from formsense.probing import load_embeddings
from formsense.trainers import TrainConfig, sample, train, train_model
from formsense.trainers.models.portable import formsense_layers as layers


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("dropout", [0, 0.2])
def test_a_sentence_of_8000_tokens_trains_in_under_2_gb(dropout, tmp_path):
    (tmp_path / "train.txt").write_text("a b\n" * 9 + "a b " * 4000)
    (tmp_path / "valid.txt").write_text("a b")
    script = (
        "from formsense.trainers import TrainConfig, train_model\n"
        f"train_model('.', 'run', TrainConfig(max_steps=1, layers=1, dropout={dropout}))\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) < 2e6


@pytest.mark.parametrize("rate", [0, 1e-9], ids=["fused", "in parts"])
def test_attention_over_long_sentences_is_the_same_arithmetic(rate, monkeypatch):
    torch.manual_seed(0)
    inputs = torch.randn(3, 2, 2, 37, 4, requires_grad=True)

    def result():
        out = layers.attend(*inputs, rate, causal=True)
        return out, torch.autograd.grad(out.square().sum(), inputs)[0]

    plain = result()
    monkeypatch.setattr(layers, "_MOST_SCORES", 3000)
    torch.testing.assert_close(result(), plain)


def test_the_gradient_of_long_attention_sees_the_same_dropout(monkeypatch):
    monkeypatch.setattr(layers, "_MOST_SCORES", 40)

    def attended(inputs):
        torch.manual_seed(0)
        return layers.attend(*inputs, 0.5, causal=True)

    assert torch.autograd.gradcheck(
        attended, torch.randn(3, 1, 1, 7, 2, dtype=torch.double, requires_grad=True)
    )


def test_one_long_token_does_not_pad_all_the_others(tmp_path):
    words = [f"w{n}" for n in range(20_000)]
    (tmp_path / "train.txt").write_text("\n".join([*words, "é" * 3000]), "utf-8")
    (tmp_path / "valid.txt").write_text("w1")
    train_model(tmp_path, tmp_path / "run", TrainConfig(model="small-lstm", max_steps=1), tokens="words")
    assert (tmp_path / "run/embeddings.npz").stat().st_size < 1e6
    assert list(load_embeddings(tmp_path / "run").tokens[3:]) == sorted([*words, "é" * 3000])
    assert sample(tmp_path / "run", 1, max_tokens=1).sentences[0] in words


def test_running_out_of_memory_is_one_line(monkeypatch):
    monkeypatch.setattr(
        "formsense.trainers.training.loop.train_model", lambda *_, **__: torch.empty(2**60, dtype=torch.uint8)
    )
    result = CliRunner().invoke(train.app, ["--corpus", "c", "--out", "o"])
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1) and "Memory ran out" in result.stderr

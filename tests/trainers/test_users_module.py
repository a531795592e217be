"""A torch module of the user's own, from a file or as a class."""

import json
import random
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F
from typer.testing import CliRunner

from formsense.trainers import (
    NoSuchPart,
    TrainConfig,
    TrainerError,
    evaluate,
    export_run,
    hidden_states,
    load_model,
    publish_run,
    sample,
    surprisals,
    train_model,
)
from formsense.trainers.analysis.opening import open_model
from formsense.trainers.analysis.rows import greedy
from formsense.trainers.errors import Untrusted
from formsense.trainers.models import build_model, input_vectors
from formsense.trainers.train import app
from formsense.trainers.training.muon import inner_matrices
from formsense.trainers.users_code.reading import read_code, write_code

SOURCE = """\
from torch import nn


class Net(nn.Module):
    def __init__(self, vocab_size, width=8, dropout=0.0):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, vocab_size)

    def forward(self, ids):
        states, _ = self.gru(self.embedding(ids))
        return self.output(self.dropout(states))
"""
SHORT = {"max_steps": 4, "eval_every": 2, "batch_size": 8}


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    """Through the command, with the file named from beside the settings."""
    folder = tmp_path_factory.mktemp("module")
    (folder / "Mine.py").write_text(SOURCE)
    settings = 'model = "Mine.py:Net"\nlearning_rate = 0.03\n[arguments]\nwidth = 16\ndropout = 0.1'
    (folder / "settings.toml").write_text(settings)
    flags = ["--corpus", corpus, "--config", folder / "settings.toml", "--out", folder / "run"]
    ended = CliRunner().invoke(app, [*map(str, flags), "--max-steps", "40"])
    assert ended.exit_code == 0, ended.output
    return folder / "run"


def plain_copy(run):
    names = {}
    exec(SOURCE, names)
    net = names["Net"](8, width=16).eval()
    net.load_state_dict(load_file(run / "model.safetensors"))
    return net


@torch.no_grad()
def test_it_learns_and_is_scored_and_decoded_as_the_plain_module_would_be(trained, corpus):
    net = plain_copy(trained)
    opened = open_model(trained, False, "cpu", True)
    losses = []
    for text in pq.read_table(corpus / "brackets/test.parquet")["text"].to_pylist():
        ids = torch.tensor([*opened.tokenizer(text).input_ids, 2])
        losses += F.cross_entropy(net(ids[None, :-1])[0], ids[1:], reduction="none").tolist()
    assert evaluate(trained, corpus, trust_code=True)["loss"]["all"] == pytest.approx(np.mean(losses))
    assert np.mean(losses) < 0.9  # 2.1 untrained
    bits = surprisals(trained, [text], trust_code=True)["surprisal"]
    np.testing.assert_allclose(bits * np.log(2), losses[-len(bits) :], rtol=1e-4)

    prompts = [[3, 3, 7], [5], [3, 3, 3, 3, 6, 4]]
    for prompt, written in zip(prompts, greedy(opened, prompts, np.array([6, 6, 6])), strict=True):
        ids = [1, *prompt]
        while len(ids) < len(prompt) + 7 and (token := int(net(torch.tensor([ids]))[0, -1].argmax())) != 2:
            ids.append(token)
        assert written == ids[len(prompt) + 1 :]
    drawn = sample(trained, 500, max_tokens=2, trust_code=True).sentences
    chance = net(torch.tensor([[1]]))[0, 0].softmax(0)[3].item()
    assert np.mean([text.startswith("(") for text in drawn]) == pytest.approx(chance, abs=0.06)


@torch.no_grad()
def test_its_embeddings_and_layers_can_be_read_and_hooked(trained):
    net = plain_copy(trained)
    assert json.loads((trained / "done.json").read_text())["parts"] == {
        "embedding": "embedding",
        "layers": ["gru"],
    }
    vectors = net.embedding(torch.tensor([1, 3, 7]))
    states = hidden_states(trained, ["( c )"], [1], trust_code=True)
    np.testing.assert_allclose(np.concatenate(states), [vectors[-1], net.gru(vectors)[0][-1]], atol=1e-6)
    model, _ = load_model(trained, trust_code=True)
    assert inner_matrices(model) == [model.net.gru.weight_ih_l0, model.net.gru.weight_hh_l0]
    model.net.output.register_forward_hook(lambda _, __, logits: 0 * logits)
    assert surprisals(model, ["c"])["surprisal"].tolist() == pytest.approx([3, 3])


def test_opening_or_exporting_runs_no_code_unless_told(corpus, tmp_path):
    (tmp_path / "mine.py").write_text(f"{SOURCE}\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n")
    config = TrainConfig(model=f"{tmp_path}/mine.py:Net", **SHORT)
    assert not (tmp_path / "ran").exists()
    train_model(corpus, tmp_path / "run", config)
    (tmp_path / "ran").unlink()
    # As in a process that has never loaded it.
    del sys.modules[f"formsense_model_{config.code_digest}"]
    copy = export_run(tmp_path / "run", tmp_path / "copy")
    with pytest.raises(Untrusted, match="trust_code=True"):
        evaluate(copy, corpus)
    with pytest.raises(TrainerError, match="cannot be published"):
        publish_run(copy, "someone/model")
    assert not (tmp_path / "ran").exists()
    assert evaluate(copy, corpus, trust_code=True) == evaluate(copy, corpus, trust_code=config.code())
    assert (tmp_path / "ran").exists()

    (copy / "model_code/mine.py").write_text("raise SystemExit")
    with pytest.raises(TrainerError, match="no longer has the code"):
        evaluate(copy, corpus, trust_code=True)
    assert evaluate(copy, corpus, trust_code=f"{tmp_path}/mine.py:Net")["rows"]["all"] == 15


def test_settings_hold_no_path_and_are_read_without_torch_or_the_file(trained, tmp_path):
    stored = [path for path in trained.rglob("*") if path.is_file()]
    assert not [path for path in stored if str(trained.parent).encode() in path.read_bytes()]
    script = (
        "import json, sys\nfrom formsense.trainers import TrainConfig, sizing, stages\n"
        "stored = TrainConfig(**json.load(open(sys.argv[1] + '/run.json'))['settings'])\n"
        "named = TrainConfig(model=sys.argv[1] + '/../Mine.py:Net')\n"
        "print(stored.model, stored.code_digest == named.code_digest, 'torch' in sys.modules)"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script, trained], cwd=tmp_path, capture_output=True, text=True
    )
    assert ended.stdout == "Mine.py:Net True False\n", ended.stderr


def test_it_resumes_exactly_but_not_after_an_edit_to_a_file_that_it_imports(corpus, tmp_path, killed):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/__init__.py").write_text("from .rates import RATE")
    (tmp_path / "parts/rates.py").write_text("RATE = 0.2")
    (tmp_path / "mine.py").write_text("from parts import RATE\n" + SOURCE.replace("0.0", "RATE"))
    model = f"{tmp_path}/mine.py:Net"
    config = TrainConfig(model=model, **SHORT)
    train_model(corpus, tmp_path / "whole", config)
    killed(corpus, tmp_path / "run", config)
    shutil.copytree(tmp_path / "run", tmp_path / "stale")
    train_model(corpus, tmp_path / "run", TrainConfig(model=model, **SHORT))
    assert len({(tmp_path / run / "model.safetensors").read_bytes() for run in ("whole", "run")}) == 1

    (tmp_path / "parts/rates.py").write_text("RATE = 0.3")
    edited = TrainConfig(model=model, **SHORT)
    assert build_model(edited, 8).net.dropout.p == 0.3
    with pytest.raises(TrainerError, match="other code for its model"):
        train_model(corpus, tmp_path / "stale", edited)
    with pytest.raises(TrainerError, match="has been edited"):
        build_model(TrainConfig(**config.model_dump() | {"model": model}), 8)


class Bigram(nn.Module):
    def __init__(self, vocab_size):
        super().__init__()
        self.table = nn.Parameter(torch.zeros(vocab_size, vocab_size))

    def forward(self, ids):
        return self.table[ids]


def test_a_class_trains_from_a_stored_copy_and_says_what_parts_it_lacks(corpus, tmp_path):
    write_code(read_code(Bigram), tmp_path)
    config = TrainConfig(model=str(tmp_path / "Bigram.class"), snapshots=True, **SHORT)
    assert config.model_dump() == TrainConfig(model=Bigram, snapshots=True, **SHORT).model_dump()
    done = train_model(corpus, tmp_path / "run", config)
    assert (done["parts"], done["parameters"]) == ({"embedding": None, "layers": []}, 64)
    assert b"test_users_module.py" not in (tmp_path / "run/model_code/Bigram.class").read_bytes()
    first = tmp_path / "run/snapshots/step-000000000000.safetensors"
    assert evaluate(first, corpus, trust_code=Bigram)["perplexity"]["all"] == pytest.approx(8)
    with pytest.raises(NoSuchPart, match="no layers"):
        hidden_states(tmp_path / "run", ["c"], trust_code=Bigram)
    with pytest.raises(NoSuchPart, match="no embeddings"):
        input_vectors(load_model(tmp_path / "run", trust_code=Bigram)[0])


def test_a_class_from_a_notebook_is_known_by_what_it_does(tmp_path):
    cell = (
        "from dataclasses import dataclass\nfrom formsense.trainers import TrainConfig\n"
        "@dataclass\nclass Sizes:\n    width: int = 3\n"
        "KINDS = {'one', 'two', 'three'}\n"
        "def scaled(x, by=2):\n    return [by * x for kind in KINDS if kind in {'a', 'b', 'c'}]\n"
        "class Net:\n    def forward(self):\n        return scaled(Sizes().width + 1)\n"
        "digest = TrainConfig(model=Net).code_digest\n"
    )

    def digest(text):
        names = {"__name__": "__main__"}
        exec(text, names)
        return names["digest"]

    elsewhere = subprocess.run(
        [sys.executable, "-c", f"\n\n{cell}print(digest)"], capture_output=True, text=True
    )
    assert elsewhere.stdout.strip() == digest(cell), elsewhere.stderr
    edits = [("+ 1", "- 1"), ("by=2", "by=3"), ("int = 3", "int = 4"), ("'two'", "'four'"), ("'b'", "'d'")]
    assert len({digest(cell), *(digest(cell.replace(*edit)) for edit in edits)}) == 6


class Faulty(nn.Module):
    def __init__(self, vocab_size, fault):
        super().__init__()
        self.fault = fault
        self.embedding = nn.Embedding(vocab_size, 6)
        self.both_ways = nn.GRU(6, 3, batch_first=True, bidirectional=True)
        self.rows_second = nn.GRU(6, 6)
        self.norm = nn.BatchNorm1d(6)
        self.gate = nn.Parameter(torch.zeros(()))
        self.positions = nn.Parameter(torch.randn(20, 6))
        self.output = nn.Linear(6, vocab_size)

    def forward(self, ids):
        x = self.embedding(ids)
        changed = {
            "bidirectional": lambda: self.both_ways(x)[0],
            "batch norm": lambda: self.norm(x.mT).mT,
            "gated pooling": lambda: x + self.gate * x.mean(1, keepdim=True),
            "late": lambda: x.roll(-1, 1) if ids.shape[1] > 10 else x,
            "rows second": lambda: self.rows_second(x)[0],
            "length": lambda: x / ids.shape[1],
            "padding": lambda: x + (ids == 0).sum(1)[:, None, None],
            "last only": lambda: x[:, -1],
            "squeezed": lambda: x.squeeze(),
            "dropout": lambda: F.dropout(x, 0.5),
            "other randomness": lambda: x + random.random(),
            "table": lambda: x + self.positions[: ids.shape[1]],
        }
        logits = self.output(changed.get(self.fault, lambda: x)())
        return {"softmax": logits.softmax(-1), "tuple": (logits,), "scaled": 2 * logits}.get(
            self.fault, logits
        )


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("bidirectional", "looks ahead: changing the tokens from position 1"),
        ("batch norm", "looks ahead in training mode"),
        ("gated pooling", "looks ahead"),
        ("late", "looks ahead: changing the tokens from position 7"),
        ("rows second", "mixes the rows of a batch"),
        ("length", "depends on padding"),
        ("padding", "depends on padding"),
        ("last only", r"that is \(3, 8, 8\), and it returns \(3, 8\)"),
        ("squeezed", r"that is \(1, 8, 8\)"),
        ("tuple", "returns a tuple"),
        ("softmax", "returns probabilities"),
        ("dropout", "draws random numbers while it is scored"),
        ("other randomness", "other logits each time"),
    ],
)
def test_a_faulty_module_is_refused_before_training(corpus, tmp_path, fault, reason):
    with pytest.raises(TrainerError, match=reason):
        train_model(corpus, tmp_path / "run", TrainConfig(model=Faulty, arguments={"fault": fault}))
    assert not (tmp_path / "run").exists()


def test_a_table_of_positions_and_a_changed_output_are_noticed():
    config = TrainConfig(model=Faulty, arguments={"fault": "table"})
    found = build_model(config, 8, longest=12).config
    assert (found.max_position_embeddings, found.output) == (20, "output")
    with pytest.raises(TrainerError, match=r"failed on 1 × 21 token ids \(.*, line \d+\): RuntimeError"):
        build_model(config, 8, longest=20)
    assert build_model(TrainConfig(model=Faulty, arguments={"fault": "scaled"}), 8).config.output is None


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("mine.py", {}, "name the class too"),
        ("other.py:Net", {}, "there is no file"),
        ("mine.py:net", {}, "no class named net. It has: Net"),
        ("mine.py:Net", {"arguments": {"depth": 2}}, r"built with \(8, depth=2\): TypeError"),
        ("mine.py:Net", {"hidden": 8}, "hidden does not apply"),
        ("mine.py:Net", {"parameters": 1000}, "parameters does not apply"),
    ],
)
def test_mistakes_in_naming_a_module(tmp_path, name, settings, message):
    (tmp_path / "mine.py").write_text(SOURCE)
    with pytest.raises(ValueError, match=message):
        build_model(TrainConfig(model=f"{tmp_path}/{name}", **settings), 8)

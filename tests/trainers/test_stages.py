"""Starting from the weights of an earlier run."""

import json

import pytest
import torch
from safetensors.torch import load_file
from torch import nn
from typer.testing import CliRunner

from formsense.trainers import TrainConfig, TrainerError, load_model, train_model
from formsense.trainers.models import build_model
from formsense.trainers.stages import check_shapes, check_vocabulary
from formsense.trainers.train import app

SHORT = {"max_steps": 4, "eval_every": 2, "batch_size": 8, "snapshots": True}
TINY = {"embedding": 8, "hidden": 8, "layers": 1}
RNN = TrainConfig(model="small-rnn", **TINY, **SHORT)


class Net(nn.Module):
    """As wide as the first corpus has tokens, and with an output matrix whose tokens run across."""

    def __init__(self, vocab_size):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, 8)
        self.inner = nn.Linear(8, 8)
        self.out = nn.Parameter(torch.randn(8, vocab_size) / 8)

    def forward(self, ids):
        return self.inner(self.embedding(ids)).tanh() @ self.out


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """Some of the first corpus's words under other ids, longer rows, and one new word in 161."""
    folder = tmp_path_factory.mktemp("second")
    (folder / "train.txt").write_text(("c ( c ) " * 5 + "\n") * 8 + "!\n")
    (folder / "validation.txt").write_text("( c )\n")
    return folder


def at_the_start(run):
    return load_file(run / "snapshots/step-000000000000.safetensors")


@pytest.mark.parametrize(
    ("settings", "token_axes"),
    [
        (TINY | {"positions": "offset"}, {"embedding.weight": 0, "output.weight": 0, "output.bias": 0}),
        (TINY | {"model": "gpt2", "hidden": 32}, {"transformer.wte.weight": 0, "lm_head.weight": 0}),
        ({"model": Net}, {"net.embedding.weight": 0, "net.out": 1}),
    ],
)
def test_what_is_copied_and_what_starts_afresh(corpus, second, tmp_path, settings, token_axes):
    config = TrainConfig(**settings, **SHORT)
    first = train_model(corpus, tmp_path / "first", config)
    assert first["best_step"] == 4
    model, tokenizer = load_model(tmp_path / "first", trust_code=True)
    learned = model.state_dict()
    starts = {
        kind: train_model(second, tmp_path / kind, config, start_from=tmp_path / "first", embeddings=kind)
        for kind in ("kept", "new")
    }
    tokens = ["<pad>", "<bos>", "<eos>", "!", "(", ")", "c"]
    control = build_model(config, len(tokens), longest=20).state_dict()
    kept, new = at_the_start(tmp_path / "kept"), at_the_start(tmp_path / "new")
    for name, weight in learned.items():
        if name not in token_axes:
            wanted = torch.cat((weight, control[name][len(weight) :]))  # a longer table of positions
            assert torch.equal(kept[name], wanted) and torch.equal(new[name], wanted), name
            continue
        assert torch.equal(new[name], control[name])
        for place, token in enumerate(tokens):
            source, row = (control[name], place) if token == "!" else (weight, tokenizer.vocab[token])
            assert torch.equal(
                kept[name].select(token_axes[name], place), source.select(token_axes[name], row)
            )
    record = {"run": first["id"], "steps": 4, "embeddings": "kept", "fresh_tokens": 1, "fresh_share": 1 / 161}
    assert record.items() <= starts["kept"]["start"].items()
    assert starts["kept"]["id"] != starts["new"]["id"]


def test_a_slots_model_keeps_everything_or_gets_new_words(slot_corpus, tmp_path):
    config = TrainConfig(model="small-slots", **TINY, **SHORT)
    train_model(slot_corpus, tmp_path / "first", config)
    first = load_file(tmp_path / "first/model.safetensors")
    for kind, afresh in {"kept": set(), "new": {"embedding", "decoder_embedding", "heads"}}.items():
        train_model(slot_corpus, tmp_path / kind, config, start_from=tmp_path / "first", embeddings=kind)
        start = at_the_start(tmp_path / kind)
        assert {name.split(".")[0] for name in first if not torch.equal(first[name], start[name])} == afresh


def test_a_second_stage_resumes_exactly_and_only_from_the_same_first(corpus, second, tmp_path, killed):
    first, other, run = tmp_path / "first", tmp_path / "other", tmp_path / "run"
    train_model(corpus, first, RNN)
    train_model(corpus, other, RNN.model_copy(update={"seed": 1}))
    train_model(second, tmp_path / "whole", RNN, start_from=first)
    killed(second, run, RNN, start_from=first)
    for options, reason in (
        ({"start_from": other}, "it started from other weights"),
        ({"start_from": first, "embeddings": "new"}, "embeddings = 'kept', not 'new'"),
        ({}, "it started from another run"),
    ):
        with pytest.raises(TrainerError, match=reason):
            train_model(second, run, RNN, **options)
    settings = tmp_path / "settings.toml"
    settings.write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in (TINY | SHORT).items()))
    flags = ["--corpus", second, "--model", RNN.model, "--config", settings, "--out", run]
    ended = CliRunner().invoke(app, [*map(str, flags), "--start-from", str(first.rename(tmp_path / "moved"))])
    assert "It started from step 4" in ended.output
    for name in ("model.safetensors", "metrics.csv"):
        assert (run / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
    assert str(tmp_path) not in (run / "run.json").read_text()


def test_a_mismatch_is_refused_before_any_training(corpus, tmp_path):
    train_model(corpus, tmp_path / "first", RNN)
    (tmp_path / "words.txt").write_text("the c\nc cat the\nthe\nc c\n" * 5)
    start = {"start_from": tmp_path / "first"}
    with pytest.raises(TrainerError, match=r"""'the', 'cat'\. For another .* embeddings = "new"\."""):
        train_model(tmp_path / "words.txt", tmp_path / "run", RNN, **start)
    with pytest.raises(TrainerError, match="it has hidden = 8, not 9"):
        train_model(corpus, tmp_path / "run", RNN.model_copy(update={"hidden": 9}), **start)
    with pytest.raises(TrainerError, match="embedding = 8, not"):
        train_model(corpus, tmp_path / "run", TrainConfig(model="small-rnn", parameters=900), **start)
    with pytest.raises(TrainerError, match="needs start_from"):
        train_model(corpus, tmp_path / "run", RNN, embeddings="new")
    assert not (tmp_path / "run").exists()


def test_the_checks_that_a_study_makes_while_planning():
    check_shapes(TrainConfig(dropout=0.5, seed=3), TrainConfig(recipe="tuned"))
    with pytest.raises(TrainerError, match="positions = 'sinusoidal', not 'none'"):
        check_shapes(TrainConfig(), TrainConfig(positions="none"))
    with pytest.raises(TrainerError, match="it trained small-gru, and this is small-lstm"):
        check_shapes(TrainConfig(model="small-gru"), TrainConfig(model="small-lstm"))
    assert check_vocabulary(["a"], {"a": 99, "b": 1, "<sep>": 50}) == (["<sep>", "b"], 0.01)
    with pytest.raises(TrainerError, match=r"2\.0% of the training tokens"):
        check_vocabulary(["a"], {"a": 98, "b": 2})

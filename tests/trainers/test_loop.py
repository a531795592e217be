import errno
import json
import math
import os
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from formsense.trainers import TrainConfig, TrainerError, evaluate, train_model
from formsense.trainers.data.batching import epoch_batches
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.files import locked, read_table
from formsense.trainers.models import build_model
from formsense.trainers.training.update import Updater, learning_rate

SMALL = {"layers": 1, "batch_size": 8, "max_epochs": 3}  # 13 steps an epoch


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock"}


def interrupt_at(monkeypatch, stop, then=None):
    original = Updater.__call__

    def update(self, rows, step, rate):
        if step == stop:
            if then is None:
                raise KeyboardInterrupt
            then(self)
        return original(self, rows, step, rate)

    monkeypatch.setattr(Updater, "__call__", update)


def test_perplexity_is_over_every_token_and_eos(run, corpus):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(run), AutoTokenizer.from_pretrained(run)
    loss = tokens = 0
    for text in pq.read_table(corpus / "brackets/test.parquet")["text"].to_pylist():
        ids = torch.tensor([*tokenizer(text).input_ids, 2])
        loss -= model(ids[None]).logits[0].log_softmax(1)[range(len(ids) - 1), ids[1:]].sum().item()
        tokens += len(text.split()) + 1
    assert evaluate(run, corpus)["perplexity"]["all"] == pytest.approx(math.exp(loss / tokens), rel=1e-5)
    assert json.loads((run / "done.json").read_text())["test"]["perplexity"] == pytest.approx(
        math.exp(loss / tokens)
    )
    assert math.exp(loss / tokens) < 2.2  # 8 untrained


def test_embeddings_are_saved_from_before_and_after(run):
    arrays, settings = np.load(run / "embeddings.npz"), json.loads((run / "run.json").read_text())["settings"]
    assert arrays["tokens"].tolist()[:4] == ["<pad>", "<bos>", "<eos>", "("]
    assert np.array_equal(
        arrays["initial"], build_model(TrainConfig(**settings), 8).embedding.weight.detach()
    )
    assert np.array_equal(arrays["final"], load_file(run / "model.safetensors")["embedding.weight"])


def test_paper_recipe_equals_a_plain_adam_loop(corpus, tmp_path):
    config = TrainConfig(
        model="medium-lstm", recipe="paper", dropout=0, batch_size=32, max_steps=4, clip_value=0.01
    )
    train_model(corpus, tmp_path, config)
    data, model = load_corpus(corpus).splits["train"], build_model(config, 8)
    adam = torch.optim.Adam(model.parameters(), 1e-4)
    for rows in epoch_batches(data.lengths, 32, "random", 0, 0):
        sentences = [[1, *data.ids[data.starts[i] :][: data.lengths[i]], 2] for i in rows]
        ids = torch.tensor([ids + [0] * (20 - len(ids)) for ids in sentences])
        adam.zero_grad()
        model(ids, labels=ids).loss.backward()
        torch.nn.utils.clip_grad_value_(model.parameters(), 0.01)
        adam.step()
    torch.testing.assert_close(
        load_file(tmp_path / "model.safetensors"), dict(model.state_dict()), atol=5e-6, rtol=0
    )


def test_tuned_schedule():
    rates = [learning_rate(TrainConfig(recipe="tuned"), step, 300) for step in (0, 29, 200, 250, 299)]
    assert rates == pytest.approx([1e-4, 3e-3, 3e-3, 1.5e-3, 3e-5])


def test_early_stopping_keeps_the_best_model(corpus, tmp_path):
    config = TrainConfig(recipe="paper", layers=1, batch_size=8, learning_rate=0.05, patience=2)
    done = train_model(corpus, tmp_path, config)
    rows = read_table(tmp_path / "metrics.csv")
    losses = {
        int(r["step"]): float(r["value"]) for r in rows if (r["split"], r["metric"]) == ("validation", "loss")
    }
    assert done["best_step"] == min(losses, key=losses.get) == done["steps"] - 2 * 13
    assert evaluate(tmp_path, corpus, split="validation")["loss"]["all"] == pytest.approx(
        min(losses.values())
    )


@pytest.mark.parametrize(
    "model", ["medium-transformer", "medium-lstm", "medium-gru", "small-slots", "gpt2", "llama", "roberta"]
)
@pytest.mark.parametrize("cut_off", [False, True])
def test_resume_gives_the_weights_and_metrics_of_an_unbroken_run(
    model, cut_off, corpus, slot_corpus, tmp_path, monkeypatch, caplog
):
    source = slot_corpus if model == "small-slots" else corpus
    config = TrainConfig(model=model, dropout=0.2, max_steps=39, **SMALL)
    train_model(source, tmp_path / "whole", config)
    with monkeypatch.context() as patch:
        interrupt_at(patch, 23)
        with pytest.raises(KeyboardInterrupt):
            train_model(source, tmp_path / "broken", config, checkpoint_seconds=0)
    newest = max((tmp_path / "broken/checkpoint").iterdir())
    assert newest.name == "step-000000000020.safetensors"
    if cut_off:
        newest.write_bytes(newest.read_bytes()[:-100])
    else:
        interrupt_at(monkeypatch, 19)  # which a resume has no reason to reach
    train_model(source, tmp_path / "broken", config)
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")
    assert read_table(tmp_path / "broken/metrics.csv") == read_table(tmp_path / "whole/metrics.csv")
    assert ("cut off" in caplog.text) == cut_off


@pytest.mark.parametrize("trouble", ["nan", "Could not write .*No space left"])
def test_trouble_stops_with_a_message_and_keeps_the_last_good_state(trouble, corpus, tmp_path, monkeypatch):
    config = TrainConfig(**SMALL)
    train_model(corpus, tmp_path / "whole", config)

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def strike(updater):
        saved.update(contents(tmp_path / "run"))
        if trouble == "nan":
            updater.model.output.bias.data.fill_(math.nan)
        else:
            patch.setattr(os, "fsync", full)

    saved = {}
    with monkeypatch.context() as patch:
        interrupt_at(patch, 22, strike)
        with pytest.raises(TrainerError, match=trouble):
            train_model(corpus, tmp_path / "run", config, checkpoint_seconds=0)
    assert contents(tmp_path / "run") == saved
    train_model(corpus, tmp_path / "run", config)
    assert weights(tmp_path / "run") == weights(tmp_path / "whole")


def test_a_run_is_known_by_its_settings_and_rows(corpus, tmp_path, monkeypatch):
    config, out = TrainConfig(max_steps=2, **SMALL), tmp_path / "run"
    done = train_model(corpus, out, config)
    before, moved = contents(out), shutil.copytree(corpus, tmp_path / "moved")
    interrupt_at(monkeypatch, 0)
    assert train_model(moved, out, config) == done
    with pytest.raises(TrainerError, match="seed = 0, not 1"):
        train_model(corpus, out, TrainConfig(max_steps=2, seed=1, **SMALL))
    shutil.copy(moved / "brackets/test.parquet", moved / "brackets/train.parquet")
    with pytest.raises(TrainerError, match="another corpus"):
        train_model(moved, out, config)
    with locked(out), pytest.raises(TrainerError, match="Another process"):
        train_model(corpus, out, config)
    assert contents(out) == before


def test_other_peoples_files_and_newer_formats_are_refused(run, corpus, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(TrainerError, match=r"config\.json would be lost"):
        train_model(corpus, tmp_path)
    newer = shutil.copytree(run, tmp_path / "newer")
    (newer / "run.json").write_text('{"format_version": 2}')
    with pytest.raises(TrainerError, match="format_version 2"):
        evaluate(newer, corpus)


def test_tracker_gets_the_metrics(corpus, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    done = train_model(corpus, tmp_path, TrainConfig(max_steps=3, **SMALL), tracker="tensorboard")
    logged = EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("validation/loss/all")
    assert (logged[-1].step, logged[-1].value) == (3, pytest.approx(done["validation"]["loss"]))
    with pytest.raises(TrainerError, match="pip install tensorboard"):
        train_model(corpus, tmp_path / "other", tracker="abacus")


@pytest.mark.parametrize("model", ["medium-lstm", "small-slots"])
def test_two_real_processes_give_the_result_of_one(model, corpus, slot_corpus, tmp_path):
    source, rows = (slot_corpus, 100) if model == "small-slots" else (corpus, 22)
    (tmp_path / "small.toml").write_text("layers = 1\nbatch_size = 8\nmax_steps = 26")
    one = train_model(
        source, tmp_path / "one", TrainConfig(model=model, layers=1, batch_size=8, max_steps=26)
    )
    launch = "--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port 0"
    command = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        *launch.split(),
        "-m",
        "formsense.trainers.train",
    ]
    command += ["--corpus", source, "--model", model, "--out", tmp_path / "two", "--json"]
    environment = os.environ | {
        "ACCELERATE_USE_CPU": "1",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    ended = subprocess.run(
        [*command, "--config", tmp_path / "small.toml"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ended.returncode == 0, ended.stderr
    two = json.loads(ended.stdout[ended.stdout.index("{") :])
    assert json.loads((tmp_path / "two/run.json").read_text())["processes"] == 2
    assert two["validation"]["rows"] == one["validation"]["rows"] == rows
    assert two["validation"]["loss"] == pytest.approx(one["validation"]["loss"], rel=1e-4)


def test_unrelated_processes_are_noticed(corpus, run, tmp_path, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")  # `run` has already set Accelerate up as one process
    with pytest.raises(TrainerError, match="ACCELERATE_USE_CPU"):
        train_model(corpus, tmp_path)


def test_the_launcher_cannot_change_the_precision(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "fp16")
    with pytest.raises(TrainerError, match="--mixed_precision no"):
        train_model(corpus, tmp_path)


def test_a_finite_loss_with_an_infinite_perplexity_has_diverged(corpus, tmp_path, monkeypatch):
    interrupt_at(monkeypatch, 0, lambda updater: updater.model.output.bias.data[0].fill_(1000))
    with pytest.raises(TrainerError, match="perplexity became inf"):
        train_model(corpus, tmp_path, TrainConfig(max_steps=1, **SMALL))

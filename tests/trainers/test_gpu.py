"""Whole runs on a GPU. test_fast_path.py has the GPU's gradient checks."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from formsense.trainers import TrainConfig, dropout_passes, evaluate, sample, train_model
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.models import build_model
from formsense.trainers.training.loop import start_accelerator
from formsense.trainers.training.update import Updater

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("model", ["medium-transformer", "medium-lstm", "medium-gru", "gpt2"])
def test_the_fast_path_learns_as_plain_float32_does(model, corpus, tmp_path):
    common = {"model": model, "batch_size": 16, "max_steps": 120}
    fast = train_model(corpus, tmp_path / "fast", TrainConfig(**common))
    plain = train_model(corpus, tmp_path / "plain", TrainConfig(**common, gpu_bf16=False, gpu_compile=False))
    assert json.loads((tmp_path / "fast/run.json").read_text())["device"] == "cuda"
    assert fast["test"]["loss"] == pytest.approx(plain["test"]["loss"], rel=0.05)
    assert fast["test"]["perplexity"] < 3
    assert sum(sample(tmp_path / "fast", 100).capped) == 0


def test_slots(slot_run, slot_corpus):
    assert evaluate(slot_run, slot_corpus)["correct"]["all"] > 0.95
    assert len(dropout_passes(slot_run, slot_corpus, passes=2)) == 2


@pytest.mark.parametrize("model", ["medium-transformer", "medium-lstm"])
def test_a_step_never_waits_for_the_device(model, corpus):
    config, data = TrainConfig(model=model, recipe="paper"), load_corpus(corpus).splits["train"]
    update = Updater(build_model(config, 8), data, config, start_accelerator())
    for step in range(5):  # compiling and recording the graph do wait
        update(np.arange(32), step, 1e-4)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = update(np.arange(32), 5, 1e-4)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_two_gpus(corpus, tmp_path):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    flags = ["--corpus", corpus, "--out", tmp_path, "--max-steps", "60"]
    subprocess.run([*launch, "-m", "formsense.trainers.train", *flags], check=True, timeout=600)
    assert json.loads((tmp_path / "run.json").read_text())["processes"] == 2
    assert json.loads((tmp_path / "done.json").read_text())["validation"]["rows"] == 22

"""Hardware that does not work, by giving torch's functions the answers and errors that it gives there."""

import json
import os
import subprocess
import sys

import pytest
import torch

from formsense.trainers import TrainConfig, TrainerError, devices, dropout_passes, train_model
from formsense.trainers.runs.folder import record_method
from formsense.trainers.training import update
from formsense.trainers.workers import LocalPool, local

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture(autouse=True)
def forget():
    yield
    for cached in (devices._fault, devices._say_once):
        cached.cache_clear()


def old_driver(patch):
    def start():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12020).")

    patch(torch.cuda, "device_count", lambda: 1)
    patch(torch.cuda, "_lazy_init", start)


def v100(patch, broken=(0,), count=1):
    def run(index):
        if index in broken:
            raise RuntimeError(NO_KERNEL)

    patch(torch.cuda, "device_count", lambda: count)
    patch(torch.cuda, "is_available", lambda: True)
    patch(torch.cuda, "get_device_name", lambda index: "Tesla V100")
    patch(devices, "_run_a_kernel", run)


@pytest.mark.parametrize(
    ("fault", "advice"), [(old_driver, "Update the NVIDIA driver"), (v100, "V100. Install")]
)
def test_a_gpu_that_does_not_work_is_explained_once(fault, advice, monkeypatch, caplog):
    fault(monkeypatch.setattr)
    assert devices.choose_device("cpu") == "cpu" and not caplog.text
    assert devices.choose_device() == devices.choose_device("AUTO") == "cpu"
    assert caplog.text.count(advice) == 1
    with pytest.raises(TrainerError, match=f"{advice}.*--device cpu"):
        devices.choose_device("cuda")


def test_the_gpus_that_work_are_used(monkeypatch):
    v100(monkeypatch.setattr, broken=[1], count=3)
    assert devices.usable_gpus("cuda") == [0, 2]


def test_with_an_old_driver_an_attitude_run_goes_through(slot_corpus, tmp_path, monkeypatch):
    old_driver(monkeypatch.setattr)
    train_model(slot_corpus, tmp_path, TrainConfig(model="small-slots", dropout=0.1, max_steps=2))
    assert len(dropout_passes(tmp_path, slot_corpus, passes=2)) == 2


def test_with_an_old_driver_there_is_a_worker_for_each_core(monkeypatch, caplog):
    def gpu_names(asked, real=local.inside.gpu_names):
        import torch

        torch.cuda.device_count = lambda: 1
        return real(asked)

    monkeypatch.setattr(local.inside, "gpu_names", gpu_names)
    monkeypatch.setattr(local.machine, "room_for_workers", lambda: 12)
    with LocalPool(None, 0.25, "auto") as pool:
        assert str(pool) == "cpu, in 12 workers"
    assert caplog.text.count("Update the NVIDIA driver") == 1


def test_without_a_compiler_training_says_so_once_and_goes_on(corpus, tmp_path):
    code = (
        "import sys\n"
        "from formsense.trainers import TrainConfig, train_model\n"
        "from formsense.trainers.training import update\n"
        "update._gains_by_compiling = lambda *_: True\n"
        "for name in 'ab':\n"
        "    train_model(sys.argv[1], f'{sys.argv[2]}/{name}', TrainConfig(layers=1, max_steps=2))"
    )
    env = os.environ | {"CXX": str(tmp_path / "absent"), "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-c", code, corpus, tmp_path], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0 and done.stderr.count("cannot compile") == 1 and "memory" not in done.stderr
    assert json.loads((tmp_path / "b/run.json").read_text())["methods"] == [
        {"from_step": 0, "device": "cpu", "precision": "float32", "compiled": False}
    ]


def test_a_run_that_moves_to_another_device_records_both(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 1}')
    for step, device in ((0, "cpu"), (50, "cpu"), (90, "lost before a checkpoint"), (90, "cuda")):
        record_method(tmp_path, step, {"device": device})
    methods = json.loads((tmp_path / "run.json").read_text())["methods"]
    assert [(each["from_step"], each["device"]) for each in methods] == [(0, "cpu"), (90, "cuda")]


@pytest.mark.parametrize(
    ("model", "generation", "precision"),
    [
        ("medium-lstm", 8, "tf32"),
        ("medium-lstm", 7, "float32"),
        ("gpt2", 8, "bfloat16"),
        ("gpt2", 7, "float32"),
    ],
)
def test_the_precision_is_what_the_gpu_really_gives(model, generation, precision, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (generation, 0))
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda emulated: emulated or generation >= 8)
    assert update._precision(TrainConfig(model=model), torch.device("cuda")) == precision

"""What can be known without one: the choice of device, and torch's own table of the kernels that it has."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torchgen
import yaml
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from formsense.trainers import TrainConfig, TrainerError, devices
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.models import build_model
from formsense.trainers.training import update
from formsense.trainers.workers import LocalPool, local, open_pool


def test_it_is_used_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (devices.choose_device("auto"), devices.choose_device("MPS")) == ("cpu", "mps")
    assert update._precision(TrainConfig(), torch.device("mps")) == "float32"
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(TrainerError, match=r"no Apple GPU.*--device cpu"):
        devices.choose_device("mps")
    with pytest.raises(TrainerError, match="Ray cannot"):
        open_pool(None, ray="cluster", device="mps")


def test_a_study_puts_four_runs_on_it(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(local.machine, "room_for_workers", lambda: 10)
    monkeypatch.setattr(local.Pool, "call", lambda self, function, *arguments: function(*arguments))
    assert str(LocalPool(None, 0.25, "mps")) == "mps, in 4 workers"


@pytest.fixture(scope="module")
def has_kernel():
    text = (Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml").read_text("utf-8")
    table = {entry["func"].partition("(")[0]: entry for entry in yaml.load(text, yaml.CSafeLoader)}

    def look_up(name):
        devices = " ".join(table[name].get("dispatch", ()))
        if re.search(r"\bMPS\b|\bComposite", devices):  # a composite is made of other operations
            return True
        delegate = table[name].get("structured_delegate")
        return look_up(delegate) if delegate else not devices

    assert not look_up("cudnn_convolution")
    return look_up


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.types = set(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        for each in tree_leaves((args, result)):
            if isinstance(each, torch.Tensor) and each.is_meta:
                self.operations.add(operation.name().removeprefix("aten::"))
                self.types.add(each.dtype)
        return result


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "medium-transformer", "positions": "rotary", "convolution": 4},
        {"model": "medium-lstm"},
        {"model": "small-slots"},
    ],
    ids=lambda settings: settings["model"],
)
def test_a_step_needs_nothing_that_it_lacks(settings, corpus, slot_corpus, has_kernel, monkeypatch):
    """On torch's "meta" device, which computes only shapes, a step goes the way that it does on any GPU."""
    config = TrainConfig(layers=1, dropout=0.1, **settings)
    data = load_corpus(slot_corpus if config.task == "slots" else corpus)
    model = build_model(config, *data.extent(config.objective))
    accelerator = SimpleNamespace(
        device=torch.device("meta"),
        prepare_model=lambda model: model,
        backward=torch.Tensor.backward,
        process_index=0,
        num_processes=1,
    )
    monkeypatch.setattr(update, "_precision", lambda *_: "float32")
    monkeypatch.setattr(update, "seed_generators", lambda *_: None)
    monkeypatch.setattr(update._Objective, "forward", lambda self, batch: self.loss(self.model, batch))
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: None)  # "meta" has no fused one
    step = update.Updater(model, data.splits["train"], config, accelerator)
    with Recorder() as recorded:
        step(np.arange(8), 0, 0.01)
    assert "embedding_dense_backward" in recorded.operations
    assert [name for name in ("_fused_adamw_", *recorded.operations) if not has_kernel(name)] == []
    assert not recorded.types & {torch.float64, torch.complex128}

"""Whether `cpu_bf16` changes where training ends: each seed with and without it, for one epoch."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import corpora
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from formsense.trainers import TrainConfig, train_model
from formsense.trainers.devices import cpu_has_bf16

SEEDS = range(6)


@contextmanager
def imitated() -> Iterator[None]:
    """What the instructions do: multiply bfloat16 numbers, sum in float32, and round the result.

    torch's own imitation takes ten times as long.
    """

    class Products(TorchDispatchMode):
        def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
                return function(*(each.float() for each in args), **kwargs or {}).to(args[0].dtype)
            return function(*args, **kwargs or {})

    with patch("torch.cpu.get_capabilities", lambda: {"avx512_bf16": True}), Products():
        yield


def losses(corpus: Path, model: str, seed: int) -> tuple[float, float, float]:
    """The validation loss in float32 and in bfloat16, and the peak memory in gigabytes."""
    found = []
    for bf16 in (False, True):
        arithmetic = imitated() if bf16 and not cpu_has_bf16() else nullcontext()
        with tempfile.TemporaryDirectory() as out, arithmetic:
            config = TrainConfig(model=model, recipe="tuned", seed=seed, max_epochs=1, cpu_bf16=bf16)
            found.append(
                train_model(corpus, out, config, subset="grounding", device="cpu")["validation"]["loss"]
            )
    return found[0], found[1], corpora.peak_bytes() / 1e9

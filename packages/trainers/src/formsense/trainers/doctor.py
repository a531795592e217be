"""`formsense doctor`: what a bug report needs to say about a machine."""

import locale
import math
import platform
import random
import sys
import tempfile
import time
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import psutil

from . import machine
from .config import TrainConfig
from .devices import check_device
from .errors import TrainerError
from .files import read_json, write_atomic
from .paths import without_home
from .runs.folder import in_words
from .workers import open_pool

_OURS = ("trainers", "probing", "logic-corpora", "attitude-corpora")
_LIBRARIES = ("torch", "transformers", "accelerate", "datasets", "numpy", "pyarrow", "loky")
_STEPS = 300
_WORDS = "abcdefgh"
# A sentence is two random words, twice over. So of its five tokens, with the end, two cannot be foreseen.
_BEST_LOSS = 2 * math.log(len(_WORDS)) / 5
_CLOSE_ENOUGH = 0.15


def examine(device: str) -> bool:
    """Print the report, each line as soon as it is known, and return whether the training worked."""
    device = check_device(device)
    for label, text in _facts().items():
        _say(label, text)
    try:
        with open_pool(1, device=device) as pool:
            found = pool.call(_train, pool.device, _STEPS)
    except Exception as error:  # whatever it is, it belongs in the report
        _say("Training", f"FAILED with --device {device}. {type(error).__name__}: {error}")
        return False
    for label, text in found.items():
        _say(label, text)
    return True


def _say(label: str, text: str) -> None:
    print(f"{label:10} {without_home(text)}", flush=True)


def _facts() -> dict[str, str]:
    total = psutil.virtual_memory().total
    memory = f"{_in_gigabytes(total)}, with {_in_gigabytes(machine.free_memory())} free for workers"
    if (limit := machine.memory_limit()) and limit < total:
        memory += f", under a limit of {_in_gigabytes(limit)}"
    workers = machine.room_for_workers()
    return {
        "formsense": ", ".join(f"{name} {_version(f'formsense-{name}')}" for name in _OURS),
        "Libraries": ", ".join(f"{name} {_version(name)}" for name in _LIBRARIES),
        "Python": f"{platform.python_implementation()} {platform.python_version()}",
        "System": f"{platform.platform()}, {platform.machine()}",
        "Encodings": f"{locale.getpreferredencoding(False)} for files, {sys.stdout.encoding} for output",
        "Cores": f"{machine.cores()} usable, of {psutil.cpu_count()} logical ones",
        "Memory": memory,
        "Defaults": f"{workers} worker(s) in a study, {machine.fast_cores()} thread(s) in one run",
    }


def _in_gigabytes(size: int) -> str:
    return f"{size / machine.GIGABYTE:.1f} GB"


def _version(package: str) -> str:
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed"


def _train(device: str, steps: int) -> dict[str, str]:
    """Runs in a worker, and goes through files and locks as a study's run does."""
    import torch

    from .training.loop import train_model

    rng = random.Random(0)
    sentences = [" ".join(rng.choices(_WORDS, k=2) * 2) for _ in range(2200)]
    config = TrainConfig(max_steps=steps, until_finished=False, gpu_compile=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        corpus = Path(folder, "corpus")
        write_atomic(corpus / "train.txt", "\n".join(sentences[200:]))
        write_atomic(corpus / "validation.txt", "\n".join(sentences[:200]))
        began = time.perf_counter()
        loss = train_model(corpus, Path(folder, "run"), config, device=device)["validation"]["loss"]
        seconds = time.perf_counter() - began
        (method,) = read_json(Path(folder, "run", "run.json"))["methods"]
    outcome = f"{steps} steps took {seconds:.1f} s. The loss is {loss:.2f}, and {_BEST_LOSS:.2f} is perfect."
    if abs(loss - _BEST_LOSS) > _CLOSE_ENOUGH:
        raise TrainerError(f"On {in_words(method)}, the model did not learn as it should. {outcome}")
    unused = device != "mps" and torch.backends.mps.is_available()
    return {
        "Device": in_words(method) + (". The Apple GPU is used only with --device mps." if unused else ""),
        "Training": f"OK. {outcome}",
    }

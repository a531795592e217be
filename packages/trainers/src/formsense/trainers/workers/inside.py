"""What happens inside a worker, around the work that it is given."""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from logging.handlers import BufferingHandler
from typing import Any

import cloudpickle
import psutil

from .. import devices
from ..errors import is_out_of_memory

_THREADS = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"),
    "VECLIB_MAXIMUM_THREADS",  # Apple's BLAS
)


def environment(device: str) -> dict[str, str]:
    # One thread a run, however many workers: sums then add up in the same order, and cores are never shared.
    return {
        **dict.fromkeys(_THREADS, "1"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",  # or each worker would start up to 32 compilers
        # Or glibc hands each large array's memory back to the system, and takes it again page by page.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
        "TOKENIZERS_PARALLELISM": "false",
        "HF_DATASETS_DISABLE_PROGRESS_BARS": "1",
        "PYTHONHASHSEED": "0",  # a user's generator then goes through a set in one order everywhere
        **({"CUDA_VISIBLE_DEVICES": "-1"} if device == "cpu" else {}),  # Windows drops an empty variable
    }


def start(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it. On Windows, `os.getppid` would never tell."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def load(modules: Sequence[str]) -> None:
    """Imports make a million objects that live for ever, which the collector need never go through."""
    gc.disable()
    with suppress(Exception):  # the work that needs the module will meet the error, and report it
        for name in modules:
            import_module(name)
    gc.freeze()
    gc.enable()


def work(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, list[str]]:
    """The result, and the notes about the device, which the parent gives once for all its workers."""
    notes = BufferingHandler(100)
    devices.log.addHandler(notes)
    devices.log.propagate = False
    try:
        return function(*arguments), [note.getMessage() for note in notes.buffer]
    except Exception as error:
        if not is_out_of_memory(error):
            _check_it_travels(error)
            raise
        message = str(error)  # the error itself is let go, since its frames hold the tensors
    finally:
        devices.log.removeHandler(notes)
        _free_the_gpu()
    raise MemoryError(message)


def _check_it_travels(error: Exception) -> None:
    """An error that the parent cannot rebuild would look to it like the worker's death."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        raise RuntimeError(f"{type(error).__name__}: {error}") from error


def _free_the_gpu() -> None:
    """torch keeps what it once needed, and the other workers on this GPU could not have it."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.compiler.reset()  # CUDA graphs have memory of their own
        gc.collect()
        torch.cuda.empty_cache()


def gpu_names(asked: str) -> list[str]:
    """The usable GPUs, as CUDA_VISIBLE_DEVICES names them. An Apple GPU is "mps"."""
    if asked == "mps":
        return [devices.choose_device(asked)]
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [listed.split(",")[index] if listed else str(index) for index in devices.usable_gpus(asked)]

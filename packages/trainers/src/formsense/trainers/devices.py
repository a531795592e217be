"""Decides where a model runs, and whether it can be compiled there, by trying."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from .errors import TrainerError, is_out_of_memory

if TYPE_CHECKING:
    import torch

DEVICES = ("auto", "cpu", "cuda", "mps")
_OLDER_BUILD = "a build of torch for an earlier CUDA, such as 12.6 (see PyTorch's instructions)"
log = logging.getLogger(__name__)


def check_device(asked: str) -> str:
    if asked.lower() not in DEVICES:
        raise TrainerError(f"device: {asked!r} is not one of {', '.join(DEVICES)}.")
    return asked.lower()


def usable_gpus(asked: str, only: int | None = None) -> list[int]:
    """The NVIDIA GPUs that run a kernel, of all or of `only` one. With none, the work is for the CPU."""
    if (asked := check_device(asked)) == "cpu":
        return []
    import torch

    present = range(torch.cuda.device_count())
    faults = {index: _fault(index) for index in present if only in (None, index)}
    usable = [index for index, fault in faults.items() if not fault]
    reasons = " ".join(dict.fromkeys(filter(None, faults.values())))
    if asked == "cuda" and not usable:
        absent = (
            "torch sees no GPU." if torch.version.cuda else "This torch has no CUDA: install one that has."
        )
        raise TrainerError(f"{reasons or absent} To use the CPU, give --device cpu.")
    if reasons:
        instead = "The other GPUs are used." if usable else "The CPU is used; --device cpu hides this note."
        _say_once(f"{reasons} {instead}")
    return usable


def choose_device(asked: str = "auto") -> str:
    """For the work of this process. "auto" never gives "mps", which nobody has measured."""
    import torch

    if check_device(asked) == "mps":
        if not torch.backends.mps.is_available():
            raise TrainerError("torch sees no Apple GPU. To use the CPU, give --device cpu.")
        return "mps"
    # A launcher gives each of its processes a GPU of its own, by rank.
    current = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
    own = int(os.environ.get("LOCAL_RANK", current)) % max(1, torch.cuda.device_count())
    return "cuda" if usable_gpus(asked, own) else "cpu"


@cache
def _fault(index: int) -> str:
    """Neither `device_count` nor `is_available` tells whether torch has kernels for a GPU."""
    import torch

    if not torch.cuda.is_available():
        return (
            f"There is a GPU, but CUDA {torch.version.cuda} does not start on it, usually because the driver "
            f"is too old. Update the NVIDIA driver, or install {_OLDER_BUILD}."
        )
    try:
        _run_a_kernel(index)
    except RuntimeError as error:
        if "no kernel image" in str(error):
            return (
                f"This torch has no code for the {torch.cuda.get_device_name(index)}. Install {_OLDER_BUILD}."
            )
        if not is_out_of_memory(error):  # a GPU that is full for the moment still works
            return f"GPU {index} cannot be used ({_first_line(error)})."
    return ""


def _run_a_kernel(index: int) -> None:
    import torch

    (torch.ones(2, device=f"cuda:{index}") * 2).sum().item()


def seed_generators(device: "torch.device", seed: int) -> None:
    """The CPU's and this device's, and no other GPU's."""
    import torch

    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device.type).manual_seed(seed)


@contextmanager
def own_random_numbers(device: "torch.device", seed: int = 0) -> Iterator[None]:
    """Draws within this depend on the seed alone, and later draws do not depend on them."""
    import torch

    with torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type):
        seed_generators(device, seed)
        yield


def cpu_has_bf16() -> bool:
    """On x86. Without these instructions torch imitates bfloat16, which is slower than float32."""
    import torch

    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


@cache
def can_compile(device: "torch.device") -> bool:
    """Tried on a small function, since a failure in the middle of a step would leave half its gradients."""
    import torch

    try:
        x = torch.ones(8, device=device, requires_grad=True)
        torch.compile(lambda x: (x.sin() * x).sum())(x).backward()
    except Exception as error:  # Triton, the C compiler and torch each have errors of their own
        if is_out_of_memory(error):
            raise
        _say_once(
            f"torch cannot compile here ({_first_line(error)}), so training goes on more slowly without. "
            "Compiling needs Triton, a C compiler and Python's header files."
        )
        return False
    return True


@cache
def _say_once(note: str) -> None:
    log.warning("Note: %s", note)


def _first_line(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if line.strip() and not line.endswith("raised:")]
    return lines[0].strip()[:200] if lines else type(error).__name__

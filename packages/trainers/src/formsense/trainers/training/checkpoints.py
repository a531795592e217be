"""The state from which a run resumes exactly: one safetensors file, with the one before it kept."""

import json
import logging
import math
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from ..files import FORMAT_VERSION, check_version, patiently, write_atomic
from .update import Updater

log = logging.getLogger(__package__)


@dataclass
class State:
    step: int = 0
    best_step: int = 0
    best_loss: float = math.inf
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)
    # The training loss, and what it is averaged over, since the last evaluation.
    loss: float = 0.0
    units: int = 0
    seconds: float = 0.0
    metrics: list[Any] = field(default_factory=list)


def _files(run: Path) -> list[Path]:
    """The checkpoints, newest first."""
    return sorted((run / "checkpoint").glob("step-*.safetensors"), reverse=True)


def save_checkpoint(run: Path, state: State, update: Updater) -> None:
    counters = {"format_version": FORMAT_VERSION} | {
        k: v for k, v in vars(state).items() if k != "best_weights"
    }
    tensors = {"state/json": torch.frombuffer(bytearray(json.dumps(counters).encode()), dtype=torch.uint8)}
    tensors |= {f"model/{name}": weight for name, weight in update.model.state_dict().items()}
    tensors |= {f"best/{name}": weight for name, weight in state.best_weights.items()}
    tensors |= {f"running/{index}": tensor for index, tensor in enumerate(update.running)}
    for index, moments in update.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}.{name}": moment for name, moment in moments.items()}
    data = save({name: tensor.detach().to("cpu", copy=True) for name, tensor in tensors.items()})
    path = run / "checkpoint" / f"step-{state.step:012d}.safetensors"
    write_atomic(path, data)
    files = _files(run)
    # Any later one could not be read, or the run would have resumed from it.
    for stale in {*files, *path.parent.glob(".*.partial")} - set(files[files.index(path) :][:2]):
        patiently(stale.unlink)


def drop_older_checkpoints(run: Path) -> None:
    for stale in _files(run)[1:]:
        patiently(stale.unlink)


def restore_checkpoint(run: Path, update: Updater) -> State:
    """Load the newest whole checkpoint into the model and optimiser. With none, the state is a new run's."""
    for path in _files(run):
        try:
            tensors = load(path.read_bytes())
        except SafetensorError:
            log.warning("%s is cut off or damaged. Going back to the last good state.", path)
            continue
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor.clone()
        counters = check_version(json.loads(parts["state"]["json"].numpy().tobytes()), path)
        del counters["format_version"]
        update.model.load_state_dict(parts["model"])
        for place, tensor in enumerate(update.running):
            tensor.copy_(parts["running"][str(place)])
        moments: dict[int, dict[str, Any]] = {}
        for key, tensor in parts["optimizer"].items():
            index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensor
        update.optimizer.load_state_dict(update.optimizer.state_dict() | {"state": moments})
        return State(best_weights=parts["best"], **counters)
    return State()

"""The weights at each evaluation, for measurements that follow a run over training."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save

from .files import FORMAT_VERSION, write_atomic


def save_snapshot(run: Path, step: int, model: Any) -> None:
    weights = {name: weight.detach().to("cpu", copy=True) for name, weight in model.state_dict().items()}
    data = save(weights, metadata={"format_version": str(FORMAT_VERSION)})
    write_atomic(run / "snapshots" / f"step-{step:012d}.safetensors", data)


def replay(run: Path, model: Any) -> Iterator[int]:
    """Load each snapshot into `model` in turn, and yield its step."""
    for path in sorted((run / "snapshots").glob("step-*.safetensors")):
        model.load_state_dict(load_file(path))
        yield int(path.stem.removeprefix("step-"))

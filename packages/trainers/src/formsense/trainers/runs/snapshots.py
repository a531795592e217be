"""The weights at each evaluation, for measurements that follow a run over training."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ..errors import Damaged
from ..files import FORMAT_VERSION, write_atomic


def save_snapshot(run: Path, step: int, model: Any) -> None:
    weights = {name: weight.detach().to("cpu", copy=True) for name, weight in model.state_dict().items()}
    data = save(weights, metadata={"format_version": str(FORMAT_VERSION)})
    write_atomic(run / "snapshots" / f"step-{step:012d}.safetensors", data)


def replay(run: Path, model: Any) -> Iterator[int]:
    """Load each snapshot into `model` in turn, and yield its step."""
    for path in sorted((run / "snapshots").glob("step-*.safetensors")):
        try:
            model.load_state_dict(load_file(path))
        except SafetensorError:
            raise Damaged(f"{path} is damaged. Delete {run} to train it again.") from None
        yield int(path.stem.removeprefix("step-"))

"""The weights at each evaluation, for measurements that follow a run over training."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from ..errors import Damaged, TrainerError
from ..files import FORMAT_VERSION, write_atomic
from ..models import has_embeddings


def save_snapshot(run: Path, step: int, model: Any) -> None:
    weights = {name: weight.detach().to("cpu", copy=True) for name, weight in model.state_dict().items()}
    metadata = {"format_version": str(FORMAT_VERSION)}
    if has_embeddings(model):
        table = model.get_input_embeddings().weight
        metadata["embedding"] = next(name for name, weight in model.named_parameters() if weight is table)
    data = save(weights, metadata=metadata)
    write_atomic(run / "snapshots" / f"step-{step:012d}.safetensors", data)


def milestones(steps: Iterable[int]) -> list[int]:
    """Of the steps that were evaluated, those that lie a third or more past the one before."""
    kept: list[int] = []
    for step in steps:
        if not kept or 3 * step >= 4 * kept[-1]:
            kept.append(step)
    return kept


def load_snapshot(path: Path, model: Any) -> None:
    if not path.is_file():
        steps = [each.name for each in sorted(path.parent.glob("step-*.safetensors"))]
        advice = f"They run from {steps[0]} to {steps[-1]}." if steps else "Train with snapshots = true."
        raise TrainerError(f"There is no snapshot {path}. {advice}")
    try:
        model.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError):
        raise Damaged(f"{path} is damaged. Delete {path.parent.parent} to train it again.") from None

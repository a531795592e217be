"""The run folder: claiming it, finishing it, and opening it again."""

import io
import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .config import TrainConfig, validated
from .errors import TrainerError
from .files import fingerprint, read_json, write_atomic, write_json, write_table
from .vocabulary import make_tokenizer

if TYPE_CHECKING:
    from .corpus import Corpus

MODEL_FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
RUN_FILES = (*MODEL_FILES, "run.json", "embeddings.npz", "metrics.csv", "done.json")
_LIBRARIES = ("formsense-trainers", "torch", "transformers", "tokenizers", "accelerate", "numpy")


def _own_names(config: TrainConfig) -> list[str]:
    return [*RUN_FILES, "checkpoint", *["snapshots"] * config.snapshots]


def claim_run(folder: Path, config: TrainConfig, corpus: "Corpus", device: str, processes: int) -> None:
    """Write run.json, unless the folder holds work that is not this run's."""
    corpus_hash = corpus.content_hash()
    if (folder / "run.json").exists():
        earlier = read_json(folder / "run.json")
        settings = validated(TrainConfig, earlier["settings"], folder / "run.json")
        changes = [f"{k} = {v!r}, not {getattr(config, k)!r}" for k, v in settings if v != getattr(config, k)]
        if earlier["corpus"]["hash"] != corpus_hash:
            changes.insert(0, "another corpus")
        if not changes:
            return
        if (folder / "done.json").exists() or any(folder.glob("checkpoint/step-*")):
            raise TrainerError(
                f"{folder} holds a different run ({'; '.join(changes[:4])}). Choose another folder, or "
                "delete this one."
            )
        # A run that stopped before its first checkpoint gives way, and its snapshots must not pass for ours.
        for stale in folder.glob("snapshots/step-*.safetensors"):
            stale.unlink()
    elif others := [name for name in _own_names(config) if (folder / name).exists()]:
        raise TrainerError(
            f"{folder} is not a run folder, and its {others[0]} would be lost. Choose another."
        )
    # Settings that change no weight stay out of the id, which so holds across releases.
    idle = {"snapshots", "attention_gain"} if config.attention_gain == 1 else {"snapshots"}
    record = {
        "id": fingerprint(config.model_dump(exclude=idle), corpus_hash),
        "seed": config.seed,
        "settings": config.model_dump(),
        "corpus": {"hash": corpus_hash, "task": corpus.task, **corpus.origin},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "device": device,
        "processes": processes,
    }
    write_json(folder / "run.json", record)


def write_metrics(folder: Path, metrics: list[Any]) -> None:
    write_table(folder / "metrics.csv", ("step", "split", "group", "metric", "value"), metrics)


def _quiet_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


def finish_run(
    folder: Path, model: Any, corpus: "Corpus", initial: np.ndarray, summary: dict[str, Any]
) -> None:
    from safetensors import SafetensorError

    _quiet_transformers()
    # Saved aside and moved in, so that the folder never holds half a model.
    staging = folder / ".staging"
    try:
        model.save_pretrained(staging)
        make_tokenizer(corpus.tokens, add_bos=corpus.task != "slots").save_pretrained(staging)
        for name in MODEL_FILES:
            if (staging / name).exists():
                write_atomic(folder / name, (staging / name).read_bytes())
    except (OSError, SafetensorError) as error:
        raise TrainerError(
            f"Could not save the model in {folder}: {error}. The checkpoint is whole."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    buffer, final = io.BytesIO(), model.embedding.weight.detach().cpu().numpy()
    np.savez(buffer, tokens=np.array(corpus.tokens), initial=initial, final=final)
    write_atomic(folder / "embeddings.npz", buffer.getvalue())
    write_json(folder / "done.json", {"id": read_json(folder / "run.json")["id"], **summary})


def read_finished(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """run.json and done.json."""
    if not (folder / "run.json").exists():
        raise TrainerError(f"{folder} is not a run folder: it has no run.json.")
    if not (folder / "done.json").exists():
        raise TrainerError(f"The run in {folder} is unfinished. Run its command again to resume it.")
    return read_json(folder / "run.json"), read_json(folder / "done.json")


@dataclass(frozen=True)
class Run:
    config: TrainConfig
    record: dict[str, Any]
    tokens: list[str]
    model: Any


def open_run(folder: str | Path, task: str | None = None, *, untrained: bool = False) -> Run:
    """A finished run with its best model, or with the model as it was before the first step."""
    import torch
    from transformers import AutoModel

    from .models import build_model

    _quiet_transformers()
    folder = Path(folder)
    record, _ = read_finished(folder)
    config = validated(TrainConfig, record["settings"], folder / "run.json")
    if task and config.task != task:
        raise TrainerError(f"This needs a {task} run, and {folder} holds {config.model}.")
    with np.load(folder / "embeddings.npz") as arrays:
        tokens = arrays["tokens"].tolist()
    model = AutoModel.from_pretrained(folder, use_safetensors=True)
    if untrained:
        model = build_model(config, len(tokens), getattr(model.config, "slots", ()))
    return Run(config, record, tokens, model.to("cuda" if torch.cuda.is_available() else "cpu").eval())

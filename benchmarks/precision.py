"""Whether `cpu_bf16` changes where training ends: each seed with and without it, for one epoch."""

import tempfile
from pathlib import Path

import corpora

from formsense.trainers import TrainConfig, train_model

SEEDS = range(6)


def losses(corpus: Path, model: str, seed: int) -> tuple[float, float, float]:
    """The validation loss in float32 and in bfloat16, and the peak memory in gigabytes."""
    found = []
    for bf16 in (False, True):
        with tempfile.TemporaryDirectory() as out:
            config = TrainConfig(model=model, seed=seed, max_epochs=1, cpu_bf16=bf16)
            found.append(
                train_model(corpus, out, config, subset="grounding", device="cpu")["validation"]["loss"]
            )
    return found[0], found[1], corpora.peak_bytes() / 1e9

"""How long each way of training takes to reach a task's target. Each call gets a fresh process.

The clock is the process's own processor time, and it stops for the evaluations, which all methods have at
the same steps.
"""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from baselines import PlainLM, with_ends
from languages import RIGHT
from torch import Tensor, nn

from formsense.trainers import TrainConfig, train_model
from formsense.trainers.data.batching import epoch_batches
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.rows import Sentences
from formsense.trainers.models import build_model
from formsense.trainers.training.loop import start_accelerator
from formsense.trainers.training.update import Updater, learning_rate

MOST_SECONDS = 60.0
_PEER_BATCH = 32


class Stopwatch:
    """`scores` gives the validation loss and share correct. `most_loss` is None where rows have answers."""

    def __init__(self, scores: Callable[[], tuple[float, float]], most_loss: float | None) -> None:
        self.scores = scores
        self.most_loss = most_loss
        self.seconds = 0.0
        self.next_step = 10
        self.started = time.process_time()

    def is_done(self, step: int) -> bool:
        if step < self.next_step:
            return False
        self.seconds += time.process_time() - self.started
        self.next_step += max(10, step // 10)
        loss, correct = self.scores()
        self.started = time.process_time()
        is_met = correct >= RIGHT if self.most_loss is None else loss <= self.most_loss
        return is_met or self.seconds >= MOST_SECONDS


def _batches(data: Sentences, size: int, seed: int) -> Iterator[np.ndarray]:
    for epoch in count():
        yield from epoch_batches(data.lengths, size, "random", seed, epoch)


def ours(corpus: Path, config: TrainConfig, most_loss: float | None) -> float:
    loaded = load_corpus(corpus)
    train = loaded.splits["train"]
    validation = loaded.splits["validation"]
    model = build_model(config, len(loaded.tokens))
    update = Updater(model, train, config, start_accelerator(device="cpu"))
    rows = update.task.choose_rows(validation, None)

    def scores() -> tuple[float, float]:
        with update.average.in_place():
            found = {name: value for _, name, value in update.task.measure(model, validation, rows, config)}
        return found["loss"], found.get("correct", math.nan)

    watch = Stopwatch(scores, most_loss)
    for step, batch in enumerate(_batches(train, config.batch_size, config.seed)):
        update(batch, step, learning_rate(config, step, None))
        if watch.is_done(step + 1):
            break
    return watch.seconds


def whole_run(corpus: Path, config: TrainConfig, most_loss: float | None) -> dict[str, Any]:
    """With no target to stop at, and from reading the corpus to saving the model."""
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        done = train_model(corpus, out, config, device="cpu")
        seconds = time.process_time() - start
    scores = done["validation"]
    is_met = scores["correct"] >= RIGHT if most_loss is None else scores["loss"] <= most_loss
    return done | {"seconds": seconds, "met": is_met}


def _rows(data: Sentences) -> list[dict[str, Tensor]]:
    rows = []
    for row in range(len(data)):
        ids = with_ends(data, row)
        labels = ids[1:].clone()
        labels[: 0 if data.given is None else data.given[row]] = 0
        rows.append({"input_ids": ids[:-1], "labels": labels})
    return rows


def _padded(rows: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {key: nn.utils.rnn.pad_sequence([row[key] for row in rows], batch_first=True) for key in rows[0]}


def _peer(corpus: Path, config: TrainConfig) -> tuple[PlainLM, list[Any], Callable[[], tuple[float, float]]]:
    """The same model from PyTorch's own modules, its training rows, and its scores."""
    loaded = load_corpus(corpus)
    torch.manual_seed(config.seed)
    model = PlainLM(config, len(loaded.tokens))
    if config.recurrent:
        model.embedding.reset_parameters()  # torch's own default, with which an LSTM learns sooner
    validation = sorted(_rows(loaded.splits["validation"]), key=lambda row: len(row["labels"]))
    batches = [_padded(validation[start : start + 50]) for start in range(0, len(validation), 50)]

    @torch.no_grad()
    def scores() -> tuple[float, float]:
        loss, tokens, right = 0.0, 0, 0
        for batch in batches:
            counted = batch["labels"] > 0
            found = model(**batch)
            loss += float(found["loss"] * counted.sum())
            tokens += int(counted.sum())
            right += int(((found["logits"].argmax(2) == batch["labels"]) | ~counted).all(1).sum())
        return loss / tokens, right / len(validation)

    return model, _rows(loaded.splits["train"]), scores


def plain_script(corpus: Path, config: TrainConfig, most_loss: float | None) -> float:
    """Adam with its default settings."""
    model, rows, scores = _peer(corpus, config)
    adam = torch.optim.Adam(model.parameters())
    loader: Any = torch.utils.data.DataLoader(rows, _PEER_BATCH, shuffle=True, collate_fn=_padded)
    watch = Stopwatch(scores, most_loss)
    for step, batch in enumerate((batch for _ in count() for batch in loader), 1):
        adam.zero_grad()
        model(**batch)["loss"].backward()
        adam.step()
        if watch.is_done(step):
            break
    return watch.seconds


def with_trainer(corpus: Path, config: TrainConfig, most_loss: float | None) -> float:
    """At the rate of `tuned`, since its own default is meant for models that have been trained already."""
    from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

    model, rows, scores = _peer(corpus, config)
    watch = Stopwatch(scores, most_loss)

    class UntilDone(TrainerCallback):
        def on_train_begin(self, *_: Any, **__: Any) -> None:
            watch.started = time.process_time()

        def on_step_end(self, arguments: Any, state: Any, control: Any, **_: Any) -> None:
            control.should_training_stop = watch.is_done(state.global_step)

    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=_PEER_BATCH,
            learning_rate=3e-3,
            lr_scheduler_type="constant",
            max_steps=10**6,
            seed=config.seed,
            use_cpu=True,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = Trainer(model, arguments, _padded, rows, callbacks=[UntilDone()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return watch.seconds

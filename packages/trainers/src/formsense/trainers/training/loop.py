"""The training loop."""

import json
import logging
import math
import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from accelerate.state import is_initialized
from accelerate.tracking import get_available_trackers
from accelerate.utils import parse_flag_from_env
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from ..config import TrainConfig
from ..data.batching import epoch_batches
from ..data.columns import Given
from ..data.corpus import Corpus, load_corpus
from ..devices import choose_device
from ..errors import DIVERGED, Diverged, TrainerError
from ..files import locked
from ..models import build_model, has_embeddings, input_vectors
from ..models.module.checks import check_no_leak
from ..runs import folder as runs
from ..runs.snapshots import milestones, save_snapshot
from ..sizing import sized
from ..tasks import TASKS
from . import finishing
from .checkpoints import State, drop_older_checkpoints, restore_checkpoint, save_checkpoint
from .starting import take_weights
from .update import Updater, learning_rate

log = logging.getLogger(__package__)
_ACCUMULATION = "ACCELERATE_GRADIENT_ACCUMULATION_STEPS"
_CHECK_EVERY = 20  # steps between looks at the loss; on a GPU each look waits for the device


def train_model(
    corpus: str | Path,
    out: str | Path,
    config: TrainConfig | None = None,
    *,
    subset: str | None = None,
    validation: str | Path | None = None,
    test: str | Path | None = None,
    text_column: str | None = None,
    columns: Given = None,
    tokens: str | None = None,
    revision: str | None = None,
    start_from: str | Path | None = None,
    embeddings: str | None = None,
    tracker: str | None = None,
    checkpoint_seconds: float = 30.0,
    progress: bool = False,
    device: str = "auto",
    keep_milestones: bool = False,
) -> dict[str, Any]:
    """Train into the run folder `out`, or resume there, and return what its done.json holds.

    `device` is "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    - `corpus`: a dataset folder, a Hub dataset, or a file or folder of your own.
    - `config`: a `TrainConfig`.
    - `subset`: which corpus or configuration, where there are several.
    - `validation`, `test`: a file of validation rows, and one of test rows, to go with a corpus of your own.
    - `text_column`: the column that holds the sentences, if it is not "text".
    - `columns`: for files without a header, a name for each column, as in ["source", "target", "category"].
      For a header with other names, which is which, as in {"source": "input", "target": "output"}.
    - `tokens`: "characters" for strings that are written without spaces, or "words".
    - `revision`: the commit of a Hub dataset.
    - `start_from`: a finished run of the same shape, whose weights this one starts with.
    - `embeddings`: with `start_from`, "kept", which is the default, or "new" to start the input embeddings
      and the output layer afresh.
    - `tracker`: an Accelerate tracker to log to, such as "tensorboard".
    - `checkpoint_seconds`: the time between two checkpoints.
    - `progress`: whether to show a progress bar.
    - `keep_milestones`: keep the weights under snapshots/ each time the run has grown by a third.

    Returns a dictionary with the steps, the time, and the scores on validation and test.
    """
    config, out = config or TrainConfig(), Path(out)
    if embeddings and not start_from:
        raise TrainerError("embeddings says what to keep of an earlier run, so it needs start_from.")
    data = load_corpus(
        corpus,
        subset,
        revision=revision,
        validation=validation,
        test=test,
        text_column=text_column,
        columns=columns,
        tokens=tokens,
    )
    if data.task != config.task:
        fitting = "small-slots" if data.task == "slots" else "medium-transformer"
        raise TrainerError(f"{config.model} cannot learn a {data.task} corpus. Try --model {fitting}.")
    # Before the folder is claimed, since the model or its first stage may turn out not to fit.
    model = build_model(config, *data.extent(config.objective))
    start = take_weights(model, config, data, Path(start_from), embeddings or "kept") if start_from else None
    accelerator = start_accelerator(tracker, out, device)
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=[]))
        if accelerator.is_main_process:
            log.info("Read %s", data.description)
            for note in data.origin["notes"]:
                log.warning("%s: %s", corpus, note)
            runs.earlier_run(out, config, data.content_hash, start)  # before the lock, which leaves a file
            stack.enter_context(locked(out, wait=False))
            runs.claim_run(out, config, data, start, accelerator.device.type, accelerator.num_processes)
            runs.reopen_if_damaged(out)
        accelerator.wait_for_everyone()
        if not (out / "done.json").exists():
            accelerator.init_trackers("logs", _for_trackers(config))
            for opened in accelerator.trackers:
                stack.callback(opened.finish)
            parts = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
            hidden = not (progress and accelerator.is_main_process)
            bar = stack.enter_context(Progress(*parts, console=Console(stderr=True), disable=hidden))
            _train(model, data, out, config, start, accelerator, bar, checkpoint_seconds, keep_milestones)
        accelerator.wait_for_everyone()
    return runs.read_finished(out)[1]


def _for_trackers(config: TrainConfig) -> dict[str, Any]:
    """TensorBoard takes no tables."""
    settings = config.model_dump(exclude_none=True)
    return {key: json.dumps(value) if isinstance(value, dict) else value for key, value in settings.items()}


def check_tracker(tracker: str | None) -> None:
    if tracker and tracker not in map(str, get_available_trackers()):
        raise TrainerError(
            f"The tracker {tracker!r} is not installed, or Accelerate does not know it. For TensorBoard: "
            "pip install tensorboard"
        )


def start_accelerator(
    tracker: str | None = None, out: Path | None = None, device: str = "auto"
) -> Accelerator:
    check_tracker(tracker)
    # Precision and accumulation belong to a run's settings, so they may not come from the launcher.
    launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no"), os.environ.get(_ACCUMULATION, "1")
    if launched != ("no", "1"):
        raise TrainerError(
            "Accelerate is set to use mixed precision or gradient accumulation. Launch with "
            "--mixed_precision no --gradient_accumulation_steps 1; the settings for these are gpu_bf16 and "
            "batch_size."
        )
    launched_on_cpu = device == "auto" and parse_flag_from_env("ACCELERATE_USE_CPU")
    device = "cpu" if launched_on_cpu else choose_device(device)
    if is_initialized() and (earlier := PartialState().device.type) != device:
        raise TrainerError(
            f"This process has used {earlier} for training, and Accelerate keeps to one device. To train on "
            f"{device}, start Python again."
        )
    accelerator = Accelerator(cpu=device == "cpu", log_with=tracker, project_dir=out)
    if accelerator.num_processes != int(os.environ.get("WORLD_SIZE", accelerator.num_processes)):
        raise TrainerError(
            f"{os.environ['WORLD_SIZE']} processes were launched, but each is training alone. For several "
            "CPU processes, set ACCELERATE_USE_CPU=1."
        )
    return accelerator


def _train(
    model: Any,
    corpus: Corpus,
    out: Path,
    config: TrainConfig,
    start: runs.Start,
    accelerator: Accelerator,
    bar: Progress,
    interval: float,
    keep_milestones: bool,
) -> None:
    task, train, main = TASKS[config.objective], corpus.splits["train"], accelerator.is_main_process
    vectors = {"initial": input_vectors(model)} if has_embeddings(model) else {}
    update = Updater(model, train, config, accelerator)
    state = restore_checkpoint(out, update)
    per_epoch, last = math.ceil(len(train) / config.batch_size), config.last_step(len(train))
    validation_rows = task.choose_rows(corpus.splits["validation"], config.eval_rows)
    by_group = runs.waits_for_groups(out)
    if main:
        verb = f"Resuming at step {state.step}" if state.step else "Training"
        runs.record_method(out, state.step, update.method)
        log.info("%s on %s, in %d process(es)", verb, runs.in_words(update.method), accelerator.num_processes)

    def record(split: str, metrics: list[Any]) -> None:
        state.metrics += [(state.step, split, *metric) for metric in metrics]
        accelerator.log({f"{split}/{name}/{group}": value for group, name, value in metrics}, state.step)

    @update.average.in_place()
    def validate() -> None:
        metrics = task.measure(
            model.eval(), corpus.splits["validation"], validation_rows, config, accelerator
        )
        model.train()
        for _, name, value in metrics:
            _finite(value, state, config, name)
        loss = metrics[0][2]
        record("validation", metrics)
        if main and (config.snapshots or (keep_milestones and is_milestone())):
            save_snapshot(out, state.step, model)
        if loss < state.best_loss:
            state.best_step, state.best_loss = state.step, loss
            state.best_weights = {name: weight.clone() for name, weight in model.state_dict().items()}
        bar.update(progress, description=f"validation loss {loss:.4f}")

    def so_far() -> list[finishing.Evaluation]:
        return finishing.evaluations(row for row in state.metrics if by_group or row[2] == "all")

    def is_milestone() -> bool:
        return state.step in milestones(each.step for each in so_far())

    def is_due() -> bool:
        return state.step % finishing.steps_between(config, state.step, per_epoch) == 0

    def is_out_of_patience() -> bool:
        return state.step - state.best_step >= (config.patience or math.inf) * per_epoch

    def has_ended() -> bool:
        if state.step == last:
            return True
        if not is_due():
            return False
        if is_out_of_patience():
            return True
        return config.until_finished and finishing.has_finished(so_far())

    progress = bar.add_task("training", total=None if config.until_finished else last, completed=state.step)
    if not state.metrics:
        validate()
    saved_at, batches, pending = time.monotonic(), None, torch.zeros((), device=accelerator.device)
    while not has_ended():
        epoch, index = divmod(state.step, per_epoch)
        if batches is None or index == 0:
            batches = epoch_batches(train.lengths, config.batch_size, config.batching, config.seed, epoch)
        pending += update(batches[index], state.step, learning_rate(config, state.step, last))
        state.units += task.units(train, batches[index])
        state.step += 1
        bar.advance(progress)

        evaluate = is_due() or state.step == last
        if evaluate or state.step % _CHECK_EVERY == 0:
            state.loss += _finite(accelerator.reduce(pending, "sum").item(), state, config)
            pending.zero_()
            if evaluate:
                record("train", [("all", "loss", state.loss / state.units)])
                state.loss, state.units = 0.0, 0
                validate()
            if main and (has_ended() or time.monotonic() - saved_at >= interval):
                state.seconds += time.monotonic() - saved_at
                save_checkpoint(out, state, update)
                runs.write_metrics(out, state.metrics)
                saved_at = time.monotonic()

    history = so_far()
    if finishing.has_diverged(history, math.log(len(corpus.tokens)) if start else 0):
        raise _diverged(
            f"the loss rose from {history[0].loss:.3g} to {history[-1].train_loss:.3g}", state, config
        )
    ending = finishing.ending(history, is_out_of_patience())
    if keep_milestones and main:
        with update.average.in_place():
            save_snapshot(out, state.step, model)
    model.load_state_dict(state.best_weights)
    if config.module:  # training may have opened a leak that the first weights hid
        check_no_leak(model, corpus.longest + 1)
    summary: dict[str, Any] = {
        "steps": state.step,
        "best_step": state.best_step,
        "seconds": round(state.seconds, 2),
        "finished": ending != "cut-short",
        "ending": ending,
    }
    scores: dict[str, Any] = {}
    for split, rows in corpus.splits.items():
        if split != "train":
            metrics = task.measure(model.eval(), rows, task.choose_rows(rows, None), config, accelerator)
            scores[split] = {name: value for group, name, value in metrics if group == "all"}
            if split != "validation":
                state.metrics += [(state.best_step, split, *metric) for metric in metrics]
    if main:
        runs.write_metrics(out, state.metrics)
        drop_older_checkpoints(out)
        runs.save_model(out, model, tokens := corpus.tokens_for(config.objective), config)
        summary |= _about_model(model, config, corpus) | ({"start": start} if start else {}) | scores
        vectors |= {"final": input_vectors(model)} if vectors else {}
        runs.finish_run(out, tokens, vectors, summary)


def _about_model(model: Any, config: TrainConfig, corpus: Corpus) -> dict[str, Any]:
    about: dict[str, Any] = {"parameters": model.num_parameters()}
    if config.parameters:
        chosen = sized(config, corpus.extent(config.objective))
        about["widths"] = {"embedding": chosen.embedding, "hidden": chosen.hidden}
    if config.module:
        about["parts"] = {"embedding": model.config.embedding, "layers": model.config.layers}
    return about


def _finite(value: float, state: State, config: TrainConfig, name: str = "loss") -> float:
    if not math.isfinite(value):
        raise _diverged(f"the {name} became {value}", state, config)
    return value


def _diverged(sign: str, state: State, config: TrainConfig) -> Diverged:
    return Diverged(
        f"{DIVERGED}: {sign} by step {state.step}, so the run has no result. Try a learning_rate below "
        f"{config.learning_rate:g}."
    )

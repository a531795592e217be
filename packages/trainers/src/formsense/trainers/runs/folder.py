"""The run folder: claiming it, finishing it, and opening it again."""

import io
import json
import logging
import platform
import re
import shutil
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..config import TrainConfig, switched_on, validated
from ..data.vocabulary import run_tokenizer
from ..devices import choose_device
from ..earlier_releases import as_released, build_mark
from ..errors import Damaged, TrainerError
from ..files import (
    fingerprint,
    patiently,
    read_if_whole,
    read_json,
    read_text,
    refuse_to_replace,
    write_atomic,
    write_json,
    write_table,
)
from ..users_code.reading import write_code
from .module_files import CODE_FOLDER, Trust, open_module, save_module

if TYPE_CHECKING:
    from ..data.corpus import Corpus

# The code of our own models, which a run of a stock model or of a release before 0.3 lacks.
_CODE = tuple(
    f"formsense_{name}.py"
    for name in ("base", "layers", "positions", "convolution", "recurrent", "transformer", "slots")
)
MODEL_FILES = (
    *_CODE,
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
)
RUN_FILES = (*MODEL_FILES, "run.json", "embeddings.npz", "metrics.csv", "done.json")
WEIGHTS = ("embeddings.npz", "config.json", "model.safetensors")
_NEEDED = tuple(name for name in reversed(RUN_FILES) if name not in ("generation_config.json", *_CODE))
_LIBRARIES = ("formsense-trainers", "torch", "transformers", "tokenizers", "accelerate", "numpy")
STAGING = ".staging"
log = logging.getLogger(__package__)


# What a run's record says of its first stage, or None if it has none.
Start = dict[str, Any] | None


def run_id(config: TrainConfig, corpus_hash: str, start: Start = None) -> str:
    """Of all its settings, whether they were typed or are defaults."""
    settings = config.model_dump(exclude={"snapshots"})  # snapshots change no weight
    return fingerprint(switched_on(settings | {"start": start}) | build_mark(config), corpus_hash)


def stored_settings(folder: Path, record: dict[str, Any]) -> TrainConfig:
    return validated(TrainConfig, as_released(record["settings"]), folder / "run.json")


def earlier_run(folder: Path, config: TrainConfig, corpus_hash: str, start: Start) -> dict[str, Any] | None:
    """What run.json holds. A folder without one must have nothing that training would replace."""
    try:
        return read_json(folder / "run.json", "settings", "corpus")
    except Damaged as error:
        if (read_if_whole(folder / "done.json") or {}).get("id") == run_id(config, corpus_hash, start):
            return None  # this very run, whose run.json can be written again
        if (folder / "run.json").exists() or any(folder.glob("checkpoint/step-*.safetensors")):
            raise Damaged(f"{error} Choose another folder, or delete {folder} to train afresh.") from None
    snapshots = ["snapshots"] if config.snapshots else []
    code = [CODE_FOLDER] if config.module else []
    refuse_to_replace(folder, "run", [*RUN_FILES, "checkpoint", STAGING, *snapshots, *code])
    return None


def _changed_settings(earlier: TrainConfig, config: TrainConfig) -> list[str]:
    return [
        "other code for its model"
        if key == "code_digest"
        else f"{key} = {value!r}, not {getattr(config, key)!r}"
        for key, value in earlier
        if value != getattr(config, key)
    ]


def _changed_start(earlier: Start, start: Start) -> str:
    if not earlier or not start:
        return "it started from another run" if earlier else "it started from no other run"
    if earlier["embeddings"] != start["embeddings"]:
        return f"embeddings = {earlier['embeddings']!r}, not {start['embeddings']!r}"
    return "it started from other weights"


def claim_run(
    folder: Path, config: TrainConfig, corpus: "Corpus", start: Start, device: str, processes: int
) -> None:
    """Write run.json, unless the folder holds work that is not this run's."""
    corpus_hash = corpus.content_hash
    identity = run_id(config, corpus_hash, start)
    if earlier := earlier_run(folder, config, corpus_hash, start):
        settings = stored_settings(folder, earlier)
        changes = _changed_settings(settings, config)
        if earlier.get("start") != start:
            changes.insert(0, _changed_start(earlier.get("start"), start))
        if earlier["corpus"]["hash"] != corpus_hash:
            changes.insert(0, "another corpus")
        elif earlier["corpus"].get("groups", corpus.groups_hash) != corpus.groups_hash:
            changes.insert(0, "other groups")
        if not changes and build_mark(config) and earlier.get("id") != identity:
            changes.append(f"an earlier release built or trained {config.model} in another way")
        if not changes:
            return
        if any(any(folder.glob(name)) for name in ("done.json", "model.safetensors", "checkpoint/step-*")):
            raise TrainerError(
                f"{folder} holds a different run ({'; '.join(changes[:4])}). Choose another folder, or "
                "delete this one."
            )
        # A run that stopped before its first checkpoint gives way, and its snapshots must not pass for ours.
        for stale in folder.glob("snapshots/step-*.safetensors") if settings.snapshots else ():
            patiently(stale.unlink)
    record = {
        "id": identity,
        "seed": config.seed,
        "settings": config.model_dump(),
        "corpus": {"hash": corpus_hash, "task": corpus.task, "groups": corpus.groups_hash, **corpus.origin},
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "device": device,
        "processes": processes,
        "waits_for_groups": True,
    }
    write_json(folder / "run.json", record | ({"start": start} if start else {}))


def waits_for_groups(folder: Path) -> bool:
    """A run keeps the stopping rule that it began with, so that mending its files trains it no further."""
    return "waits_for_groups" in read_json(folder / "run.json")


def record_method(folder: Path, step: int, method: dict[str, Any]) -> None:
    """The device, precision and compilation from `step` on. A run may be resumed on another machine."""
    record = read_json(folder / "run.json")
    methods = [each for each in record.get("methods", []) if each["from_step"] < step]
    if not (methods and method.items() <= methods[-1].items()):
        methods.append({"from_step": step, **method})
    write_json(folder / "run.json", record | {"methods": methods})


def in_words(method: dict[str, Any]) -> str:
    return f"{method['device']} in {method['precision']}{', compiled' if method['compiled'] else ''}"


def damaged_file(folder: Path, names: Iterable[str] = _NEEDED) -> Path | None:
    """The first of a finished run's files that is missing or cut short."""
    from safetensors import SafetensorError, safe_open

    for path in (folder / name for name in names):
        try:
            if path.suffix == ".json":
                json.loads(path.read_bytes())
            elif path.suffix == ".npz":
                zipfile.ZipFile(path).close()
            elif path.suffix == ".safetensors":
                with safe_open(path, "numpy"):
                    pass
            else:  # metrics.csv is whole if it has the last evaluation, however it was saved since
                text, last = read_text(path), read_json(folder / "done.json", "steps")["steps"]
                cut = text.startswith("step,split") and not re.search(r"\d\s*\Z", text)
                if cut or not re.search(rf"\b{last}\W+validation\b", text):
                    return path
        except (FileNotFoundError, ValueError, SafetensorError, zipfile.BadZipFile):
            return path
    return None


def reopen_if_damaged(folder: Path) -> None:
    """Without done.json, training resumes from the last checkpoint and writes all the files again."""
    if (folder / "done.json").exists() and (path := damaged_file(folder)):
        if path.name == "metrics.csv" and path.exists() and not any(folder.glob("checkpoint/step-*")):
            raise Damaged(f"{path} is not whole. Put back a copy, or delete it to train the run afresh.")
        log.warning("%s is missing or damaged, so the run is finished again.", path)
        patiently((folder / "done.json").unlink)


def write_metrics(folder: Path, metrics: list[Any]) -> None:
    write_table(folder / "metrics.csv", ("step", "split", "group", "metric", "value"), metrics)


def quiet_transformers() -> None:
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()


def save_model(folder: Path, model: Any, tokens: list[str], config: TrainConfig) -> None:
    from safetensors import SafetensorError

    quiet_transformers()
    # Saved aside and moved in, so that the folder never holds half a model.
    staging = folder / STAGING
    try:
        if config.module:
            write_code(model.code, folder / CODE_FOLDER)
            save_module(staging, model)
        else:
            model.save_pretrained(staging, max_shard_size="1000GB")
        run_tokenizer(tokens, config.objective, stock=not config.own).save_pretrained(staging)
        if config.stock:
            _check_tokenizer(staging, model.config.model_type)
        for name in MODEL_FILES:
            if (staging / name).exists():
                write_atomic(folder / name, (staging / name).read_bytes())
    except (OSError, SafetensorError) as error:
        raise TrainerError(
            f"Could not save the model in {folder}: {error}. The checkpoint is whole."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _check_tokenizer(folder: Path, model_type: str) -> None:
    from transformers import AutoTokenizer, PreTrainedTokenizerFast

    if type(AutoTokenizer.from_pretrained(folder, trust_remote_code=False)) is not PreTrainedTokenizerFast:
        log.warning(
            "Note: for %s, AutoTokenizer puts its own tokenizer in place of the run's. Outside formsense, "
            "load it with PreTrainedTokenizerFast.",
            model_type,
        )


def finish_run(folder: Path, tokens: list[str], vectors: dict[str, Any], summary: dict[str, Any]) -> None:
    """`vectors` has the `initial` and `final` embeddings, if the model has any."""
    buffer = io.BytesIO()
    np.savez(buffer, **_token_array(tokens), **vectors)
    write_atomic(folder / "embeddings.npz", buffer.getvalue())
    write_json(folder / "done.json", {"id": read_json(folder / "run.json")["id"], **summary})


def _token_array(tokens: list[str]) -> dict[str, Any]:
    """NumPy pads every string to the longest. Where that would dwarf the text, they are kept as lines."""
    lines = "\n".join(tokens).encode()
    if 4 * len(tokens) * max(map(len, tokens)) <= max(2**26, 50 * len(lines)):
        return {"tokens": np.array(tokens)}
    return {"token_lines": np.frombuffer(lines, np.uint8)}


def read_tokens(folder: Path) -> list[str]:
    with np.load(folder / "embeddings.npz") as arrays:
        if "tokens" in arrays:
            return arrays["tokens"].tolist()
        return arrays["token_lines"].tobytes().decode().split("\n")


def read_finished(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """run.json and done.json."""
    if not (folder / "run.json").exists():
        raise TrainerError(f"{folder} is not a run folder: it has no run.json.")
    if not (folder / "done.json").exists():
        raise TrainerError(f"The run in {folder} is unfinished. Run its command again to resume it.")
    return read_json(folder / "run.json"), read_json(folder / "done.json")


def learned_targets(done: dict[str, Any]) -> bool:
    """Whether a language model's done.json is of sources and targets. No other rows are `correct`."""
    return "correct" in done.get("validation", {})


@dataclass(frozen=True)
class Run:
    config: TrainConfig
    record: dict[str, Any]
    tokens: list[str]
    model: Any
    labelled: bool  # whether it learned only to give a target after a source


def open_run(
    folder: str | Path,
    task: str | None = None,
    *,
    untrained: bool = False,
    device: str = "auto",
    trust_code: Trust = False,
) -> Run:
    """A finished run with its best model, or with the weights that its seed gives an untrained one."""
    folder = Path(folder)
    record, done = read_finished(folder)
    config = stored_settings(folder, record)
    if task and config.task != task:
        raise TrainerError(f"This needs a {task} run, and {folder} holds {config.model}.")
    if path := damaged_file(folder, WEIGHTS):
        raise Damaged(f"{path} is missing or damaged. Run the command that trained it again.")
    if config.module:
        model: Any = open_module(folder, config, trust_code, untrained)
    else:
        model = _open_pretrained(folder, config, untrained)
    labelled = config.task == "language-model" and learned_targets(done)
    return Run(config, record, read_tokens(folder), model.to(choose_device(device)).eval(), labelled)


def _open_pretrained(folder: Path, config: TrainConfig, untrained: bool) -> Any:
    from transformers import AutoModel

    from ..models import fresh_own
    from ..models.stock import auto_class, fresh_copy

    quiet_transformers()
    loader = auto_class(config.objective == "masked") if config.stock else AutoModel
    model = loader.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    if untrained:
        return (fresh_copy if config.stock else fresh_own)(model.config, config)
    if getattr(model.config, "rescale_every", 0) > 0:
        # An RWKV that rescales was stored with its weights divided, and must not divide them again.
        model.base_model.layers_are_rescaled = True
    return model

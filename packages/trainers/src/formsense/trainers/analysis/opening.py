"""Opens whatever a user names as a model: a run, a snapshot, a `transformers` model, or one in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)
from transformers.utils import cached_file

from .. import hub
from ..data.vocabulary import SEPARATOR, run_tokenizer
from ..devices import check_device, choose_device
from ..errors import TrainerError
from ..files import read_if_whole
from ..models.behaviour import looks_ahead
from ..models.module.wrapper import ModuleLM
from ..models.portable.formsense_slots import SlotsConfig
from ..models.stock import auto_class
from ..runs.folder import Run, learned_targets, open_run, quiet_transformers
from ..runs.module_files import Trust
from ..runs.snapshots import load_snapshot

Kind = Literal["causal", "masked", "slots"]
# A path, a name on the Hub, a model that was loaded from either, or a pair of a model and its tokenizer.
Source = str | Path | torch.nn.Module | tuple[Any, Any]


@dataclass(frozen=True)
class Opened:
    name: str
    kind: Kind
    model: Any
    tokenizer: Any
    run: Run | None = None
    labelled: bool = False  # whether it learned only to give a target after a source


@contextmanager
def opened_model(
    source: Source, *kinds: Kind, untrained: bool = False, device: str = "auto", trust_code: Trust = False
) -> Iterator[Opened]:
    """The model with dropout and gradients off. With `kinds`, any other kind is refused.

    A model that is already loaded stays on its device.
    """
    if isinstance(source, str | Path):
        opened = open_model(source, untrained, choose_device(device), trust_code)
    elif untrained:
        raise TrainerError("untrained needs a run's folder, which records how the model began.")
    else:
        opened = _in_memory(source)
        if check_device(device) not in ("auto", place := opened.model.device.type):
            raise TrainerError(f"The model is loaded on {place}. Move it with model.to({device!r}).")
    if kinds and opened.kind not in kinds:
        raise TrainerError(
            f"This needs a {' or '.join(kinds)} language model, and {opened.name} is a {opened.kind} model."
        )
    modes = {module: module.training for module in opened.model.modules()}
    try:
        opened.model.eval()
        with torch.no_grad():
            yield opened
    finally:
        for module, training in modes.items():
            module.training = training


def load_model(run: str | Path, *, trust_code: Trust = False, device: str = "auto") -> tuple[Any, Any]:
    """Load a model to hook or to call. This works for a module of your own too, which is then `model.net`.

    - `run`: a run folder, a snapshot, or a `transformers` model by folder or by name.
    - `trust_code`: for a run of someone's own module, True to run the folder's copy of its code, or else
      the module itself, as "mine.py:Net" or a class.
    - `device`: "cpu", "cuda", "mps", or "auto" for an NVIDIA GPU if one works.

    Returns the model, in evaluation mode, and its tokenizer.
    """
    opened = open_model(run, False, choose_device(device), trust_code)
    return opened.model.eval(), opened.tokenizer


def of_run(run: Run, name: object = "the model") -> Opened:
    tokenizer = run_tokenizer(run.tokens, run.config.objective, stock=not run.config.own)
    return Opened(str(name), _kind(run.model.config), run.model, tokenizer, run, run.labelled)


def _kind(config: Any) -> Kind:
    if isinstance(config, SlotsConfig):
        return "slots"
    masked = type(config) in MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder
    return "masked" if masked and not getattr(config, "is_decoder", False) else "causal"


def _is_run(path: Path) -> bool:
    """A copy that has only a run's model is read as any other model is."""
    whole = (path / "embeddings.npz").exists() or not (path / "model.safetensors").exists()
    return (path / "run.json").exists() and whole


def open_model(source: str | Path, untrained: bool, device: str, trust_code: Trust = False) -> Opened:
    path = Path(source)
    if _is_run(path):
        return of_run(open_run(path, untrained=untrained, device=device, trust_code=trust_code), source)
    if path.suffix == ".safetensors" and path.resolve().parent.name == "snapshots":
        run = open_run(
            path.resolve().parent.parent, untrained=untrained, device=device, trust_code=trust_code
        )
        if not untrained:
            load_snapshot(path, run.model)
        return of_run(run, source)
    if untrained:
        raise TrainerError(f"untrained needs a run's folder, and {source} is not one.")
    if not path.is_dir():
        # Asked first, since for a model with only a pickle `transformers` has the Hub convert it.
        hub.need_safetensors(source)
    return _load(source, device)


def _load(name: str | Path, device: str) -> Opened:
    quiet_transformers()
    try:
        kind = _kind(AutoConfig.from_pretrained(name, trust_remote_code=False))
        tokenizer = _tokenizer(name)
        loader: Any = AutoModel if kind == "slots" else auto_class(kind == "masked")
        model, report = loader.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, dtype=torch.float32, output_loading_info=True
        )
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise TrainerError(f"Cannot load {name} as a language model: {reason}") from None
    if report["missing_keys"]:  # they would be drawn at random
        raise TrainerError(f"{name} lacks weights of a {kind} model, such as {min(report['missing_keys'])}.")
    model = model.to(device).eval()
    if kind == "causal" and looks_ahead(model):  # it would see the word that it is to predict
        raise TrainerError(f"{name} looks ahead, so it is not a causal language model.")
    return Opened(str(name), kind, model, tokenizer, labelled=_is_labelled(name, tokenizer))


def _run_file(name: str | Path, file: str) -> str | None:
    """Where a file of a run is, if the folder or Hub model has it."""
    return cached_file(
        name, file, _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
    )


def _tokenizer(name: str | Path) -> Any:
    """For some model types, AutoTokenizer would put another in place of a run's own."""
    if _run_file(name, "embeddings.npz"):
        return PreTrainedTokenizerFast.from_pretrained(name, split_special_tokens=True)
    return AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def _is_labelled(name: str | Path, tokenizer: Any) -> bool:
    """<sep> alone does not tell, since a corpus of whole sentences may have it as a word."""
    if not name or SEPARATOR not in tokenizer.get_vocab():
        return False
    try:
        done = _run_file(name, "done.json")
    except OSError:  # a loaded model may have outlived its folder
        return False
    return done is not None and learned_targets(read_if_whole(Path(done)) or {})


def _in_memory(source: Any) -> Opened:
    """The user's hooks stay on the model, so it is never called but for the work that they asked for."""
    model, tokenizer = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
    if not hasattr(model, "name_or_path"):
        raise TrainerError(
            "Give a run folder, a snapshot, or a transformers model by folder, by name or loaded."
        )
    kind, name = _kind(model.config), model.name_or_path or "the model"
    if isinstance(model, ModuleLM) and _is_run(Path(name)):
        return of_run(replace(open_run(name, device="cpu", trust_code=model.code), model=model), name)
    if kind != "slots" and model.get_output_embeddings() is None:
        raise TrainerError(
            f"{name} has no output layer. Load it with {auto_class(kind == 'masked').__name__}."
        )
    if kind == "slots" and _is_run(Path(name)):
        return of_run(replace(open_run(name, device="cpu"), model=model), name)
    if tokenizer is None:
        if not model.name_or_path:
            raise TrainerError("The model was not loaded from a folder. Give it as (model, tokenizer).")
        tokenizer = _tokenizer(name)
    return Opened(name, kind, model, tokenizer, labelled=_is_labelled(model.name_or_path, tokenizer))

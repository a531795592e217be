"""A user's own module in a run folder: its weights under their own names, and a copy of its code."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

from ..config import TrainConfig
from ..errors import Damaged, TrainerError, Untrusted
from ..files import read_json, write_atomic, write_json
from ..users_code.reading import Code, read_code

if TYPE_CHECKING:
    from ..models.module.wrapper import ModuleLM

CODE_FOLDER = "model_code"
# True for the run's own copy of its code. Or else the caller's, named as for training, or already read.
Trust = bool | str | Path | type | Code


def save_module(folder: Path, model: "ModuleLM") -> None:
    from safetensors.torch import save

    weights = {name: weight.to("cpu", copy=True) for name, weight in model.net.state_dict().items()}
    write_atomic(folder / "model.safetensors", save(weights))
    write_json(folder / "config.json", asdict(model.config))


def stored_code(folder: Path, config: TrainConfig) -> Code:
    """The run's copy, which is read and not run."""
    try:
        return read_code(folder / CODE_FOLDER / config.model, config.code_digest)
    except TrainerError:
        raise Damaged(
            f"{folder / CODE_FOLDER} no longer has the code that was trained. Name your own copy of it, as "
            f"in trust_code={config.model!r}."
        ) from None


def _trusted_code(folder: Path, config: TrainConfig, trust: Trust) -> Code:
    if trust is True:
        return stored_code(folder, config)
    if not trust:
        raise Untrusted(
            f"{folder} holds a model of its author's own, {config.model}, and opening it runs their code. If "
            f"you trust what is in {folder / CODE_FOLDER}, pass trust_code=True, or --trust-code."
        )
    code = trust if isinstance(trust, Code) else read_code(trust)
    if (code.model, code.digest) != (config.model, config.code_digest):
        raise TrainerError(
            f"{code.model} is not the code that {folder} was trained with, or has been edited since. To run "
            "the folder's own copy, pass trust_code=True."
        )
    return code


def open_module(folder: Path, config: TrainConfig, trust: Trust, untrained: bool) -> "ModuleLM":
    from safetensors.torch import load_file

    from ..models.module.building import fresh_module
    from ..models.module.wrapper import ModuleConfig

    code = _trusted_code(folder, config, trust)
    keys = [each.name for each in fields(ModuleConfig)]
    stored = read_json(folder / "config.json", *keys)
    model = fresh_module(config, ModuleConfig(**{key: stored[key] for key in keys}), code)
    model.name_or_path = str(folder)
    if not untrained:
        model.net.load_state_dict(load_file(folder / "model.safetensors"))
    return model

"""Training settings. A model name and a recipe give the defaults, and any key can be set over them."""

import difflib
import json
import math
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    create_model,
    model_validator,
)

from . import model_types
from .errors import TrainerError
from .files import DOTTED, Dotted
from .users_code.reading import Code, is_users_model, located, read_code, without_folder

_SHAPE = ("architecture", "embedding", "hidden", "layers", "decoder_layers", "heads", "dropout")
# The shape, then the paper's learning rate and batch size.
MODELS: dict[str, tuple[Any, ...]] = {
    "small-lstm": ("lstm", 4, 32, 1, None, None, 0.0, 1e-4, 32),
    "medium-lstm": ("lstm", 32, 64, 2, None, None, 0.2, 1e-4, 128),
    "small-gru": ("gru", 4, 32, 1, None, None, 0.0, 1e-4, 32),
    "medium-gru": ("gru", 32, 64, 2, None, None, 0.2, 1e-4, 128),
    "small-rnn": ("rnn", 4, 32, 1, None, None, 0.0, 1e-4, 32),
    "medium-rnn": ("rnn", 32, 64, 2, None, None, 0.2, 1e-4, 128),
    "small-transformer": ("transformer", 4, 32, 4, None, 2, 0.0, 1e-4, 128),
    "small-transformer-released": ("transformer", 32, 4, 4, None, 2, 0.2, 1e-4, 128),
    "medium-transformer": ("transformer", 32, 128, 4, None, 4, 0.2, 5e-5, 128),
    "small-slots": ("slots", 64, 128, 1, 1, 8, 0.1, 1e-3, 128),
    "large-slots": ("slots", 200, 260, 5, 20, 20, 0.3, 1e-4, 240),
}
RECIPES = ("auto", "tuned", "paper")
CEILING = 20_000  # steps, at which the auto recipe gives up
_AUTHORS_LSTM = {"lstm_embeddings": "normal", "lstm_dropout": "between-layers"}
_RECURRENT = ("lstm", "gru", "rnn")
# The simple network's rate and small embeddings did best in a pilot on three of the benchmark's tasks.
_AUTO_RATES = {"lstm": 0.02, "gru": 0.02, "rnn": 0.01}
_WIDTHS = ("embedding", "hidden")
# A user's module has none of these. It takes its own as `arguments`.
_NO_SHAPE = dict.fromkeys(_SHAPE) | {"architecture": "module", "dropout": 0.0}
_USUAL_POSITIONS = {"transformer": "sinusoidal", "slots": "learned"}

# TOML has no null, so `false` switches a setting off.
FalseIsOff = BeforeValidator(lambda value: None if value is False else value)
Count = Annotated[int, Field(ge=1, strict=True)]  # strict, or `true` would count as 1
OptionalCount = Annotated[Count | None, FalseIsOff]
OptionalBound = Annotated[Annotated[float, Field(gt=0)] | None, FalseIsOff]
Positions = Literal["sinusoidal", "learned", "offset", "rotary", "none"]
Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """The base class for a study's settings. It is a frozen pydantic model that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _check_name(key: str, name: str) -> None:
    if key == "recipe" and name not in RECIPES:
        raise ValueError(f"recipe: {name!r} is not one of {', '.join(RECIPES)}")
    if key == "model" and not (name in MODELS or is_users_model(name) or model_types.is_known(name)):
        raise ValueError(
            f"model: {name!r} is not one of {', '.join(MODELS)}, a transformers model type such as gpt2, "
            "the path of a config.json, or FILE.py:CLASS"
        )


def _ignored(architecture: str) -> tuple[str, ...]:
    """The settings of recurrent models that this one lacks."""
    if architecture == "rnn":
        return ("gate_bias",)
    return () if architecture in _RECURRENT else (*_AUTHORS_LSTM, "gate_bias")


def _as_stored(arguments: Any) -> Any:
    """So that a resumed run, which reads them from JSON, has the same."""
    try:
        return json.loads(json.dumps(arguments, allow_nan=False)) or None
    except (TypeError, ValueError):
        raise ValueError("each must be a string, a number, a truth value, a list or a table") from None


def _defaults(model: str, recipe: str) -> dict[str, Any]:
    """A stock model has those of the medium Transformer, and so has a user's, apart from its shape."""
    *shape, rate, batch_size = MODELS.get(model, MODELS["medium-transformer"])
    defaults = dict(zip(_SHAPE, shape, strict=True))
    if is_users_model(model):
        defaults |= _NO_SHAPE
    slots = defaults["architecture"] == "slots"
    if slots:
        defaults["eval_every"] = 20
    recurrent = defaults["architecture"] in _RECURRENT
    if recipe == "auto":
        if defaults["architecture"] in ("lstm", "gru"):
            defaults |= {"lstm_embeddings": "normal", "gate_bias": 1.0}
        return defaults | {
            "dropout": 0.0,
            "muon": True,
            "learning_rate": _AUTO_RATES.get(defaults["architecture"], 0.005),
            "batch_size": 128 if slots else 32,
            "weight_decay": 0.01,
            "warmup_steps": 10,
            "clip_norm": 1.0,
            "averaging": True,
            "until_finished": True,
            "max_steps": CEILING,
            "eval_every": None,
            "eval_rows": 1050 if slots else 1000,
        }
    if recipe == "tuned":
        return defaults | {
            "dropout": 0.0,
            "learning_rate": 3e-3,
            "batch_size": 128,
            "weight_decay": 0.1,
            "warmup_steps": 30,
            "decay_fraction": 1 / 3,
            "clip_norm": 1.0,
            "max_epochs": 1 if slots else 10,
            "eval_rows": 1050 if slots else None,
        }
    defaults |= {"learning_rate": rate, "batch_size": batch_size}
    if slots:
        return defaults | {"weight_decay": 0.01, "clip_norm": 1.0, "max_epochs": 5}
    if recurrent:
        defaults |= _AUTHORS_LSTM
    return defaults | {"clip_value": 0.1, "patience": 15}


class TrainConfig(Settings):
    """Everything that decides what a run folder holds, apart from the corpus.

    - `model`: one of ours, such as "medium-lstm", a `transformers` type such as "gpt2", a config.json, or a
      torch module of your own, as "mine.py:Net" or as the class itself.
    - `arguments`: what your own module is built with, after the size of the vocabulary.
    - `recipe`: "auto", "tuned" or "paper". It and the model give the defaults of most other settings.
    - `seed`: decides the first weights, the order of the rows and dropout.
    - `architecture`, `transformers_config`, `code_digest`: these follow from the model, and cannot be set.
    - `embedding`: the width of a token's vector.
    - `hidden`: the width of a recurrent layer, or of a Transformer's feed-forward part.
    - `layers`, `decoder_layers`, `heads`: the number of layers, of a slots model's decoder layers, and of
      attention heads.
    - `parameters`: in place of `embedding` and `hidden`, how many trainable parameters the model should have.
      The widths keep their proportion as far as they can, and must come within 10% of this.
    - `positions`: how a Transformer knows the order of tokens: "sinusoidal", which is the default, "learned",
      "offset", "rotary" or "none".
    - `max_length`: the most tokens in a row that "learned" or "offset" positions can read. With "learned",
      setting it allows tests on positions that were never trained.
    - `convolution`: the width, in tokens, of the causal convolutions in each of a Transformer's layers.
    - `learning_rate`: how far the weights move in one step.
    - `batch_size`: the rows of one step.
    - `muon`: whether the layers' matrices are moved by Muon, an optimiser that gives rare patterns as much
      room in a step as common ones. Its rate is twice `learning_rate`, with a momentum of 0.9 and five
      Newton-Schulz rounds. AdamW then moves the other weights, with betas of 0.9 and 0.99.
    - `averaging`: whether to validate and keep a running average of the weights, which lags behind by about a
      tenth of the steps so far. That removes the jitter of single steps, without knowing when training ends.
    - `dropout`: the share of units that is switched off at each step.
    - `weight_decay`: how strongly the weights are drawn toward 0.
    - `warmup_steps`: the first steps, in which the rate rises.
    - `decay_fraction`: the last share of the steps, in which it falls. This needs a limit of your own.
    - `clip_value`, `clip_norm`: limits on each gradient, and on the length of all together.
    - `batching`: "random", or "similar-length", which is a little faster but gave a higher validation loss.
    - `max_steps`, `max_epochs`: limits on training. Giving one drops the other's default.
    - `patience`: training ends after so many epochs without a lower validation loss.
    - `until_finished`: whether it also ends once the model has finished learning.
    - `eval_every`: the steps between two validations. Left out, they are an epoch apart, or with
      `until_finished` 10 up to step 160, 20 up to 320, and so on.
    - `eval_rows`: the size of the fixed sample of validation rows. Left out, it has all.
    - `open_target`, `forbidden_target`: in a slot that takes any word, a slots model's targets for the other
      words, and for the word that would match the belief.
    - `cpu_bf16`: quicker multiplication with fewer digits, on a CPU that has AVX512-BF16 or AMX.
    - `gpu_bf16`, `gpu_compile`: on an NVIDIA GPU, whether a Transformer multiplies with fewer digits, and
      whether ours are compiled. Compiling needs Triton and a C compiler, and is skipped without them.
    - `attention_gain`: multiplies the first query and key weights of a Transformer, which sharpens attention.
    - `lstm_embeddings`: whether a recurrent model's embeddings start as "normal", or "uniform" within ±0.1.
    - `lstm_dropout`: "everywhere", or "between-layers", which leaves out the first and the last.
    - `gate_bias`: added at the start to the gate by which an LSTM or a GRU keeps what it has in memory.
    - `snapshots`: whether to keep the weights at every validation. A study then follows its probes and all
      its minimal pairs over training.
    """

    model: str = "medium-transformer"
    recipe: str = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0

    # Filled in from the model and the recipe; these placeholders are never seen.
    architecture: Literal["lstm", "gru", "rnn", "transformer", "slots", "causal", "masked", "module"] = (
        "transformer"
    )
    embedding: Count | None = 1  # None where `parameters` decides, and for a user's module
    hidden: Count | None = 1
    layers: Count | None = 1
    learning_rate: Annotated[float, Field(gt=0)] = 1.0
    batch_size: Count = 1

    decoder_layers: OptionalCount = None
    heads: OptionalCount = None
    dropout: Annotated[float, Field(ge=0, le=0.99)] = 0.0
    muon: bool = False
    averaging: bool = False
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    warmup_steps: Annotated[int, Field(ge=0)] = 0
    decay_fraction: Share = 0.0
    clip_value: OptionalBound = None
    clip_norm: OptionalBound = None
    batching: Literal["random", "similar-length"] = "random"
    max_steps: OptionalCount = None
    max_epochs: OptionalCount = None
    patience: OptionalCount = None
    until_finished: bool = False
    eval_every: OptionalCount = None
    eval_rows: OptionalCount = None
    open_target: Share = 0.5
    forbidden_target: Share = 0.0
    cpu_bf16: bool = False
    gpu_bf16: bool = True
    gpu_compile: bool = True
    attention_gain: Annotated[float, Field(gt=0, le=100)] = 1.0
    lstm_embeddings: Literal["uniform", "normal"] = "uniform"
    lstm_dropout: Literal["everywhere", "between-layers"] = "everywhere"
    gate_bias: OptionalBound = None
    snapshots: bool = False
    transformers_config: dict[str, Any] | None = None  # what the file holds, where `model` is a config.json
    positions: Annotated[Positions | None, FalseIsOff] = None
    max_length: OptionalCount = None
    convolution: Annotated[Annotated[int, Field(ge=2, le=64, strict=True)] | None, FalseIsOff] = None
    parameters: OptionalCount = None
    arguments: Annotated[dict[str, Any] | None, BeforeValidator(_as_stored)] = None
    code_digest: str | None = None  # of the code, where `model` is a user's module

    # That code, or where to find it. It is no setting, so that no path is stored or names a run.
    _code: Code | str = PrivateAttr("")

    @model_validator(mode="wrap")
    @classmethod
    def _fill_in(cls, given: Any, check: Any) -> Any:
        if not isinstance(given, dict):
            return check(given)
        model = given.get("model", "")
        if not is_users_model(model):
            return check(cls._with_defaults(model_types.with_file_read(given)))
        code: Code | str
        if given.get("code_digest") and isinstance(model, str | Path):  # stored settings need no file
            code = located(model)
            named = {"model": without_folder(model)}
        else:
            code = read_code(model, given.get("code_digest"))
            named = {"model": code.model, "code_digest": code.digest}
        config = check(cls._with_defaults(given | named))
        config._code = code
        return config

    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        names = {key: str(given.get(key, cls.model_fields[key].default)) for key in ("model", "recipe")}
        is_module = is_users_model(names["model"])
        names = {key: name if is_module and key == "model" else name.lower() for key, name in names.items()}
        _check_name("recipe", names["recipe"])
        defaults = _defaults(names["model"], names["recipe"])
        if (content := given.get("transformers_config")) is None:
            _check_name("model", names["model"])
        elif not (names["model"].endswith(".json") and isinstance(content, dict)):
            raise ValueError("transformers_config follows from model: give the path of a config.json there")
        if given.get("parameters") and names["model"] in MODELS:
            defaults |= dict.fromkeys(_WIDTHS)
        if names["model"] not in MODELS and not is_module:
            defaults |= model_types.describe(names["model"], content, given.get("embedding"))
        if given.get("max_steps"):
            defaults.pop("max_epochs", None)
        if given.get("decay_fraction"):  # which plans for an end that the user gives
            defaults.pop("until_finished", None)
        if given.get("max_epochs") or given.get("decay_fraction"):
            defaults.pop("max_steps", None)
        if given.get("architecture", defaults["architecture"]) != defaults["architecture"]:
            raise ValueError("architecture follows from model, and cannot be set apart from it")
        # What changes nothing is left out, so that it renames no run.
        idle = _ignored(defaults["architecture"])
        if given.get("positions") == _USUAL_POSITIONS.get(defaults["architecture"]):
            idle += ("positions",)
        return {key: value for key, value in (defaults | given | names).items() if key not in idle}

    def _check_module(self) -> None:
        for key in (*_SHAPE[1:], "parameters"):
            if getattr(self, key):
                raise ValueError(
                    f"{key} does not apply to {self.model}. Your own module takes its settings as arguments"
                )

    def _check_shape(self) -> None:
        if self.arguments or self.code_digest:
            key = "arguments" if self.arguments else "code_digest"
            raise ValueError(f"{key} applies to a module of your own, and not to {self.model}")
        if self.parameters and self.stock:
            raise ValueError(f"parameters sizes only our own models. For {self.model}, set its widths")
        if self.parameters and (self.embedding or self.hidden):
            raise ValueError("parameters chooses embedding and hidden, so give either it or them")
        if not (self.layers and (self.parameters or (self.embedding and self.hidden))):
            raise ValueError("embedding, hidden and layers must each be a whole number")
        free = self.recurrent or self.transformers_config  # a config.json may size its heads apart
        if not free and (not self.heads or (self.embedding or 0) % self.heads):
            raise ValueError(f"heads ({self.heads}) must divide embedding ({self.embedding})")
        if self.recurrent and self.heads:
            raise ValueError(f"heads does not apply to {self.model}")
        if (self.architecture == "slots") != bool(self.decoder_layers):
            raise ValueError("decoder_layers is needed by the slots models, and applies to no other")

    def _check_attention(self) -> None:
        if self.attention_gain != 1 and self.architecture not in ("transformer", "slots"):
            raise ValueError(f"attention_gain does not apply to {self.model}")
        for key in ("positions", "convolution"):
            if getattr(self, key) and self.architecture != "transformer":
                raise ValueError(f"{key} applies to our Transformer language models, and not to {self.model}")
        if self.max_length and self.positions not in ("learned", "offset"):
            raise ValueError('max_length applies only where positions is "learned" or "offset"')
        if self.positions == "rotary" and (self.embedding or 0) % (2 * (self.heads or 1)):
            raise ValueError(
                f'positions = "rotary" turns pairs of units, so embedding ({self.embedding}) must be an even '
                f"multiple of heads ({self.heads})"
            )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.module:
            self._check_module()
        else:
            self._check_shape()
        self._check_attention()
        if not (self.max_steps or self.max_epochs):
            if self.decay_fraction and (self.patience or self.recipe == "auto"):
                raise ValueError("decay_fraction needs a known end: set max_steps or max_epochs")
            if not (self.patience or self.until_finished):
                raise ValueError("training would never end: set max_steps, max_epochs or patience")
        if self.decay_fraction and self.until_finished:
            raise ValueError("decay_fraction needs a known end: set until_finished = false")
        return self

    @property
    def task(self) -> str:
        return "slots" if self.architecture == "slots" else "language-model"

    @property
    def objective(self) -> str:
        """How the model is trained on that task."""
        return "masked" if self.architecture == "masked" else self.task

    @property
    def recurrent(self) -> bool:
        return self.architecture in _RECURRENT

    @property
    def module(self) -> bool:
        """Whether the model is a torch module of the user's own."""
        return self.architecture == "module"

    @property
    def own(self) -> bool:
        """Whether the model is one of ours."""
        return not (self.stock or self.module)

    @property
    def stock(self) -> bool:
        """Whether the architecture is one of `transformers`."""
        return self.architecture in ("causal", "masked")

    @property
    def unused(self) -> tuple[str, ...]:
        """The settings that change nothing in this run."""
        targets = () if self.task == "slots" else ("open_target", "forbidden_target")
        return *targets, *_ignored(self.architecture), *(_SHAPE[1:] if self.module else ())

    def code(self) -> Code:
        """The files of a user's module. They are not run."""
        return read_code(self._code, self.code_digest) if isinstance(self._code, str) else self._code

    def last_step(self, rows: int) -> int | None:
        """Where training on so many rows ends at the latest; None if there is no limit."""
        by_epochs = self.max_epochs and self.max_epochs * math.ceil(rows / self.batch_size)
        return min(filter(None, (self.max_steps, by_epochs)), default=None)


def has_authors_lstm(given: Mapping[str, Any]) -> bool:
    shape = MODELS.get(str(given.get("model")).lower(), [None])
    return str(given.get("recipe")).lower() == "paper" and shape[0] in ("lstm", "gru")


def spelled_out(given: Mapping[str, Any], searched: Collection[str] = ()) -> dict[str, Any]:
    """Settings that are to be stored, with those whose default differs from one release to another."""
    defaults = {"recipe": TrainConfig.model_fields["recipe"].default}
    if has_authors_lstm(given):
        defaults |= _AUTHORS_LSTM
    return {key: value for key, value in defaults.items() if key not in searched} | dict(given)


def switched_on(settings: Mapping[str, Any]) -> dict[str, Any]:
    """For a name or an id. A setting that is off is left out, so that adding one renames nothing."""
    return {key: value for key, value in settings.items() if value is not None and value is not False}


def unknown_key(key: str, allowed: Collection[str]) -> str:
    near = difflib.get_close_matches(key.lower(), allowed, n=1)
    hint = f" (did you mean {near[0]!r}?)" if near else ""
    return f"unknown key {key!r}{hint}; the keys are {', '.join(allowed)}"


S = TypeVar("S", bound=BaseModel)


def _refuse_thousands(given: Any, checked: Any, name: str) -> None:
    if isinstance(given, Mapping) and isinstance(checked, Mapping):
        folded = {str(key).lower(): value for key, value in checked.items()}
        for key, value in given.items():
            _refuse_thousands(value, folded.get(str(key).lower()), f"{name}.{key}".lstrip("."))
    elif type(checked) is int and (isinstance(given, Dotted) or DOTTED.fullmatch(str(given))):
        raise ValueError(f"{name} = {checked}.000: write a whole number in plain digits, such as 20000.")


def validated(kind: type[S], values: Mapping[str, Any], where: object) -> S:
    """Check settings that a user wrote, and turn a fault into one line that names the key."""
    try:
        settings = kind.model_validate(dict(values))
        _refuse_thousands(values, settings.model_dump(), "")
        return settings
    except ValidationError as error:
        fault = error.errors()[0]
        # Pydantic puts the name of a union's member, such as `constrained-int`, into the path.
        key = ".".join(
            name for name in map(str, fault["loc"]) if not name.startswith(("constrained-", "list["))
        )
        if fault["type"] == "extra_forbidden" and len(fault["loc"]) == 1:
            message = unknown_key(key, kind.model_fields)
        elif fault["type"] == "missing":
            message = f"{key} is missing"
        else:
            message = fault["msg"].removeprefix("Value error, ")
            message = f"{key} = {fault['input']!r}: {message}" if key else message
        raise TrainerError(f"{where}: {message.rstrip('.')}.") from None
    except ValueError as error:
        raise TrainerError(f"{where}: {error}") from None


@cache
def _only(key: str) -> type[Settings]:
    field: Any = TrainConfig.model_fields[key]
    fields: dict[str, Any] = {key: (Annotated[field.annotation, field], field.default)}
    return create_model("Setting", __base__=Settings, **fields)


def check_alone(key: str, value: Any, where: object) -> None:
    """Check one training setting's name and value, whatever the others are."""
    if key not in TrainConfig.model_fields:
        raise TrainerError(f"{where}: {unknown_key(key, TrainConfig.model_fields)}.")
    validated(_only(key), {key: value}, where)
    try:
        _check_name(key, str(value).lower())
    except ValueError as error:
        raise TrainerError(f"{where}: {error}.") from None

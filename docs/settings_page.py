"""The page that lists every key of a study file, from the settings classes and their docstrings."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from formsense.studies.records.contrast import Contrast
from formsense.studies.records.installed import find_study
from formsense.studies.records.plan import OF_THE_MODEL, SearchSettings, StudySettings
from formsense.studies.sources.settings import SetSettings
from formsense.trainers import TrainConfig
from formsense.trainers.config import MODELS, RECIPES
from formsense.trainers.search.space import default_space
from formsense.trainers.sizing import Extent, count_parameters

Row = list[str]
NOT_TYPED = ("seed", "tests", "architecture", "transformers_config", "code_digest")
SHAPE = ("embedding", "hidden", "layers", "decoder_layers", "heads")
VOCABULARY = 100


def table(columns: Collection[str], rows: list[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def shown(value: Any) -> str:
    if value is None or value in ("", {}, []):
        return "none"
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"`{json.dumps(value)}`" if isinstance(value, str | bool) else f"{value:,}"


def meanings(kind: Any) -> Iterator[tuple[list[str], str]]:
    for own in kind.__mro__:
        for keys, text in re.findall(
            r"^- ((?:`\w+`,? ?)+): (.*(?:\n  .*)*)", inspect.cleandoc(own.__doc__ or ""), re.M
        ):
            if own.__module__.startswith("formsense"):
                yield re.findall(r"\w+", keys), " ".join(text.split())


def declared(kind: Any, key: str) -> str:
    field = kind.model_fields[key]
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return (
        shown(value) if value is None or isinstance(value, str | int | float) or not value else "the paper's"
    )


def keys(
    kind: Any, default: Callable[[Any, str], str] = declared, hidden: Collection[str] = NOT_TYPED
) -> str:
    rows = []
    left = set(kind.model_fields) - set(hidden)
    for names, text in meanings(kind):
        if names := [name for name in names if name in left]:
            left -= set(names)
            defaults = [default(kind, name) for name in names]
            given = defaults[0] if len(set(defaults)) == 1 else "; ".join(defaults)
            given = "" if given == "none" else given  # the meaning says what leaving it out does
            rows.append([", ".join(f"`{name}`" for name in names), given, text[0].upper() + text[1:]])
    assert not left, f"The docstring of {kind.__name__} lacks {left}."
    return table(["Key", "Default", "Meaning"], rows)


def by_recipe(model: str) -> list[TrainConfig]:
    return [TrainConfig(model=model, recipe=recipe) for recipe in RECIPES]


def varies(key: str) -> bool:
    every = (config for model in MODELS for config in by_recipe(model))
    return key not in ("model", "recipe") and len({getattr(config, key) for config in every}) > 1


def of_training(kind: Any, key: str) -> str:
    if key in SHAPE:
        return "[by model](#models)"
    return "[by recipe](#recipes)" if varies(key) else declared(kind, key)


def models() -> str:
    rows = []
    for model in MODELS:
        config = TrainConfig(model=model)
        widths = config.embedding or 0, config.hidden or 0
        size = "" if config.task == "slots" else f"{count_parameters(config, Extent(VOCABULARY), *widths):,}"
        rows.append([f"`{model}`", *(str(getattr(config, key) or "") for key in SHAPE), size])
    return table(["`model`", *(f"`{key}`" for key in SHAPE), f"Parameters, with {VOCABULARY} tokens"], rows)


def of_recipe(key: str, recipe: str) -> str:
    """The medium Transformer's value, and then those of the models that have another."""
    values: dict[str, list[str]] = {}
    configs = {model: TrainConfig(model=model, recipe=recipe) for model in ("medium-transformer", *MODELS)}
    for model, config in configs.items():
        if key not in config.unused:
            values.setdefault(shown(getattr(config, key)), []).append(model)
    usual, *others = values
    parts = [usual]
    for value in others:
        kinds = {model: configs[model].architecture for model in values[value]}
        mixed = {config.architecture for model, config in configs.items() if model not in kinds}
        names = dict.fromkeys(model if kind in mixed else kind for model, kind in kinds.items())
        parts.append(f"{value} for {', '.join(names)}")
    return "; ".join(parts)


def recipes() -> str:
    names = [key for key in TrainConfig.model_fields if key not in (*SHAPE, *NOT_TYPED) and varies(key)]
    rows = [[f"`{key}`", *(of_recipe(key, recipe) for recipe in RECIPES)] for key in names]
    return table(["Key", *(f"`{recipe}`" for recipe in RECIPES)], rows)


def spaces() -> str:
    found = [default_space({"model": model}) for model in ("medium-transformer", "small-slots")]
    names = dict.fromkeys(key for space in found for key in space)
    rows = [[f"`{key}`", *(in_words(space.get(key)) for space in found)] for key in names]
    return table(["Key", "Language models", "Slots models"], rows)


def in_words(values: Any) -> str:
    if not isinstance(values, dict):
        return ", ".join(map(shown, values or ()))
    step = f", by {values['step']}" if "step" in values else ""
    scale = ", on a log scale" if values.get("log") else ""
    return f"{shown(values['low'])} to {shown(values['high'])}{step}{scale}"


def page() -> Iterator[str]:
    custom = find_study("custom")
    yield (
        "Every key that a study file may have. Under `[corpus]`, `[training]`, `[pretraining]` and "
        "`[measure]`, a list runs each of its values, and `false` switches a setting off. Paths start from "
        "the study file's folder. A key whose default is blank is not set unless you set it."
    )
    yield from ("## At the top", keys(StudySettings, hidden=()))
    yield from (
        "## corpus",
        "See [Describing a language](../guides/language.md).",
        keys(custom.corpus.settings),
    )
    yield from (
        "## tests",
        "Each `[tests.NAME]` adds [a test set](../guides/test-sets.md).",
        keys(SetSettings),
    )
    yield from (
        "## training",
        "See [Choosing learners](../guides/learners.md).",
        keys(TrainConfig, of_training),
    )
    yield from (
        "### Models",
        "Slots models are only for [the attitude study](../guides/attitudes.md).",
        models(),
    )
    yield from ("### Recipes", "An `rnn` is a simple recurrent network.", recipes())
    yield "## pretraining"
    shared = ", ".join(f"`{key}`" for key in OF_THE_MODEL if key not in NOT_TYPED)
    yield (
        "[A first stage](../guides/learners.md#pretraining) takes the keys of `[corpus]` and of "
        '`[training]`, and `embeddings`, which is `"kept"` by default or `"new"`. It starts from their '
        f"defaults, and not from your values. But both stages take these from `[training]`: {shared}. "
        "So under `[pretraining]`, `max_length` is the grammar's."
    )
    yield from ("## measure", keys(custom.settings))
    yield from (
        "## contrast",
        "Each `[[contrast]]` is [one comparison](../guides/contrasts.md).",
        keys(Contrast),
    )
    yield from (
        "## search",
        keys(SearchSettings),
        "The default space is this, less whatever you fix.",
        spaces(),
    )
    for name in ("logic", "attitude", "discourse"):
        study = find_study(name)
        names = ", ".join(f"`{each}`" for each in study.corpus.names)
        yield f"## The {name} study"
        yield f"Its default model is `{study.model}`. Under `[corpus]`, `names` may be {names}. Also:"
        yield from (keys(study.corpus.settings), "Under `[measure]`:", keys(study.settings))

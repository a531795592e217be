"""The settings of each model in a sweep, and what only building a model can show to be wrong."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from formsense.trainers.config import MODELS
from formsense.trainers.data.vocabulary import SPECIAL_TOKENS
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint
from formsense.trainers.model_types import with_file_read
from formsense.trainers.sizing import Extent, position_table, sized
from formsense.trainers.users_code import reading

from ..records.plan import PRETRAINING, Job
from ..records.study import Study
from ..sources.users_code import PICKLED

# The architectures that take a setting, where that is not all of them.
_ONLY_FOR = {
    **dict.fromkeys(("positions", "convolution", "max_length"), ("transformer",)),
    "attention_gain": ("transformer", "slots"),
    "heads": ("transformer", "slots", "stock"),
    "parameters": ("lstm", "gru", "rnn", "transformer", "slots"),
    "arguments": (),
}
_NOT_OF_MODULES = ("embedding", "hidden", "layers", "dropout")
_SOME_CORPUS = Extent(100)


def _takes(model: Any, key: str) -> bool:
    if reading.is_users_model(model):
        return key not in (*_ONLY_FOR.keys() - {"arguments"}, *_NOT_OF_MODULES)
    architecture = MODELS.get(str(model).lower(), ["stock"])[0]
    return key not in _ONLY_FOR or architecture in _ONLY_FOR[key]


def applicable(training: dict[str, Any], models: Sequence[Any], positions: Sequence[Any]) -> dict[str, Any]:
    """Less the settings that are meant for the sweep's other models. One that none takes is a fault."""
    found = {
        key: value
        for key, value in training.items()
        if _takes(training["model"], key) or not any(_takes(model, key) for model in models)
    }
    tables = ("learned", "offset")
    if found.get("positions") not in tables and any(each in tables for each in positions):
        found.pop("max_length", None)
    return found


def with_model_read(training: dict[str, Any], beside: Callable[[str], Path]) -> dict[str, Any]:
    """A user's module keeps its path beside its digest, so that the workers find it."""
    model = training["model"]
    start = beside(PICKLED if str(model).endswith(reading.PICKLED) else "training.model")
    found = with_file_read(training, start)
    return found | {"model": reading.located(model, start)} if reading.is_users_model(model) else found


def check_models(jobs: Iterable[Job], study: Study) -> None:
    """Against the corpora, where a survey has read them. A model that needs torch is built only once."""
    longest: dict[str, Job] = {}
    for job in jobs:
        for found in filter(None, (job.found, job.found.get(PRETRAINING))):
            _check_sizes(job, found)
        if not job.config.own:
            key = fingerprint(job.training | {"seed": 0}, job.measure)
            longest[key] = max(longest.get(key, job), job, key=_longest_read)
    for job in longest.values():
        from formsense.trainers.models import build_model

        model = build_model(job.config, _extent(job.found).vocab_size, (), _longest_read(job))
        measured = study.declared(job) if job.config.module else {}
        if "classes" in measured and not model.config.embedding:
            raise TrainerError(
                f"{job.model} has no nn.Embedding of its tokens, which the probe of classes needs."
            )
        if "layers" in measured and not model.config.layers:
            raise TrainerError(f"{job.model} has no layers whose states can be read. Remove probe_items.")


def _longest_read(job: Job) -> int:
    """In either stage, or in a minimal pair."""
    stages = job.found, job.found.get(PRETRAINING, {})
    return max(job.found.get("longest_asked", 0), *(_extent(found).longest for found in stages))


def _extent(found: dict[str, Any]) -> Extent:
    if "longest" not in found:
        return _SOME_CORPUS
    longest = found["longest"]
    return Extent(found["vocabulary"] + len(SPECIAL_TOKENS), (), max(longest.values()), longest["train"])


def _check_sizes(job: Job, found: dict[str, Any]) -> None:
    if "longest" not in found or not job.config.own:
        return
    try:
        table = position_table(job.config, _extent(found))
    except TrainerError as error:
        stage = "" if found is job.found else ", for the rows of the first stage"
        raise TrainerError(f"[training]{stage}: {error}") from None
    if found is job.found:  # a first stage takes the second's widths
        sized(job.config, _extent(found))
    if table and (asked := found.get("longest_asked", 0)) >= table.readable:
        raise TrainerError(
            f"A minimal pair or a candidate has {asked} tokens, and with {job.config.positions} positions "
            f"the model can read {table.readable - 1}. Set max_length = {asked} in [training]."
        )

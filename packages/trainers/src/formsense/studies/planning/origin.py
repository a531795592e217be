"""Where a study's results came from: the command that asked for them, and what trained each run."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from formsense.trainers.files import read_if_whole
from formsense.trainers.paths import without_home
from formsense.trainers.runs.folder import in_words

from ..records.plan import Job, StudySettings
from ..sources.settings import without_folders


def command(study: str | Path, preset: str | None, overrides: Mapping[str, Any]) -> str:
    """The flags that decide the results. The others name machines, and may hold a password."""
    file = Path(study).name if Path(study).is_absolute() else str(study)
    words = ["formsense-study", "run", file, *(["--preset", preset] if preset else [])]
    for key, value in overrides.items():
        words += ["--set", f"{key}={_toml(value)}"]
    return shlex.join(map(without_home, words))


def of_a_dict(content: Mapping[str, Any]) -> dict[str, str]:
    text = "".join(f"{key} = {_toml(value)}\n" for key, value in content.items())
    return {"command": "run_study in Python", "text": without_home(text)}


def as_typed(job: Job, settings: StudySettings) -> Job:
    """The job with its paths as the study file gives them, and not in full."""

    def restored(table: str, values: dict[str, Any]) -> dict[str, Any]:
        typed = getattr(settings, table)
        return {
            key: job.swept.get(f"{table}.{key}", _only(typed[key]))
            if key in typed and _is_full(value)
            else value
            for key, value in values.items()
        }

    corpus = restored("corpus", job.corpus_settings)
    if settings.tests:
        corpus["tests"] = {name: own | settings.tests[name] for name, own in corpus["tests"].items()}
    measure = restored("measure", job.measure)
    if measure.get("metrics"):
        typed = job.swept.get("measure.metrics", settings.measure["metrics"])
        measure["metrics"] = [typed] if isinstance(typed, str) else typed
    training = job.training | {"model": job.model} if job.config.module else job.training
    stage = job.pretraining and job.pretraining | {"corpus": without_folders(job.pretraining["corpus"])}
    return replace(job, corpus_settings=corpus, training=training, measure=measure, pretraining=stage)


def _only(value: Any) -> Any:
    """A list of one is no sweep."""
    return value[0] if isinstance(value, list) else value


def _is_full(value: Any) -> bool:
    if isinstance(value, dict):
        return "train" in value and _is_full(value["train"])
    return isinstance(value, str) and (
        PurePosixPath(value).is_absolute() or PureWindowsPath(value).is_absolute()
    )


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return "false" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def trained_with(run: Path) -> dict[str, str]:
    """The `device` and `versions` that a run folder records, or nothing if it is gone."""
    if not (record := read_if_whole(run / "run.json", "device", "versions")):
        return {}
    versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
    device = "; then ".join(map(in_words, record.get("methods", ()))) or record["device"]
    return {"device": device, "versions": versions}

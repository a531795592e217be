"""Finds what a study file says to no effect, so that the user hears of it before any work."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from formsense.trainers.config import MODELS

from ..records.plan import PRETRAINING, Job, Plan, Table, short_name
from ..records.study import Study
from .sweeps import flattened


def matching(patterns: Collection[str], corpus: object, model: object, swept: Table) -> list[str]:
    """The [training_for] tables that fit a run. A later one wins.

    First comes the model's. Then come the corpus's, by how much of its name they spell out, and then those
    for a swept setting, such as "depth=3".
    """
    name = str(corpus).lower()
    of_corpus = [pattern for pattern in patterns if fnmatchcase(name, pattern.lower())]
    of_corpus.sort(key=lambda pattern: (pattern.lower() == name, len(re.sub(r"[*?]|\[.*?\]", "", pattern))))
    of_model = [pattern for pattern in patterns if pattern.lower() == str(model).lower()]
    values = [each.lower() for each in settings_of(swept)]
    of_setting = [pattern for pattern in patterns if re.sub(r"\s*=\s*", "=", pattern).lower() in values]
    return [pattern for pattern in of_model if pattern not in of_corpus] + of_corpus + of_setting


def settings_of(swept: Table) -> list[str]:
    """As a [training_for] table names them."""
    return [
        f"{short_name(name)}={value}" for name, value in swept.items() if not name.startswith(PRETRAINING)
    ]


def _unused(job: Job, study: Study) -> set[str]:
    return study.unused(job) | {f"training.{key}" for key in job.config.unused}


def _is_given(job: Job, key: str, argument: str | None = None) -> bool:
    """The `arguments` of a [training_for] table replace all of those in [training]."""
    return key in job.training and (argument is None or argument in (job.training[key] or ()))


def idle_settings(plan: Plan, study: Study) -> Iterator[str]:
    settings = plan.settings
    corpora = list(dict.fromkeys(job.corpus for job in plan.jobs))
    unused = [(job.corpus, _unused(job, study)) for job in plan.cells.values()]
    for table in ("corpus", "training", "measure"):
        for key, value in getattr(settings, table).items():
            name = f"{table}.{key}"
            idle = [c for c in corpora if all(name in names for corpus, names in unused if corpus == c)]
            if idle and isinstance(value, list) and len(value) > 1:
                yield f"{name} has no effect on {', '.join(idle)}, so a sweep there repeats the same runs."
            elif idle == corpora:
                yield f"{name} has no effect on {', '.join(idle)}."

    for name in dict.fromkeys(name for job in plan.cells.values() for name in job.idle):
        if name.startswith("training."):
            models = ", ".join(dict.fromkeys(job.model for job in plan.cells.values() if name in job.idle))
            yield f"{name} does not apply to every run of {models}. Such a run stands under each value."
    for path, values in flattened({"training": settings.training}).items():
        lacking = dict.fromkeys(job.model for job in plan.cells.values() if not _is_given(job, *path[1:]))
        if lacking and len(values) == 1:
            yield f"{'.'.join(path)} does not apply to every run of {', '.join(lacking)}."

    fitting = {
        cell: matching(settings.training_for, job.corpus, job.model, job.swept)
        for cell, job in plan.cells.items()
    }
    for pattern, own in settings.training_for.items():
        if not any(pattern in patterns for patterns in fitting.values()):
            have = dict.fromkeys(cell[pattern.lower() in MODELS] for cell in fitting)
            yield f"training_for.{pattern!r} has no effect, since this study has only {', '.join(have)}."
        for key in own:
            winners = {
                corpus: [p for p in patterns if key in settings.training_for[p]][-1]
                for (corpus, *_), patterns in fitting.items()
                if pattern in patterns
            }
            for winner in dict.fromkeys(p for p in winners.values() if p != pattern):
                lost = ", ".join(corpus for corpus in winners if winners[corpus] == winner)
                yield f"on {lost}, {key} comes from training_for.{winner!r}, and not from {pattern!r}."

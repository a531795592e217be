"""Finds what a study file says to no effect, so that the user hears of it before any work."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from .plan import Plan, typical_config
from .study import Study


def matching(name: object, patterns: Iterable[str]) -> list[str]:
    """The patterns that fit a corpus. The one that spells out most of its name comes last, and so wins."""
    fitting = [pattern for pattern in patterns if fnmatchcase(str(name).lower(), pattern.lower())]
    return sorted(
        fitting, key=lambda p: (p.lower() == str(name).lower(), len(re.sub(r"[*?]|\[.*?\]", "", p)))
    )


def idle_settings(plan: Plan, study: Study) -> Iterator[str]:
    settings, corpora = plan.settings, list(dict.fromkeys(job.corpus for job in plan.jobs))
    unused = [
        (
            job.corpus,
            study.unused(job)
            | {f"training.{key}" for key in typical_config(job.training, job.search).unused},
        )
        for job in plan.cells.values()
    ]
    for table in ("corpus", "training", "measure"):
        for key, value in getattr(settings, table).items():
            name = f"{table}.{key}"
            idle = [c for c in corpora if all(name in names for corpus, names in unused if corpus == c)]
            if idle and isinstance(value, list) and len(value) > 1:
                yield f"{name} has no effect on {', '.join(idle)}, so a sweep there repeats the same runs."
            elif idle == corpora:
                yield f"{name} has no effect on {', '.join(idle)}."

    fitting = {corpus: matching(corpus, settings.training_for) for corpus in corpora}
    for pattern, own in settings.training_for.items():
        if not any(pattern in patterns for patterns in fitting.values()):
            yield f"training_for.{pattern!r} has no effect, since this study has only {', '.join(corpora)}."
        for key in own:
            winners = {
                corpus: [p for p in patterns if key in settings.training_for[p]][-1]
                for corpus, patterns in fitting.items()
                if pattern in patterns
            }
            for winner in dict.fromkeys(p for p in winners.values() if p != pattern):
                lost = ", ".join(corpus for corpus in winners if winners[corpus] == winner)
                yield f"on {lost}, {key} comes from training_for.{winner!r}, and not from {pattern!r}."

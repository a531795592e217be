"""What a user must hear about a corpus, before training and again in the report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any

from formsense.studies.planning.sweeps import corpus_variant
from formsense.studies.records.plan import SWITCHES, Job, short_name
from formsense.studies.records.row_sets import HELD_OUT, in_words
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import fingerprint


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for most."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def unknown_tokens(jobs: Sequence[Job]) -> Iterator[str]:
    """For each corpus and test set that has some, as means over its seeds."""
    corpora: dict[str, dict[str, Job]] = {}
    for job in jobs:
        corpora.setdefault(corpus_variant(job.corpus, job.swept), {})[job.found["corpus"]] = job
    alike = defaultdict[tuple[str, str, str], list[tuple[str, Any]]](list)  # as matched languages are
    for name, own in corpora.items():
        for split in dict.fromkeys(split for job in own.values() for split in job.found["unknown"]):
            found = [each for job in own.values() if (each := job.found["unknown"].get(split))]
            if any(each["rows"] for each in found):
                rows, tokens = (percent(mean(each[key] for each in found)) for key in ("rows", "tokens"))
                alike[split, rows, tokens].append((name, max(found, key=lambda each: each["kinds"])))
    for (split, rows, tokens), ((name, worst), *others) in alike.items():
        words = "held-out test" if split == HELD_OUT else in_words(split)
        where = f"On {name} and {len(others):,} more, " if others else f"On {name}, "
        more = worst["kinds"] - len(worst["examples"])
        yield (
            f"{where if len(corpora) > 1 else ''}{rows} of the {words} rows have a token that "
            f"train lacks: {', '.join(f'{word!r:.40}' for word in worst['examples'])}"
            f"{f' and {more:,} more' if more else ''}. That is {tokens} of their tokens, and no model "
            "can have learned them."
        )


def switches_left_behind(jobs: Sequence[Job]) -> list[str]:
    """Sentences that keep one word order would be asked of models that learned another."""
    swept = [name for name in jobs[0].swept if name.startswith(SWITCHES)]
    for name, own in jobs[0].corpus_settings["tests"].items() if swept else ():
        if own["generator"] or own["path"]:
            raise TrainerError(
                f"The rows of tests.{name} cannot follow the switches that are swept. Give that set a "
                "grammar with the same switches."
            )
    with_pairs = [job for job in jobs if job.measure.get("pairs")]
    idle = []
    for name in swept if with_pairs else ():
        pairs = defaultdict(set)
        for job in with_pairs:
            pairs[fingerprint(job.swept | {name: None}, job.seed)].add(job.found["pairs"])
        idle += [short_name(name)] if all(len(own) == 1 for own in pairs.values()) else []
    if idle and len(idle) == len(swept):
        raise TrainerError(
            "The minimal pairs stay the same while the switches change the word order. Give them by a "
            "generator such as pairs(rng, switches), which gets the switches of each corpus."
        )
    return [f"{name} changes no minimal pair, so none of them should use its rules." for name in idle]

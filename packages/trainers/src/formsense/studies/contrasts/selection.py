"""Which runs and groups each side of a contrast stands for. All of this is known before training."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from formsense.trainers.errors import TrainerError, some

from ..records.contrast import Contrast
from ..records.plan import ALPHA, Cell, Job, Plan
from ..records.study import Study
from ..records.verdict import Match, Side
from .measured import in_one_set, rival_of, unlike

_ALIASES = {"corpus.names": "corpus", "training.model": "model"}


def matches(plan: Plan, study: Study) -> list[Match]:
    return [match for contrast in plan.settings.contrast for match in _matches(contrast, plan, study)]


def check_contrasts(plan: Plan, study: Study, where: str) -> Iterator[str]:
    """Refuse a contrast that selects nothing, and give a note on each that has too few seeds."""
    names = [contrast.name for contrast in plan.settings.contrast]
    found = []
    for contrast in plan.settings.contrast:
        try:
            if names.count(contrast.name) > 1 or ":" in contrast.name:
                raise TrainerError("give each contrast a name of its own, without a colon.")
            for match in _matches(contrast, plan, study):
                _check(match)
                found.append(match)
        except TrainerError as error:
            raise TrainerError(f"{where}, contrast {contrast.name!r}: {error}") from None
    seeds = len({job.seed for job in plan.jobs})
    size = sum(2 if match.contrast.margin else 1 for match in found)
    tests = f", with {size} tests corrected together" if size > 1 else ""
    for name, paired in dict.fromkeys((match.contrast.name, match.paired) for match in found):
        if seeds < (least := fewest_seeds(paired, size)):
            yield (
                f"too few seeds for the contrast {name!r} ever to reject{tests}. It takes at least {least}, "
                f"and the study has {seeds}."
            )


def fewest_seeds(paired: bool, size: int) -> int:
    """With fewer, even the most extreme outcome is too likely by chance."""
    seeds = 2
    while 2 / (2**seeds if paired else math.comb(2 * seeds, seeds)) > ALPHA / size:
        seeds += 1
    return seeds


def are_paired(a: Job, b: Job, study: Study) -> bool:
    """Whether two runs of one seed are matched, as one participant is in two conditions.

    Corpora that differ only in their name have one vocabulary, and so their runs start from the same
    weights. Those that differ only in a setting such as `control` have the same rows behind them.
    """
    keys = {*a.corpus_settings, *b.corpus_settings} - {*study.corpus.matched_by}
    return all(a.corpus_settings.get(key) == b.corpus_settings.get(key) for key in keys)


def _factors(job: Job) -> dict[str, Any]:
    return {"corpus": job.corpus, "model": job.model, **job.swept}


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return one.lower() == other.lower()
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _resolved(side: dict[str, Any], factors: Sequence[str], prefix: str = "") -> dict[str, Any]:
    """By full name. TOML reads an unquoted training.dropout as a table, and dropout alone will do too."""
    found: dict[str, Any] = {}
    for key, value in side.items():
        name = _ALIASES.get((prefix + key).lower(), prefix + key)
        known = ("group", *factors)
        fitting = [each for each in known if each.lower() == name.lower()]
        fitting = fitting or [each for each in known if each.lower().endswith(f".{name.lower()}")]
        if isinstance(value, dict) and value and (not fitting or fitting == ["corpus"]):
            found |= _resolved(value, factors, f"{name}.")
        elif len(fitting) == 1:
            found[fitting[0]] = value
        else:
            problem = f"could be {' or '.join(fitting)}" if fitting else "is not swept in this study"
            raise TrainerError(f"{name} {problem}. A side can select by {some(known)}.")
    return found


def _rival(contrast: Contrast) -> str | float | None:
    """The baseline or the number that side b names, if it selects no runs of its own."""
    if not isinstance(contrast.b, dict):
        return contrast.b
    if "scorer" not in contrast.b:
        return None
    if len(contrast.b) > 1:
        raise TrainerError("a scorer is scored on the runs and the group of a. Give b nothing else.")
    return str(contrast.b["scorer"])


def _matches(contrast: Contrast, plan: Plan, study: Study) -> list[Match]:
    cells = {cell: _factors(job) for cell, job in plan.cells.items()}
    factors = list(dict.fromkeys(name for each in cells.values() for name in each))
    rival = _rival(contrast)
    a = _resolved(contrast.a, factors)
    b = _resolved(contrast.b, factors) if rival is None and isinstance(contrast.b, dict) else dict(a)
    groups = [side.pop("group", "all") for side in (a, b)]
    if not all(isinstance(group, str) for group in groups):
        raise TrainerError('a side takes one group, in quotes, such as group = "depth=2".')
    if odd := sorted(a.keys() ^ b.keys()):
        raise TrainerError(f"only one side names {odd[0]}. Name it on both sides, or on neither.")

    # A corpus's name and the settings that it is named by say one thing, so to choose one frees the other.
    in_name = {f"corpus.{key}" for key in study.corpus.named_by}
    hidden = {*a, *in_name, *(["corpus"] if in_name & a.keys() else ())}
    varying = [name for name in factors if len({_shown(each.get(name)) for each in cells.values()}) > 1]
    free = [name for name in varying if name not in hidden]
    first = _selected(a, cells, free)
    second = _selected(b, cells, free)
    differing = [name for name in a if not _same(a[name], b[name])]
    fixed = [name for name in a if name in varying and name not in differing]
    one_group = groups[0] == groups[1]
    if not differing and one_group and rival is None:
        raise TrainerError("a and b select the same measurements.")

    jobs = defaultdict(list)
    for job in plan.jobs:
        jobs[job.cell].append(job)
    found = []
    for rest in (rest for rest in first if rest in second):
        sides = []
        for side, cell, group in zip((a, b), (first[rest], second[rest]), groups, strict=True):
            label = _joined("" if one_group else group, _told(side, differing, cell, in_name))
            sides.append(Side(label or "the model", cell, group))
        shared_group = groups[0] if one_group and groups[0] != "all" else ""
        where = _joined(shared_group, _told(a, fixed, first[rest], in_name), rest)
        folders = [[job.corpus_folder for job in jobs[side.cell]] for side in sides]
        one, other = in_one_set(contrast, sides, jobs, study)
        if rival is not None:
            other = rival_of(one, rival)
        same_corpus = folders[0] == folders[1]
        paired = same_corpus or are_paired(jobs[one.cell][0], jobs[other.cell][0], study)
        found.append(Match(contrast, one, other, where, same_corpus, paired))
    if not found:
        runs = some(map(_label, cells.values()))
        raise TrainerError(f"no run fits all of a, or all of b. The runs are {runs}.")
    return found


def _selected(side: dict[str, Any], cells: dict[Cell, dict[str, Any]], free: list[str]) -> dict[str, Cell]:
    """The cells that fit a side, by their values of the settings that it leaves `free`."""
    for name, value in side.items():
        if not any(_same(each.get(name), value) for each in cells.values()):
            have = some(_shown(each.get(name)) for each in cells.values())
            raise TrainerError(f"no run has {name} = {_shown(value)}. The runs have {have}.")
    found = {}
    for cell, each in cells.items():
        if all(_same(each.get(name), value) for name, value in side.items()):
            found[_label({name: each.get(name) for name in free})] = cell
    return found


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _told(side: dict[str, Any], names: list[str], cell: Cell, in_name: set[str]) -> str:
    """As `_label`, but with the corpus's name for the settings that it is named by."""
    corpus = {"corpus": cell[0]} if in_name.intersection(names) else {}
    return _label(corpus | {name: side[name] for name in names if name not in in_name})


def _label(values: dict[str, Any]) -> str:
    return ", ".join(
        _shown(value) if name in ("corpus", "model") else f"{name.rpartition('.')[2]}={_shown(value)}"
        for name, value in values.items()
    )


def _check(match: Match) -> None:
    contrast = match.contrast
    if contrast.summary != "steps" and contrast.criterion is not None:
        raise TrainerError('criterion applies only to summary = "steps".')
    if contrast.summary != "final" and contrast.test == "test":
        raise TrainerError(
            "the set test has no curve. Leave test out for the validation rows, or name another set."
        )
    if contrast.summary != "final" and _rival(contrast) is not None:
        raise TrainerError('a baseline or a number has no curve, so the summary must be "final".')
    for side in (match.a, match.b):
        if side.missing:
            raise TrainerError(f"on {', '.join(filter(None, side.cell))}, {side.missing}")
    if contrast.summary == "steps" and contrast.criterion is None and match.a.metric.better == "lower":
        raise TrainerError(f"give the {contrast.metric} that counts as learned, as in criterion = 1.5.")
    if problem := unlike(match.a, match.b):
        raise TrainerError(problem)

"""Which runs and groups each side of a contrast stands for. All of this is known before training."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from formsense.trainers.errors import TrainerError, some

from ..records.contrast import Contrast
from ..records.plan import ALPHA, Cell, Job, Plan
from ..records.study import Study
from ..records.verdict import Match, Side
from .factors import averaged, factors_of, fitting, label, left_free, resolved, same, shown
from .measured import measured_alike, unlike, why_no_ideal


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


def fewest_seeds(paired: bool, size: int, sides: int = 2) -> int:
    """With fewer, even the most extreme outcome is too likely by chance."""
    seeds = 2
    while sides / (2**seeds if paired else math.comb(2 * seeds, seeds)) > ALPHA / size:
        seeds += 1
    return seeds


def are_paired(a: Job, b: Job, study: Study) -> bool:
    """Whether two runs of one seed are matched, as one participant is in two conditions.

    Corpora that differ only in their name have one vocabulary, and so their runs start from the same
    weights. Those that differ only in a setting such as `control` have the same rows behind them.
    """
    keys = {*a.corpus_settings, *b.corpus_settings} - {*study.corpus.matched_by}
    return all(a.corpus_settings.get(key) == b.corpus_settings.get(key) for key in keys)


def _rival(contrast: Contrast) -> str | float | None:
    """The baseline or the number that side b names, if it selects no runs of its own."""
    if contrast.slope:
        return 0
    if not isinstance(contrast.b, dict):
        return contrast.b
    if "scorer" not in contrast.b:
        return None
    if len(contrast.b) > 1:
        raise TrainerError("a scorer is scored on the runs and the group of a. Give b nothing else.")
    return str(contrast.b["scorer"])


def _matches(contrast: Contrast, plan: Plan, study: Study) -> list[Match]:
    cells = {cell: factors_of(job) for cell, job in plan.cells.items()}
    factors = list(dict.fromkeys(name for each in cells.values() for name in each))
    varying = [name for name in factors if len({shown(each.get(name)) for each in cells.values()}) > 1]
    rival = _rival(contrast)
    a = resolved(contrast.a or {}, factors)
    b = resolved(contrast.b, factors) if rival is None and isinstance(contrast.b, dict) else dict(a)
    groups = [side.pop("group", "all") for side in (a, b)]
    if not all(isinstance(group, str) for group in groups):
        raise TrainerError('a side takes one group, in quotes, such as group = "depth=2".')
    if odd := sorted(a.keys() ^ b.keys()):
        raise TrainerError(f"only one side names {odd[0]}. Name it on both sides, or on neither.")
    differing = [name for name in a if not same(a[name], b[name])]
    one_group = groups[0] == groups[1]
    if not differing and one_group and rival is None:
        raise TrainerError("a and b select the same measurements.")

    in_name = {f"corpus.{key}" for key in study.corpus.named_by}
    chosen = [job for cell, job in plan.cells.items() if _fits(a, cells[cell])] or list(plan.cells.values())
    along = _along(contrast.slope, [name for name in varying if name not in a], chosen, study)
    over = averaged(contrast.over or (), varying, {*a, along}, in_name)
    free = left_free(varying, {*a, *over, along}, in_name, along)
    first = _selected(a, cells, free, over)
    second = _selected(b, cells, free, over)
    fixed = [name for name in a if name in varying and name not in differing]
    by_name = set() if {"corpus", *in_name}.intersection(over) or along else in_name

    jobs = defaultdict(list)
    for job in plan.jobs:
        jobs[job.cell].append(job)
    shared = {rest: [level for level in own if level in second.get(rest, ())] for rest, own in first.items()}
    if along or (one_group and rival is None):
        # A run that stands under each value of a setting would be compared with itself.
        telling = {
            rest: [each for each in own if _runs_of([*first[rest][each], *second[rest][each]], jobs) > 1]
            for rest, own in shared.items()
        }
        shared = telling if any(telling.values()) else shared
    found = []
    for rest, levels in (each for each in shared.items() if each[1]):
        sides = []
        for side, own, group in zip((a, b), (first[rest], second[rest]), groups, strict=True):
            parts = tuple(tuple(own[level]) for level in levels)
            name = _joined("" if one_group else group, _told(side, differing, parts[0][0], by_name))
            sides.append(Side(name or "the model", parts[0][0], group, parts=parts if over or along else ()))
        shared_group = groups[0] if one_group and groups[0] != "all" else ""
        where = _joined(shared_group, _told(a, fixed, sides[0].cell, by_name), rest)
        one, other = measured_alike(contrast, sides, rival, jobs, study)
        pairs = list(zip(one.cells, other.cells, strict=True))
        paired = all(
            _has_same_rows(*own, jobs) or are_paired(jobs[own[0]][0], jobs[own[1]][0], study) for own in pairs
        )
        compared = [(own[0], cell) for own in one.parts for cell in own] if along else pairs
        same_corpus = all(_has_same_rows(*own, jobs) for own in compared)
        found.append(Match(contrast, one, other, where, same_corpus, paired, tuple(over), along))
    if not found:
        runs = some(f"({label(each)})" for each in cells.values())
        raise TrainerError(f"no run fits all of a, or all of b. The runs are {runs}.")
    return found


def _runs_of(cells: list[Cell], jobs: dict[Cell, list[Job]]) -> int:
    """How many different ones these cells have for a seed."""
    return len({jobs[cell][0].result for cell in cells})


def _has_same_rows(one: Cell, other: Cell, jobs: dict[Cell, list[Job]]) -> bool:
    return [job.corpus_folder for job in jobs[one]] == [job.corpus_folder for job in jobs[other]]


def _fits(side: dict[str, Any], factors: dict[str, Any]) -> bool:
    return all(same(factors.get(name), value) for name, value in side.items())


def _along(typed: str | None, varying: list[str], jobs: list[Job], study: Study) -> str:
    """The full name of a swept number, or the name of one that the corpus of each job has."""
    if not typed:
        return ""
    numbers = [name for name in varying if all(type(job.swept.get(name)) in (int, float) for job in jobs)]
    of_each = [
        [
            each.name
            for each in study.metrics(job)[0]
            if each.better == "neither" and each.covers(each.name, "corpus")
        ]
        for job in jobs
    ]
    of_corpora = [name for name in of_each[0] if all(name in own for own in of_each)]
    names = fitting(typed, varying) or [typed.lower()]
    if len(names) > 1:
        raise TrainerError(f"slope: {typed} could be {' or '.join(names)}.")
    if names[0] not in (*numbers, *of_corpora):
        reason = why_no_ideal(jobs) if names[0] == "entropy" else ""
        raise TrainerError(
            f"slope: {typed} is no number that varies in this study. {reason}The swept numbers are: "
            f"{some(numbers) or 'none'}. Those of every corpus are: {some(of_corpora) or 'none'}."
        )
    return names[0]


def _selected(
    side: dict[str, Any], cells: dict[Cell, dict[str, Any]], free: list[str], over: list[str]
) -> dict[str, dict[str, list[Cell]]]:
    """The cells that fit a side, by their values of the `free` settings, and then of `over`."""
    for name, value in side.items():
        if not any(same(each.get(name), value) for each in cells.values()):
            have = some(shown(each.get(name)) for each in cells.values())
            raise TrainerError(f"no run has {name} = {shown(value)}. The runs have {have}.")
    found: dict[str, dict[str, list[Cell]]] = {}
    for cell, each in cells.items():
        if _fits(side, each):
            rest, level = (label({name: each.get(name) for name in names}) for names in (free, over))
            found.setdefault(rest, {}).setdefault(level, []).append(cell)
    return found


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _told(side: dict[str, Any], names: list[str], cell: Cell, in_name: set[str]) -> str:
    """As `label`, but with the corpus's name for the settings that it is named by."""
    corpus = {"corpus": cell[0]} if in_name.intersection(names) else {}
    return label(corpus | {name: side[name] for name in names if name not in in_name})


def _check(match: Match) -> None:
    contrast = match.contrast
    if contrast.summary != "steps" and contrast.criterion is not None:
        raise TrainerError('criterion applies only to summary = "steps".')
    if contrast.summary != "final" and contrast.test == "test":
        raise TrainerError(
            "the set test has no curve. Leave test out for the validation rows, or name another set."
        )
    if contrast.summary != "final" and not match.along and _rival(contrast) is not None:
        raise TrainerError('a baseline or a number has no curve, so the summary must be "final".')
    if match.along and min(map(len, match.a.parts)) < 2:
        raise TrainerError(f"a slope along {match.along} needs at least two corpora, and a selects one.")
    for side in (match.a, match.b):
        if side.missing:
            raise TrainerError(f"on {', '.join(filter(None, side.cell))}, {side.missing}")
    if contrast.summary == "steps" and contrast.criterion is None and match.a.metric.better == "lower":
        raise TrainerError(f"give the {contrast.metric} that counts as learned, as in criterion = 1.5.")
    if problem := unlike(match.a, match.b):
        raise TrainerError(problem)

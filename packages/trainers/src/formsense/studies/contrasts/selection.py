"""Which runs and groups each side of a contrast stands for. All of this is known before training."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from formsense.trainers.errors import TrainerError, some

from ..plan import ALPHA, Cell, Contrast, Job, Plan
from ..study import Study
from .measured import Side, in_one_set, unlike

_ALIASES = {"corpus.names": "corpus", "training.model": "model"}


class Match(NamedTuple):
    """One test. A contrast has one for each combination of whatever else varies, which `rest` names."""

    contrast: Contrast
    a: Side
    b: Side
    rest: str
    paired: bool


def matches(plan: Plan, study: Study) -> list[Match]:
    return [match for contrast in plan.settings.contrast for match in _matches(contrast, plan, study)]


def family_size(found: Iterable[Match]) -> int:
    return sum(2 if match.contrast.margin else 1 for match in found)


def check_contrasts(plan: Plan, study: Study, where: str) -> Iterator[str]:
    """Refuse a contrast that selects nothing, and give a note on each that has too few seeds."""
    names = [contrast.name for contrast in plan.settings.contrast]
    found = []
    for contrast in plan.settings.contrast:
        try:
            if names.count(contrast.name) > 1 or ":" in contrast.name:
                raise TrainerError("give each contrast a name of its own, without a colon.")
            own = _matches(contrast, plan, study)
            for match in own:
                _check(match)
        except TrainerError as error:
            raise TrainerError(f"{where}, contrast {contrast.name!r}: {error}") from None
        found += own
    seeds, size = len({job.seed for job in plan.jobs}), family_size(found)
    for name, paired in dict.fromkeys((match.contrast.name, match.paired) for match in found):
        if seeds < (least := fewest_seeds(paired, size)):
            tests = f", with {size} tests corrected together" if size > 1 else ""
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


def _matches(contrast: Contrast, plan: Plan, study: Study) -> list[Match]:
    cells = {cell: _factors(job) for cell, job in plan.cells.items()}
    factors = list(dict.fromkeys(name for each in cells.values() for name in each))
    a, b = (_resolved(side, factors) for side in (contrast.a, contrast.b))
    groups = [side.pop("group", "all") for side in (a, b)]
    if not all(isinstance(group, str) for group in groups):
        raise TrainerError('a side takes one group, in quotes, such as group = "depth=2".')
    if odd := sorted(a.keys() ^ b.keys()):
        raise TrainerError(f"only one side names {odd[0]}. Name it on both sides, or on neither.")
    # A corpus's name and the settings that it is named by say one thing, so to choose one frees the other.
    in_name = {f"corpus.{key}" for key in study.corpus.named_by}
    chosen = {*a, *(in_name if "corpus" in a else ()), *(["corpus"] if in_name & a.keys() else ())}
    hidden = chosen if "corpus" in chosen else chosen | in_name
    varying = [name for name in factors if len({_shown(each.get(name)) for each in cells.values()}) > 1]

    def selected(side: dict[str, Any]) -> dict[str, Cell]:
        for name, value in side.items():
            if not any(_same(each.get(name), value) for each in cells.values()):
                have = some(_shown(each.get(name)) for each in cells.values())
                raise TrainerError(f"no run has {name} = {_shown(value)}. The runs have {have}.")
        return {
            _label({name: each.get(name) for name in varying if name not in hidden}): cell
            for cell, each in cells.items()
            if all(_same(each.get(name), value) for name, value in side.items())
        }

    first, second = selected(a), selected(b)
    differing = [name for name in a if not _same(a[name], b[name])]
    if not differing and groups[0] == groups[1]:
        raise TrainerError("a and b select the same measurements.")
    jobs = defaultdict(list)
    for job in plan.jobs:
        jobs[job.cell].append(job)
    found = []
    for rest in (rest for rest in first if rest in second):
        sides = []
        for side, cell, group in zip((a, b), (first[rest], second[rest]), groups, strict=True):
            parts = [group if groups[0] != groups[1] else "", _told(side, differing, cell, in_name)]
            sides.append(Side(", ".join(filter(None, parts)), cell, group))
        fixed = _told(
            a, [name for name in a if name in varying and name not in differing], first[rest], in_name
        )
        where = [groups[0] if groups[0] == groups[1] != "all" else "", fixed, rest]
        folders = [[job.corpus_folder for job in jobs[side.cell]] for side in sides]
        one, other = in_one_set(contrast, sides, jobs, study)
        found.append(Match(contrast, one, other, ", ".join(filter(None, where)), folders[0] == folders[1]))
    if not found:
        raise TrainerError(
            f"no run fits all of a, or all of b. The runs are {some(map(_label, cells.values()))}."
        )
    return found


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
    if contrast.summary != "final" and contrast.test:
        raise TrainerError('test applies only to summary = "final". Curves are of the validation rows.')
    for side in (match.a, match.b):
        if side.missing:
            raise TrainerError(f"on {', '.join(filter(None, side.cell))}, {side.missing}")
    if contrast.summary == "steps" and contrast.criterion is None and match.a.metric.better == "lower":
        raise TrainerError(f"give the {contrast.metric} that counts as learned, as in criterion = 1.5.")
    if problem := unlike(match.a, match.b):
        raise TrainerError(problem)

"""Which language each cell of a study has, and which of its verbs are compared."""

from __future__ import annotations

from collections import defaultdict
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

from formsense.attitude_corpora import AttitudeConfig
from formsense.studies.records.plan import Job, Plan

if TYPE_CHECKING:
    import pandas as pd

    from formsense.studies.records.results import Results

LABELS = ("true", "false", "failure")  # the answers in comprehension
_ROLES = {"truth": "f", "falsity": "c", "nothing": "nf"}
_MIRROR = {"truth": "falsity", "falsity": "truth"}


class Verbs(NamedTuple):
    verb: str
    reference: str
    main: bool  # contrafactive against factive, the study's own question


def task_of(job: Job) -> str:
    return job.corpus_settings.get("task", "production")


def configs(plan: Plan) -> dict[Any, AttitudeConfig]:
    return {cell: AttitudeConfig(**job.corpus_settings) for cell, job in plan.cells.items()}


def planned_groups(job: Job) -> list[str]:
    """Those that its validation rows are scored by."""
    config = AttitudeConfig(**job.corpus_settings)
    groups = ["all", *(f"verb={verb}" for verb in config.meanings), "clause=matching", "clause=non-matching"]
    if config.task == "comprehension":
        groups += [*(f"label={label}" for label in LABELS), "world=…"]
    return [*groups, "condition=…"]


def by_task(results: Results) -> dict[str, Results]:
    """The results of production apart from those of comprehension."""
    tasks = defaultdict(list)
    for cell in results.cells:
        tasks[task_of(results.plan.cells[cell])].append(cell)
    return {task: results.only(cells) for task, cells in tasks.items()}


def roles(config: AttitudeConfig) -> dict[str, str]:
    """The first verbs that mean what the paper's "f", "c" and "nf" do, whatever they are called."""
    found: dict[str, str] = {}
    for verb, meaning in config.meanings.items():
        if meaning.asserts == "belief" and meaning.presupposes in _ROLES:
            found.setdefault(_ROLES[meaning.presupposes], verb)
    return found


def compared(config: AttitudeConfig) -> list[Verbs]:
    """The contrafactive and each of the user's verbs against the factive; lacking either, all against one."""
    role = roles(config)
    verbs = list(config.meanings)
    reference = role.get("f") or role.get("nf") or verbs[0]
    if "f" in role and "c" in role:
        own = [verb for verb in verbs if verb in config.verbs and verb not in (reference, role["c"])]
        return [Verbs(role["c"], reference, True), *(Verbs(verb, reference, False) for verb in own)]
    return [Verbs(verb, reference, False) for verb in verbs if verb != reference]


def share_gap(rows: pd.DataFrame, pair: Verbs) -> float:
    """How far apart the two verbs' shares of the dataset are."""
    from formsense.studies.records.results import by_seed  # with pandas, which planning does not need

    a, b = (by_seed(rows, f"verb={verb}", "share") for verb in (pair.verb, pair.reference))
    return float(abs(a - b).mean())


def is_symmetric(config: AttitudeConfig) -> bool:
    """Whether exchanging truth and falsity exchanges a factive and a contrafactive, and keeps the verbs."""
    meanings = sorted((meaning.presupposes, meaning.asserts) for meaning in config.meanings.values())
    return "f" in roles(config) and meanings == sorted((_MIRROR.get(p, p), a) for p, a in meanings)


def is_exact_null(plan: Plan, config: AttitudeConfig, rows: pd.DataFrame) -> bool:
    """Whether nothing in a production cell can favour either verb, but for a row or two of rounding."""
    if config.value_tokens != "distinct" or plan.settings.shared_corpus or not is_symmetric(config):
        return False
    mirrors = [
        Verbs(a, b, False)
        for (a, one), (b, other) in permutations(config.meanings.items(), 2)
        if (_MIRROR.get(one.presupposes), one.asserts) == (other.presupposes, other.asserts)
    ]
    return all(share_gap(rows, pair) * config.size < 2.5 for pair in mirrors)

"""The name under which a study enters a folder, so that it never takes the place of another's rows."""

import logging
import os
import shlex
from dataclasses import replace
from itertools import chain, count
from pathlib import Path, PurePath
from typing import NamedTuple

from formsense.trainers.files import fingerprint

from .migration import has_earlier_sampling
from .plan import Plan

log = logging.getLogger(__package__)


class Entered(NamedTuple):
    plan: Plan
    replaced: Plan | None
    forerunner: Plan | None  # the same study as it was before, whether it is replaced or kept


def enter(plan: Plan, studies: dict[str, Plan], out: Path) -> Entered:
    """`studies` are the folder's, by name. One that was drawn by an earlier rule is renamed among them."""
    wanted = plan.settings.name
    plan = replace(plan, origin=plan.origin | {"name": wanted, "file": _place(plan, out)})
    namesakes = [each for name, each in studies.items() if wanted in (name, each.origin.get("name"))]
    results = {job.result for job in plan.jobs}
    same = [each for each in namesakes if _same_file(each, plan)]
    same += [each for each in namesakes if {job.result for job in each.jobs} <= results]
    if not same:
        if wanted not in studies:
            return Entered(plan, None, None)
        name = _free(plan.file.stem if plan.file else wanted, studies)
        log.warning("Note: %s has a study %r from another file, so this one is called %r.", out, wanted, name)
        return Entered(_named(plan, name), None, None)
    old = same[0]
    name = old.settings.name
    if not has_earlier_sampling(old):
        return Entered(_named(plan, name), old, old)
    kept = _free(f"{name}-earlier", studies)
    studies[kept] = _named(replace(old, origin=old.origin | {"name": kept}), kept)
    log.warning(
        "Note: the runs in %s were tested by an earlier rule, so they stay as the study %r, and %r is "
        "run anew.",
        *(out, kept, name),
    )
    return Entered(_named(plan, name), None, old)


def _place(plan: Plan, out: Path) -> str:
    """Stands for the file's place as seen from the folder, and gives no path away."""
    if plan.file is None:
        return ""
    if plan.file.parent.name == "presets":
        return fingerprint(plan.settings.study, plan.file.name)
    same_drive = plan.file.drive == out.resolve().drive
    return fingerprint(os.path.relpath(plan.file, out.resolve()) if same_drive else str(plan.file))


def _same_file(old: Plan, new: Plan) -> bool:
    if "file" in old.origin:
        shared = {job.run for job in old.jobs} & {job.run for job in new.jobs}
        moved = old.origin.get("text") == new.origin.get("text") and bool(shared)
        return moved or old.origin["file"] == new.origin["file"]
    if "command" not in old.origin:  # nothing says where it came from
        return True
    first, second = (PurePath(shlex.split(each.origin["command"])[2]).name for each in (old, new))
    return first == second


def _free(name: str, studies: dict[str, Plan]) -> str:
    return next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in studies)


def _named(plan: Plan, name: str) -> Plan:
    if name == plan.settings.name:
        return plan
    jobs = [replace(job, study=name) for job in plan.jobs]
    return replace(plan, settings=plan.settings.model_copy(update={"name": name}), jobs=jobs)

"""The name under which a study enters a folder, so that it never takes the place of another's rows."""

import logging
import os
import shlex
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count
from pathlib import Path, PurePath
from typing import NamedTuple

from formsense.trainers.files import read_if_whole, write_json

from ..records.plan import Plan

# Where each study's file is. It is kept out of study.json, which is for sharing.
_FILES = ".study-files.json"
log = logging.getLogger(__package__)


class Entered(NamedTuple):
    plan: Plan
    replaced: Plan | None
    forerunner: Plan | None  # the same study as it was before, whether it is replaced or kept


def enter(plan: Plan, studies: dict[str, Plan], out: Path) -> Entered:
    """`studies` are the folder's, by name. One that is outdated is renamed among them."""
    files = (read_if_whole(out / _FILES, "files") or {"files": {}})["files"]
    entered = _enter(plan, studies, out, files)
    if plan.file:
        places = [str(plan.file)]
        with suppress(ValueError):  # on another drive
            places.append(os.path.relpath(plan.file, out.resolve()))  # which holds if both are copied
        write_json(out / _FILES, {"files": files | {entered.plan.settings.name: places}})
    return entered


def _enter(plan: Plan, studies: dict[str, Plan], out: Path, files: dict[str, list[str]]) -> Entered:
    wanted = plan.settings.name
    plan = replace(plan, origin=plan.origin | {"name": wanted})
    same = []
    gone = []
    for name, each in studies.items():
        if wanted in (name, each.origin.get("name")):
            places = [(out / place).resolve() for place in files.get(name, ())]
            if plan.file in places:
                same.append(each)
            elif not any(place.exists() for place in places):
                gone.append(each)
    same += [each for each in gone if _became(each, plan)]
    if not same:
        if wanted not in studies:
            return Entered(plan, None, None)
        name = _free(plan.file.stem if plan.file else wanted, studies)
        log.warning("Note: %s has a study %r from another file, so this one is called %r.", out, wanted, name)
        return Entered(_named(plan, name), None, None)
    old = same[0]
    name = old.settings.name
    if old.outdated:
        why = "were tested by an earlier rule"
    elif _default_recipe(old) == "tuned" and _default_recipe(plan) == "auto":
        why = 'had recipe = "tuned", which is no longer the default'
    else:
        return Entered(_named(plan, name), old, old)
    kept = _free(f"{name}-earlier", studies)
    studies[kept] = _named(replace(old, origin=old.origin | {"name": kept}), kept)
    log.warning(
        "Note: the runs in %s %s, so they stay as the study %r, and %r is run anew.", out, why, kept, name
    )
    return Entered(_named(plan, name), None, old)


def _default_recipe(plan: Plan) -> str | None:
    """That of its runs, if its file names none."""
    tables = plan.settings.training, *plan.settings.training_for.values()
    return None if any("recipe" in table for table in tables) else plan.jobs[0].training.get("recipe")


def _became(old: Plan, new: Plan) -> bool:
    """For a study whose file is not to be found: whether it was moved, or renamed with all of its runs."""
    if "command" not in old.origin:  # nothing says where it came from
        return True
    first, second = (PurePath(shlex.split(each.origin["command"])[2]).name for each in (old, new))
    return first == second or {job.result for job in old.jobs} <= {job.result for job in new.jobs}


def _free(name: str, studies: dict[str, Plan]) -> str:
    return next(each for each in chain([name], (f"{name}-{n}" for n in count(2))) if each not in studies)


def _named(plan: Plan, name: str) -> Plan:
    if name == plan.settings.name:
        return plan
    jobs = [replace(job, study=name) for job in plan.jobs]
    return replace(plan, settings=plan.settings.model_copy(update={"name": name}), jobs=jobs)

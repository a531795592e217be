"""The custom study, as the entry point `custom` gives it."""

from pathlib import Path
from typing import Any

from formsense.studies.measures import shared_instruments
from formsense.studies.measures.layers import tasks
from formsense.studies.records.plan import Job
from formsense.studies.records.study import Corpora, Study
from formsense.studies.scorers import BASELINES
from formsense.studies.sources.building import build
from formsense.studies.sources.settings import CorpusSettings, corpus_name
from formsense.studies.sources.users_code import SPEC

from . import first_stage, sizes
from .items import ITEMS, claims
from .materials import MeasureSettings
from .per_item import final, following
from .survey import could_find, survey


def _stand_in(job: Job) -> tuple[str, dict[str, Any], int, int]:
    rows = job.found["rows"]
    small = {"train_size": max(1, min(2000, rows["train"] // 2)), "validation_size": 1, "test_size": 1}
    return (
        job.corpus,
        job.corpus_settings | small | {"overlap": True, "tests": {}, "transform": None},
        rows["train"],
        rows["validation"],
    )


def _unused(job: Job) -> set[str]:
    generated = SPEC.fullmatch(job.measure["pairs"] or "")
    idle = {"measure.pairs_size": not generated, "measure.permutations": not job.measure["classes"]}
    idle |= {f"measure.pairs_{key}": not job.measure["pairs"] for key in ("columns", "good", "bad")}
    idle["measure.probe_items"] = not tasks(job)
    return {name for name in idle if idle[name]}


STUDY = Study(
    "custom",
    Corpora(
        (),
        CorpusSettings,
        build,
        stand_in=_stand_in,
        name_of=corpus_name,
        named_by=("generator", "grammar", "path", "subset", "transform", "control"),
        matched_by=("switches", "transform", "control"),
        has_targets=lambda job: job.found["labelled"],
        items=ITEMS,
    ),
    "medium-transformer",
    MeasureSettings,
    [*shared_instruments(), sizes.INSTRUMENT, final.INSTRUMENT, following.INSTRUMENT, first_stage.INSTRUMENT],
    "What does a model learn from this corpus?",
    None,
    Path(__file__).with_name("presets"),
    scorers=BASELINES,
    claims=claims,
    renamed={"correct_commonest": "commonest_target", "correct_lookup": "lookup"},
    unused=_unused,
    survey=survey,
    could_find=could_find,
    follows=following.is_wanted,
)

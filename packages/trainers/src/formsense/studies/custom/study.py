"""The custom study, as the entry point `custom` gives it."""

from pathlib import Path
from typing import Any

from ..plan import Job
from ..study import Corpora, Study
from .answer import answer
from .design import GENERATOR, CorpusSettings, MeasureSettings, corpus_name
from .folder import build
from .instruments import classes, corpus, ngrams, pairs, scores
from .methods import describe, methods, task
from .survey import survey


def _stand_in(job: Job) -> tuple[str, dict[str, Any], int, int]:
    rows = job.found["rows"]
    small = {"train_size": max(1, min(2000, rows["train"] // 2)), "validation_size": 1, "test_size": 1}
    return job.corpus, job.corpus_settings | small | {"overlap": True}, rows["train"], rows["validation"]


def _unused(job: Job) -> set[str]:
    generated = GENERATOR.fullmatch(job.measure["pairs"] or "")
    idle = {"measure.pairs_size": not generated, "measure.permutations": not job.measure["classes"]}
    idle |= {f"measure.pairs_{key}": not job.measure["pairs"] for key in ("columns", "good", "bad")}
    return {name for name in idle if idle[name]}


STUDY = Study(
    "custom",
    Corpora(
        (),
        CorpusSettings,
        build,
        stand_in=_stand_in,
        name_of=corpus_name,
        named_by=("generator", "path", "subset", "control"),
        task=task,
        describe=describe,
    ),
    "medium-transformer",
    MeasureSettings,
    [each.INSTRUMENT for each in (scores, ngrams, pairs, classes, corpus)],
    "What does a model learn from this corpus?",
    answer,
    Path(__file__).with_name("presets"),
    unused=_unused,
    survey=survey,
    lead=("pairs", "classes"),
    methods=methods,
    about_tests=(
        "Each compares the model with one baseline, and is corrected by Holm’s method over the corpora, "
        "models and swept settings."
    ),
)

"""Names each corpus, run and result by all of its settings, whether they were typed or are defaults.

So a changed default gives another name, as a typed value would.
"""

import json
import re
from dataclasses import replace
from typing import Any

from formsense.trainers.config import TrainConfig, switched_on, validated
from formsense.trainers.files import fingerprint

from ..records.installed import find_study
from ..records.plan import PRETRAINING, Job


def named(job: Job, corpus: dict[str, Any], training: dict[str, Any], measure: dict[str, Any]) -> Job:
    """By these settings. A user's corpus and materials are named by what they hold."""
    # A fingerprint sorts keys, so a table whose order matters goes in as text.
    ordered = find_study(job.kind).corpus.ordered
    corpus = {key: json.dumps(value) if key in ordered else value for key, value in corpus.items()}
    corpus_hash = fingerprint(job.kind, job.corpus, job.found.get("corpus", corpus))
    label, model = (re.sub(r"[^\w-]", "_", name) for name in (job.corpus, job.model))
    code = fingerprint(corpus_hash, training, job.search, *_first_stage(job))
    run = f"{label}-{model}-seed{job.seed}-{code[:12]}"
    result = f"{run}-{fingerprint(job.found.get('measure', measure))[:6]}"
    return replace(job, corpus_folder=f"{label}-{corpus_hash[:12]}", run=run, result=result)


def _first_stage(job: Job) -> list[Any]:
    """Nothing for a run without one, which so is the same run as in a study without [pretraining]."""
    if not (stage := job.pretraining):
        return []
    corpus = job.found[PRETRAINING]["corpus"] if job.found else stage["corpus"]
    config = validated(TrainConfig, job.first_training, "[pretraining]")
    return [corpus, switched_on(config.model_dump()), stage["embeddings"]]


def with_names(job: Job) -> Job:
    training = switched_on(job.config.model_dump())
    job = named(job, switched_on(job.corpus_settings), training, switched_on(job.measure))
    if not job.search:
        return job
    # A search is seeded apart from the run, so that the seeds on one corpus share it.
    code = fingerprint(training | {"seed": 0}, job.search["space"])[:8]
    return replace(job, search_folder=f"{job.corpus_folder}-{code}")

"""Names each corpus, run and result by all of its settings, whether they were typed or are defaults.

So a changed default gives another name, as a typed value would. `kept` has the names under which a folder
holds the same work already.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from formsense.trainers.config import TrainConfig, switched_on
from formsense.trainers.files import fingerprint

from ..records.installed import find_study
from ..records.plan import Job

Kept = Mapping[str, str]


def _label(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def corpus_folder(kind: str, name: str, settings: dict[str, Any]) -> str:
    # A fingerprint sorts keys, so a table whose order matters goes in as text.
    ordered = find_study(kind).corpus.ordered
    own = {
        key: json.dumps(value) if key in ordered else value for key, value in switched_on(settings).items()
    }
    return f"{_label(name)}-{fingerprint(kind, name, own)[:12]}"


def run_folder(corpus: str, config: TrainConfig, search: Any = None) -> str:
    """`corpus` is the name of the corpus's folder."""
    code = fingerprint(corpus, switched_on(config.model_dump()), search)[:12]
    return f"{corpus.rpartition('-')[0]}-{_label(config.model)}-seed{config.seed}-{code}"


def search_folder(corpus: str, job: Job) -> str:
    """A search is seeded apart from the run, so that the seeds on one corpus share it."""
    if not job.search:
        return ""
    settings = switched_on(job.config.model_dump(exclude={"seed"}))
    return f"{corpus}-{fingerprint(settings, job.search['space'])[:8]}"


def measure_code(job: Job) -> str:
    return fingerprint(job.found.get("measure", switched_on(job.measure)))[:6]


def with_names(job: Job, kept: Kept) -> Job:
    def known(name: str) -> str:
        return kept.get(name, name)

    if content := job.found.get("corpus"):  # a user's corpus is named by its rows
        corpus = f"{_label(job.corpus)}-{fingerprint(job.kind, job.corpus, content)[:12]}"
    else:
        corpus = known(corpus_folder(job.kind, job.corpus, job.corpus_settings))
    run = known(run_folder(corpus, job.config, job.search))
    result = f"{run}-{known(measure_code(job))}"
    return replace(
        job, corpus_folder=corpus, run=run, result=result, search_folder=known(search_folder(corpus, job))
    )

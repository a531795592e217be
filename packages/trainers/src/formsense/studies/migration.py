"""Works out what older folders do not say: whose each row is, what was swept, and how tests were drawn."""

import re
from dataclasses import replace
from typing import Any

from .plan import Plan
from .sweeps import axes_of, combinations, variant_of

# An instrument made the rows whose "group metric" matches its pattern. The first match counts.
_PATTERNS = {
    "logic": {
        "corpus": "^(corpus|paper's corpus) ",
        "audit": "^(audit |connective=)",
        "perplexity": " perplexity$",
        "samples": "^samples ",
        "snapshots": " snapshot_accuracy$",
        "pairs": "^(kind|direction)=",
        "layers": "^(operator|satisfiable)/",
        "exemplars": "",
    },
    "attitude": {
        "curves": " (correct|picked)$",
        "shares": " share$",
        "advantage": " (advantage|checkpoint_p)$",
        "dropout": r" dropout_\w+$",
        "scores": "",
    },
}


def with_instruments(kind: str, result: dict[str, Any]) -> dict[str, Any]:
    if result.get("instruments") is not None:
        return result
    patterns = _PATTERNS.get(kind, {})
    rows = [
        [*row, next((name for name in patterns if re.search(patterns[name], f"{row[1]} {row[2]}")), None)]
        for row in result["measurements"]
    ]
    versions = dict.fromkeys(patterns, 1)
    if kind == "logic" and not any(row[1] == "audit" for row in rows):  # 0.1, with no validation perplexity
        versions = {"corpus": 1, "perplexity": 0, "samples": 1, "exemplars": 1, "layers": 1}
    return result | {"measurements": rows, "instruments": versions}


def with_swept(plan: Plan) -> Plan:
    if all(job.swept or not job.variant for job in plan.jobs):
        return plan
    known = {variant_of(swept): swept for _, swept in combinations(axes_of(plan.settings, "", ()))}
    return replace(plan, jobs=[replace(job, swept=known.get(job.variant, {})) for job in plan.jobs])


def has_earlier_sampling(plan: Plan) -> bool:
    """Whether it is a custom study from before test rows were marked as seen or unseen."""
    return plan.settings.study == "custom" and "memory" not in plan.jobs[0].found


def with_overlap(plan: Plan) -> Plan:
    """Such a study left trained rows out of its tests unless it said otherwise."""
    if not has_earlier_sampling(plan):
        return plan
    jobs = [replace(job, corpus_settings={"overlap": False} | job.corpus_settings) for job in plan.jobs]
    return replace(plan, jobs=jobs)

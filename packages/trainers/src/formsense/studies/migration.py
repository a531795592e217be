"""Results of versions 0.1 and 0.2 do not say which instruments made them. This works it out."""

import re
from typing import Any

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

"""Times `build` for the logic corpora: each constraint on one and two workers, then ten times the size.

Every build runs in a fresh process, so no cache is warm. The time is wall-clock and covers the whole call,
with writing and the start of the workers. Imports come before it.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

CONSTRAINTS = ("syntactic", "truthfulness", "informativity", "grounding")
# Settings, workers, and the least acceptable speed relative to the first case.
CASES: dict[str, tuple[dict[str, int], int, float | None]] = {
    "paper size": ({}, 1, None),
    "two workers": ({}, 2, 1.7),
    "1M sentences": ({"train_size": 1_000_000}, 1, 0.9),  # linear, but for a tenth allowed for timing noise
    "50k symbols": ({"symbols": 50_000}, 1, 0.1),  # ten times the symbols may take ten times as long
}
SENTENCES_PER_SECOND, MEGABYTES = 20_000, 2_000


def measure(rounds: int = 5) -> list[dict[str, Any]]:
    """A row for each constraint and case, with medians over the rounds. 1M sentences are built only once.

    The cases take turns, so that a slow spell of the machine falls on both sides of a ratio.
    """
    rows, environment = [], os.environ | {"OMP_NUM_THREADS": "1"}
    for constraint in CONSTRAINTS:
        runs: dict[str, dict[int, dict[str, float]]] = {case: {} for case in CASES}
        for turn in range(rounds):
            for case, (settings, workers, _) in CASES.items():
                if "train_size" not in settings or turn == rounds // 2:
                    command = [sys.executable, __file__, json.dumps([constraint, settings, workers])]
                    runs[case][turn] = json.loads(subprocess.check_output(command, env=environment))
        for case, (_, _, least) in CASES.items():
            speed = median(run["speed"] for run in runs[case].values())
            ratio = speed / median(run["speed"] for run in runs["paper size"].values())
            peak = max(run["peak_mb"] for run in runs[case].values())
            met = peak < MEGABYTES and (speed >= SENTENCES_PER_SECOND if least is None else ratio >= least)
            rows.append({"constraint": constraint, "case": case, "sentences_per_second": speed})
            rows[-1] |= {"ratio": ratio, "peak_mb": peak, "met": met}
    return rows


def _build_once(constraint: str, settings: dict[str, int], workers: int) -> dict[str, float]:
    import pyarrow

    from formsense.logic_corpora import LogicConfig, build

    pyarrow.array([0])  # makes pyarrow import pandas, which it puts off until first use
    config = LogicConfig(**settings)
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        build(out, constraint, config, workers=workers)
        seconds = time.perf_counter() - started
    return {
        "speed": (config.train_size + config.validation_size + config.test_size) / seconds,
        "peak_mb": peak_bytes(workers) / 1e6,
    }


def peak_bytes(workers: int = 1) -> int:
    """An upper bound: this process's peak, plus the largest worker's peak for each worker."""
    unit = 1 if sys.platform == "darwin" else 1024
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if (status := Path("/proc/self/status")).exists():  # on Linux, ru_maxrss starts from the launcher's
        own = int(status.read_text().partition("VmHWM:")[2].split()[0])
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if workers > 1 else 0
    return (own + workers * largest) * unit


if __name__ == "__main__":
    print(json.dumps(_build_once(*json.loads(sys.argv[1]))))

"""Whole runs and the demo, by this code and by an earlier commit's, on the same libraries and machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

COMMIT = "2ae0ae8"
ROOT = Path(__file__).resolve().parents[1]
_RUN = """
import sys, time
from formsense.trainers import TrainConfig, train_model
start = time.perf_counter()
train_model(sys.argv[1], sys.argv[2], TrainConfig(**{settings!r}))
print(time.perf_counter() - start)
"""


def check_out(folder: Path) -> Path:
    """The earlier commit's packages. This needs the repository's history."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT, "packages"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def _python(code: Path, *arguments: object) -> str:
    sources = os.pathsep.join(map(str, code.glob("packages/*/src")))
    environment = os.environ | {"PYTHONPATH": sources, "CUDA_VISIBLE_DEVICES": "-1"}
    return subprocess.check_output([sys.executable, *map(str, arguments)], env=environment, text=True)


def run_seconds(
    earlier: Path, corpus: Path, settings: dict[str, Any], rounds: int = 3
) -> tuple[float, float]:
    """Of `train_model` then and now: medians over rounds in which the two take turns, as machines drift."""

    def once(code: Path) -> float:
        with tempfile.TemporaryDirectory() as out:
            return float(_python(code, "-c", _RUN.format(settings=settings), corpus, out))

    then, now = zip(*((once(earlier), once(ROOT)) for _ in range(rounds)), strict=True)
    return median(then), median(now)


def demo_seconds(code: Path) -> float:
    """From the command to the report, on two workers."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        module = "formsense.studies" if code == ROOT else "formsense.trainers.studies"
        arguments = "run", "logic", "attitude", "--preset", "quick", "--workers", 2, "--out", out
        _python(code, "-m", module, *arguments)
        return time.perf_counter() - start

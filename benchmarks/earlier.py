"""Whole studies, by this code and by the last release's, on the same libraries and machine."""

import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

COMMIT = "ef82ea1"
ROOT = Path(__file__).resolve().parents[1]


def check_out(folder: Path) -> Path:
    """The earlier commit's packages. This needs the repository's history."""
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", COMMIT, "packages"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    # It finds its studies by entry points, and those that are installed are today's.
    project = tomllib.loads((folder / "packages/trainers/pyproject.toml").read_text("utf-8"))["project"]
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    record = folder / f"packages/trainers/src/formsense_trainers-{project['version']}.dist-info"
    record.mkdir()
    (record / "entry_points.txt").write_text("\n".join(lines))
    (record / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    return folder


def readme_study(folder: Path) -> Path:
    """That of the earlier README, with the recipe that was then the default."""
    folder.mkdir()
    readme = subprocess.check_output(["git", "show", f"{COMMIT}:README.md"], cwd=ROOT, encoding="utf-8")
    for name, code in re.findall(r'title="(.*?)"\n(.*?)```', readme, re.DOTALL):
        (folder / name).write_text(code.replace("training = { ", 'training = { recipe = "tuned", '), "utf-8")
    return folder / "animals.toml"


def study_seconds(code: Path, *study: object, keep: Path | None = None) -> float:
    """From the command to the report, on two workers."""
    sources = os.pathsep.join(map(str, code.glob("packages/*/src")))
    environment = os.environ | {"PYTHONPATH": sources, "CUDA_VISIBLE_DEVICES": "-1"}
    with tempfile.TemporaryDirectory() as out:
        arguments = map(str, ["run", *study, "--workers", 2, "--out", keep or out])
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "formsense.studies", *arguments],
            env=environment,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - start

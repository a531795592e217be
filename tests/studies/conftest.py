import os
import subprocess
import sys
import time

import psutil
import pytest

from formsense.studies import run_study
from formsense.studies.report import assets, drawing

STUDY = """
study = "logic"
name = "=1+1 <b>&1"
seeds = 2

[corpus]
names = ["syntactic", "grounding"]
train_size = 600
validation_size = 30
test_size = 100
symbols = 10

[training]
layers = 1
dropout = 0.1
batch_size = 16
max_steps = 60
snapshots = true

[measure]
samples = 30
max_tokens = 40
permutations = 19
probe_items = 60
pairs = 20
"""


@pytest.fixture(scope="session")
def study_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("settings") / "study.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="session")
def unbroken(study_file, tmp_path_factory):
    """The study, run once by one worker. Tests copy it before they change it."""
    out = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assets, "drawn", drawing.drawn)  # even if a module that is `undrawn` asks first
        assert run_study(study_file, out, workers=1).failed == {}
    return out


@pytest.fixture
def start():
    """Starts `formsense-study`, and kills whatever of it is left after the test."""
    started = []

    def launch(*arguments, env=None):
        command = [sys.executable, "-m", "formsense.studies", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
        started.append(psutil.Popen(command, env=os.environ | (env or {}), start_new_session=True, **pipes))
        return started[-1]

    yield launch
    for process in started:
        if process.poll() is None:
            process.kill()


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait

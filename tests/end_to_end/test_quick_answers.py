"""Help, and the refusal of a bad study file, wait neither for a slow import nor for a corpus."""

import json
import subprocess
import sys
from importlib.metadata import distribution

import pytest

SLOW = {"accelerate", "datasets", "huggingface_hub", "matplotlib", "optuna", "pandas", "scipy", "sklearn"}
SLOW |= {"torch", "transformers"}
COMMANDS = {
    entry.name: entry.module
    for package in ("trainers", "probing", "logic-corpora", "attitude-corpora")
    for entry in distribution(f"formsense-{package}").entry_points.select(group="console_scripts")
}
WATCHED = """
import atexit, importlib, json, sys
started = []
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and started.append(str(details)))
atexit.register(lambda: print(json.dumps([list(sys.modules), started])))
importlib.import_module(sys.argv.pop(1)).main()
"""
GENERATOR = "open('called', 'w').close()\ndef rows(rng):\n    while True:\n        yield {'text': 'a'}\n"
STUDY = 'study = "custom"\ncorpus.generator = "mine.py"\n'
CONTRAST = '[[contrast]]\nname = "mine"\n'


def watched(folder, command, *arguments):
    ended = subprocess.run(
        [sys.executable, "-c", WATCHED, COMMANDS[command], *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    modules, started = json.loads(ended.stdout.splitlines()[-1])
    assert not SLOW.intersection(modules)
    assert not started
    return ended


@pytest.mark.parametrize("command", COMMANDS)
def test_help(tmp_path, command):
    ended = watched(tmp_path, command, "--help")
    assert ended.returncode == 0 and "Usage:" in ended.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "training.steps = 3", "unknown key 'steps'"),
        (STUDY + "corpus.train_size = -1", "train_size"),
        (STUDY + 'training.model = "medium-grew"', "medium-grew"),
        (STUDY + "training.dropout = [0.1, 0.1]", "repeats a value"),
        (STUDY + CONTRAST + 'metric = "corect"\na = {}\nb = 0.5', "nothing measures 'corect'"),
        (STUDY + CONTRAST + 'metric = "pairs"\na = {}\nb = 0.5', "nothing measures 'pairs'"),
        (STUDY + CONTRAST + 'metric = "loss"\na = {}\nb.scorer = "oracle"', "no baseline named 'oracle'"),
        (STUDY + CONTRAST + 'metric = "loss"\na.layers = 1\nb.layers = 2', "layers is not swept"),
        ('study = "logic"\n' + CONTRAST + 'metric = "los"\na = {}\nb = 0.5', "nothing measures 'los'"),
        ('study = "attitude"\n' + CONTRAST + 'metric = "los"\na = {}\nb = 0.5', "nothing measures 'los'"),
        ('study = "discourse"\ncorpus.sise = 3', "unknown key 'sise'"),
    ],
)
def test_a_fault_that_shows_without_rows(tmp_path, text, message):
    (tmp_path / "mine.py").write_text(GENERATOR)
    (tmp_path / "study.toml").write_text(text)
    ended = watched(tmp_path, "formsense-study", "run", "study.toml", "--out", "out")
    assert ended.returncode == 2 and message in ended.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.py", "study.toml"]

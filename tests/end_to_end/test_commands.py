"""The `formsense` command."""

import logging
import re
import sys
from contextlib import nullcontext
from importlib.metadata import entry_points, version
from pathlib import Path
from types import SimpleNamespace

import pytest

from formsense.trainers import doctor, main_cli

OTHERS = sorted(
    entry.name.removeprefix("formsense-")
    for entry in entry_points(group="console_scripts")
    if entry.name.startswith("formsense-")
)


@pytest.fixture
def formsense(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["formsense", *arguments])
        with pytest.raises(SystemExit) as ended:
            main_cli.main()
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    # The commands set up the collector and the log for the whole process, which other tests share.
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    logger = logging.getLogger("formsense")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "propagate", True)
    level = logger.level
    yield run
    logger.setLevel(level)


@pytest.fixture
def no_worker(monkeypatch):
    """A new one would take seconds to import torch."""
    pool = SimpleNamespace(device="cpu", call=lambda function, *arguments: function(*arguments))
    monkeypatch.setattr(doctor, "open_pool", lambda *_, **__: nullcontext(pool))


def test_it_lists_every_other_command(formsense):
    listed = re.findall(r"^  (\w+)  ", formsense()[1], re.MULTILINE)
    assert sorted(listed) == sorted([*OTHERS, "doctor"]) and len(OTHERS) == 7


@pytest.mark.parametrize("name", OTHERS)
def test_it_leads_to_each_with_its_arguments(formsense, name):
    code, printed = formsense(name, "--help")
    assert code == 0 and f"Usage: formsense-{name} " in printed
    code, printed = formsense(name, "--colour")
    assert code == 2 and "--colour" in printed


def test_a_missing_package_is_named(formsense, monkeypatch):
    monkeypatch.setattr(main_cli, "entry_points", lambda **_: ())
    code, printed = formsense("probe", "curves")
    assert code == 2 and "pip install ./packages/probing" in printed


@pytest.mark.usefixtures("no_worker")
def test_the_doctor_describes_the_machine_and_trains(formsense):
    code, printed = formsense("doctor", "--device", "cpu")
    lines = dict(line.split(maxsplit=1) for line in printed.splitlines())
    assert code == 0 and lines["Training"].startswith("OK") and lines["Device"].startswith("cpu in float32")
    assert f"torch {version('torch')}" in lines["Libraries"]
    assert {"formsense", "Python", "System", "Cores", "Memory"} < set(lines)


@pytest.mark.usefixtures("no_worker")
def test_the_doctor_notices_a_model_that_does_not_learn(formsense, monkeypatch):
    monkeypatch.setattr(doctor, "_STEPS", 1)
    code, printed = formsense("doctor")
    assert code == 1 and "FAILED" in printed and "did not learn" in printed


def test_the_doctor_reports_a_crash_without_the_users_name(formsense, monkeypatch):
    def crash(*_, **__):
        raise ImportError(f"{Path.home() / 'torch.so'} is damaged")

    monkeypatch.setattr(doctor, "open_pool", crash)
    code, printed = formsense("doctor")
    assert code == 1 and "Libraries" in printed and f"ImportError: {Path('~/torch.so')} is damaged" in printed

"""Other machines, by giving psutil, loky and the system's files the answers that they give there."""

import os
from types import SimpleNamespace

import pytest

from formsense.trainers import machine
from formsense.trainers.errors import is_out_of_memory
from formsense.trainers.workers import LocalPool

GB = 2**30


@pytest.fixture
def imitate(monkeypatch, tmp_path):
    def build(allowed, physical, free, membership=None, limits=None):
        monkeypatch.setattr("loky.cpu_count", lambda: allowed)
        monkeypatch.setattr("psutil.cpu_count", lambda logical: physical)
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=int(free * GB)))
        monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "cgroup")
        monkeypatch.setattr(machine, "_GROUPS", tmp_path)
        if membership:
            (tmp_path / "cgroup").write_text(membership)
        for name, limit in (limits or {}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{limit}\n")

    return build


@pytest.mark.parametrize(
    ("allowed", "physical", "free", "workers"),
    [(10, 10, 3.6, 3), (16, 8, 12, 8), (2, 64, 200, 2), (4, None, 12, 4), (8, 8, 0.3, 1)],
    ids=["8 GB and 10 cores", "hyperthreads", "a quota of two cores", "cores unknown", "memory full"],
)
def test_workers_fit_the_cores_and_the_memory(imitate, allowed, physical, free, workers):
    imitate(allowed, physical, free)
    assert machine.room_for_workers() == workers


@pytest.mark.parametrize(
    ("membership", "limits", "workers"),
    [
        ("0::/\n", {"memory.max": 4 * GB}, 3),
        ("0::/\n", {"memory.max": "max"}, 32),
        ("0::/job/step\n", {"job/memory.max": 6 * GB, "job/step/memory.max": "max"}, 5),
        ("5:cpu:/docker/a1\n4:memory:/docker/a1\n", {"memory/memory.limit_in_bytes": 3 * GB}, 2),
    ],
    ids=["a container", "no limit", "a cluster's job", "an older container"],
)
def test_workers_leave_a_gigabyte_of_a_limit_to_the_command(imitate, membership, limits, workers):
    imitate(32, 32, 100, membership, limits)
    assert machine.room_for_workers() == workers


def test_a_study_says_when_memory_holds_it_back_unless_workers_are_given(imitate, monkeypatch, caplog):
    imitate(10, 10, 3.6)
    monkeypatch.setattr(LocalPool, "_living_template", lambda self: None)
    monkeypatch.setattr(LocalPool, "_spawned", lambda *_: None)
    assert LocalPool(6).size == 6 and not caplog.text
    assert LocalPool(None).size == 3
    assert "room for 3 worker(s), though there are 10 cores" in caplog.text


@pytest.mark.parametrize(
    ("answer", "given", "threads"), [(b"4\n", None, "4"), (b"", None, "10"), (b"4\n", "7", "7")]
)
def test_one_run_keeps_to_a_macs_fast_cores(imitate, monkeypatch, answer, given, threads):
    imitate(10, 10, 16)
    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr("subprocess.run", lambda *_, **__: SimpleNamespace(stdout=answer))
    monkeypatch.delenv("OMP_NUM_THREADS")
    if given:
        monkeypatch.setenv("OMP_NUM_THREADS", given)
    machine.fit_threads()
    assert os.environ["OMP_NUM_THREADS"] == threads
    assert machine.room_for_workers() == 10


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("DefaultCPUAllocator: not enough memory: you tried to allocate 8000000000 bytes.", True),
        ("bad allocation", True),
        ("MPS backend out of memory (MPS allocated: 5.10 GB)", True),
        ("mat1 and mat2 shapes cannot be multiplied", False),
    ],
)
def test_a_lack_of_memory_is_known_on_each_system(message, expected):
    assert is_out_of_memory(RuntimeError(message)) == expected

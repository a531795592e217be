import gc
import os
import queue
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest
import torch

from formsense.trainers.workers import LocalPool, WorkerDied, inside, local, open_pool
from formsense.trainers.workers.pool import NodeLost, results, worker_gpus


def test_workers_fill_the_cores_or_the_gpus():
    assert worker_gpus(None, 3, [], 0.25) == [None] * 3
    assert worker_gpus(None, 16, ["4", "7"], 0.5) == ["4", "7", "4", "7"]
    assert worker_gpus(None, 3, ["0"], 0.1) == ["0"] * 3
    assert worker_gpus(1, 16, ["4", "7"], 0.5) == ["4"]


@pytest.fixture(params=["forked", "spawned"] if local._CAN_FORK else ["spawned"])
def either_start(request, monkeypatch):
    monkeypatch.setattr(local, "_CAN_FORK", request.param == "forked")


@pytest.mark.usefixtures("either_start")
@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_workers_begin_with_their_modules_and_end_with_the_pool(device):
    def look():
        return os.getpid(), "colorsys" in sys.modules, gc.isenabled(), os.environ["PYTHONHASHSEED"]

    with LocalPool(2, 1, device, ["colorsys", "not_a_module"], expected=2) as pool:
        ids, *seen = zip(pool.call(look), pool.call(look), strict=True)
        assert len(set(ids)) == 2 and seen == [(True, True), (True, True), ("0", "0")]
        with pytest.raises(ZeroDivisionError) as caught:
            pool.call(lambda: 1 / 0)
        assert "<lambda>" in str(caught.value.__cause__)
    assert not any(map(psutil.pid_exists, ids))


@pytest.mark.skipif(not local._CAN_FORK, reason="Only forked workers have a template.")
def test_a_dead_template_is_replaced(tmp_path):
    def kill_it_once():
        if not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(120)
        return "done"

    with LocalPool(1) as pool:
        assert pool.call(kill_it_once) == "done"


@pytest.mark.usefixtures("either_start")
def test_a_dead_worker_is_replaced_and_its_work_retried(tmp_path, monkeypatch):
    def die_twice():
        if len(deaths := list(tmp_path.iterdir())) < 2:
            (tmp_path / str(len(deaths))).touch()
            psutil.Process().kill()
        limits = "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"
        return [os.environ[name] for name in limits]

    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with LocalPool(1, 1) as pool:
        assert pool.call(die_twice) == ["1", "1", "1"]
        with pytest.raises(WorkerDied):
            pool.call(os._exit, 1)
        assert pool.call(abs, -2) == 2


def test_results_are_awaited_with_a_timeout_so_that_ctrl_c_works_on_windows(monkeypatch):
    slow, quick = Future(), Future()
    quick.set_result("quick")
    timeouts = []

    class Watched(queue.SimpleQueue):
        def get(self, timeout=None):
            timeouts.append(timeout)
            if len(timeouts) == 3:  # so one wait has run out
                slow.set_result("slow")
            return super().get(timeout=0)

    monkeypatch.setattr("formsense.trainers.workers.pool.queue", Mock(SimpleQueue=Watched, Empty=queue.Empty))
    assert list(results([slow, quick])) == ["quick", "slow"]
    assert len(timeouts) == 3 and all(0 < timeout < 1 for timeout in timeouts)


def test_work_that_fills_the_device_does_not_fail_its_neighbours(tmp_path):
    full, refused = tmp_path / "full", tmp_path / "refused"

    def wait_for(path):
        deadline = time.monotonic() + 120
        while not path.exists() and time.monotonic() < deadline:
            time.sleep(0.01)

    def greedy():
        full.touch()
        wait_for(refused)
        time.sleep(0.5)  # a neighbour that tried again at once would find it full still
        full.unlink()
        raise RuntimeError("CUDA out of memory. Tried to allocate 20.00 GiB")

    def modest():
        if not refused.exists():
            wait_for(full)
        if full.exists():
            refused.touch()
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 MiB")
        return "trained"

    def outcome(work):
        try:
            return pool.call(work)
        except MemoryError as error:
            return str(error)

    with LocalPool(2) as pool:
        outcomes = sorted(pool.each(outcome, [greedy, modest]))
    assert refused.exists() and "20.00 GiB" in outcomes[0] and outcomes[1] == "trained"


def test_the_cache_is_emptied_once_the_failed_work_has_let_its_tensors_go(monkeypatch):
    events = []

    class Tensor:
        def __del__(self):
            events.append("let go")

    def fill():
        _held = Tensor()
        raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", partial(events.append, "emptied"))
    monkeypatch.setattr(torch.compiler, "reset", lambda: None)
    monkeypatch.setattr(inside.devices.log, "propagate", True)
    with pytest.raises(MemoryError):
        inside.work(fill, ())
    assert events == ["let go", "emptied"]


@pytest.mark.usefixtures("either_start")
def test_an_error_that_cannot_be_pickled_is_not_taken_for_a_death():
    class CompilerError(Exception):
        def __init__(self, backend, reason):
            super().__init__(f"{backend}: {reason}")

    def fail():
        raise CompilerError("inductor", "no C compiler")

    with LocalPool(1) as pool, pytest.raises(RuntimeError, match="inductor: no C compiler"):
        pool.call(fail)


def test_a_worker_ends_with_its_parent_even_if_getppid_never_changes():
    python = [sys.executable, "-c"]
    with psutil.Popen([*python, "input()"], stdin=subprocess.PIPE) as parent:
        code = (
            f"import os, time; os.getppid = lambda: {parent.pid}\n"
            f"from formsense.trainers.workers import inside; inside.start({parent.pid})\n"
            "print(flush=True); time.sleep(120)"
        )
        with subprocess.Popen([*python, code], stdout=subprocess.PIPE) as worker:
            worker.stdout.readline()
            assert worker.poll() is None
            parent.kill()
            assert worker.wait() == 1


@pytest.fixture
def ray():
    return pytest.importorskip("ray")  # it is late to support a new Python


@pytest.fixture
def cluster(ray, monkeypatch):
    """Ray's client, as before a cluster with two GPUs. `get` gives each task's outcome."""
    fake = SimpleNamespace(remote=Mock(), get=Mock(return_value=(["0"], [])), init=Mock(), shutdown=Mock())
    more = {"wait": lambda tasks, timeout: (tasks, []), "cluster_resources": lambda: {"CPU": 32, "GPU": 2}}
    for name, value in (vars(fake) | more).items():
        monkeypatch.setattr(ray, name, value)
    return fake


def test_ray_gives_each_task_a_new_worker_and_retries_memory_once_on_a_whole_gpu(ray, cluster):
    with open_pool(None, 0.25, "cluster") as pool:
        assert str(pool) == "cuda, in 8 workers"
        cluster.remote.reset_mock()
        cluster.get.side_effect = ray.exceptions.OutOfMemoryError("killed")
        with pytest.raises(MemoryError):
            pool.call(abs, 1)
    asked = [call.kwargs for call in cluster.remote.call_args_list]
    assert [(each["num_gpus"], each["max_calls"], each["max_retries"]) for each in asked] == [
        (0.25, 1, 0),
        (1, 1, 0),
    ]


def test_a_lost_node_is_retried_and_never_blamed_on_memory(ray, cluster):
    lost = ray.exceptions.NodeDiedError("gone")
    with open_pool(None, 0.25, "cluster", "cpu") as pool:
        cluster.get.side_effect = [lost, lost, (7, []), lost, lost, lost]
        assert pool.call(abs, 7) == 7
        with pytest.raises(NodeLost) as caught:
            pool.call(abs, 7)
    assert "memory" not in str(caught.value)

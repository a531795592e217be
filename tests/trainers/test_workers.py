import os
import signal

import pytest

from formsense.trainers.workers import LocalPool, WorkerDied
from formsense.trainers.workers.pool import worker_gpus


def test_workers_fill_the_cores_or_the_gpus():
    assert worker_gpus(None, 3, [], 0.25) == [None] * 3
    assert worker_gpus(None, 16, ["4", "7"], 0.5) == ["4", "7", "4", "7"]
    assert worker_gpus(None, 3, ["0"], 0.1) == ["0"] * 3
    assert worker_gpus(1, 16, ["4", "7"], 0.5) == ["4"]


def test_a_dead_worker_is_replaced_and_its_work_retried(tmp_path, monkeypatch):
    def die_twice():
        if len(deaths := list(tmp_path.iterdir())) < 2:
            (tmp_path / str(len(deaths))).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return os.environ["OMP_NUM_THREADS"]

    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with LocalPool(1, 1) as pool:
        assert pool.call(die_twice) == "1"
        with pytest.raises(WorkerDied):
            pool.call(os._exit, 1)
        assert pool.call(abs, -2) == 2

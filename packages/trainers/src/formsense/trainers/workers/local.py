"""Workers on this machine."""

import os
import queue
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from . import inside
from .pool import Pool, Stopped, Turns, WorkerDied, worker_gpus

# Importing torch alone would pass for a memory leak, and get a worker restarted.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class LocalPool(Pool):
    """Each worker has an executor to itself, so that one's death does not take the others' runs with it."""

    def __init__(self, workers: int | None, gpu_share: float = 1, device: str = "cpu") -> None:
        import loky

        super().__init__()
        self._executors: dict[int, Any] = {}
        self.device, gpus = device, []
        if device != "cpu":
            self._place([None])
            try:
                gpus = self.call(inside.gpu_names, device)
            except BaseException:
                self._stop_workers()
                raise
            if gpus:  # the worker that tried them holds memory on each
                self._stop_workers()
        self.device = "cuda" if gpus else "cpu"
        self._place(worker_gpus(workers, loky.cpu_count(), gpus, gpu_share))

    def _place(self, gpus: list[str | None]) -> None:
        self.size, self._gpus, self._turns = len(gpus), gpus, {gpu: Turns() for gpu in gpus}
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(self.size):
            self._idle.put(index)

    def _submit(self, index: int, function: Callable[..., Any], arguments: Any) -> Any:
        import loky

        with self._guard:
            if self.stopping.is_set():
                raise Stopped
            if index not in self._executors:
                own = {"CUDA_VISIBLE_DEVICES": gpu} if (gpu := self._gpus[index]) else {}
                self._executors[index] = loky.ProcessPoolExecutor(
                    max_workers=1,
                    initializer=inside.start,
                    initargs=(os.getpid(),),
                    env=inside.environment(self.device) | _KEEP_WORKERS | own,
                )
            return self._executors[index].submit(inside.work, function, arguments)

    def _try_once(self, function: Callable[..., Any], arguments: Any, alone: bool) -> tuple[Any, list[str]]:
        index = self._idle.get()
        try:
            with self._turns[self._gpus[index]].take(alone):
                return self._submit(index, function, arguments).result()
        except Exception as error:
            if self.stopping.is_set():
                raise Stopped from None
            if not isinstance(error, BrokenProcessPool):
                raise
            with self._guard:
                del self._executors[index]
            raise WorkerDied from None
        finally:
            self._idle.put(index)

    def _stop_workers(self) -> None:
        with self._guard:
            while self._executors:
                self._executors.popitem()[1].shutdown(kill_workers=True)

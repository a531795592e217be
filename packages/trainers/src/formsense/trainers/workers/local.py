"""Workers on this machine."""

import logging
import os
import queue
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import cached_property
from typing import Any

from .. import machine
from . import inside
from .forking import Forked, Template
from .pool import Pool, Stopped, T, Turns, WorkerDied, results, worker_gpus

# Importing torch alone would pass for a memory leak, and get a worker restarted.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_CAN_FORK = sys.platform == "linux"  # Windows has no fork, and the libraries of macOS do not survive one
_OPEN_FILES = 4096
log = logging.getLogger(__package__)


class LocalPool(Pool):
    """Each worker has an executor to itself, so that one's death does not take the others' runs with it.

    Making a pool waits for nothing: `modules` are imported for the first `expected` workers meanwhile. The
    GPUs are tried when something first depends on them, such as `size` or `device`.
    """

    def __init__(
        self,
        workers: int | None,
        gpu_share: float = 1,
        device: str = "cpu",
        modules: Sequence[str] = (),
        expected: int = 1,
    ) -> None:
        super().__init__()
        self._workers, self._gpu_share, self._asked, self._modules = workers, gpu_share, device, modules
        self._executors: dict[int, Any] = {}
        self._template: Template | None = None
        self._settling, self._is_settled = threading.Lock(), False
        self._device = device
        self._room = workers or machine.room_for_workers()  # now, before any worker has taken memory
        self._place([None])
        if device in ("cuda", "mps"):
            return
        if not _CAN_FORK:
            for index in range(min(expected, self._room)):
                self._executors[index] = self._spawned(None, modules)
        elif device == "auto":
            # The GPUs are tried in a copy that has only torch, whose import is known to leave CUDA alone.
            self._template = Template(inside.environment(device))
            self._template.load(["torch"], {})
            self._executors[0] = self._template.fork()
            self._template.load(modules, inside.environment("cpu"))
        else:
            self._living_template()

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        self._settle()
        return len(self._gpus)

    @cached_property
    def device(self) -> str:  # type: ignore[override]
        self._settle()
        return self._device

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        self._settle()
        return super().call(function, *arguments)

    def _settle(self) -> None:
        with self._settling:
            if self._is_settled:
                return
            gpus = [] if self._asked == "cpu" else super().call(inside.gpu_names, self._asked)
            if gpus:  # the worker that tried them holds memory on each
                self._stop_workers()
            elif self._template:  # and a forked one lacks the modules
                self._executors.clear()
            if self._asked == "auto":
                self._device = "cuda" if gpus else "cpu"
            self._place(worker_gpus(self._workers, self._room, gpus, self._gpu_share))
            if not self._workers and len(self._gpus) == self._room < machine.cores():
                log.warning(
                    "Note: the free memory has room for %d worker(s), though there are %d cores. For more, "
                    "close other programs or give --workers.",
                    self._room,
                    machine.cores(),
                )
            self._is_settled = True

    def _place(self, gpus: list[str | None]) -> None:
        self._gpus, self._turns = gpus, {gpu: Turns() for gpu in gpus}
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(len(gpus)):
            self._idle.put(index)

    def _living_template(self) -> Template:
        if not (self._template and self._template.is_alive):
            self._template = Template(inside.environment("cpu"))
            self._template.load(self._modules, {})
        return self._template

    def _spawned(self, gpu: str | None, modules: Sequence[str]) -> Any:
        import loky

        _allow_open_files()
        own = {"CUDA_VISIBLE_DEVICES": gpu} if gpu and self._device == "cuda" else {}
        executor = loky.ProcessPoolExecutor(
            max_workers=1,
            initializer=inside.start,
            initargs=(os.getpid(),),
            env=inside.environment(self._device) | _KEEP_WORKERS | own,
        )
        executor.submit(inside.load, modules)
        return executor

    def _submit(self, index: int, function: Callable[..., Any], arguments: Any) -> Any:
        with self._guard:
            if self.stopping.is_set():
                raise Stopped
            if index not in self._executors:
                if _CAN_FORK and self._device == "cpu":
                    self._executors[index] = self._living_template().fork()
                else:
                    modules = self._modules if self._is_settled else ["torch"]
                    self._executors[index] = self._spawned(self._gpus[index], modules)
            return self._executors[index].submit(inside.work, function, arguments)

    def _try_once(self, function: Callable[..., Any], arguments: Any, alone: bool) -> tuple[Any, list[str]]:
        index = self._idle.get()
        try:
            with self._turns[self._gpus[index]].take(alone):
                work = self._submit(index, function, arguments)
                return work.result() if isinstance(work, Forked) else next(results([work]))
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
            if self._template:
                self._template.stop()
                self._template = None
            while self._executors:
                if not isinstance(executor := self._executors.popitem()[1], Forked):
                    executor.shutdown(kill_workers=True)


def _allow_open_files() -> None:
    """Each spawned worker holds about 14 files and semaphores open here, and macOS starts with 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))

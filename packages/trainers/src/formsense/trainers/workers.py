"""Worker processes, on this machine or on Ray, behind one blocking `call`."""

import logging
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self, TypeVar

from .errors import TrainerError

T = TypeVar("T")
_TRIES = 3
# One thread a run, however many workers: sums then add up in the same order, and cores are never shared.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
) | {"TOKENIZERS_PARALLELISM": "false", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
_SAME_SETS = {"PYTHONHASHSEED": "0"}  # a user's generator then goes through a set in one order everywhere
# Importing torch alone would pass for a memory leak, and get a worker restarted.
_KEEP_WORKERS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class WorkerDied(TrainerError):
    def __init__(self) -> None:
        super().__init__(f"Its worker process died {_TRIES} times; the usual cause is too little memory.")


class Stopped(BaseException):
    """The pool is closing. Not an `Exception`, so that nothing records it as a failure."""


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(i) for i in range(count)]


def worker_gpus(workers: int | None, cores: int, gpus: list[str], gpu_share: float) -> list[str | None]:
    """Each worker's GPU. By default there is a worker for each core, or for each share of a GPU."""
    if workers is None:
        workers = min(cores, len(gpus) * int(1 / gpu_share + 1e-9)) if gpus else cores
    return [gpus[i % len(gpus)] if gpus else None for i in range(workers)]


class Pool:
    size: int
    stopping: threading.Event

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a function in a worker, again if the worker dies. Safe to call from many threads."""
        raise NotImplementedError

    def _stop_workers(self) -> None:
        raise NotImplementedError

    def each(self, job: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Run `job` on the items from as many threads as there are workers; yield results as they come."""
        threads = ThreadPoolExecutor(self.size)
        try:
            for future in as_completed([threads.submit(job, item) for item in items]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def pause(self) -> None:
        if self.stopping.wait(0.3):
            raise Stopped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._stop_workers()


class LocalPool(Pool):
    """Each worker has an executor to itself, so that one's death does not take the others' runs with it."""

    def __init__(self, workers: int | None, gpu_share: float | None) -> None:
        """With no `gpu_share` the work needs no GPU, and torch is not asked for any."""
        import loky

        self.gpus = worker_gpus(
            workers, loky.cpu_count(), _visible_gpus() if gpu_share else [], gpu_share or 1
        )
        self.size, self.stopping, self.guard = len(self.gpus), threading.Event(), threading.Lock()
        self.executors: dict[int, Any] = {}
        self.idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for index in range(self.size):
            self.idle.put(index)

    def _submit(self, index: int, function: Callable[..., Any], arguments: Any) -> Any:
        import loky

        with self.guard:
            if self.stopping.is_set():
                raise Stopped
            if index not in self.executors:
                gpu = self.gpus[index]
                self.executors[index] = loky.ProcessPoolExecutor(
                    max_workers=1,
                    initializer=_start_worker,
                    initargs=(os.getpid(),),
                    env=_ONE_THREAD
                    | _SAME_SETS
                    | _KEEP_WORKERS
                    | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}),
                )
            return self.executors[index].submit(function, *arguments)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        index = self.idle.get()
        try:
            for _ in range(_TRIES):
                try:
                    return self._submit(index, function, arguments).result()
                except Exception as error:
                    if self.stopping.is_set():
                        raise Stopped from None
                    if not isinstance(error, BrokenProcessPool):
                        raise
                    with self.guard:
                        del self.executors[index]
            raise WorkerDied
        finally:
            self.idle.put(index)

    def _stop_workers(self) -> None:
        with self.guard:
            for executor in self.executors.values():
                executor.shutdown(kill_workers=True)


class RayPool(Pool):
    """Ray places the work and retries it. Every node needs the packages, and the folder at the same path."""

    def __init__(self, address: str, workers: int | None, gpu_share: float) -> None:
        try:
            import ray
        except ImportError:
            raise TrainerError(
                '--ray needs Ray: pip install "./packages/trainers[ray]" in a clone.'
            ) from None
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise TrainerError(f"No Ray cluster answers at {address}: {error}") from None
        resources = ray.cluster_resources()
        gpus = [str(i) for i in range(int(resources.get("GPU", 0)))]
        self.size = max(1, len(worker_gpus(workers, int(resources.get("CPU", 0)), gpus, gpu_share)))
        self.stopping = threading.Event()
        self.options: dict[str, Any] = {
            "num_cpus": 1,
            "num_gpus": gpu_share if gpus else 0,
            "max_retries": _TRIES - 1,
            "max_calls": 0,  # keep the worker, and its imports, for the next run
            "runtime_env": {"env_vars": _ONE_THREAD | _SAME_SETS},
        }

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        import ray

        if self.stopping.is_set():
            raise Stopped
        task = ray.remote(**self.options)(function).remote(*arguments)
        while not ray.wait([task], timeout=0)[0]:
            self.pause()
        try:
            return ray.get(task)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError:
            raise WorkerDied from None

    def _stop_workers(self) -> None:
        import ray

        ray.shutdown()  # Ray ends a driver's tasks with it


def open_pool(workers: int | None, gpu_share: float = 0.25, ray: str | None = None) -> Pool:
    if (workers is not None and workers < 1) or not 0 < gpu_share <= 1:
        raise TrainerError("workers must be at least 1, and gpu_share above 0 and at most 1.")
    return RayPool(ray, workers, gpu_share) if ray else LocalPool(workers, gpu_share)

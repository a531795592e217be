"""What the pools share: when work is tried again, and when it is given its device to itself."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from .. import devices
from ..errors import TrainerError

T = TypeVar("T")
_TRIES = 3
_WAKE_EVERY = 0.2  # seconds


class WorkerDied(TrainerError):
    def __init__(self) -> None:
        super().__init__(f"Its worker process died {_TRIES} times; the usual cause is too little memory.")


class NodeLost(TrainerError):
    def __init__(self) -> None:
        super().__init__(
            "The cluster lost the node that was doing it, again and again. Check the nodes with `ray status`."
        )


class Stopped(BaseException):
    """The pool is closing. Not an `Exception`, so that nothing records it as a failure."""


def worker_gpus(workers: int | None, cores: int, gpus: list[str], gpu_share: float) -> list[str | None]:
    """Each worker's GPU. By default there is a worker for each core, or for each share of a GPU."""
    if workers is None:
        workers = min(cores, len(gpus) * int(1 / gpu_share + 1e-9)) if gpus else cores
    return [gpus[i % len(gpus)] if gpus else None for i in range(workers)]


def results(futures: list[Future[T]]) -> Iterator[T]:
    """As they come. On Windows, before Python 3.14, Ctrl-C cannot end a wait that has no timeout."""
    done: queue.SimpleQueue[Future[T]] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(done.put)
    for _ in futures:
        finished = None
        while finished is None:
            with suppress(queue.Empty):
                finished = done.get(timeout=_WAKE_EVERY)
        yield finished.result()


class Turns:
    """Any number may be inside together. One that asks to be alone holds up the rest until it has been."""

    def __init__(self) -> None:
        self._door, self._changed, self._inside = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        with self._door:
            with self._changed:
                self._changed.wait_for(lambda: not (alone and self._inside))
                self._inside += not alone
            if alone:
                yield
                return
        try:
            yield
        finally:
            with self._changed:
                self._inside -= 1
                self._changed.notify_all()


class Pool:
    size: int
    device: str  # "cpu", "cuda" or "mps"

    def __init__(self) -> None:
        self.stopping, self._guard, self._said = threading.Event(), threading.Lock(), set[str]()

    def _try_once(self, function: Callable[..., Any], arguments: Any, alone: bool) -> tuple[Any, list[str]]:
        """What `inside.work` gives in a worker."""
        raise NotImplementedError

    def _stop_workers(self) -> None:
        raise NotImplementedError

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a function in a worker, again if the worker dies. Safe to call from many threads.

        Memory may have run out through a neighbour's fault, so that counts only once it has happened alone.
        """
        alone, deaths = False, 0
        while True:
            try:
                result, notes = self._try_once(function, arguments, alone)
                break
            except MemoryError:
                if alone:
                    raise
                alone = True
            except (WorkerDied, NodeLost) as error:
                if (deaths := deaths + 1) == _TRIES:
                    raise
                alone |= deaths == _TRIES - 1 and isinstance(error, WorkerDied)
        with self._guard:
            for note in (note for note in notes if note not in self._said):
                self._said.add(note)
                devices.log.warning("%s", note)
        return result

    def each(self, job: Callable[[Any], T], items: Iterable[Any]) -> Iterator[T]:
        """Run `job` on the items from as many threads as there are workers; yield results as they come."""
        threads = ThreadPoolExecutor(self.size)
        try:
            yield from results([threads.submit(job, item) for item in items])
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def pause(self) -> None:
        if self.stopping.wait(0.3):
            raise Stopped

    def __str__(self) -> str:
        return f"{self.device}, in {self.size} worker{'' if self.size == 1 else 's'}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._stop_workers()

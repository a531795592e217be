"""Workers on a Ray cluster. Every node needs the packages, and the folder at the same path."""

import logging
from collections.abc import Callable
from typing import Any

from ..errors import TrainerError
from . import inside
from .pool import NodeLost, Pool, Stopped, Turns, WorkerDied, worker_gpus


class RayPool(Pool):
    def __init__(self, address: str, workers: int | None, gpu_share: float, device: str) -> None:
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
        super().__init__()
        resources, self._gpu_share, self._turns = ray.cluster_resources(), gpu_share, Turns()
        gpus = [str(i) for i in range(int(resources.get("GPU", 0)))] if device != "cpu" else []
        self.device = "cuda"
        try:
            if device == "cuda" and not gpus:
                raise TrainerError(f"The Ray cluster at {address} has no GPU. Give --device cpu.")
            if not (gpus and self.call(inside.gpu_names, device)):
                self.device, gpus = "cpu", []
        except BaseException:
            self._stop_workers()
            raise
        self.size = max(1, len(worker_gpus(workers, int(resources.get("CPU", 0)), gpus, gpu_share)))

    def _try_once(self, function: Callable[..., Any], arguments: Any, alone: bool) -> tuple[Any, list[str]]:
        import ray
        from ray import exceptions

        on_gpu = self.device == "cuda"
        options: dict[str, Any] = {
            "num_cpus": 1,
            "num_gpus": (1 if alone else self._gpu_share) if on_gpu else 0,
            "max_retries": 0,  # with any other number, a task that is killed for memory is retried for ever
            "max_calls": int(on_gpu),  # a worker that was kept would stay on the first GPU that it was given
            "runtime_env": {"env_vars": inside.environment(self.device)},
        }
        with self._turns.take(alone and not on_gpu):
            if self.stopping.is_set():
                raise Stopped
            task = ray.remote(**options)(inside.work).remote(function, arguments)
            while not ray.wait([task], timeout=0)[0]:
                self.pause()
        try:
            return ray.get(task)
        except exceptions.RayTaskError as error:
            raise error.cause from None
        except exceptions.OutOfMemoryError:
            raise MemoryError("Ray ended it, as its node ran out of memory.") from None
        except exceptions.WorkerCrashedError:
            raise WorkerDied from None
        except (exceptions.NodeDiedError, exceptions.LocalRayletDiedError, exceptions.ObjectLostError):
            raise NodeLost from None
        except exceptions.RayError as error:
            raise TrainerError(f"Ray could not run it: {error}") from None

    def _stop_workers(self) -> None:
        import ray

        ray.shutdown()  # Ray ends a driver's tasks with it

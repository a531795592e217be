"""Worker processes, on this machine or on Ray, behind one blocking `call`."""

from collections.abc import Sequence

from ..devices import check_device
from ..errors import TrainerError
from .cluster import RayPool
from .local import LocalPool
from .pool import Pool, WorkerDied

__all__ = ["LocalPool", "Pool", "WorkerDied", "open_pool"]


def open_pool(
    workers: int | None,
    gpu_share: float = 0.25,
    ray: str | None = None,
    device: str = "auto",
    *,
    modules: Sequence[str] = (),
    expected: int = 1,
) -> Pool:
    """On this machine, `modules` are imported at once, for as many workers as are `expected` to get work."""
    if (workers is not None and workers < 1) or not 0 < gpu_share <= 1:
        raise TrainerError("workers must be at least 1, and gpu_share above 0 and at most 1.")
    device = check_device(device)
    if ray and device == "mps":
        raise TrainerError("Ray cannot share out an Apple GPU. Leave out --ray, or give --device cpu.")
    if ray:
        return RayPool(ray, workers, gpu_share, device)
    return LocalPool(workers, gpu_share, device, modules, expected)

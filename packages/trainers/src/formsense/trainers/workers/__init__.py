"""Worker processes, on this machine or on Ray, behind one blocking `call`."""

from ..devices import check_device
from ..errors import TrainerError
from .cluster import RayPool
from .local import LocalPool
from .pool import Pool, WorkerDied

__all__ = ["LocalPool", "Pool", "WorkerDied", "open_pool"]


def open_pool(
    workers: int | None, gpu_share: float = 0.25, ray: str | None = None, device: str = "auto"
) -> Pool:
    if (workers is not None and workers < 1) or not 0 < gpu_share <= 1:
        raise TrainerError("workers must be at least 1, and gpu_share above 0 and at most 1.")
    device = check_device(device)
    return RayPool(ray, workers, gpu_share, device) if ray else LocalPool(workers, gpu_share, device)

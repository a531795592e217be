"""How much of this machine formsense may use: its cores and its memory, within a container's limits."""

import os
import subprocess
import sys
from pathlib import Path

import psutil

GIGABYTE = 1 << 30
_A_PROCESS = GIGABYTE  # with torch, a small model and its corpus
_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """Physical ones, slow ones included. loky's own count of them prints a traceback on ARM Linux."""
    import loky

    allowed = loky.cpu_count()
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


def fast_cores() -> int:
    """Without a Mac's efficiency cores."""
    if sys.platform != "darwin":
        return cores()
    asked = subprocess.run(["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"], capture_output=True)
    return min(cores(), int(asked.stdout or cores()))


def memory_limit() -> int | None:
    """The least that a Linux control group sets, as in a container or a cluster's job. psutil ignores it."""
    limits = []
    for line in _MEMBERSHIP.read_text("utf-8").splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        own = Path(name.lstrip("/"))
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        for group in (own, *own.parents):
            path = _GROUPS / controllers / group / file
            if os.access(path, os.R_OK) and (limit := path.read_text("utf-8").strip()) != "max":
                limits.append(int(limit))
    return min(limits, default=None)


def free_memory() -> int:
    """The bytes that workers may take. Of a limit, this process keeps its own share."""
    available = psutil.virtual_memory().available
    limit = memory_limit()
    return available if limit is None else max(0, min(available, limit - _A_PROCESS))


def room_for_workers() -> int:
    """Workers never wait for each other, so one on a slow core is still a gain."""
    return max(1, min(cores(), free_memory() // _A_PROCESS))


def fit_threads() -> None:
    """For a command that runs one model, before it imports torch. Its threads do wait for the slowest."""
    os.environ.setdefault("OMP_NUM_THREADS", str(fast_cores()))

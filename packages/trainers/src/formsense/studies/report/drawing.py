"""Turns figures into files, which takes most of a report's time."""

import multiprocessing
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path

from loky import cpu_count
from matplotlib import rc_context
from matplotlib.backends import backend_pdf, backend_svg  # noqa: F401, or each forked process imports them
from matplotlib.figure import Figure

from formsense.probing import save_figure
from formsense.trainers.workers import inside

Files = dict[str, bytes]  # by suffix

_MOST_PROCESSES = 8
_inherited: Sequence[Figure] = ()  # in a forked process, since not every figure can be pickled


def drawn(figures: Sequence[Figure]) -> list[Files]:
    """On several cores where forking is safe: on Linux, with no other thread that might hold a lock."""
    count = min(len(figures), cpu_count(), _MOST_PROCESSES)
    alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    if count > 1 and alone and sys.platform == "linux":
        with suppress(OSError, BrokenProcessPool):  # too little memory, say, and one process may still do
            return _in_forks(figures, count)
    return list(map(_files, figures))


def _in_forks(figures: Sequence[Figure], count: int) -> list[Files]:
    with ProcessPoolExecutor(
        count, multiprocessing.get_context("fork"), _inherit, (figures, os.getpid())
    ) as pool:
        found = list(pool.map(_inherited_files, range(len(figures))))
    for note in (note for _, notes in found for note in notes):
        warnings.warn(note, stacklevel=1)
    return [files for files, _ in found]


def _inherit(figures: Sequence[Figure], parent_id: int) -> None:
    global _inherited
    _inherited = figures
    inside.start(parent_id)


def _inherited_files(index: int) -> tuple[Files, list[Warning | str]]:
    with warnings.catch_warnings(record=True) as caught:
        files = _files(_inherited[index])
    return files, [each.message for each in caught]


def _files(figure: Figure) -> Files:
    files = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for suffix in (".pdf", ".svg"):
            save_figure(figure, path := Path(scratch, f"figure{suffix}"))
            files[suffix] = path.read_bytes()
            # Laid out once is enough. With any engine, even "none", saving draws the figure twice.
            with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)
    return files

"""Says where a user's generator is, when it has given no row for a while."""

import logging
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 5.0  # seconds
log = logging.getLogger(__package__)


@contextmanager
def noting_stalls(
    generator: str, users_line: Callable[[traceback.StackSummary], str]
) -> Iterator[Callable[[], None]]:
    """Gives a function to call at each row."""
    drawing = threading.get_ident()
    ended = threading.Event()
    rows = 0

    def alive() -> None:
        nonlocal rows
        rows += 1

    def watch() -> None:
        before = 0
        while not ended.wait(PATIENCE):
            stack = sys._current_frames().get(drawing)
            if rows == before and stack and (line := users_line(traceback.extract_stack(stack))):
                log.warning(
                    "Note: %s has given no row for %g seconds, and is at %s. If it can never reach a "
                    "`yield`, stop with Ctrl-C.",
                    *(generator, PATIENCE, line),
                )
                return
            before = rows

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield alive
    finally:
        ended.set()

"""Each Python process that has this folder on its path behaves in three ways as on Windows.

It cannot fork. Its default encoding for files is not UTF-8. And whenever it replaces or deletes a file in
SCANNED_FOLDER, it is first refused, as if a virus scanner had the file open.
"""

import errno
import locale
import os
import sys
from pathlib import Path

from formsense.trainers.workers import local

SCANNED = Path(os.environ["SCANNED_FOLDER"])
waiting = set()


def refuse(event, details):
    if event == "os.fork":
        raise OSError(errno.ENOSYS, "There is no fork here")
    if event not in ("os.rename", "os.remove"):
        return
    path = Path(os.fsdecode(details[1] if event == "os.rename" else details[0]))
    if path in waiting:
        waiting.remove(path)
    elif path.is_relative_to(SCANNED):
        waiting.add(path)
        (SCANNED.parent / "refused" / path.name).touch()
        raise PermissionError(errno.EACCES, "The file is being used by another process", str(path))


local._CAN_FORK = False
locale.setlocale(locale.LC_CTYPE, "C")  # ASCII is stricter than any code page. Paths stay in UTF-8.
sys.addaudithook(refuse)

"""What in a path depends on the machine: the names and lengths that Windows allows, and the home folder."""

import os
import re
import sys

from .errors import TrainerError

_DEVICE_NAME = re.compile(r"aux|con|nul|prn|com[1-9]|lpt[1-9]", re.IGNORECASE)
_LONGEST_ON_WINDOWS = 259
_SLASH = r"(?:/|\\+)"


def check_name(name: str) -> None:
    """For a file or a folder that is named after something of the user's."""
    stem = name.partition(".")[0]
    if sys.platform == "win32" and _DEVICE_NAME.fullmatch(stem):
        raise TrainerError(
            f"Windows keeps the name {stem!r} for a device, so no file can have it. Rename it."
        )


def length_advice(length: int) -> str:
    """What to do about a full path of so many characters, if anything."""
    if sys.platform != "win32" or length <= _LONGEST_ON_WINDOWS:
        return ""
    return (
        f"Windows allows {_LONGEST_ON_WINDOWS} characters in a path, and this needs {length}. "
        "Choose a folder with a shorter path, or turn on long paths in Windows."
    )


def without_home(text: str) -> str:
    """A home folder has its user's name in it, which a study that is sent for review must not give away."""
    home = os.path.expanduser("~")  # noqa: PTH111, since Path.home() raises where there is none
    if len(home) <= 1:
        return text
    # On Windows a path may be typed with either slash, and a backslash is doubled within quotes.
    spelled = _SLASH.join(map(re.escape, re.split(_SLASH, home)))
    return re.sub(f"{spelled}(?={_SLASH})", "~", text)

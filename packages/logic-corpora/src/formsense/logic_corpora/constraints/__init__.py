"""The rules that a corpus can obey, a file each. A new one is imported here, and added to `KNOWN`."""

import re

from ..errors import LogicError
from .constraint import Constraint
from .grounding import GROUNDING
from .informativity import INFORMATIVITY
from .syntactic import SYNTACTIC
from .truthfulness import TRUTHFULNESS

KNOWN = {each.name: each for each in (SYNTACTIC, TRUTHFULNESS, INFORMATIVITY, GROUNDING)}
CONSTRAINTS = tuple(KNOWN)


def register_constraint(constraint: Constraint) -> None:
    """Let this process build, verify and audit corpora under a rule of your own.

    - `constraint`: the rule, as a `Constraint`.
    """
    if not re.fullmatch("[a-z][a-z0-9_]{0,63}", constraint.name):
        raise LogicError(f"{constraint.name!r} will name a folder: use small letters, digits and _.")
    if KNOWN.setdefault(constraint.name, constraint) is not constraint:
        raise LogicError(f"There is a constraint {constraint.name!r} already.")


def find_constraint(name: str) -> Constraint:
    """Look up a rule, whether it is built in or was registered.

    - `name`: that of its corpus, such as "grounding".

    Returns its `Constraint`.
    """
    if name not in KNOWN:
        raise LogicError(f"Unknown constraint {name!r}. Choose from {', '.join(KNOWN)}.")
    return KNOWN[name]

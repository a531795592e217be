"""The package's error, and the limits past which input is refused."""

MAX_CHARACTERS = 1_000_000  # in one formula
MAX_DEPTH = 20_000  # levels of brackets or of operators
MAX_VARIABLES = 20_000  # in one formula
MAX_WORLDS = 1_024  # given to `shortest`
MAX_WORLD_VARIABLES = 256
SOLVER_SECONDS = 60.0  # the default of every `timeout`


class LogicError(ValueError):
    """Input that cannot be used. The message says where the fault is and what is allowed."""

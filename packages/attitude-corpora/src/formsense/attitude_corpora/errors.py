"""The package's one error class."""


class AttitudeError(ValueError):
    """Something the user can put right. The message says what, and how."""

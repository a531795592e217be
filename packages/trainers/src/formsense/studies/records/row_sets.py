"""The sets of rows that a model is scored on, and how the tables name the groups within them."""

HELD_OUT = "held_out"  # the set of the rows that `hold_out` keeps from training
IN_WORDS = {"validation": "validation", "test": "test", HELD_OUT: "held-out"}
_AND = " & "


def within(label: str, group: str) -> str:
    """The name for a group's rows among those that have `label`, such as "unseen & depth=2"."""
    if not label:
        return group
    return label if group in ("all", label) else f"{label}{_AND}{group}"


def is_within(label: str, group: str) -> bool:
    return group.startswith(f"{label}{_AND}")

"""The package's one error and one warning."""


class ProbingError(ValueError):
    """The input cannot be analysed as given. The message says why, and what would work."""


class TooFewSeedsWarning(UserWarning):
    """No outcome of this design could be significant, so a large p-value says nothing."""


def missing_extra(extra: str, purpose: str) -> ProbingError:
    return ProbingError(
        f"{purpose} needs the extra formsense-probing[{extra}]. "
        f'In a clone of formsense, run: pip install "./packages/probing[{extra}]"'
    )

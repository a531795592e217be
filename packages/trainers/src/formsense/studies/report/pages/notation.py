"""How the logic and discourse reports explain the tokens of a formula."""

from formsense.studies.records.plan import Job

_NOTATION = "So &1 and &2 both mean AND, |1 means OR, and ~1 means NOT."


def with_notation(task: str, job: Job) -> str:
    """The user's own connectives have other tokens."""
    return task if job.corpus_settings.get("connectives") else f"{task} {_NOTATION}"

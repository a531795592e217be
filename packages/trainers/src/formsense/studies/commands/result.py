"""What `run_study` returns."""

import base64
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from .load import StudyTables


@dataclass(frozen=True)
class StudyResult:
    report: Path
    answers: dict[str, str]  # each study's opening sentence
    failed: dict[str, str]  # the error of each run that failed in this call
    unmeasured: dict[str, list[str]]  # by run, the instruments that it lacks because its weights are gone

    @cached_property
    def _tables(self) -> "StudyTables":
        from .load import load_study

        return load_study(self.report.parent)

    @property
    def runs(self) -> "pd.DataFrame":
        return self._tables.runs

    @property
    def measurements(self) -> "pd.DataFrame":
        return self._tables.measurements

    @property
    def comparisons(self) -> "pd.DataFrame":
        return self._tables.comparisons

    @property
    def items(self) -> "pd.DataFrame":
        return self._tables.items

    def _failures(self) -> list[str]:
        errors = list(self.failed.values())
        return [f"{errors.count(error)} run(s) failed: {error}" for error in dict.fromkeys(errors)]

    def __str__(self) -> str:
        answers = [f"{name}: {answer}" for name, answer in self.answers.items()]
        return "\n\n".join([*self._failures(), *answers, f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        """For a notebook. Its classes keep a notebook from reading a user's $ as mathematics."""
        parts = [f"<p><b>{escape(each)}</b></p>" for each in self._failures()]
        for line in "\n".join(self.answers.values()).splitlines():
            is_point = line.startswith(" ")
            parts.append(
                f'<p style="margin-left: 2em">{escape(line)}</p>'
                if is_point
                else f"<p><b>{escape(line)}</b></p>"
            )
        for path in sorted(self.report.parent.glob("figures/*-answer.svg")):
            drawing = base64.b64encode(path.read_bytes()).decode()
            parts.append(f'<img alt="The main scores" width="400" src="data:image/svg+xml;base64,{drawing}">')
        parts.append(f"<p>The whole report is <code>{escape(str(self.report))}</code>.</p>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

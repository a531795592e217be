"""Writes the tables, and from them one self-contained page, with its figures and tables as files too."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from formsense.probing import paper_style
from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import locked, refuse_to_replace, write_atomic

from ..folder.outcomes import is_tables_only
from ..folder.study_json import read_plans
from .assets import Assets
from .colours import one_page
from .exports import bibtex, numeric_columns
from .items import marks
from .reading import Reader, unbroken
from .sections import section
from .tables import write_tables
from .text import plain
from .written import write_files


def write_report(out: str | Path) -> dict[str, str]:
    """Bring a study folder's tables, figures and report.html up to date. Returns each study's answer.

    A folder that has only study.json and the three tables is enough.

    - `out`: the study folder.
    """
    folder = Path(out)
    read_plans(folder)  # before the lock, which would create a mistyped folder
    _check_page_is_ours(folder / "report.html")
    if not any((folder / name).exists() for name in ("runs.csv", "measurements.csv", "results", "runs")):
        refuse_to_replace(folder, "report", ["comparisons.csv"])  # it could not be worked out again
    with locked(folder), _each_warning_once(), paper_style(), one_page():
        assets = Assets()
        try:
            sections = [section(folder, each, assets) for each in write_tables(folder, read_plans(folder))]
        except (LookupError, ArithmeticError, ValueError) as error:
            if isinstance(error, TrainerError) or not is_tables_only(folder):
                raise
            raise Damaged(
                f"{folder / 'measurements.csv'} lacks something that the report needs ({error!r}). If rows "
                "were removed or renamed, put back an intact copy."
            ) from None
        sources = bibtex(each.methods for each in sections)
        environment = Environment(
            loader=PackageLoader(str(__package__), "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = environment.get_template("report.html.jinja").render(
            sections=sections,
            references=sources and assets.add("methods/references", ".bib", sources),
            reader=Reader(),
            numeric_columns=numeric_columns,
            plain=plain,
            unbroken=unbroken,
            marks=marks,
            version=version("formsense-trainers"),
        )
        write_atomic(folder / "report.html", assets.slimmed(page))
        write_files(folder, assets.files)
    return {each.name: each.in_words for each in sections}


def _check_page_is_ours(path: Path) -> None:
    start = path.read_bytes()[:1000].strip() if path.exists() else b""
    if start and not re.search(b'(<title>|"generator" content=")formsense report', start):
        raise TrainerError(f"{path} is not a report that formsense wrote. Move it, or delete it.")


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """As a plain note. A missing font would otherwise be reported for every figure."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for note in dict.fromkeys(str(each.message) for each in caught if issubclass(each.category, UserWarning)):
        logging.getLogger(__package__).warning("Note: %s", note)

"""Writes the tables, and from them the figures and one self-contained page."""

import base64
import logging
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from formsense.probing import save_figure
from formsense.trainers.errors import Damaged, TrainerError
from formsense.trainers.files import (
    fingerprint,
    locked,
    read_if_whole,
    refuse_to_replace,
    write_atomic,
    write_json,
)

from ..folder import is_tables_only, read_plans
from ..results import Results
from ..study import find_study
from ..tables import write_tables
from .blocks import skipped_blocks, tests_blocks, warning_blocks
from .contrasts import contrast_blocks, contrast_sentences


def write_report(out: str | Path) -> dict[str, str]:
    """Bring a study folder's tables, figures and report.html up to date. Returns each study's answer.

    A folder that has only study.json and the three tables is enough.
    """
    folder = Path(out)
    read_plans(folder)  # before the lock, which would create a mistyped folder
    _check_page_is_ours(folder / "report.html")
    if not any((folder / name).exists() for name in ("runs.csv", "measurements.csv", "results", "runs")):
        refuse_to_replace(folder, "report", ["comparisons.csv"])  # it could not be worked out again
    with locked(folder), _each_warning_once():
        try:
            sections = [_section(folder, results) for results in write_tables(folder, read_plans(folder))]
        except (LookupError, ArithmeticError, ValueError) as error:
            if isinstance(error, TrainerError) or not is_tables_only(folder):
                raise
            raise Damaged(
                f"{folder / 'measurements.csv'} lacks something that the report needs ({error!r}). If rows "
                "were removed or renamed, put back an intact copy."
            ) from None
        environment = Environment(
            loader=PackageLoader(str(__package__), "."), autoescape=True, undefined=StrictUndefined
        )
        page = environment.get_template("report.html.jinja").render(
            sections=sections, version=version("formsense-trainers")
        )
        write_atomic(folder / "report.html", page)
        drawn = [image["name"] for section in sections for _, image in section["blocks"] if image]
        _drop_stale_figures(folder / "figures", drawn)
    return {section["name"]: section["answer"] for section in sections}


def _section(folder: Path, results: Results) -> dict[str, Any]:
    plan, name = results.plan, results.plan.settings.name
    study, departures = find_study(plan.settings.study), 0
    blocks = list(warning_blocks(results, folder / "runs"))
    answer = "No run has finished, so there is no answer yet."
    if results.cells:
        warned = (f"{block.title}." for block in blocks)
        answer = " ".join([*contrast_sentences(results), study.answer(results), *warned])
        blocks += contrast_blocks(results)
        blocks += skipped_blocks(results, study)
        for instrument in sorted(study.instruments, key=lambda each: each.name not in study.lead):
            blocks += instrument.blocks(results)
        blocks += tests_blocks(results, study.about_tests)
        if study.paper:
            table, departures = study.paper.differences(plan)
            blocks.append(table)
    question = study.question if isinstance(study.question, str) else study.question(plan)
    prefix = _slug(name) if name == study.name else f"{_slug(name)}-{fingerprint(name)[:4]}"
    images, taken = [], Counter[str]()
    for block in blocks:
        stem = f"{prefix}-{_slug(block.title)}"
        taken[stem] += bool(block.figure)  # users' names may differ only in what a file's name leaves out
        stem += f"--{taken[stem]}" if taken[stem] > 1 else ""
        images.append(block.figure and _save(block.figure, folder / "figures" / stem))
    return {
        "name": name,
        "question": plan.settings.question.strip() or question,
        "source": study.paper and study.paper.source,
        "answer": answer,
        "departures": departures,
        "blocks": list(zip(blocks, images, strict=True)),
    }


def _check_page_is_ours(path: Path) -> None:
    start = path.read_bytes()[:1000].strip() if path.exists() else b""
    if start and b"<title>formsense report" not in start:
        raise TrainerError(f"{path} is not a report that formsense wrote. Move it, or delete it.")


@contextmanager
def _each_warning_once() -> Iterator[None]:
    """As a plain note. A missing font would otherwise be reported for every figure."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for note in dict.fromkeys(str(each.message) for each in caught if issubclass(each.category, UserWarning)):
        logging.getLogger(__package__).warning("Note: %s", note)


def _drop_stale_figures(folder: Path, drawn: list[str]) -> None:
    """Only those that an earlier report drew: the user may keep others here."""
    index = folder / "figures.json"
    stale = set((read_if_whole(index, "figures") or {}).get("figures", ())) - set(drawn)
    for path in folder.glob("*"):
        if path.stem in stale and path.suffix in (".pdf", ".svg"):
            path.unlink()
    write_json(index, {"figures": drawn})


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:120]


def _save(figure: Any, stem: Path) -> dict[str, Any]:
    """Save a figure as PDF and SVG, and return what the page needs to hold it."""
    with tempfile.TemporaryDirectory() as scratch:
        for suffix in (".pdf", ".svg"):
            save_figure(figure, Path(scratch, f"figure{suffix}"))
            figure.set_layout_engine("none")  # laid out once is enough
            content = Path(scratch, f"figure{suffix}").read_bytes()
            write_atomic(stem.with_suffix(suffix), content)
    return {
        "svg": base64.b64encode(content).decode(),
        "name": stem.name,
        "width": round(figure.get_figwidth() * 105),
    }

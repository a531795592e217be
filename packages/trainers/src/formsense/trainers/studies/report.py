"""Writes the tables, and from them the figures and one self-contained page."""

import base64
import logging
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from formsense.probing import save_figure

from ..errors import TrainerError
from ..files import fingerprint, locked, read_if_whole, write_atomic, write_json
from .departures import ADDITION, DIFFERENCES, UNSTATED
from .folder import read_plans
from .kinds import KINDS, part
from .page import warning_blocks
from .tables import write_tables


def write_report(out: str | Path) -> dict[str, str]:
    """Bring a study folder's tables, figures and report.html up to date. Returns each study's answer.

    A folder that has only study.json and the three tables is enough.
    """
    folder = Path(out)
    read_plans(folder)  # before the lock, which would create a mistyped folder
    _check_page_is_ours(folder / "report.html")
    with locked(folder), _each_warning_once():
        plans = read_plans(folder)
        tables = write_tables(folder, plans)
        sections: list[dict[str, Any]] = []
        for plan in plans:
            own, name = tables.of(plan.settings.name), plan.settings.name
            module = part(plan.settings.study, "section")
            blocks, answer = list(warning_blocks(own)), "No run has finished, so there is no answer yet."
            if len(own.measurements):
                answer = module.answer(plan, own) + "".join(f" {block.title}." for block in blocks)
                blocks += module.blocks(plan, own)
            prefix = name if name in KINDS else f"{_slug(name)}-{fingerprint(name)[:4]}"
            images = [
                b.figure and _save(b.figure, folder / "figures" / f"{prefix}-{_slug(b.title)}")
                for b in blocks
            ]
            section: dict[str, Any] = {
                "name": name,
                "question": module.question(plan),
                "source": module.SOURCE,
                "answer": answer,
            }
            section["departures"] = sum(
                row[2] not in (ADDITION, UNSTATED) for b in blocks if b.title == DIFFERENCES for row in b.rows
            )
            sections.append(section | {"blocks": list(zip(blocks, images, strict=True))})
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

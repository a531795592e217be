"""Writes the API reference, the list of settings and the codebook from the source. It also copies the
gallery's examples into the package, for `formsense-study new`.

The pages are committed, so that they can be read without building the site. A test holds them up to date.
"""

import inspect
import re
import runpy
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from formsense.studies.commands.new import GALLERY
from formsense.studies.folder.stored_tables import LATER, MEASUREMENTS, RUNS
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.report.codebook import meaning_of
from formsense.studies.report.comparisons import COMPARISONS

DOCS = Path(__file__).parent
PACKAGES = ("studies", "trainers", "probing", "logic_corpora", "attitude_corpora")
NOTICE = "<!-- Written by docs/write_reference.py. Edit the source, and run `hatch run docs`. -->"
CONSTANTS = {
    "BASELINES": "The usual scorers: the untrained model, token frequency, token counts, an n-gram model, "
    "the commonest target, a lookup and the ideal learner.",
    "CONSTRAINTS": "The names of the logic paper's four corpora.",
    "CONDITIONS": "The 21 kinds of row in production, each as a `Condition`.",
    "DISTRIBUTIONS": "The names of the attitude paper's nine datasets.",
}
# Settings under which a study has every metric.
WIDEST: dict[str, dict[str, Any]] = {
    "logic": {"training.snapshots": True},
    "attitude": {"corpus.task": ["production", "comprehension"]},
    "discourse": {},
    "custom": {},
}


def text(prose: str) -> str:
    """Outside code, a sign that Markdown would take for a tag or a link stays a sign."""
    parts = re.split("(`[^`]*`)", prose)
    parts[::2] = (part.replace("<", "&lt;").replace("[", r"\[") for part in parts[::2])
    return "".join(parts)


def call(name: str, function: Any) -> str:
    arguments = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in arguments:
            arguments.append("*")
        shown = repr(each.default)
        default = (
            "" if each.default is each.empty else "=..." if "<" in shown or len(shown) > 30 else f"={shown}"
        )
        arguments += [each.name + default] if each.name not in ("self", "data") or name == "Plot" else []
    return f"`{name}({', '.join(arguments)})`"


def members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        method = inspect.isfunction(member) and member.__name__ == name
        if name[0] != "_" and (method or isinstance(member, property | cached_property)) and member.__doc__:
            yield f"**{call(name, member) if method else f'`{name}`'}**: {text(inspect.getdoc(member) or '')}"


def api(package: str) -> Iterator[str]:
    module = import_module(f"formsense.{package}")
    yield from (f"# formsense.{package}", NOTICE, text(inspect.getdoc(module) or "").partition("\n\n")[0])
    for name in sorted(module.__all__, key=str.lower):
        value = getattr(module, name)
        yield f"## `{name}`"
        if not callable(value):
            yield CONSTANTS[name]
            continue
        if not (inspect.isclass(value) and issubclass(value, Exception)):
            yield call(name, value)
        yield text(inspect.getdoc(value) or "")
        yield from members(value) if inspect.isclass(value) else ()


def table(heading: str, meanings: dict[str, str]) -> str:
    rows = (f"| `{name}` | {text(meaning)} |" for name, meaning in meanings.items())
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *rows])


def codebook() -> Iterator[str]:
    yield from ("# Codebook", NOTICE)
    yield (
        "What each column and each metric means in the three tables of "
        "[a study folder](../guides/report.md#the-study-folder). "
        "`load_study(folder).codebook` has the same for one study, with any metrics that depend on its "
        "files. A name that ends in “…” stands for all that begin so."
    )
    for name, columns in (
        ("runs", RUNS + LATER),
        ("measurements", MEASUREMENTS),
        ("comparisons", COMPARISONS),
    ):
        yield from (
            f"## {name}.csv",
            table("Column", {column: meaning_of(name, column) for column in columns}),
        )
    for study, overrides in WIDEST.items():
        (plan,), meanings = make_plans([study], None, {"seeds": 1} | overrides), defaultdict(dict)
        for job in plan.jobs if study == "custom" else ():
            job.found["ideal"] = ["validation", "test"]  # as if its rows came from a grammar
        for metric in (metric for job in plan.jobs for metric in find_study(study).metrics(job)[0]):
            meanings[metric.name][metric.meaning] = None
        yield f"## Metrics of the {study} study"
        yield table("Metric", {name: " ".join(own) for name, own in meanings.items()})


def examples() -> dict[Path, str]:
    """The files that a study needs, without its page and its results."""
    folders = [path.parent for path in DOCS.glob("examples/*/study.toml")]
    files = [
        path
        for folder in folders
        for path in folder.iterdir()
        if path.suffix in (".toml", ".py", ".gr", ".cfg")
    ]
    return {GALLERY / path.parent.name / path.name: path.read_text("utf-8") for path in files}


def pages() -> dict[Path, str]:
    folder = DOCS / "reference"
    parts = {folder / "api" / f"{name}.md": api(name) for name in PACKAGES}
    parts[folder / "codebook.md"] = codebook()
    settings = runpy.run_path(str(DOCS / "settings_page.py"))["page"]()
    parts[folder / "settings.md"] = iter(["# The keys of a study file", NOTICE, *settings])
    return {path: "\n\n".join(filter(None, own)) + "\n" for path, own in parts.items()} | examples()


if __name__ == "__main__":
    for path, content in pages().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, "utf-8", newline="\n")

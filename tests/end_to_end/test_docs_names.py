"""Every command, flag and setting that the docs name must exist."""

import re
import shlex
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

import pytest
from typer.main import get_command

from formsense.studies.records.contrast import Contrast
from formsense.studies.records.installed import find_study
from formsense.studies.records.plan import SearchSettings, StudySettings
from formsense.studies.sources.settings import SetSettings
from formsense.trainers import TrainConfig

from .test_docs import BLOCK, PAGES, ROOT, page_id

CURRENT = [page for page in PAGES if page.name != "CHANGELOG.md"]  # which names what is gone
OTHER_PROGRAMS = {"--prefer-binary", "--store", "--help"}  # of pip and of redraw.py


@cache
def commands():
    scripts = [each for each in entry_points(group="console_scripts") if each.name.startswith("formsense")]
    return {each.name: get_command(import_module(each.module).app) for each in scripts}


def flags(command):
    return {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}


@cache
def every_flag():
    every = [own for top in commands().values() for own in (top, *getattr(top, "commands", {}).values())]
    return OTHER_PROGRAMS.union(*map(flags, every))


@cache
def settings():
    studies = list(map(find_study, ("custom", "logic", "attitude", "discourse")))
    kinds = [StudySettings, SetSettings, SearchSettings, Contrast, TrainConfig]
    kinds += [kind for study in studies for kind in (study.settings, study.corpus.settings)]
    others = {
        "names",
        "embeddings",
        "group",
        "scorer",
        "factive",
        "switches",
    }
    return others.union(*(kind.model_fields for kind in kinds))


@cache
def words_of_the_code():
    files = [path for folder in ("packages", "benchmarks", "docs") for path in (ROOT / folder).rglob("*.py")]
    return {word for path in files for word in re.findall(r"\w+", path.read_text("utf-8"))}


def command_faults(line):
    name, *words = shlex.split(line, comments=True)
    if name == "formsense" and words and f"formsense-{words[0]}" in commands():
        name = f"formsense-{words.pop(0)}"
    if not (command := commands().get(name)):
        return [] if (ROOT / "packages" / name.removeprefix("formsense-")).is_dir() else [name]
    if hasattr(command, "commands") and words and not words[0].startswith("-"):
        if words[0] not in command.commands:
            return [f"{name} {words[0]}"]
        command = command.commands[words[0]]
    return [word for word in words if word.startswith("--") and word not in {"--help", *flags(command)}]


def faults(text):
    blocks = BLOCK.findall(text)
    spans = re.findall(r"`([^`\n]+)`", BLOCK.sub("", text))
    lines = [
        line
        for language, _, code in blocks
        if language in ("sh", "bash", "console")
        for line in code.replace("\\\n", " ").splitlines()
    ]
    found = []
    for each in (*lines, *spans):
        if re.match(r"formsense(-[a-z-]+)?( |$)", each):
            found += command_faults(each)
    own = {word for _, _, code in blocks for word in re.findall(r"\w+", code)}
    for span in spans:
        if flag := re.match(r"--[a-z-]+", span):
            found += {flag[0]} - every_flag()
        elif key := re.match(r"([a-z]\w*)[\w.]* = ", span):
            found += {key[1]} - settings() - {"a", "b"}
        elif re.fullmatch(r"[a-z]+(_[a-z]+)+", span) and span not in own:
            # Such as loss_ngram, a metric's name joined to a baseline's.
            is_known = span in words_of_the_code() or set(span.rsplit("_", 1)) <= words_of_the_code() | own
            found += [] if is_known else [span]
    return found


@pytest.mark.parametrize("page", [page for page in CURRENT if page.name != "codebook.md"], ids=page_id)
def test_names_exist(page):
    assert faults(page.read_text("utf-8")) == []


def test_the_codebook_names_only_real_commands():
    """Its metrics come from the code, which joins their names from parts."""
    text = (ROOT / "docs/reference/codebook.md").read_text("utf-8")
    assert faults(re.sub(r"^\| `.*?`", "", text, flags=re.MULTILINE)) == []


def test_made_up_names_are_caught():
    text = "`formsense-logic audit`, `formsense study run --fast`, `--slow`, `max_step = 3`, `train_sizze`"
    assert faults(text) == ["formsense-logic audit", "--fast", "--slow", "max_step", "train_sizze"]

"""Runs the examples of every page, in order, in an empty folder.

`python` and `sh` blocks are run, and a block with a title is saved under that name. `console` blocks hold
what takes minutes or needs a network.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("packages/*/README.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
EXAMPLES = [page for page in PAGES if re.search(r"^```(python|sh)$", page.read_text("utf-8"), re.MULTILINE)]


def save(title, code):
    Path(title).parent.mkdir(parents=True, exist_ok=True)
    Path(title).write_text(code, "utf-8")


def page_id(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", EXAMPLES, ids=page_id)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {"__name__": "example"}
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            save(title, code)
        elif language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif language == "sh":
            ended = subprocess.run(["bash", "-euc", code], capture_output=True, text=True, timeout=600)
            assert ended.returncode == 0, code + ended.stderr


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []

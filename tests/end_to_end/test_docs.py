"""Runs the examples of every page, in order, in an empty folder.

`python` and `sh` blocks are run, and a block with a title is saved under that name. `console` blocks hold
what takes minutes or needs a network. A study file that one of those runs is trained for two steps.
"""

import gzip
import inspect
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from tests.figures import save_no_figures

from formsense.studies import load_study, run_study
from formsense.studies.commands.run import plans_for
from formsense.studies.folder.study_json import read_plans
from formsense.studies.planning.plans import make_plans

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for pattern in ("*.md", "docs/**/*.md", "packages/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
STUDY = re.compile(r"^formsense-study run (\w+\.toml) --out (\w+)$", re.MULTILINE)
EXAMPLES = [
    page
    for page in PAGES
    if re.search(rf"^```(python|sh)$|{STUDY.pattern}", page.read_text("utf-8"), re.MULTILINE)
]
FINDINGS = sorted(
    path.parent
    for pattern in ("findings/*", "examples/*/tables")
    for path in ROOT.glob(f"docs/{pattern}/runs.csv")
)


def save(title, code):
    Path(title).parent.mkdir(parents=True, exist_ok=True)
    Path(title).write_text(code, "utf-8")


def unpack(stored, folder):
    shutil.copy(stored / "runs.csv", folder)
    for path in stored.glob("*.gz"):
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))


def page_id(page):
    return str(page.relative_to(ROOT))


def run_briefly(file, out):
    study = tomllib.loads(Path(file).read_text("utf-8"))
    overrides = {"seeds": 1, "training.max_steps": 2, "corpus.validation_size": 40, "corpus.test_size": 40}
    if not isinstance(study["corpus"].get("train_size"), list):
        overrides["corpus.train_size"] = 300
    overrides |= {f"tests.{name}.size": 40 for name in study.get("tests", ())}
    overrides |= {"pretraining.max_steps": 2, "pretraining.train_size": 300} if "pretraining" in study else {}
    with pytest.MonkeyPatch.context() as patch:
        if "slope" not in str(study):  # the gallery's tests save every other kind of figure, which is slow
            save_no_figures(patch)
        result = run_study(file, out, overrides=overrides, workers=1)
    assert result.failed == {}
    assert {each["name"] for each in study.get("contrast", ())} <= set(result.comparisons["key"])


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
            if sys.platform == "win32":
                pytest.skip("The page's commands are for bash.")
            ended = subprocess.run(["bash", "-euc", code], capture_output=True, text=True, timeout=600)
            assert ended.returncode == 0, code + ended.stderr
        elif language == "console":
            for file, out in STUDY.findall(code):
                run_briefly(file, out)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^(study|question) = ", page.read_text("utf-8"), re.MULTILINE)],
    ids=page_id,
)
def test_study_files_can_be_planned(page, tmp_path, monkeypatch):
    """For those that no command on the page runs."""
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    for language, title, code in BLOCK.findall(text):
        save(name := title or f"example.{language}", code)
        if re.match(r'study = "(logic|attitude|discourse)"|question = ', code) and f"run {name}" not in text:
            assert make_plans([name], None, {"seeds": 1})[0].jobs


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))
    ):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


def test_every_page_is_in_the_sites_menu():
    listed = set(re.findall(r'"([^"]+\.md)"', (ROOT / "zensical.toml").read_text("utf-8")))
    assert listed == {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}


def test_the_reference_is_up_to_date():
    for path, content in runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == content, "Run `hatch run docs`."


@pytest.mark.parametrize("package", ["studies", "trainers", "probing", "logic_corpora", "attitude_corpora"])
def test_every_exported_name_documents_its_arguments_and_result(package):
    module = import_module(f"formsense.{package}")
    for value in filter(callable, (getattr(module, name) for name in module.__all__)):
        assert value.__doc__, value
        if not (inspect.isclass(value) and issubclass(value, Exception)):
            signature = inspect.signature(value)
            assert [name for name in signature.parameters if f"`{name}`" not in value.__doc__] == [], value
            assert (
                inspect.isclass(value)
                or str(signature.return_annotation) == "None"
                or "Returns" in value.__doc__
            ), value


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/findings/*.toml")), ids=page_id)
def test_the_findings_study_files_can_be_planned(path):
    assert make_plans([str(path)], None, {"seeds": 1})[0].jobs


@pytest.mark.parametrize("stored", FINDINGS, ids=page_id)
def test_no_finding_lacks_a_run_or_tests_what_could_never_reject(stored):
    assert set(pd.read_csv(stored / "runs.csv")["status"]) == {"done"}
    written = pd.read_csv(stored / "comparisons.csv")
    said = written["note"].astype(str).str.match("Too (few|many)")  # a status such as censored hides that
    powerless = said | written["status"].isin(["too-few-seeds", "tied"])
    assert written[powerless][["low", "high", "p_value", "p_adjusted"]].isna().all(axis=None)
    assert written[~powerless][["p_value", "p_adjusted"]].notna().all(axis=None)


def test_a_finding_is_stored_and_redrawn_by_one_command(tmp_path, monkeypatch):
    committed, here = ROOT / "docs/findings/paper-recipe", tmp_path / "docs/findings"
    here.mkdir(parents=True)
    script = shutil.copy(committed.parent / "redraw.py", here)
    shutil.copy(f"{committed}.toml", here)
    unpack(committed, tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), "paper-recipe", "--store", str(tmp_path)])
    runpy.run_path(str(script), run_name="__main__")
    made = here / "paper-recipe"
    assert {path.name for path in made.iterdir()} == {path.name for path in committed.iterdir()}
    pd.testing.assert_frame_equal(*(pd.read_csv(each / "comparisons.csv") for each in (made, committed)))
    assert "AND versus OR" in (made / "over-training.svg").read_text("utf-8")
    assert "unbounded" not in (tmp_path / "out/findings/paper-recipe/report.html").read_text("utf-8")

    annotated = tmp_path / "out/findings/paper-recipe/runs.csv"
    annotated.write_text("my notes", "utf-8")
    monkeypatch.setattr(sys, "argv", [str(script)])
    with pytest.raises(SystemExit, match=r"runs\.csv is not as this script left it"):
        runpy.run_path(str(script), run_name="__main__")
    assert annotated.read_text("utf-8") == "my notes"


@pytest.mark.parametrize("stored", FINDINGS, ids=page_id)
def test_the_findings_tests_follow_from_their_measurements_and_study_file(stored, tmp_path):
    unpack(stored, tmp_path)
    found = load_study(tmp_path)
    columns = ["key", "effect", "low", "high", "p_value", "p_adjusted", "status"]
    written = pd.read_csv(stored / "comparisons.csv")
    pd.testing.assert_frame_equal(found.comparisons[columns], written[columns], check_dtype=False)
    if stored.name == "tables":  # of the gallery, whose corpora take long to draw
        (plan,) = read_plans(tmp_path)
        assert plan.origin["text"] == (stored.parent / "study.toml").read_text("utf-8")
        assert all(each.fingerprint in plan.declared for each in plan.settings.contrast)
    else:
        (plan,) = plans_for(tmp_path, [f"{stored}.toml"], None, {}, False)
    assert list(found.runs["run"]) == [job.run for job in plan.jobs]

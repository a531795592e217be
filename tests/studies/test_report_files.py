"""What a report hands on to a paper: tables, methods, sources, and the record of how it was made."""

import os
import re
import shlex
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from markdown_it import MarkdownIt
from pypdf import PdfReader

from formsense.studies import Block, load_study, write_report
from formsense.studies.folder.study_json import read_plans
from formsense.studies.planning.origin import command
from formsense.studies.planning.plans import parse_override
from formsense.studies.report.exports import latex_table, markdown_table
from formsense.studies.sources.store import read_split
from formsense.trainers.files import read_json, write_json

AWKWARD = r"[1] \input{x} 5% a_b & $c$ #1 ~^ <b>|* -- γ −2 é"


@pytest.fixture
def study(unbroken, tmp_path):
    return shutil.copytree(unbroken, tmp_path / "study")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*"\\`*_[]()<>|&~$#!:/.-;a1 ", "&amp;", "http", "www", "<b>"]), max_size=12))
def test_a_markdown_reader_gives_back_the_text_of_a_cell(parts):
    text = " ".join(f"x{''.join(parts)}".split())
    page = MarkdownIt("js-default", {"html": True}).render(
        markdown_table(Block("T", "", (), ["A", "B"], [[text, 1]]))
    )
    first, second = re.findall("<td[^>]*>(.*?)</td>", page)
    assert "<" not in first and (unescape(first), second) == (text, "1")


def test_latex_has_no_command_or_separator_of_the_users():
    table = latex_table(Block(AWKWARD, AWKWARD, (), ["A", AWKWARD], [[AWKWARD], [AWKWARD, "0.50"]]), "t")
    assert r"\input" not in table and not re.search(r"(?<!\\)[%#_^]", table.partition("\n")[2])
    assert len(re.findall(r"(?<!\\)&", table)) == 2 and "\n[" not in table and table.isascii()


@pytest.mark.skipif(not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs LaTeX")
def test_latex_compiles_with_nothing_over_the_margin(study, monkeypatch):
    monkeypatch.chdir(study)
    for name, count in (("short", 1), ("long", 90)):
        block = Block("Awkward", "", (), ["A", "B"], [[AWKWARD, "0.50"]] * count)
        (study / f"tables/{name}.tex").write_text(latex_table(block, name))
    wordy = Block("Wordy", "", (), ["A", "B"], [["A sentence of some length. " * 12, "0.50"]] * 25)
    (study / "tables/wordy.tex").write_text(latex_table(wordy, "wordy"))
    parts = "".join(
        rf"\input{{{path.relative_to(study).as_posix()}}}\clearpage" for path in sorted(study.glob("*/*.tex"))
    )
    (study / "paper.tex").write_text(
        r"\documentclass[11pt]{article}\usepackage[T1]{fontenc}\usepackage[a4paper,margin=2.5cm]{geometry}"
        r"\usepackage{lmodern,array,booktabs,longtable,natbib}\begin{document}\sloppy"
        rf"{parts}\bibliographystyle{{plainnat}}\bibliography{{methods/references}}\end{{document}}"
    )
    for program in ("pdflatex", "bibtex", "pdflatex", "pdflatex"):
        subprocess.run([program, "paper"], check=True, stdin=subprocess.DEVNULL, capture_output=True)
    log = (study / "paper.log").read_text("latin-1")
    assert "Overfull" not in log and "undefined" not in log and "too large" not in log
    text = "".join(page.extract_text() for page in PdfReader("paper.pdf").pages)
    assert text.count(r"[1] \input{x} 5% a_b & $c$ #1") == 91 and "Holm, 1979" in text


def test_the_methods_have_the_real_settings_and_a_source_for_each_citation(study):
    (latex,), (markdown,) = (list(study.glob(f"methods/*.{kind}")) for kind in ("tex", "md"))
    text = markdown.read_text("utf-8")
    for fact in (
        "4 models",
        "600 training, 30 validation",
        "depth 1",
        "batch size 16",
        "dropout 0.1",
        "60 steps",
    ):
        assert fact in text
    cited = set(re.findall(r"\\citep\{(\w+)\}", latex.read_text("utf-8")))
    assert cited == set(re.findall(r"@\w+\{(\w+),", (study / "methods/references.bib").read_text("utf-8")))
    assert {"traylor2021", "holm1979", "vaswani2017"} <= cited and "hochreiter1997" not in cited


def test_a_figures_csv_has_its_points_and_no_others(study):
    (path,) = study.glob("figures/*-answer.csv")
    drawn, rows = pd.read_csv(path), load_study(study).measurements.query("group == 'and-or' and step.isna()")
    assert list(drawn.query("series == 'trained model'")["value"]) == pytest.approx(
        list(rows.query("metric == 'accuracy'")["value"])
    )
    assert len(drawn) == 4 * 4  # four runs, each with the untrained model and two baselines
    for figure in study.glob("figures/*.pdf"):
        assert figure.with_suffix(".svg").exists() and len(pd.read_csv(figure.with_suffix(".csv")))
        assert PdfReader(figure).pages[0].mediabox.width / 72 * 2.54 == pytest.approx(7.7, abs=0.01)


def test_the_page_records_what_trained_the_runs_and_shows_real_rows(study, study_file):
    (plan,) = read_plans(study)
    job = plan.jobs[0]
    record = read_json(study / "runs" / job.run / "run.json")
    train = {
        row["text"]
        for row in read_split(study / "corpora" / job.corpus_folder / job.corpus, "train", ["text"])
    }
    for name in ("runs", "corpora"):
        shutil.rmtree(study / name)
    write_report(study)
    page = unescape((study / "report.html").read_text("utf-8"))
    assert (
        "formsense-study run study.toml" in page
        and str(study_file.parent) not in page
        and "<code>symbols = 10</code>" in page
    )
    assert f"torch {record['versions']['torch']}" in page and ">cpu in float32<" in page
    assert re.search(r">20\d\d-\d\d-\d\d.*\(UTC\)<", page)
    assert len(train & set(re.findall("<code>(.*?)</code>", page))) == 3


def test_the_recorded_command_gives_the_same_settings():
    overrides = {"name": 'it\'s $(x) "é"', "seeds": [1, 2], "corpus.connectives": {"XOR": {"table": "0110"}}}
    words = shlex.split(command("my study.toml", None, overrides))
    assert words[2] == "my study.toml" and dict(map(parse_override, words[4::2])) == overrides


def test_files_that_the_user_wrote_or_edited_are_left_alone(study, caplog):
    (edited,), (table, *_) = study.glob("methods/*.tex"), study.glob("tables/*.md")
    edited.write_text("Mine.")
    (study / "tables/mine.tex").write_text("Mine too.")
    original = table.read_text("utf-8")
    table.unlink()
    write_report(study)
    assert (
        edited.read_text() == "Mine." and (study / "tables/mine.tex").exists() and edited.name in caplog.text
    )
    assert table.read_text("utf-8") == original


def test_figures_of_an_earlier_release_are_replaced_but_not_a_users_data_beside_them(study):
    (figure,) = study.glob("figures/*-minimal-pairs.pdf")
    for path in (figure, figure.with_suffix(".csv"), study / "figures/gone.svg"):
        path.write_text("old")
    write_json(study / "figures/figures.json", {"figures": [figure.stem, "gone"]})
    write_report(study)
    assert figure.read_bytes().startswith(b"%PDF") and figure.with_suffix(".csv").read_text() == "old"
    assert not (study / "figures/gone.svg").exists()

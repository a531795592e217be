"""The additions that docs/guides/extending.md shows, made from outside the repository."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import pytest
import z3
from pydantic import create_model

from formsense import logic_corpora
from formsense.logic_corpora import constraints
from formsense.trainers import TrainConfig
from formsense.trainers.files import read_table
from formsense.trainers.runs.folder import run_id

from .test_docs import BLOCK, ROOT, save

SECOND = """
import dataclasses
from formsense.studies import BASELINES, Instrument, Measurement
from .asking import INSTRUMENT

SEED = Instrument("seed", {}, lambda run: [Measurement(None, "all", "seed", run.seed + {}, "nothing")])
STUDY = dataclasses.replace(STUDY, instruments=[*STUDY.instruments, SEED, INSTRUMENT], scorers=BASELINES)
"""


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, title, code in BLOCK.findall((ROOT / "docs/guides/extending.md").read_text("utf-8")):
        if title:
            save(title, code)


def test_an_installed_study_runs_and_later_instruments_reach_its_finished_runs(tmp_path):
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("agreement/**/*.*")) < 100
    pip = "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--no-index", "--no-compile"
    subprocess.run([sys.executable, *pip, "--target", "site", "./agreement"], check=True)
    shutil.rmtree("agreement")
    out, module = tmp_path / "out", tmp_path / "site/agreement/__init__.py"

    def study(*flags):
        command = [sys.executable, "-m", "formsense.studies", "run", "agreement", "--out", out, *flags]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONDONTWRITEBYTECODE": "1"}
        ended = subprocess.run([*command, "--workers", "1"], env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout + ended.stderr

    def values(metric):
        return [
            float(row["value"]) for row in read_table(out / "measurements.csv") if row["metric"] == metric
        ]

    def weights():
        return {path: path.stat().st_mtime_ns for path in out.glob("runs/*/model.safetensors")}

    assert "12 runs" in study("--dry-run") and not out.exists()
    assert "The preference for the agreeing verb is" in study()
    assert "The agreeing verb" in (out / "report.html").read_text("utf-8")
    (test,) = read_table(out / "comparisons.csv")
    # Six differences of one sign: 2 of the 64 ways to flip their signs are as extreme.
    assert (test["key"], test["status"], float(test["p_value"])) == ("agreement", "significant", 2 / 64)

    original, first, trained = module.read_text(), values("preference"), weights()
    shutil.copy("asking.py", module.parent)
    module.write_text(original + SECOND.format(1, 0))
    study()
    assert min(values("lead")[:6]) > 1 > max(map(abs, values("lead_untrained") + values("lead_frequency")))
    assert min(values("lead_ngram")[:6]) > 1 and any(out.glob("figures/*-lead.pdf"))
    assert values("seed") == 2 * list(range(6)) and weights() == trained

    (gone,) = out.glob("runs/agreeing-*-seed0-*")
    shutil.rmtree(gone)
    module.write_text(original + SECOND.format(2, 10))
    assert f"{gone.name} lacks seed, and its weights are gone" in study()
    assert values("seed") == [0, *range(11, 16), *range(10, 16)] and values("preference") == first
    assert not (gone / "model.safetensors").exists()
    assert "Some runs lack a measurement" in (out / "report.html").read_text("utf-8")


def is_contingent(text):
    stack = []
    for item in logic_corpora.parse(text).postfix:
        if item in "~&|":
            arguments = [stack.pop() for _ in range(1 if item == "~" else 2)]
            stack.append({"~": z3.Not, "&": z3.And, "|": z3.Or}[item](*arguments))
        else:
            stack.append(z3.Bool(item))
    return all(z3.Solver().check(side) == z3.sat for side in (stack[0], z3.Not(stack[0])))


@pytest.fixture
def fifth(examples):
    runpy.run_path("contingency.py")
    yield
    del constraints.KNOWN["contingency"]


def test_a_fifth_constraint_is_verified_audited_and_paired_by_its_own_rule(fifth, tmp_path):
    config = logic_corpora.LogicConfig(train_size=500, validation_size=50, test_size=50, symbols=20)
    folder = logic_corpora.build("corpora", ["contingency", "truthfulness"], config)
    assert logic_corpora.verify(folder).ok
    audits = logic_corpora.audit(folder)
    assert audits["contingency"]["tautologies"] == 0 < audits["truthfulness"]["tautologies"]
    assert audits["contingency"]["swap_breaks_and_to_or"] > audits["truthfulness"]["swap_breaks_and_to_or"]
    pairs = logic_corpora.minimal_pairs(folder, "contingency", size=20)
    assert len(pairs) == 20
    assert all(is_contingent(p["sentence_good"]) and not is_contingent(p["sentence_bad"]) for p in pairs)

    shutil.rmtree(folder / "contingency")
    manifest = (folder / "truthfulness").rename(folder / "contingency") / "corpus.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"name": "contingency"}))
    assert any("is not contingent" in str(problem) for problem in logic_corpora.verify(folder).problems)


def test_a_new_setting_renames_no_run_until_it_is_used():
    later = create_model("Later", __base__=TrainConfig, momentum=(float | None, None))
    assert (
        run_id(later(), "corpus") == run_id(TrainConfig(), "corpus") != run_id(later(momentum=0.5), "corpus")
    )

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from formsense.probing.cli import app, main


def probe(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    """Eight run folders. Operators cluster after training, and factives are learnt 40 steps sooner."""
    monkeypatch.chdir(tmp_path)
    classes = {
        name: [f"{sign}{k}" for k in range(5)] for name, sign in {"and": "&", "or": "|", "not": "~"}.items()
    }
    tokens = [token for words in classes.values() for token in words] + ["sym1"]
    for seed in range(8):
        folder, rng = Path(f"runs/{seed}"), np.random.default_rng(seed)
        folder.mkdir(parents=True)
        record = {"format_version": 1, "corpus": {"token_classes": classes | {"symbol": ["sym1"]}}}
        (folder / "run.json").write_text(json.dumps(record))
        (folder / "done.json").write_text('{"format_version": 1}')
        initial = rng.normal(size=(16, 4))
        np.savez(
            folder / "embeddings.npz",
            tokens=tokens,
            initial=initial,
            final=initial + 20 * np.eye(4)[np.arange(16) // 5],
        )
        rows = [
            f"{20 * i},validation,verb={verb},correct,{min(1, (i + 1) / (4 + seed + lag))}\n"
            for verb, lag in (("factive", 0), ("contrafactive", 2))
            for i in range(14 + seed)
        ]
        (folder / "metrics.csv").write_text("step,split,group,metric,value\n" + "".join(rows))


def test_a_run_is_probed_three_ways_and_in_pairs_beside_its_control():
    report = json.loads(probe("embeddings runs/0 --json --permutations 299").stdout)
    assert report["format_version"] == 1
    assert ["/".join(c["classes"]) for c in report["contrasts"]] == [
        "and/or/not",
        "and/or",
        "and/not",
        "or/not",
    ]
    assert all(c["trained"]["accuracy"] == 1 > c["untrained"]["accuracy"] for c in report["contrasts"])


def test_a_class_file_and_a_figure():
    Path("c.txt").write_text("x: &0 &1 &2\ny: |0 |1 |2 nor")
    refused = probe("embeddings runs/0/embeddings.npz --classes c.txt")
    assert refused.exit_code == 2 and "'nor' is not in the vocabulary" in refused.stderr
    result = probe("embeddings runs/0/embeddings.npz --classes c.txt --skip-missing --figure out/pca.svg")
    assert result.stdout.splitlines()[3].split()[:5] == ["x", "/", "y", "1.000", "0.500"]
    assert "'nor'" in result.stderr and Path("out/pca.svg").exists()


def test_curves_of_run_folders():
    command = "curves runs --compare verb=factive verb=contrafactive --steps-margin 50"
    report = json.loads(probe(command + " --json --no-figure").stdout)
    assert (report["criterion"]["effect"], report["criterion"]["p_value"]) == (-40, 2 / 256)
    assert report["cluster"]["significant"] and report["criterion_equivalence"]["equivalent"]
    assert not list(Path().glob("*.pdf"))
    text = probe(command).stdout
    assert "8 paired runs" in text and "-40 to -40" in text and "the curves differ" in text
    assert Path("verb=factive-vs-verb=contrafactive.pdf").read_bytes().startswith(b"%PDF")


def test_too_few_seeds_censoring_and_an_unfinished_run_are_said_plainly():
    Path("runs/1/done.json").unlink()
    result = probe(
        "curves runs --compare verb=factive verb=contrafactive --comparisons 9 --criterion 2 --no-figure"
    )
    assert result.exit_code == 0 and "unfinished" in result.stderr
    assert "unbounded" in result.stdout and "too few seeds to tell" in result.stdout
    assert "at least 9 seeds" in result.stderr and "16 of 16 curves never reach 2" in result.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("embeddings runs/1", "unfinished"),
        ("embeddings newer", "format_version 2"),
        ("embeddings runs", "neither a run folder"),
        ("embeddings runs/0/embeddings.npz", "--classes"),
        ("embeddings runs/0 --classes none.txt", "Cannot read none.txt"),
        ("embeddings runs/0 --figure x.doc", ".pdf, .svg or .png"),
        ("curves runs --compare know think", "'verb=factive', 'verb=contrafactive'"),
        ("curves runs --compare a a", "different groups"),
        ("curves runs --compare a b --where split", "COLUMN=VALUE"),
        ("curves runs/0 --compare verb=factive verb=contrafactive", "at least 2 seeds"),
        ("curves runs --compare verb=factive verb=contrafactive --alpha 0", "alpha"),
    ],
)
def test_a_mistake_gets_one_message_and_exit_code_2(command, message):
    Path("runs/1/done.json").unlink()
    Path("newer").mkdir()
    Path("newer/run.json").write_text('{"format_version": 2}')
    result = probe(command)
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr


def test_a_console_that_has_only_ascii(monkeypatch):
    Path("c.txt").write_text("même: &0 &1\nou: |0 |1", encoding="utf-8")
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", console)
    monkeypatch.setattr(sys, "argv", ["formsense-probe", "embeddings", "runs/0", "--classes", "c.txt"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert rb"m\xeame / ou" in console.buffer.getvalue()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "formsense.probing", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "curves" in result.stdout and "typer" in imported
    assert not imported & {"torch", "datasets", "transformers", "gensim", "matplotlib", "sklearn"}

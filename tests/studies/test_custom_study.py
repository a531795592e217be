"""Whole custom studies whose right answer is known from how their language was made."""

import shutil
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from formsense.studies import load_study, run_study, write_report

pytestmark = pytest.mark.usefixtures("undrawn")

# `copy` and `echo` ask about the last word, and `parity` for something far harder.
TASKS = """
def rows(rng):
    while True:
        task, words = rng.choice(["copy", "echo", "parity"]), rng.choice(list("abcd"), 6).tolist()
        yes = sum(word in "ab" for word in words) % 2 if task == "parity" else words[-1] in "ab"
        yield {"source": " ".join([task, *words]), "target": bool(yes), "groups": [f"task={task}"]}
"""
TRAINING = """
[training]
model = "medium-lstm"
layers = 1
hidden = 32
batch_size = 32
learning_rate = 0.02
"""
PLANTED = f"""
study = "custom"
question = "Is <b>parity</b> harder?"
seeds = 8
[corpus]
generator = "tasks.py:rows"
train_size = 1000
validation_size = 150
test_size = 150
{TRAINING}
max_steps = 150
eval_every = 25

[[contrast]]
name = "planted"
metric = "correct"
summary = "area"
a = {{ group = "task=copy" }}
b = {{ group = "task=parity" }}

[[contrast]]
name = "synonyms"
metric = "correct"
summary = "area"
a = {{ group = "task=copy" }}
b = {{ group = "task=echo" }}
margin = 0.1
"""
# A noun agrees with its article. `often` is far more frequent than `seldom`, and either may stand anywhere.
AGREEMENT = """
def rows(rng):
    while True:
        words = []
        for number in rng.integers(2, size=3):
            noun = rng.choice(["dog", "cat"])
            words.append("seldom" if rng.random() < 0.1 else "often")
            words += ["these", noun + "s"] if number else ["this", noun]
        yield {"text": " ".join(words)}
"""


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    (folder / "tasks.py").write_text(TASKS)
    (folder / "study.toml").write_text(PLANTED)
    result = run_study(folder / "study.toml", folder / "out", workers=1)
    assert result.failed == {}
    return folder, result.answers["custom"]


def test_a_planted_gap_is_found_and_synonyms_are_not_told_apart(planted):
    folder, answer = planted
    tests = pd.read_csv(folder / "out/comparisons.csv").set_index("key")
    assert tests["status"]["planted"] == "significant" and tests["low"]["planted"] > 0.1
    # Every seed agrees. Holm's factor is 3 for the least of three p-values, and 2 if equivalence has a lower.
    factor = 2 if tests["p_value"]["synonyms:equivalence"] < 2 / 2**8 else 3
    assert tests["p_adjusted"]["planted"] == pytest.approx(factor * 2 / 2**8)
    assert tests["status"]["synonyms"] == "not-significant"
    assert tests["status"]["synonyms:equivalence"] in ("significant", "fragile")
    assert (
        answer.index("finish?") < answer.index("planted") < answer.index("synonyms") < answer.index("simpler")
    )
    assert "<b>" not in (folder / "out/report.html").read_text("utf-8")

    # The effect again, from the table of measurements alone.
    rows = pd.read_csv(folder / "out/measurements.csv").query("metric == 'correct'").dropna(subset="step")
    curves = rows.pivot_table("value", "step", "group")
    gaps = curves["task=copy"] - curves["task=parity"]
    assert tests["effect"]["planted"] == pytest.approx(gaps.rolling(2).mean().mean())


def test_load_study_leads_from_any_row_to_its_run(planted):
    tables = load_study(planted[0] / "out")
    row = tables.measurements.query("seed == 3 and step == 50 and metric == 'loss' and group == 'all'").iloc[
        0
    ]
    logged = pd.read_csv(row["folder"] / "metrics.csv").query("step == 50 and split == 'validation'")
    assert row["value"] == pytest.approx(logged.query("metric == 'loss' and group == 'all'")["value"].item())
    assert set(tables.comparisons["folders"][0]) == set(tables.runs["folder"])
    assert tables.runs["folder"].nunique() == 8
    book = tables.codebook
    assert set(book["metric"].dropna()) == set(tables.measurements["metric"])
    assert book["meaning"].str.endswith(".").all() and not book["meaning"].str.contains("sweeps").any()


def test_report_and_status_run_no_user_code_and_a_late_contrast_is_marked(planted, tmp_path):
    shutil.copytree(planted[0], folder := tmp_path / "copy")
    late = (
        '[[contrast]]\nname = "late"\nmetric = "loss"\na = {group = "task=echo"}\nb = {group = "task=parity"}'
    )
    (folder / "study.toml").write_text(PLANTED + late)
    weights = {path: path.stat().st_mtime_ns for path in folder.glob("out/runs/*/model.safetensors")}
    answer = run_study(folder / "study.toml", folder / "out", workers=1).answers["custom"]
    assert weights == {path: path.stat().st_mtime_ns for path in folder.glob("out/runs/*/model.safetensors")}
    assert answer.count("not declared") == 1 and "“late” was not declared" in answer
    declared = load_study(folder / "out").comparisons.set_index("key")["declared"]
    assert declared["planted"] and not declared["late"]

    (folder / "tasks.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert write_report(folder / "out")["custom"] == answer
    subprocess.run([sys.executable, "-m", "formsense.studies", "status", folder / "out"], check=True)
    assert not (tmp_path / "ran").exists()


def test_pairs_that_frequency_decides_are_flagged(tmp_path):
    (tmp_path / "agreement.py").write_text(AGREEMENT)
    rest = [f"often these {a}s often this {b}" for a, b in product(["dog", "cat"], repeat=2)]
    files = {
        "biased": [(f"often this dog {each}", f"seldom this dog {each}") for each in rest],
        "fair": [
            (f"often {a} {good} {each}", f"often {a} {bad} {each}")
            for (a, good, bad), each in product([("this", "dog", "dogs"), ("these", "dogs", "dog")], rest)
        ],
    }
    for name, pairs in files.items():
        pd.DataFrame(pairs, columns=["sentence_good", "sentence_bad"]).to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "classes.txt").write_text("one: dog cat\nmany: dogs cats")
    (tmp_path / "study.toml").write_text(
        'study = "custom"\nseeds = 1\n[corpus]\ngenerator = "agreement.py"\ntrain_size = 300\n'
        f'overlap = true\ncontrol = [false, "shuffled"]\n{TRAINING}max_steps = 100\n'
        '[measure]\npairs = ["biased.csv", "fair.csv"]\nclasses = "classes.txt"'
    )
    answer = run_study(tmp_path / "study.toml", tmp_path / "out", workers=1).answers["custom"]
    rows = load_study(tmp_path / "out").measurements.query("group == 'all' and step.isna()")
    scores = rows.set_index(["measure.pairs", "corpus", "metric"])["value"].sort_index()
    biased, fair = scores["biased.csv"], scores["fair.csv"]
    assert biased["agreement", "pairs"] == biased["agreement", "pairs_frequency"] == 1
    assert biased["agreement-shuffled", "pairs"] == 1
    assert fair["agreement", "pairs"] == fair["agreement", "pairs_ngram"] == 1
    assert fair["agreement", "pairs_frequency"] == 0.5
    assert {"probe", "probe_untrained", "probe_frequency", "probe_counts"} <= set(fair["agreement"].index)
    assert "On the minimal pairs, a baseline does as well as the model." in answer
    on_biased, on_fair = (
        answer.partition("Minimal pairs:")[2].partition("\n")[0].split("On agreement, pairs=")[1:]
    )
    assert "no evidence of learning" in on_biased and "token frequency scores 1.00" in on_biased
    assert "shuffled tokens scores 1.00" in on_biased and "token frequency scores 0.50" in on_fair
    assert "of the test rows were trained on" in answer
    # Of 9 tokens and the end, 3 choose "often" or "seldom" at 9 to 1, 3 a determiner and 3 a noun, each at
    # evens. Nearby tokens hardly show where a sentence ends, which adds a little.
    entropy = 3 * (stats.entropy([9, 1]) + 2 * np.log(2)) / 10
    assert entropy < fair["agreement", "loss_ngram"] < entropy + 0.25


def test_new_writes_a_study_and_overwrites_nothing(tmp_path, start):
    assert start("new", tmp_path / "mine").wait() == 0
    (tmp_path / "mine/language.py").write_text("# Mine.")
    (tmp_path / "mine/study.toml").unlink()
    again = start("new", tmp_path / "mine")
    assert again.wait() == 2 and "already has a language.py" in again.stderr.read()
    assert [path.read_text() for path in (tmp_path / "mine").iterdir()] == ["# Mine."]

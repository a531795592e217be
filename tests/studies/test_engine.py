"""One measure serves every study, and a baseline goes through it as the model does."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tests.made_up_results import made_up, said

from formsense import studies
from formsense.studies import Run, load_study, run_study
from formsense.studies.contrasts.selection import matches
from formsense.studies.folder.study_json import read_plans
from formsense.studies.measures.rows import scores
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.scorers.model import MODEL
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

ROOT = Path(__file__).parents[2]
# A row's first word says which of the two that follow is its target.
PICK = """
def rows(rng, labelled=False):
    while True:
        which, words = rng.choice(["first", "last"]), rng.choice(list("abcd"), 2).tolist()
        source, target = " ".join([which, *words]), words[which == "last"]
        row = {"source": source, "target": target} if labelled else {"text": f"{source} {target}"}
        yield row | {"groups": [f"which={which}"]}
        if not labelled and rng.random() < 0.05:
            yield {"text": ""}
"""
CUSTOM = """
study = "custom"
seeds = 1
corpus = { generator = "pick.py", train_size = 400, validation_size = 50, test_size = 200 }
training = { model = "medium-lstm", layers = 1, learning_rate = 0.02, batch_size = 32, max_steps = 80 }
"""
CONTRAST = 'contrast=[{ name = "beyond", metric = "order", a = {}, b = { scorer = "ngram" } }]'


@pytest.fixture
def custom(tmp_path):
    (tmp_path / "pick.py").write_text(PICK)
    (tmp_path / "custom.toml").write_text(CUSTOM)
    return tmp_path / "custom.toml"


def test_a_measure_in_one_file_reaches_a_logic_study_and_a_custom_one(custom, study_file, unbroken, tmp_path):
    package = shutil.copytree(Path(studies.__file__).parent, tmp_path / "site/formsense/studies")
    ((_, code),) = re.findall(
        r'title="(.*?order.py)"\n(.*?)```', (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.DOTALL
    )
    (package / "measures/order.py").write_text(code)
    out = shutil.copytree(unbroken, tmp_path / "out")
    trained = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/model.safetensors")}
    flags = ["--out=out", "--workers=1", "--set", CONTRAST]
    command = [sys.executable, "-m", "formsense.studies", "run", study_file, custom, *flags]
    path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, check=True)

    assert all(path.stat().st_mtime_ns == time for path, time in trained.items())
    rows = pd.read_csv(out / "measurements.csv")
    tests = pd.read_csv(out / "comparisons.csv")
    assert rows["study"].nunique() == 2
    for name, own in rows[rows["metric"].str.startswith("order")].groupby("study"):
        means = own.groupby("metric")["value"].mean()
        assert set(means.index) == {
            "order",
            "order_untrained",
            "order_frequency",
            "order_ngram",
            "order_lookup",
        }
        # Frequency is blind to order, and each of these languages starts its rows in its own way.
        assert means["order_frequency"] == 0.5 and means["order_ngram"] > 0.8
        effects = tests[tests["study"] == name].groupby("key")["effect"].mean()
        assert effects["order:chance"] == pytest.approx(means["order"] - 0.5)
        assert (
            effects["order:ngram"]
            == effects["beyond"]
            == pytest.approx(means["order"] - means["order_ngram"])
        )
    drawn = [set(pd.read_csv(path)["series"]) for path in out.glob("figures/*-word-order.csv")]
    assert drawn == [{"trained model", "untrained model", "token frequency", "n-gram model", "lookup"}] * 2


def test_layer_probes_run_in_a_custom_study_and_a_model_scores_as_in_training(custom, tmp_path):
    overrides = {"seeds": 1, "corpus.arguments.labelled": [False, True], "measure.probe_items": 200}
    result = run_study(custom, out := tmp_path / "out", overrides=overrides, workers=1)
    assert result.failed == {} and "The group “which” by layer" in result.report.read_text("utf-8")
    tables = load_study(out)
    final = tables.measurements.query("step.isna()").set_index(["run", "group", "metric"])["value"]
    assert list(tables.comparisons["key"]).count("which-layer:untrained") == 2
    for job, metric in zip(read_plans(out)[0].jobs, ("loss", "correct"), strict=True):
        # The last word's embedding says nothing of the first word, which the LSTM's state must keep.
        assert final[job.run, "which/trained/0", "accuracy"] < 0.65
        assert final[job.run, "which/trained/1", "accuracy"] > (0.75 if metric == "correct" else 0.5)
        corpus = out / "corpora" / job.corpus_folder / job.corpus
        run = Run(out / "runs" / job.run, corpus, 0, None, None, job.found, job, MODEL)
        for group, own in scores(run, "test")["test"].items():
            assert own[metric] == pytest.approx(final[job.run, group, metric], abs=1e-4)


def plan(custom, **contrast):
    asked = {"name": "gap", "metric": "loss", "a": {}} | contrast
    return make_plans([custom], None, {"seeds": 1, "contrast": [asked]})


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        ({"b": {"scorer": "bigram"}}, "no baseline named 'bigram'.*ngram, lookup"),
        ({"b": {"scorer": "ngram", "group": "seen"}}, "Give b nothing else"),
        ({"b": 0.5, "summary": "area"}, "has no curve"),
    ],
)
def test_a_rival_that_cannot_be_had_is_refused(custom, contrast, message):
    with pytest.raises(TrainerError, match=message):
        plan(custom, **contrast)


def test_a_users_contrast_and_a_claim_of_the_same_thing_get_one_test(tmp_path):
    def rows_of(job):
        return [
            (
                None,
                "and-or",
                "accuracy",
                0.5 + 0.01 * job.seed**2 * (job.corpus == "grounding") - 0.02 * (job.seed == 1),
            )
        ]

    a = {"group": "and-or", "corpus": "grounding"}
    asked = [
        {"name": "control", "metric": "accuracy", "a": a, "b": a | {"corpus": "syntactic"}},
        {"name": "half", "metric": "accuracy", "a": a, "b": 0.5},
    ]
    results = made_up(tmp_path, "logic", rows_of, seeds=9, contrast=asked)
    tests = results.comparisons.query("corpus in ('', 'grounding')").set_index("key")
    columns = ["test", "effect", "p_value"]
    assert list(tests.loc["control", columns]) == list(tests.loc["and-or:syntactic", columns])
    gaps = [0.01 * seed**2 - 0.02 * (seed == 1) for seed in range(9)]
    exact = stats.permutation_test((gaps,), np.mean, permutation_type="samples")
    assert tests["p_value"]["half"] == pytest.approx(exact.pvalue)


@pytest.mark.parametrize(
    ("lead", "seeds", "words"),
    [
        (-0.5, 6, "a baseline does better than the model"),
        (0.02, 6, "a baseline does as well as the model"),
        (0.03, 6, "the model beats every baseline"),
        (0.03, 5, "the model is ahead of every baseline, but 5 seeds cannot confirm it"),
    ],
)
def test_to_beat_a_baseline_takes_a_lead_and_a_test_and_a_loss_leads_by_being_lower(
    lead, seeds, words, custom, tmp_path
):
    losses = {"loss": 1 - lead, "loss_ngram": 1, "loss_lookup": 2}
    results = made_up(
        tmp_path / "out", custom, lambda job: [(None, "all", *each) for each in losses.items()], seeds=seeds
    )
    assert f"\nOn the test rows, by “loss”, {words}." in said(results)


def test_sides_are_paired_unless_their_corpora_have_other_settings(custom):
    def paired(a, b, **sweep):
        contrast = [{"name": "gap", "metric": "loss", "a": a, "b": b}]
        (found,) = make_plans([custom], None, {"seeds": 1, "contrast": contrast} | sweep)
        return matches(found, find_study("custom"))[0].paired

    assert paired({"control": False}, {"control": "shuffled"}, **{"corpus.control": [False, "shuffled"]})
    assert not paired({"train_size": 9}, {"train_size": 99}, **{"corpus.train_size": [9, 99]})


def test_the_last_layer_is_each_runs_own(tmp_path):
    def rows_of(job):
        depth = 1 + 2 * job.seed  # as a search may leave them
        return [
            (None, f"operator/{weights}/{layer}", "accuracy", 0.5 + 0.1 * layer * (weights == "trained"))
            for weights in ("trained", "untrained")
            for layer in range(depth + 1)
        ]

    results = made_up(tmp_path, "logic", rows_of, seeds=2, **{"corpus.names": "grounding"})
    assert results.comparisons.set_index("key")["effect"]["operator-layer:untrained"] == pytest.approx(0.2)


def test_a_baseline_that_was_not_measured_is_named_and_not_beaten(custom, tmp_path):
    rows = [(None, "all", "loss", 0.5), (None, "all", "loss_ngram", 1)]
    results = made_up(tmp_path / "out", custom, lambda job: rows, seeds=6)
    assert "ahead so far, but there is no score yet for lookup." in said(results)

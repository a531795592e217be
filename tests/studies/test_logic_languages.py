"""Logic studies with the user's connectives, held-out structure and minimal pairs."""

import numpy as np
import pytest
from tests.made_up_results import made_up, said

from formsense.logic_corpora import LogicConfig, build, minimal_pairs
from formsense.studies import run_study
from formsense.studies.folder.study_json import read_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.report.tables import write_tables
from formsense.trainers import TrainConfig, TrainerError, score_pairs
from formsense.trainers.analysis.opening import Opened
from formsense.trainers.analysis.pairs import encode_pairs, judge
from formsense.trainers.data.corpus import load_corpus
from formsense.trainers.data.vocabulary import run_tokenizer
from formsense.trainers.models import build_model

pytestmark = pytest.mark.usefixtures("undrawn")

STUDY = """
study = "logic"
seeds = 1

[corpus]
names = ["syntactic", "informativity"]
train_size = 600
validation_size = 30
test_size = 60
symbols = 20
hold_out_pairing = "XOR over NAND"

[corpus.connectives]
XOR = { table = "0110", synonyms = 3 }
nand = { synonyms = 3 }
NOT = {}
NEVER = { table = "0000", synonyms = 3 }

[training]
layers = 1
batch_size = 16
max_steps = 20
eval_every = 10
snapshots = true

[measure]
samples = 10
max_tokens = 30
probe_items = 40
pairs = 20
"""


def test_xor_and_nand_go_from_a_settings_file_to_a_report(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    result = run_study(tmp_path / "study.toml", tmp_path, workers=1)
    assert result.failed == {}
    assert "NAND versus XOR: " in result.answers["logic"]
    assert "NEVER is not probed where it never occurs, in informativity." in result.answers["logic"]

    (tables,) = write_tables(tmp_path, read_plans(tmp_path))
    probed = tables.measurements.query("metric == 'p_value'").groupby("corpus")["group"].agg(set)
    assert probed["informativity"] == {"all", "nand-xor"}
    assert probed["syntactic"] == {"all", "nand-never", "nand-xor", "never-xor"}
    assert tables.comparisons["family"].value_counts()["Each pair of connectives, minus chance"] == 4
    page = result.report.read_text("utf-8")
    assert "tell its connectives apart?" in page and "Generalisation to held-out structure" in page
    assert "The paper’s findings" not in page and "XOR = 0110 (3 synonyms)" in page


def test_the_tracked_scores_start_untrained_and_end_at_the_best_model(unbroken):
    (tables,) = write_tables(unbroken, read_plans(unbroken))
    rows = tables.measurements.query("corpus == 'grounding' and seed == 0")
    run = tables.runs.query("corpus == 'grounding' and seed == 0").iloc[0]
    for group in ("and-or", "kind=operator", "kind=truth-value"):
        own = rows[rows["group"] == group]
        curve = own.query("metric == 'snapshot_accuracy'").set_index("step")["value"]
        fixed = own[own["step"].isna()].set_index("metric")["value"]
        assert (curve[0], curve[run["best_step"]]) == (fixed["untrained"], fixed["accuracy"])

    (corpus,) = (job.corpus_folder for job in read_plans(unbroken)[0].jobs if job.run == run["run"])
    pairs = minimal_pairs(unbroken / "corpora" / corpus, "grounding", size=20)
    assert score_pairs(unbroken / "runs" / run["run"], pairs).accuracy[group] == fixed["accuracy"]


@pytest.mark.parametrize("name", ["truthfulness", "informativity", "grounding"])
def test_untrained_models_score_chance_on_the_pairs(name, tmp_path):
    build(tmp_path, name, LogicConfig(train_size=1000, validation_size=50, symbols=30))
    pairs, tokens = minimal_pairs(tmp_path, name, size=200), load_corpus(tmp_path).tokens
    models = [build_model(TrainConfig(layers=1, seed=seed), len(tokens)).eval() for seed in range(8)]
    opened = [Opened("untrained", "causal", model, run_tokenizer(tokens)) for model in models]
    scores = [judge(each, encode_pairs(each, pairs), pairs).accuracy for each in opened]
    for kind in {pair["kind"] for pair in pairs}:
        # 1,600 fair coins have a standard error of 0.0125.
        assert np.mean([each[f"kind={kind}"] for each in scores]) == pytest.approx(0.5, abs=0.04)


def test_the_control_does_not_fail_on_connectives_that_differ_in_frequency(tmp_path):
    def answer(synonyms):
        settings = {"corpus.connectives": {"XOR": {}, "NAND": {"synonyms": synonyms}}}
        rows = [(None, "nand-xor", "accuracy", 1.0), (None, "nand-xor", "p_value", 0.008)]
        results = made_up(tmp_path / str(synonyms), "logic", lambda job: rows, **settings)
        return said(results)

    assert answer(5).startswith("The control failed: NAND and XOR came apart")
    assert "frequency alone may set them apart" in answer(4)


def test_a_connective_needs_two_synonyms():
    with pytest.raises(TrainerError, match="XOR has one"):
        make_plans(["logic"], None, {"corpus.connectives": {"XOR": {"synonyms": 1}, "NAND": {}}})

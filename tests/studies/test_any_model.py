import json

import pandas as pd
import pytest

from formsense.studies import run_study
from formsense.studies.planning.plans import make_plans
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

MODELS = ["medium-gru", "llama", "roberta", "neox.json"]
NEOX = {"model_type": "gpt_neox", "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 8}


def test_one_study_has_stock_models_and_names_what_it_skips(study_file, tmp_path):
    (tmp_path / "study.toml").write_text(
        study_file.read_text().replace("[training]", f"[training]\nmodel = {MODELS}")
    )
    (tmp_path / "neox.json").write_text(json.dumps(NEOX))
    overrides, out = {"seeds": 1, "corpus.names": "grounding", "training.max_steps": 20}, tmp_path / "out"
    assert run_study(tmp_path / "study.toml", out, overrides=overrides, workers=1).failed == {}
    rows = pd.read_csv(out / "measurements.csv")
    measured = {model: set(own["metric"]) for model, own in rows.groupby("model")}
    assert set(measured) == set(MODELS)
    assert {"snapshot_accuracy", "untrained", "compression", "template"} <= measured["roberta"]
    for model in set(MODELS) - {"roberta"}:
        assert {"perplexity", "capped"} <= measured[model] - measured["roberta"]
    assert "samples" not in pd.read_csv(out / "runs.csv").set_index("model")["instruments"]["roberta"]
    page = (out / "report.html").read_text("utf-8")
    assert page.count("A masked model does not predict the next token.") == 2
    assert "lack a measurement" not in page


def test_two_config_files_of_one_name_are_refused(study_file, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "neox.json").write_text(
            json.dumps(NEOX | {"rotary_pct": 0.5 if name == "a" else 1})
        )
    with pytest.raises(TrainerError, match="one name"):
        make_plans([study_file], None, {"training.model": [str(tmp_path / n / "neox.json") for n in "ab"]})

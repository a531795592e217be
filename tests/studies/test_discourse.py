"""The discourse study: a real run with the user's connectives, and its answer on made-up measurements."""

import numpy as np
import pytest
from datasets import load_dataset
from tests.made_up_results import said

from formsense.logic_corpora import DiscourseConfig
from formsense.studies import load_study, run_study, write_report
from formsense.studies.builtin.discourse.scorers import IDEAL
from formsense.studies.builtin.discourse.study import STUDY
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.run import Run
from formsense.studies.report.tables import write_tables
from formsense.trainers import TrainerError
from formsense.trainers.files import write_json

pytestmark = pytest.mark.usefixtures("undrawn")

XOR = """
study = "discourse"
seeds = 1

[corpus]
names = ["informative", "evaluation"]
train_size = 600
validation_size = 20
test_size = 20
synonyms = 2
connectives = { XOR = {}, AND = {}, NOT = {} }

[training]
layers = 1
max_steps = 5
batch_size = 8

[measure]
items = 20
intervention_steps = 1
"""


def test_a_run_with_xor_has_every_instrument(tmp_path):
    (tmp_path / "xor.toml").write_text(XOR)
    assert run_study(tmp_path / "xor.toml", tmp_path / "out", workers=1).failed == {}
    tables = load_study(tmp_path / "out")
    values = tables.measurements.query("step.isna()").set_index(["corpus", "group", "metric"])["value"]
    assert [values["informative", "all", f"{name}_ideal"] for name in ("truth_table", "reversed")] == [1, 1]
    assert ("informative", "depth=5", "reversed_tagged") in values
    assert not any("composed" in metric for _, _, metric in values.index)  # XOR and AND have no twins
    assert [values["evaluation", f"XOR {row}", "true"] for row in ("FF", "FT", "TF", "TT")] == [0, 1, 1, 0]
    assert (
        values["evaluation", "all", "truth_table_polarity"]
        == values["informative", "all", "truth_table"]
        == 0
    )
    losses = [values["informative", "test", name] for name in ("loss_ideal", "loss_blind", "loss")]
    assert losses == sorted(losses) and values["informative", "test", "progress"] < 0
    assert tables.codebook["meaning"].all()
    (corpus,) = tmp_path.glob("out/corpora/informative-*")
    (job, _) = read_plans(tmp_path / "out")[0].jobs
    run = Run(None, corpus / "informative", 0, None, DiscourseConfig(**job.corpus_settings), scorer=IDEAL)
    assert list(np.exp(run.ask("log_probabilities", ["sym1 .", ". sym1"])) > 0) == [True, False]
    assert load_dataset(str(corpus), "informative")["train"][0]["text"].endswith(" .")


def made_up(out, scores, searched=range(8), **overrides):
    """`scores` are the truthful model's. Everything else is at chance, but for the counts of rung 1."""
    (plan,) = make_plans(
        ["discourse"], None, {"seeds": 8, "corpus.names": ["truthful", "control"]} | overrides
    )
    add_plans(out, [plan])
    for job in plan.jobs:
        rows = [(None, "test", "loss", 1.0), (None, "all", "unpatched", 0.7)]
        for metric in STUDY.metrics(job)[0]:
            test, own = (
                metric.name.startswith(
                    ("classes", "truth", "reversed", "distant", "twins", "composed", "interchange")
                ),
                job.corpus == "truthful",
            )
            if test and "all" in metric.groups and (job.seed in searched or "interchange" not in metric.name):
                value = ({"classes_counts": 1.0} | (scores if own else {})).get(metric.name, 0.5)
                rows.append((None, "all", metric.name, value))
        if job.seed in searched:
            ends = "", "_untrained", "_arbitrary", "_random"
            rows += [
                (None, f"layer {n}, word {w}", f"site{end}", 0.6)
                for n in (1, 2)
                for w in (-1, 0)
                for end in ends
            ]
        versions = {each.name: each.version for each in STUDY.instruments}
        write_json(
            result_path(out, job),
            {"run": {}, "instruments": versions, "measurements": [[*row, "", ""] for row in rows]},
        )
    return said(write_tables(out, [plan])[0])


@pytest.mark.parametrize(
    ("scores", "more", "verdict"),
    [
        ({}, {}, "passes no rung"),
        ({"classes": 1.0}, {}, "reaches rung 1, though no better than counting does"),
        ({"truth_table": 0.9, "reversed": 0.9, "distant": 0.9}, {}, "passes rung 2"),
        ({"truth_table": 0.9, "composed": 0.7, "composed_tagged": 0.7}, {}, "passes rung 2"),
        (
            {"truth_table": 0.9, "composed": 0.7, "interchange": 0.9},
            {},
            "passes rungs 2, 3 and 4",
        ),
        ({"interchange": 0.9, "interchange_untrained": 0.9}, {}, "passes no rung"),
        ({"interchange": 0.9}, {"searched": range(2)}, "is ahead on rung 4, which is not confirmed"),
        ({"truth_table": 0.9}, {"seeds": 3}, "is ahead on rung 2, which is not confirmed"),
        ({"truth_table": 0.9}, {"corpus.names": "truthful"}, "is ahead on rung 2, which is not confirmed"),
    ],
)
def test_a_rung_is_passed_only_against_all_its_controls(scores, more, verdict, tmp_path):
    assert made_up(tmp_path, scores, **more).splitlines()[0] == f"On “truthful”, the model {verdict}."


@pytest.mark.parametrize(("composed", "warned"), [(0.7, True), (0.5, False)])
def test_a_pass_on_rung_3_comes_with_what_it_does_not_show(composed, warned, tmp_path):
    answer = made_up(tmp_path, {"composed": composed})
    assert ("It does not show that every step" in " ".join(answer.split())) == warned


def test_the_interventions_get_a_map_with_its_controls(tmp_path):
    made_up(tmp_path, {"interchange": 0.9}, **{"corpus.names": "truthful", "seeds": 2})
    write_report(tmp_path)
    drawn = "".join(path.read_text("utf-8") for path in tmp_path.glob("figures/*rung-4*.csv"))
    assert '"layer 2, word -1",site_arbitrary,0.6' in drawn
    headings = (tmp_path / "tables/discourse-rung-3-composition.md").read_text("utf-8").splitlines()[2]
    assert headings.count("Untrained model") == headings.count("Weighted count") == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"corpus.symbols": 6}, "The limit is 4"),
        ({"corpus.symbols": 4, "corpus.max_depth": 5}, "the limit is 100,000,000"),
        ({"training.model": "roberta"}, "the masked roberta cannot say"),
    ],
)
def test_a_study_that_cannot_be_computed_is_refused_before_any_work(overrides, message):
    with pytest.raises(TrainerError, match=message):
        make_plans(["discourse"], None, overrides)

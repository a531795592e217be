"""A user's module, mixed sweeps of models, and pretraining, in a study."""

from pathlib import Path

import pytest
import torch

from formsense.studies import load_study, run_study
from formsense.studies.contrasts.selection import matches
from formsense.studies.folder.outcomes import read_result
from formsense.studies.planning.idle import idle_settings
from formsense.studies.planning.plans import make_drafts, make_plans
from formsense.studies.planning.stages import first_stage
from formsense.studies.records.installed import find_study
from formsense.studies.running.worker import do_job
from formsense.trainers import TrainerError
from formsense.trainers.training import loop
from formsense.trainers.training.update import Updater

pytestmark = pytest.mark.usefixtures("undrawn")

ROWS = """
def rows(rng, words="abcdef", longest=5):
    while True:
        start = rng.integers(len(words))
        text = (2 * words)[start : start + rng.integers(2, longest + 1)]
        yield {"text": " ".join(text), "groups": ["long"] * (len(text) == 5)}

def first(item):
    return item.surprisals[0]
"""
NET = """
from pathlib import Path
from torch import nn

Path(__file__).with_name("was-run").touch()

class Net(nn.Module):
    def __init__(self, vocab_size, width=8, both_ways=False):
        super().__init__()
        self.embedding = nn.Embedding(vocab_size, width)
        self.gru = nn.GRU(width, width, batch_first=True, bidirectional=both_ways)
        self.output = nn.Linear(width * (1 + both_ways), vocab_size)

    def forward(self, ids):
        return self.output(self.gru(self.embedding(ids))[0])
"""
CORPUS = {"generator": "rows.py", "train_size": 200, "validation_size": 40, "test_size": 40}
SHORT = {"model": "small-lstm", "max_steps": 6, "eval_every": 2}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.py").write_text(ROWS)
    Path("net.py").write_text(NET)


def drafted(**study):
    return make_drafts([{"corpus": CORPUS, "seeds": 1} | study], None, {}, Path.cwd())[0].plan


def test_a_module_runs_beside_an_lstm_and_opening_the_folder_runs_no_code(tmp_path):
    class Counts(torch.nn.Embedding):
        def __init__(self, vocab_size, width):
            super().__init__(vocab_size, vocab_size)

    training = SHORT | {"model": ["small-lstm", "net.py:Net", Counts], "arguments": {"width": 4}}
    contrast = {"name": "own", "metric": "loss", "a": {"model": "net.py:Net"}, "b": {"model": "small-lstm"}}
    study = {"seeds": 1, "corpus": CORPUS, "training": training, "contrast": contrast}
    study["tests"] = {"long": {"arguments": {"longest": 7}, "size": 20}}
    study["measure"] = {"metrics": "rows.py:first"}
    result = run_study(study, "out", workers=1)
    assert not result.failed and not result.unmeasured
    counts = dict(zip(result.runs["model"], result.runs["parameters"], strict=True))
    tokens = round(counts["Counts.class"] ** 0.5)
    assert counts["net.py:Net"] == 4 * tokens + 3 * (2 * 4 * 4 + 2 * 4) + 5 * tokens
    said = result.answers["custom"]
    assert f"{counts['small-lstm']:,} for small-lstm and {counts['net.py:Net']} for net.py:Net" in said
    assert f"One model has {counts['small-lstm'] / counts['net.py:Net']:.1f} times the parameters" in said
    curves = result.measurements.query("group == 'test=long' and metric == 'loss'").dropna(subset="step")
    assert set(curves["model"]) == set(counts)
    assert str(tmp_path) not in Path("out/study.json").read_text() + result.report.read_text("utf-8")

    Path("was-run").unlink()
    assert len(load_study("out").items) and not list(tmp_path.rglob("was-run"))
    before = drafted(training={"model": "net.py:Net"}).jobs[0].run
    Path("net.py").write_text(NET.replace("nn.GRU", "nn.RNN"))
    assert drafted(training={"model": "net.py:Net"}).jobs[0].run != before


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"training": {"model": "net.py:Net", "arguments": {"both_ways": True}}}, "looks ahead"),
        (
            {"training": {"positions": "learned"}, "tests": {"long": {"arguments": {"longest": 7}}}},
            "would never be trained",
        ),
        ({"pretraining": CORPUS, "corpus": CORPUS | {"hold_out": "long"}}, "first stage would train on it"),
        ({"pretraining": CORPUS | {"arguments": {"words": "uvwxyz"}}}, "no embedding for 100.0%"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(study, message):
    with pytest.raises(TrainerError, match=message):
        make_plans([{"corpus": CORPUS, "seeds": 1} | study], None, {})


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"pretraining": CORPUS | {"hidden": 8}}, "both stages have one model"),
        ({"pretraining": CORPUS | {"max_step": 8}}, "did you mean 'max_steps'"),
        ({"pretraining": CORPUS | {"embeddings": "old"}}, '"kept" or "new"'),
        ({"pretraining": {"max_steps": 5}}, "give one of generator"),
        ({"pretraining": [CORPUS, CORPUS | {"max_steps": 5}]}, "two entries of pretraining have one name"),
        ({"pretraining": CORPUS, "search": {}}, "without .search."),
        ({"training": {"model": "small-lstm", "positions": "none"}}, "applies to our Transformer"),
        (
            {
                "training": {"model": "net.py:Net", "arguments": {"width": [4, 8]}},
                "training_for": {"net.py:Net": {"arguments": {"width": 2}}},
            },
            "cannot set arguments",
        ),
    ],
)
def test_a_faulty_setting_is_refused(study, message):
    with pytest.raises(TrainerError, match=message):
        drafted(**study)


def test_a_setting_for_one_kind_of_model_leaves_the_others_as_one_run():
    training = {
        "model": ["small-rnn", "small-transformer"],
        "positions": ["offset", "none"],
        "max_length": 50,
    }
    contrast = {"name": "c", "metric": "loss", "a": {"positions": "offset"}, "b": {"positions": "none"}}
    plan = make_plans([{"corpus": CORPUS, "seeds": 1, "training": training, "contrast": contrast}], None, {})[
        0
    ]
    assert [match.rest for match in matches(plan, find_study("custom"))] == ["small-transformer"]
    jobs = drafted(training=training).jobs
    assert [(job.config.positions, job.config.max_length) for job in jobs[2:]] == [
        ("offset", 50),
        ("none", None),
    ]
    assert jobs[0].run == jobs[1].run == drafted(training={"model": "small-rnn"}).jobs[0].run


@pytest.mark.parametrize(
    ("training", "own", "passed_over"),
    [
        ({"arguments": {"width": 4}}, {}, {"arguments.width": "small-lstm"}),
        (
            {"arguments": {"width": [4, 8], "both_ways": False}},
            {},
            {"arguments.width": "small-lstm", "arguments.both_ways": "small-lstm"},
        ),
        ({"hidden": [8]}, {}, {"hidden": "net.py:Net"}),
        ({"model": "net.py:Net", "arguments": {"width": 4}}, {}, {}),
        (
            {"model": "net.py:Net", "arguments": {"width": 4}},
            {"arguments": {"both_ways": False}},
            {"arguments.width": "net.py:Net"},
        ),
    ],
)
def test_a_setting_that_passes_a_model_over_gets_one_note(training, own, passed_over):
    training = {"model": ["small-lstm", "net.py:Net"]} | training
    plan = drafted(training=training, training_for={"net.py:Net": own})
    assert [note.split(" Such a run")[0] for note in idle_settings(plan, find_study("custom"))] == [
        f"training.{name} does not apply to every run of {model}." for name, model in passed_over.items()
    ]


def test_conditions_share_a_first_stage_that_has_rows_of_its_own():
    study = {"corpus": CORPUS, "seeds": 1, "pretraining": [False, CORPUS | {"max_steps": 5}]}
    (plan,) = make_plans([study | {"training": SHORT | {"learning_rate": [0.01, 0.02]}}], None, {})
    stages = [first_stage(job) for job in plan.jobs if job.pretraining]
    assert [job.variant for job in plan.jobs[:2]] == [
        "learning_rate=0.01, pretraining=False",
        "learning_rate=0.01, pretraining=rows",
    ]
    assert len({job.run for job in plan.jobs}) == 4 and stages[0].run == stages[1].run
    assert len({job.corpus_folder for job in plan.jobs}) == 1
    assert stages[0].found["corpus"] != plan.jobs[0].found["corpus"]


def test_a_run_that_is_stopped_in_each_stage_resumes_to_the_same_numbers(tmp_path, monkeypatch):
    stage = CORPUS | {
        "arguments": {"words": "uvwxyzst"},
        "embeddings": "new",
        "max_steps": 6,
        "eval_every": 2,
    }
    held = CORPUS | {"hold_out": "long"}
    study = {"corpus": held, "seeds": 1, "pretraining": stage, "training": SHORT | {"parameters": 3000}}
    (job,) = make_plans([study], None, {})[0].jobs
    do_job(tmp_path / "whole", job, job.training, None, True)

    steps = []
    update, train = Updater.__call__, loop.train_model

    def stopping(self, rows, step, rate):
        steps.append(step)
        if len(steps) in (4, 12):
            raise KeyboardInterrupt
        return update(self, rows, step, rate)

    monkeypatch.setattr(Updater, "__call__", stopping)
    monkeypatch.setattr(
        loop, "train_model", lambda *given, **more: train(*given, **more | {"checkpoint_seconds": 0})
    )
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            do_job(tmp_path / "broken", job, job.training, None, True)
    do_job(tmp_path / "broken", job, job.training, None, True)
    assert steps == [0, 1, 2, 3, 2, 3, 4, 5] * 2
    whole, broken = (read_result(tmp_path / name, job)["measurements"] for name in ("whole", "broken"))
    assert whole == broken and any(row[2] == "pretraining_loss" for row in whole)


def test_pretraining_on_the_same_language_helps_and_zero_steps_of_it_do_not():
    stage = CORPUS | {"generator": [False, "rows.py"], "max_steps": [0, 30], "eval_every": 30}
    none = {"pretraining.generator": False, "pretraining.max_steps": 0}
    some = {"metric": "loss", "a": {"pretraining": "rows.py", "pretraining.max_steps": 30}, "b": none}
    contrasts = [
        some | {"name": "planted", "summary": "area"},
        some | {"name": "zero", "summary": "area", "a": some["a"] | {"pretraining.max_steps": 0}},
        some | {"name": "sooner", "summary": "steps", "criterion": 10},
    ]
    study = {"seeds": 7, "corpus": CORPUS, "pretraining": stage, "training": SHORT, "contrast": contrasts}
    result = run_study(study, "out", workers=1)
    planted, zero, sooner = result.comparisons.iloc[:3].itertuples()
    assert (planted.status, planted.test) == ("significant", "paired sign-flip") and planted.effect < -0.3
    assert zero.effect == 0 and zero.note.startswith("Too many ties")
    assert sooner.effect == 30  # any model has that loss at once, so only the first stage counts
    assert len(list(Path("out/pretraining").iterdir())) == 7 and len(list(Path("out/runs").iterdir())) == 14
    assert "the steps include the 30 of its first stage" in result.answers["custom"]
    assert "The two stages" in result.report.read_text("utf-8")

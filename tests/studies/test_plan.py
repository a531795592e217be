import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from formsense.logic_corpora import LogicConfig
from formsense.studies.builtin.logic.design import MeasureSettings
from formsense.studies.commands.cli import app
from formsense.studies.planning.plans import make_plans, parse_override
from formsense.studies.records.installed import presets_of
from formsense.studies.running import estimate
from formsense.studies.running.runner import shard_of
from formsense.trainers import TrainConfig, TrainerError

RUNS = {
    "logic": {
        "quick": 12,
        "laptop": 64,
        "paper": 80,
        "paper-size": 180,
        "paper-synonyms": 60,
        "paper-shape": 9,
    },
    "attitude": {"quick": 8, "laptop": 108, "paper": 9},
}


def jobs(study, preset=None, **overrides):
    return make_plans([study], preset, {key.replace("__", "."): value for key, value in overrides.items()})[
        0
    ].jobs


@pytest.mark.parametrize("kind", RUNS)
def test_presets_have_their_designs_and_can_be_copied(kind, tmp_path):
    assert {name: len(jobs(kind, name)) for name in presets_of(kind)} == RUNS[kind]
    (tmp_path / "copy.toml").write_text(CliRunner().invoke(app, ["preset", kind, "paper"]).stdout)
    assert jobs(tmp_path / "copy.toml") == jobs(kind, "paper")


def test_only_the_paper_shares_a_corpus_across_seeds():
    assert len({job.corpus_folder for job in jobs("logic", "paper")}) == 4
    assert len({job.corpus_folder for job in jobs("logic", "laptop")}) == 4 * 8
    assert {TrainConfig(**job.training).patience for job in jobs("logic", "paper")} == {15}


def test_each_name_changes_with_what_it_depends_on(study_file):
    def changed(**overrides):
        old, new = jobs(study_file)[0], jobs(study_file, **overrides)[0]
        return [getattr(old, name) != getattr(new, name) for name in ("corpus_folder", "run", "result")]

    assert changed(seeds=5, name="other", corpus__gamma=0.85, training__learning_rate=5e-3) == [False] * 3
    assert changed(measure__samples=31) == [False, False, True]
    assert changed(training__weight_decay=0) == [False, True, True]
    assert changed(corpus__gamma=0.8) == [True] * 3


def test_any_list_is_swept(study_file):
    swept = jobs(study_file, corpus__gamma=[0.7, 0.8], training__recipe=["paper", "tuned"])
    assert len(swept) == 16
    assert swept[-1].variant == "gamma=0.8, recipe=tuned"


def test_shards_share_out_every_run_once():
    every = jobs("logic", "paper")
    parts = [shard_of(every, (i, 3)) for i in (1, 2, 3)]
    assert sorted(job.run for part in parts for job in part) == sorted(job.run for job in every)
    with pytest.raises(TrainerError, match="count from 1"):
        shard_of(every, (0, 3))


@pytest.mark.parametrize(
    ("study", "setting", "message"),
    [
        ("logic", "corpus.gamma=1.5", "gamma = 1.5"),
        ("logic", "corpus.gama=0.5", "did you mean 'gamma'"),
        ("logic", "seedz=3", "did you mean 'seeds'"),
        ("logic", "seeds=[1, 1]", "two replicates"),
        ("logic", "seeds=0", "seeds"),
        ("logic", "seeds=true", "seeds"),
        ("logic", "seeds=99999", "limit is 100,000"),
        ("logic", "corpus.names=[]", "empty list"),
        ("logic", "corpus.names=semantic", "not one of syntactic"),
        ("logic", "corpus.synonyms=1", "at least 2"),
        ("logic", "training.seed=3", "comes from `seeds`"),
        ("logic", "training.model=small-slots", "does not fit"),
        ("logic", "corpus.symbols=2", "distinct sentences over 2 symbols"),
        ("logic", "corpus.synonyms=2000", "the probe takes 5,000"),
        ("logic", "corpus.hold_out_depth=12", "Raise max_depth"),
        ("logic", "measure.permutations=20000000", "less than or equal to 10000000"),
        ("logic", "corpus.train_size=100.000", "plain digits"),
        ("logic", 'corpus.train_size=[500, "1.000"]', "plain digits"),
        ("logic", "corpus.connectives={xor={synonyms=2.000}}", "plain digits"),
        ("logic", "training.warmup_steps=1.000", "plain digits"),
        ("attitude", "corpus.size=160.000", "plain digits"),
        ("attitude", 'search.space={weight_decay=[0.1, "a"]}', "weight_decay = 'a'"),
        ("attitude", "search.space={hidden=[8, -1]}", "hidden = -1"),
        ("attitude", "search.space={decay_fraction={low=0, high=2}}", "decay_fraction = 2"),
        ("attitude", "training.dropout=0", "dropout_passes = false"),
        ("attitude", "corpus.size=20", "too small"),
        ("missing.toml", "seeds=1", "not a file"),
    ],
)
def test_mistakes_are_found_before_any_work(study, setting, message):
    with pytest.raises(TrainerError, match=message):
        make_plans([study], None, dict([parse_override(setting)]))


def test_dry_run_lists_the_runs_and_writes_nothing(study_file, tmp_path):
    flags = ["--set", "training.max_steps=[10, 10000]", "--set", "corpus.names=syntactic", "--workers", "1"]
    printed = CliRunner().invoke(
        app, ["run", str(study_file), "--out", str(tmp_path / "s"), "--dry-run", "--json", *flags]
    )
    listed = json.loads(printed.stdout)
    assert [run["variant"] for run in listed["runs"]] == ["max_steps=10", "max_steps=10000"] * 2
    assert listed["seconds"] == pytest.approx(sum(run["seconds"] for run in listed["runs"]))
    assert listed["device"] == "cpu" and not (tmp_path / "s").exists()


def test_a_space_whose_middle_is_impossible_is_allowed():
    space = {"embedding": {"low": 8, "high": 64}}  # 8 heads do not divide 36
    assert len(jobs("attitude", search={"space": space})) == 8


def test_training_for_sets_some_corpora_apart_unless_the_command_line_sets_all():
    def steps(**more):
        settings = {"seeds": 1, "training_for": {"*_T-heavy": {"max_steps": 9}}, **more}
        return [job.training["max_steps"] for job in make_plans(["attitude"], "laptop", settings)[0].jobs]

    assert steps() == [3000, 3000, 9] * 3
    assert steps(**{"training.max_steps": 5}) == [5] * 9
    assert steps(**{"corpus.names": "equal_balanced"}) == [3000]


def test_training_for_sets_a_model_apart_by_its_full_name_and_a_corpus_wins():
    tables = {"Medium-LSTM": {"max_steps": 9}, "s*": {"max_steps": 7}}
    models = {"training.model": ["medium-lstm", "small-lstm"], "corpus.names": ["syntactic", "grounding"]}
    (plan,) = make_plans(["logic"], None, {"seeds": 1, "training_for": tables, **models})
    assert [job.training["max_steps"] for job in plan.jobs] == [7, 7, 9, 800]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"grunding": {"max_steps": 9}}, "matches none of syntactic"),
        ({"*": {"max_steps": [1, 2]}}, "cannot set max_steps"),
        ({"*": {"hidden": 9}}, "cannot set hidden"),
        ({"*": {"max_step": 9}}, "did you mean 'max_steps'"),
        ({"max_steps": 9}, "training_for.max_steps"),
        ({"syntactic": {"max_stepz": 9}}, "did you mean 'max_steps'"),
    ],
)
def test_mistakes_in_training_for(table, message, tmp_path):
    (tmp_path / "study.toml").write_text(
        'study = "logic"\n[training]\nhidden = [8, 16]\n[corpus]\nnames = "grounding"'
    )
    with pytest.raises(TrainerError, match=message):
        make_plans([tmp_path / "study.toml"], None, {"training_for": table})


def test_a_name_follows_the_value_of_a_setting_whether_it_is_typed_or_a_default(monkeypatch):
    def names(**overrides):
        (job, *_) = jobs("logic", seeds=1, **overrides)
        return job.corpus_folder, job.run, job.result

    typed = names(corpus__gamma=0.8, measure__samples=7, training__attention_gain=2)
    before = names()
    changed = (
        (LogicConfig, "gamma", 0.8),
        (MeasureSettings, "samples", 7),
        (TrainConfig, "attention_gain", 2.0),
    )
    try:
        for kind, key, value in changed:
            monkeypatch.setattr(kind.model_fields[key], "default", value)
            kind.model_rebuild(force=True)
        assert names() == typed
        assert names(corpus__gamma=0.85, measure__samples=1000, training__attention_gain=1) == before != typed
    finally:
        monkeypatch.undo()
        for kind, *_ in changed:
            kind.model_rebuild(force=True)


def test_the_order_of_words_makes_another_corpus_and_false_holds_nothing_out():
    days = [{"soon": "future", "once": "past"}, {"once": "past", "soon": "future"}]
    settings = [{"corpus.lexicon": {"day": day}, "corpus.size": 2000} for day in days]
    assert len({make_plans(["attitude"], None, each)[0].jobs[0].corpus_folder for each in settings}) == 2
    off = {"corpus.hold_out_depth": False, "corpus.hold_out_pairing": False}
    assert make_plans(["logic"], None, off)[0].jobs == make_plans(["logic"], None, {})[0].jobs


@pytest.mark.parametrize(
    ("overrides", "note"),
    [
        ({"corpus.gamma": [0.5, 0.9]}, "gamma has no effect on informativity, so a sweep"),
        ({"corpus.names": "grounding", "corpus.targets": 3}, "targets has no effect on grounding"),
        ({"training.open_target": [0.1, 0.2]}, "open_target has no effect"),
        ({"corpus.names": "grounding", "training_for": {"syntactic": {"layers": 1}}}, "has only grounding"),
    ],
)
def test_a_setting_without_effect_is_named(overrides, note):
    (found,) = make_plans(["logic"], None, overrides)[0].notes
    assert note in found


def test_no_preset_has_an_idle_setting():
    assert not any(make_plans([kind], name, {})[0].notes for kind in RUNS for name in RUNS[kind])


@pytest.mark.parametrize("order", [1, -1])
def test_a_named_corpus_beats_a_pattern_wherever_it_stands(order):
    tables = dict([("grounding", {"max_steps": 5}), ("*", {"max_steps": 7})][::order])
    (plan,) = make_plans(["logic"], None, {"seeds": 1, "training_for": tables})
    assert [job.training["max_steps"] for job in plan.jobs] == [7, 7, 7, 5]
    assert "on grounding, max_steps comes from training_for.'grounding'" in plan.notes[0]


def test_the_estimate_counts_compiling_once_a_run(monkeypatch):
    """On a clock that a step moves by 0.1 s, and the first step by a minute more if it compiles."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)

    def updater(*_):
        def step(*_):
            clock.now += 0.1 + 60 * (compiled and update.call_count == 1)
            return Mock()

        update = Mock(side_effect=step, compiled=compiled)
        update.task.choose_rows.return_value = range(8)
        update.task.measure = lambda *_: setattr(clock, "now", clock.now + 0.1)
        return update

    monkeypatch.setattr(estimate, "time", clock)
    monkeypatch.setattr("formsense.trainers.training.update.Updater", updater)
    pool = SimpleNamespace(device="cpu", each=map, call=lambda function, *arguments: function(*arguments))
    todo, seconds = jobs("attitude")[:1], {}
    for compiled in (False, True):
        (seconds[compiled],) = estimate.estimate_seconds(pool, todo)
    assert seconds[True] - seconds[False] == pytest.approx(60)

"""Attitude studies in comprehension and with the user's verbs, from a study file to the report."""

import html
import re

import pandas as pd
import pytest
from tests.made_up_results import made_up, said

from formsense.attitude_corpora import AttitudeConfig
from formsense.studies import write_report
from formsense.studies.builtin.attitude.languages import is_exact_null
from formsense.studies.builtin.attitude.study import STUDY as ATTITUDE
from formsense.studies.folder.study_json import add_plans, read_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.report.measures import blocks_of
from formsense.studies.report.pages import with_words
from formsense.studies.report.tables import write_tables
from formsense.studies.running.worker import do_job
from formsense.trainers.errors import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

ODD = r"=<b>$\x$"
STUDY = f"""
study = "attitude"
name = "doubt"
seeds = 2

[corpus]
names = "equal_balanced"
size = 600
task = ["production", "comprehension"]

[corpus.verbs.doubt]
presupposes = "nothing"
asserts = "absence"

[corpus.verbs.'{ODD}']
presupposes = "truth"
asserts = "absence"

[corpus.lexicon]
agent = ["ada", "bo"]

[training]
dropout = 0.1
batch_size = 16
max_steps = 4
eval_every = 2

[measure]
dropout_passes = 2
"""
DOUBT = {"doubt": {"presupposes": "nothing", "asserts": "absence"}}


def test_doubt_goes_from_a_settings_file_to_a_report(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    (plan,), out = make_plans([tmp_path / "study.toml"], None, {}), tmp_path / "out"
    add_plans(out, [plan])
    for job in plan.jobs:
        do_job(out, job, job.training, None, True)
    answer = write_report(out)["doubt"]
    assert "For doubt against factive, training was too short" in answer and "the verb alone gets" in answer

    (tables,), page = write_tables(out, read_plans(out)), (out / "report.html").read_text("utf-8")
    for verb in ("doubt", ODD):
        assert (
            len(tables.comparisons[tables.comparisons["question"].str.endswith(f"{verb} minus factive")]) == 4
        )
        # Its meaning, and in each task its test scores and its dropout passes.
        cells = re.sub('<span class="name">(.*?)</span>', r"\1", page)
        assert cells.replace(">verb=", ">").count(f">{html.escape(verb)}</td>") == 5
    assert "<b>" not in page
    curves = tables.measurements.query("group == 'verb=doubt' and metric == 'correct'")
    assert curves.groupby(["variant", "seed"]).size().tolist() == [3] * 4


def learned_at(out, learned, extra=lambda job: [], **overrides):
    """A study whose verbs are learned at the given steps."""

    def rows_of(job):
        rows = [
            (step, group, "correct", min(1.0, step / (at + 20 * job.seed)))
            for verb, at in learned.items()
            for group in (f"verb={verb}", f"condition={verb}")
            for step in range(0, 1000, 20)
        ]
        rows += [(None, f"verb={verb}", "share", 1 / len(learned)) for verb in learned]
        rows += [(step, g, "correct", 1.0) for g in ("label=true", "clause=matching") for step in (0, 20)]
        return rows + extra(job)

    return made_up(out, "attitude", rows_of, **overrides)


def all_blocks(results):
    return [block for each in with_words(ATTITUDE).instruments for block in blocks_of(results, each)]


def test_comprehension_is_tested_by_spelling_and_not_held_against_the_paper(tmp_path):
    settings = {"corpus.task": "comprehension", "corpus.spelling": ["polarity", "substitution"]}
    baseline = [(None, "all", "verb_only_baseline", 0.5), (None, "all", "test_correct", 0.9)]
    tables = learned_at(tmp_path, {"factive": 400, "contrafactive": 600}, lambda job: baseline, **settings)
    answer = said(tables)
    assert answer.startswith("Yes, it took longer on equal_balanced, spelling=polarity and")
    assert answer.count("The gap is +200.0 steps") == 2
    assert "the verb alone gets 50.0% of the test rows right" in answer
    assert tables.comparisons["p_adjusted"].iloc[0] == pytest.approx(2 * 2 / 2**8)
    blocks = all_blocks(tables)
    text = " ".join(f"{block.title} {block.text} {block.columns}" for block in blocks).lower()
    assert "baseline" in text and "paper" not in text and "value_tokens" not in text


def test_another_verb_does_not_weaken_the_main_test(tmp_path):
    learned = {"factive": 400, "contrafactive": 600, "doubt": 200}
    tables = learned_at(tmp_path, learned, **{"corpus.verbs": DOUBT})
    assert tables.comparisons["p_adjusted"].iloc[0] == pytest.approx(2 / 2**8)
    assert "For doubt against factive, it was learned sooner." in said(tables) and "−200.0" in said(tables)


@pytest.mark.parametrize(
    ("verbs", "learned", "words"),
    [
        (
            {"contrafactive": False},
            {"factive": 400, "non-factive": 600},
            "For non-factive against factive, it took",
        ),
        (
            {"factive": False},
            {"contrafactive": 600, "non-factive": 400},
            "For contrafactive against non-factive",
        ),
        (
            {"factive": False, "know": {"presupposes": "truth"}},
            {"know": 400, "contrafactive": 600},
            "Yes, it took",
        ),
    ],
)
def test_verbs_are_found_by_their_meaning(tmp_path, verbs, learned, words):
    tables = learned_at(tmp_path, learned, **{"corpus.verbs": verbs, "corpus.names": "equal_t-medium"})
    answer, blocks = said(tables), all_blocks(tables)
    assert words in answer and ("cannot say" in answer) == ("know" not in verbs)
    assert ("mirror images" in blocks[1].text) == ("know" in verbs)


@pytest.mark.parametrize(
    ("settings", "null"),
    [
        ({"corpus.value_tokens": "distinct"}, True),
        ({"corpus.value_tokens": "distinct", "shared_corpus": True}, False),
        ({}, False),
    ],
)
def test_the_papers_test_is_counted_each_way_on_the_exact_null(tmp_path, settings, null):
    def extra(job):
        share, p = [(0.9, 0.01), (0.8, 0.02), (0.1, 0.001), (0.6, 0.4)][min(job.seed, 3)]
        return [(None, "f>c", "advantage", share), (None, "f>c", "checkpoint_p", p)]

    tables = learned_at(tmp_path, {"factive": 400, "contrafactive": 400}, extra, **settings)
    assert ("3 of 8 runs, 2 for the factive and 1 for the contrafactive" in said(tables)) == null
    if null:
        (block,) = [block for block in all_blocks(tables) if "no difference" in block.title]
        assert block.rows == [["equal_balanced", "3 of 8", 2, 1, *["–"] * 3]]  # every seed ties


def test_a_pre_empted_verb_stops_the_study_before_it_runs():
    with pytest.raises(TrainerError, match="pre-empted by guess"):
        make_plans(["attitude"], None, {"corpus.verbs.guess.presupposes": "unknown"})


@pytest.mark.parametrize(("share", "null"), [(0.2, True), (0.1, False)])
def test_the_null_needs_even_shares_in_every_mirror_pair(share, null):
    verbs = {name: {"presupposes": name, "asserts": "absence"} for name in ("truth", "falsity")}
    config = AttitudeConfig(value_tokens="distinct", verbs=verbs)
    shares = dict.fromkeys(config.meanings, 0.2) | {"falsity": share}
    rows = pd.DataFrame(
        {"group": f"verb={verb}", "metric": "share", "step": None, "seed": 0, "value": value}
        for verb, value in shares.items()
    )
    assert is_exact_null(make_plans(["attitude"], None, {})[0], config, rows) == null

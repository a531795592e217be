"""[[contrast]] in the built-in studies: what it selects, and its tests on measurements that are made up."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from formsense.studies import load_study, run_study
from formsense.studies.contrasts.selection import fewest_seeds, matches
from formsense.studies.folder.stored_tables import key_of
from formsense.studies.folder.study_json import read_plans
from formsense.studies.folder.tables import Gathered, results_of
from formsense.studies.planning.plans import make_plans
from formsense.studies.records.installed import find_study
from formsense.studies.records.metric import fits
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

RATES = {
    "name": "rate",
    "metric": "perplexity",
    "a": {"training.learning_rate": 0.01},
    "b": {"training.learning_rate": 0.001},
}
SWEEP = {"training.learning_rate": [0.001, 0.01], "corpus.names": ["syntactic", "grounding"], "seeds": 8}


def plan_of(*contrasts, **more):
    return make_plans(["logic"], None, SWEEP | {"contrast": list(contrasts)} | more)[0]


def judged(plan, values):
    """`values(job)` gives that run's perplexity: one number, or a curve with a step of 10."""
    runs = [
        [*key_of(vars(job)), job.run, "done", "", 1, 1, 1, 1, job.result, 1, *[""] * 5] for job in plan.jobs
    ]
    rows = [
        [*key_of(vars(job)), 10 * step if np.ndim(own) else None, "all", "perplexity", value, ""]
        for job, own in ((job, values(job)) for job in plan.jobs)
        for step, value in enumerate(np.atleast_1d(own))
    ]
    return results_of(plan, Gathered(runs, rows, {"logic": {}})).contrasts


def test_whatever_else_varies_gives_a_test_each():
    corpora = RATES | {"name": "corpus", "a": {"corpus": "Grounding"}, "b": {"corpus": "syntactic"}}
    found = matches(plan_of(RATES, corpora), find_study("logic"))
    assert [(match.a.label, match.rest, match.same_corpus) for match in found] == [
        ("learning_rate=0.01", "syntactic", True),
        ("learning_rate=0.01", "grounding", True),
        ("Grounding", "learning_rate=0.001", False),
        ("Grounding", "learning_rate=0.01", False),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "correct"}, "The metrics are .*perplexity"),
        ({"a": {"training.learning_rate": 0.1}}, "The runs have 0.001, 0.01"),
        ({"a": {"training.dropout": 0.1}}, "can select by group, corpus, model, training.learning_rate"),
        ({"a": {"learning_rate": 0.01, "group": "deep"}}, "Its groups are all"),
        ({"a": {"learning_rate": 0.001}}, "select the same"),
        ({"a": {"corpus": "grounding"}}, "only one side names"),
        ({"summary": "steps"}, "criterion = "),
    ],
)
def test_a_contrast_that_selects_nothing_is_refused_with_what_it_could_select(change, message):
    with pytest.raises(TrainerError, match=f"contrast 'rate': .*{message}"):
        plan_of(RATES | change)


def test_too_few_seeds_are_named_before_any_training():
    # The least p is 2/2^n when paired and 2/C(2n, n) when not, against 0.05 over the number of tests.
    assert [fewest_seeds(True, 1), fewest_seeds(True, 2), fewest_seeds(False, 1)] == [6, 7, 4]
    assert re.search(
        "too few seeds.*at least 7, and the study has 6", " ".join(plan_of(RATES, seeds=6).notes)
    )
    assert not plan_of(RATES, seeds=7).notes


def test_p_values_are_scipys_and_are_corrected_together():
    rng, plan = np.random.default_rng(0), plan_of(RATES)
    values = {job.run: rng.normal(10 + 150 * job.training["learning_rate"]) for job in plan.jobs}
    found = judged(plan, lambda job: values[job.run])
    for each in found:
        a, b = ([values[j.run] for j in plan.jobs if j.cell == side.cell] for side in each.match[1:3])
        exact = stats.permutation_test((np.subtract(a, b),), np.mean, permutation_type="samples")
        assert each.test.comparison.result.p_value == pytest.approx(exact.pvalue)
        assert each.test.effect == pytest.approx(np.mean(a) - np.mean(b))
    lowest = min((each.test for each in found), key=lambda test: test.comparison.result.p_value)
    assert lowest.p_adjusted == pytest.approx(2 * lowest.comparison.result.p_value)


@pytest.mark.parametrize(("gap", "p", "status"), [(1, 2 * 7 / 2**6, "not-significant"), (0, np.nan, "tied")])
def test_power_is_judged_at_the_level_that_holm_reaches(gap, p, status):
    # On syntactic all 8 seeds agree. On grounding 2 tie, which leaves power at 0.05 and none at 0.025.
    def values(job):
        own = 1 if job.corpus == "syntactic" else gap * [0, 0, 1, 1, 1, 1, 1, -1][job.seed]
        return 10 + own * (job.training["learning_rate"] == 0.01)

    first, second = (each.test for each in judged(plan_of(RATES), values))
    assert first.p_adjusted == pytest.approx(2 * 2 / 2**8)  # the second counts, even if it is no test
    assert second.status == status
    assert second.p_adjusted == pytest.approx(p, nan_ok=True)  # 7 of 2⁶ flips give as high a mean


@pytest.mark.parametrize(
    ("few", "status"), [([9] * 5, "tied"), ([9, 9, 9, 7, 8], "tied"), ([9, 5, 6, 7, 8], "significant")]
)
def test_ties_can_leave_an_unpaired_test_without_power(few, status):
    # Against five 9s, the least p-values are 1, 2 × 56/252 and 2 × 6/252.
    symbols = RATES | {"a": {"symbols": 50}, "b": {"symbols": 100}}
    sweep = {"corpus.names": "syntactic", "corpus.symbols": [50, 100], "training.learning_rate": 0.01}
    plan = plan_of(symbols, seeds=5, **sweep)
    (found,) = judged(plan, lambda job: few[job.seed] if job.corpus_settings["symbols"] == 50 else 9)
    assert not found.match.paired and found.test.status == status


def test_an_undecided_contrast_says_about_how_many_seeds_would_settle_it():
    # A gap of half the differences' deviation takes 34 pairs for a t test with a power of 80%.
    noise = stats.zscore(np.arange(8), ddof=1)
    plan = plan_of(RATES, **{"corpus.names": "syntactic"})
    (found,) = judged(
        plan, lambda job: 10 + (job.training["learning_rate"] == 0.01) * (0.5 + noise[job.seed])
    )
    assert not found.differs and 30 <= found.seeds_needed <= 38


@pytest.mark.parametrize(
    ("more", "effect"),
    [({"summary": "area"}, -1), ({"summary": "curve"}, -1), ({"summary": "steps", "criterion": 4.5}, -10)],
)
def test_each_summary_of_a_curve(more, effect):
    plan = plan_of(RATES | more, **{"corpus.names": "syntactic"})
    (found,) = judged(
        plan, lambda job: np.arange(9, 1, -1) - (job.training["learning_rate"] == 0.01) + 0.01 * job.seed
    )
    assert found.differs and found.test.effect == pytest.approx(effect)


@pytest.mark.parametrize(
    ("kind", "lower", "higher"),
    [
        ("custom", {"loss", "loss_ngram", "loss_lookup", "perplexity"}, {"pairs", "pairs_ngram"}),
        ("attitude", {"verb_errors", "clause_errors"}, {"correct", "lookup_baseline"}),
        ("discourse", {"loss", "loss_ideal", "loss_blind"}, {"progress"}),
    ],
)
def test_each_metric_declares_its_direction(kind, lower, higher):
    (plan,) = make_plans([kind], None, {"seeds": 1})
    better = {each.name: each.better for job in plan.jobs for each in find_study(kind).metrics(job)[0]}
    assert all(better.values())
    assert {better[name] for name in lower} == {"lower"} and {better[name] for name in higher} == {"higher"}


def test_a_sweep_over_two_rates_compares_them(study_file, tmp_path):
    overrides = SWEEP | {
        "corpus.names": "syntactic",
        "seeds": 1,
        "contrast": [RATES],
        "training.max_steps": 9,
    }
    assert run_study(study_file, tmp_path, overrides=overrides, workers=1).failed == {}
    tables = load_study(tmp_path)
    final = tables.measurements.query("metric == 'perplexity' and step == 9")
    by_rate, first = final.set_index("training.learning_rate")["value"], tables.comparisons.iloc[0]
    assert (first["key"], first["status"]) == ("rate", "censored")
    assert first["effect"] == pytest.approx(by_rate[0.01] - by_rate[0.001])
    assert pd.isna(first["training.learning_rate"])


@pytest.mark.parametrize("kind", ["logic", "attitude"])
def test_instruments_declare_all_that_they_measure(kind, study_file, unbroken, tmp_path):
    out = unbroken
    if kind == "attitude":
        small = {"seeds": 1, "corpus.size": 1500, "training.max_steps": 4, "measure.dropout_passes": 2}
        run_study("attitude", out := tmp_path, overrides=small, workers=1)
    rows = load_study(out).measurements
    for (corpus, *_), job in read_plans(out)[0].cells.items():
        declared, complete = find_study(kind).metrics(job)
        own = rows[rows["corpus"] == corpus]
        measured = set(zip(own["metric"], own["group"], own["step"].notna(), strict=True))
        assert complete and measured and all(metric.better for metric in declared)
        assert not [
            (metric, group, curve)
            for metric, group, curve in measured
            if not any(
                fits(each.name, metric) and each.curve == curve and any(fits(g, group) for g in each.groups)
                for each in declared
            )
        ]

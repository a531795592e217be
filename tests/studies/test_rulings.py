"""The rulings on the papers' findings, from made-up measurements."""

import pytest
from tests.made_up_results import made_up, separated_on

from formsense.studies.builtin.logic import paper
from formsense.studies.report.pages.attitude import findings as attitude_findings
from formsense.studies.report.pages.logic import findings


def test_rulings_on_the_papers_findings(tmp_path):
    results = made_up(tmp_path, "logic", separated_on("informativity", "grounding"), seeds=8)
    verdicts = [verdict.split(",")[0] for _, verdict, _ in findings.block(results).rows]
    assert verdicts == [
        "Disagrees",
        "Undecided",
        "Disagrees",
        "Undecided",
        "Disagrees",
        "Not tested",
        "Not tested",
    ]


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ((0.5, 0.6, 0.7, 1.0), "Agrees, in the means"),
        ((0.5, 0.6, 1.0, 1.0), "Undecided"),
        ((0.5, 0.5, 0.7, 1.0), "Undecided"),
        ((0.5, 0.5, 0.5, 0.5), "Undecided"),
        ((0.5, 0.5, 1.0, 0.9), "Disagrees, in the means"),
    ],
)
def test_a_tie_does_not_bear_out_the_papers_ranking(tmp_path, scores, verdict):
    score = dict(zip(paper.PAPER_CORPORA, scores, strict=True))
    results = made_up(tmp_path, "logic", lambda job: [(None, "three-way", "accuracy", score[job.corpus])])
    assert findings.block(results).rows[1][1] == verdict


def test_a_recipe_that_learns_nothing_does_not_overrule_one_that_does(tmp_path):
    def rows_of(job):
        return separated_on(*paper.PAPER_CORPORA * (job.variant == "recipe=tuned"))(job)

    results = made_up(tmp_path, "logic", rows_of, **{"training.recipe": ["paper", "tuned"]})
    _, verdict, evidence = findings.block(results).rows[0]
    assert verdict == "Agrees in 1 of 2 settings"
    assert evidence.startswith("In 12 of 24 runs") and evidence.endswith("falls short with recipe=paper.")


@pytest.mark.parametrize("as_in_the_paper", [True, False])
def test_rulings_on_the_attitude_papers_findings(as_in_the_paper, tmp_path):
    def rows_of(job):
        verbs, values = job.corpus.split("_")
        sign, rare = 1 if as_in_the_paper else -1, verbs == "c-light" and values != "t-heavy"
        lag = (100 if rare else 0) if as_in_the_paper else (0 if rare else 300)
        learned = {"verb=factive": 200, "verb=contrafactive": 200 + lag, "clause=matching": 300 + 50 * sign}
        learned |= {
            "verb=non-factive": 100 if (verbs == "equal") == as_in_the_paper else 900,
            "clause=non-matching": 300,
        }
        rows = [(s, g, "correct", float(s >= at)) for g, at in learned.items() for s in range(0, 1000, 20)]
        rows += [
            (s, "verb=contrafactive", "correct_lead", -float(s < 400 - 100 * sign))
            for s in range(0, 1000, 20)
        ]
        picked = 0.2 + 0.6 * (job.seed % 2 or sign < 0)
        final = {
            ("verb=factive", "dropout_correct_min"): 0.97 + 0.025 * sign,
            ("all", "dropout_correct_mean"): 0.99 - 0.001 * sign * (values == "t-heavy"),
            ("attitude=factive", "dropout_picked_min"): picked,
            ("attitude=factive", "dropout_picked_max"): picked,
            ("all", "clause_errors"): 0.002 + 0.001 * sign,
            ("all", "verb_errors"): 0.002,
            ("all", "both_errors"): 0,
        }
        return rows + [(None, *key, value) for key, value in final.items()]

    names = ["equal_t-medium", "equal_t-heavy", "c-light_t-medium"]
    (block,) = attitude_findings.blocks(made_up(tmp_path, "attitude", rows_of, **{"corpus.names": names}))
    assert [row[1].split(",")[0] for row in block.rows] == ["Agrees" if as_in_the_paper else "Disagrees"] * 9


def test_a_run_that_has_ended_still_counts_in_the_mean_curve(tmp_path):
    def rows_of(job):
        lead, end = (-0.02, 1000) if job.seed == 0 else (0.0, 300)
        return [(step, "verb=contrafactive", "correct_lead", lead) for step in range(0, end, 100)]

    results = made_up(tmp_path, "attitude", rows_of, seeds=4, **{"corpus.names": "c-light_t-heavy"})
    (block,) = attitude_findings.blocks(results)
    assert block.rows[2][1] == "Agrees, in the means"


def test_an_lstm_that_gets_worse_does_not_bear_out_a_gain_for_transformers(tmp_path):
    def rows_of(job):
        return separated_on("syntactic" if job.model == "medium-lstm" else "")(job)

    settings = {"seeds": 8, "training.model": ["medium-lstm", "medium-transformer"]}
    assert findings.block(made_up(tmp_path, "logic", rows_of, **settings)).rows[3][1] == "Undecided"

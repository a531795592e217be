"""The report's answers and tests, from made-up measurements."""

import numpy as np
import pytest
from tests.made_up_results import made_up, said, separated_on

from formsense.studies.builtin.logic import paper
from formsense.studies.report.blocks import tests_blocks as blocks_of_tests
from formsense.studies.report.contrasts.answers import contrast_answers
from formsense.studies.report.contrasts.table import contrast_blocks
from formsense.studies.report.pages.attitude.tables import steps
from formsense.studies.report.text import plain


def delayed(delay):
    def rows_of(job):
        learned = 400 + 20 * job.seed if delay is not None else 5000
        return [
            (step, f"verb={verb}", "correct", min(1.0, step / at))
            for verb, at in (("factive", learned), ("contrafactive", learned + (delay or 0)))
            for step in range(0, 1000, 20)
        ]

    return rows_of


@pytest.mark.parametrize(
    ("corpora", "shared", "opening"),
    [
        (["informativity"], False, "Yes, when trained on informativity, but not detectably on"),
        ([], False, "Not detectably"),
        (["syntactic", "grounding"], False, "The control failed"),
        (["grounding"], True, "This was not tested, since all seeds share one sample"),
    ],
)
def test_logic_answer(corpora, shared, opening, tmp_path):
    assert said(made_up(tmp_path, "logic", separated_on(*corpora), shared_corpus=shared)).startswith(opening)


def test_tests_are_over_seeds_and_missing_ones_still_count_in_the_correction(tmp_path):
    rows_of = separated_on("grounding")
    results = made_up(
        tmp_path, "logic", lambda job: job.corpus in ("syntactic", "grounding") and rows_of(job)
    )
    fisher, paired = results.comparisons.query("corpus == 'grounding'").itertuples()
    x = -3 * np.log(0.008)  # the tail of chi-square with 6 degrees of freedom, by hand
    assert fisher.p_adjusted == pytest.approx(4 * np.exp(-x) * (1 + x + x**2 / 2))
    assert (paired.seeds, paired.effect) == (3, 0.5)
    assert np.isnan([paired.low, paired.high, paired.p_value, paired.p_adjusted]).all()
    assert paired.note.startswith("Too few seeds for a test, which takes 7.")  # 2/2⁷ < 0.05/3 < 2/2⁶
    assert (fisher.key, fisher.status) == ("and-or:chance", "significant")
    assert (paired.key, paired.status) == ("and-or:syntactic", "too-few-seeds")


@pytest.mark.parametrize(("ties", "p", "powerless"), [(2, 2 / 2**6, False), (3, np.nan, True)])
def test_a_test_that_holm_lets_reject_is_not_called_powerless(tmp_path, ties, p, powerless):
    def rows_of(job):
        tied = job.corpus == "truthfulness" and job.seed < ties
        return separated_on(*paper.PAPER_CORPORA * (job.corpus != "syntactic" and not tied))(job)

    results = made_up(tmp_path, "logic", rows_of, seeds=8)
    _, paired = results.comparisons.query("corpus == 'truthfulness'").itertuples()
    # It is the largest of three, which Holm's method leaves as it is.
    assert paired.p_adjusted == pytest.approx(p, nan_ok=True)
    assert ("Too many ties to test for a difference" in paired.note) == powerless == (paired.status == "tied")


@pytest.mark.parametrize(
    ("delay", "seeds", "opening"),
    [
        (200, 8, "Yes, it took longer."),
        (-200, 8, "No, it was learned sooner"),
        (0, 8, "Probably not: the two seem to take equally long"),
        (20, 8, "There is a gap, but probably too small to count"),
        (200, 5, "There are too few seeds"),
        (None, 8, "Training was too short"),
    ],
)
def test_attitude_answer(delay, seeds, opening, tmp_path):
    assert said(made_up(tmp_path, "attitude", delayed(delay), seeds=seeds)).startswith(opening)


@pytest.mark.parametrize(
    ("delay", "ruling"), [(0, "agrees."), (200, "disagrees on equal_balanced."), (None, "neither")]
)
def test_the_attitude_answer_says_whether_it_agrees_with_the_paper(delay, ruling, tmp_path):
    assert f"This run {ruling}" in said(made_up(tmp_path, "attitude", delayed(delay)))


def test_a_gap_reads_the_same_everywhere_and_leads_to_its_seeds(tmp_path):
    results = made_up(tmp_path, "attitude", delayed(200))
    # A straight climb to 1 at step 400 + 20 × seed is first evaluated above 0.99 at that very step.
    assert (
        "after 670.0 training steps on average, and the factive after 470.0. The gap is +200.0 steps"
        in said(results)
    )
    assert list(results.cited["Steps to criterion, factive: equal_balanced"]) == list(range(400, 560, 20))
    (tests,) = blocks_of_tests(results, "")
    assert tests.rows[1][2] == "+200.0" and "670 against 470" in results.comparisons["note"][0]


def test_the_memory_caveat_names_every_corpus_that_it_holds_for(tmp_path):
    def rows_of(job):
        model, memory = {"truthfulness": (0.56, 0.55), "informativity": (1, 1)}.get(job.corpus, (0.9, 0.6))
        pairs = [(None, "kind=operator", "accuracy", model), (None, "kind=operator", "template", memory)]
        return separated_on("grounding")(job) + pairs * (job.corpus != "syntactic")

    results = made_up(tmp_path, "logic", rows_of)
    assert "is enough for its score on informativity and truthfulness." in said(results)
    (tests,) = blocks_of_tests(results, "")
    described = [row for row in tests.rows if row[-1].startswith("Too few seeds for a test")]
    assert len(described) == 10 and {tuple(row[3:6]) for row in described} == {("–", "–", "–")}


def test_one_seed_of_many_corpora_and_models_cannot_tell(tmp_path):
    settings = {"seeds": 1, "training.model": ["medium-lstm", "medium-transformer"]}
    results = made_up(tmp_path, "logic", separated_on("grounding"), **settings)
    assert said(results).startswith("There are too few seeds to tell on grounding")
    assert "p =" not in said(results)


@pytest.mark.parametrize(
    ("delay", "seeds", "why"),
    [
        (200, 5, "too few seeds for a test, which takes 6"),
        (0, 8, "too many ties to test for a difference, which takes 6"),
    ],
)
def test_a_gap_that_could_never_be_significant_is_only_described(delay, seeds, why, tmp_path):
    a, b = ({"group": f"verb={verb}"} for verb in ("contrafactive", "factive"))
    contrast = {"name": "gap", "metric": "correct", "summary": "steps", "a": a, "b": b}
    results = made_up(tmp_path, "attitude", delayed(delay), seeds=seeds, contrast=[contrast])
    ((_, answer),) = contrast_answers(results)
    assert "could not be tested" in answer.verdict and f"{delay}.0 ({why}" in plain(answer.points["Result"])
    (table,), (own,) = contrast_blocks(results), steps(results)
    assert table.rows[1][5:7] == own.rows[1][4:6] == ["–", "–"]
    assert why in table.rows[1][7].lower() and why in own.text
    # Eight seeds that all tie still show equivalence, with p = 1/2⁸.
    assert own.rows[1][7] == ("1.000" if delay else "0.004")


def test_coarse_evaluation_and_uneven_shares_are_named(tmp_path):
    def rows_of(job):
        shares = {"verb=factive": 0.58, "verb=contrafactive": 0.21}
        points = [(step, verb, "correct", float(step > 0)) for verb in shares for step in (0, 350, 700)]
        return points + [(None, verb, "share", share) for verb, share in shares.items()]

    answer = said(made_up(tmp_path, "attitude", rows_of))
    assert answer.startswith("No gap was found, but evaluations were too far apart")
    assert "not equally frequent" in answer


@pytest.mark.parametrize("control_seeds", [0, 1, None], ids=["pending", "behind", "not planned"])
def test_no_yes_before_the_control_has_run(control_seeds, tmp_path):
    def rows_of(job):
        return (job.corpus != "syntactic" or job.seed < control_seeds) and separated_on("grounding")(job)

    names = {"corpus.names": "grounding"} if control_seeds is None else {}
    answer = said(made_up(tmp_path, "logic", rows_of, **names))
    assert answer.startswith("It is too early to say on grounding") and "Yes" not in answer


def test_a_question_is_one_family_over_models_and_swept_settings(tmp_path):
    settings = {"seeds": 8, "corpus.names": ["syntactic", "grounding"], "training.dropout": [0, 0.1]}
    settings["training.model"] = ["medium-lstm", "medium-transformer"]
    tests = made_up(tmp_path, "logic", separated_on("grounding"), **settings).comparisons
    against_control = tests[tests["question"] == "AND versus OR, minus syntactic"]
    assert list(against_control["p_adjusted"]) == [4 * 2 / 2**8] * 4
    assert against_control["family"].nunique() == 1


def test_scores_without_their_p_values_are_not_taken_for_missing_connectives(tmp_path):
    results = made_up(tmp_path, "logic", lambda job: [(None, "and-or", "accuracy", 1.0)])
    assert said(results).startswith("This was not tested, since the measurements lack")

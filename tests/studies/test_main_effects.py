"""`over` and `slope`, on measurements that are made up."""

import re

import numpy as np
import pytest
from scipy import stats
from tests.made_up_results import made_up

from formsense.studies import load_study, write_report
from formsense.studies.planning.plans import make_plans
from formsense.studies.report.contrasts.answers import contrast_answers
from formsense.trainers import TrainerError

pytestmark = pytest.mark.usefixtures("undrawn")

SIZES = [1000, 2000, 8000]
STEPS = [*range(0, 100, 10), *range(100, 3001, 100)]
MODELS = ["small-lstm", "medium-lstm"]
SWEEP = {
    "corpus.names": "syntactic",
    "corpus.train_size": SIZES,
    "training.model": MODELS,
    "training.dropout": [0.0, 0.1],
    "seeds": 10,
}
MAIN = {"a": {"dropout": 0.1}, "b": {"dropout": 0.0}, "over": ["model", "train_size"]}
TREND = {"slope": "train_size", "scale": "log", "a": {"dropout": 0.0}, "over": "model"}
# By seed, size, model and dropout. Dropout helps one model and harms the other.
SCORES = np.random.default_rng(0).normal(20, 0.1, (10, 3, 2, 2))
SCORES += np.array([[0, 3.5], [0, -2.5]]) - np.log2(SIZES)[:, None, None]


def named(*contrasts):
    return [{"name": f"c{at}", "metric": "perplexity"} | each for at, each in enumerate(contrasts)]


def place(job):
    size = SIZES.index(job.corpus_settings["train_size"])
    return job.seed, size, MODELS.index(job.model), int(job.training["dropout"] > 0)


def judged(out, *contrasts, missing=None):
    def rows_of(job):
        score = SCORES[place(job)]
        curve = [(step, "all", "perplexity", score + max(0, 10 - step / 10)) for step in STEPS]
        return [] if place(job) == missing else [(None, "all", "perplexity", score), *curve]

    return made_up(out, "logic", rows_of, contrast=named(*contrasts), **SWEEP).contrasts


def exact_p(values):
    return stats.permutation_test((values,), np.mean, permutation_type="samples").pvalue


def test_a_main_effect_is_one_test_of_each_seeds_mean_gap(tmp_path):
    steps = {"summary": "steps", "criterion": 17}
    final, area, sooner = judged(tmp_path, MAIN, MAIN | {"summary": "area"}, MAIN | steps)
    gaps = (SCORES[..., 1] - SCORES[..., 0]).mean((1, 2))
    for each in (final, area):
        assert each.test.effect == pytest.approx(gaps.mean())
        assert each.test.comparison.result.p_value == pytest.approx(exact_p(gaps))
    assert final.test.comparison.seeds == 10 and final.outcome == "higher"
    reached = np.clip(10 * np.ceil(SCORES - 7), 0, 100)
    assert sooner.test.effect == pytest.approx((reached[..., 1] - reached[..., 0]).mean())


def test_a_main_effects_figure_and_answer_show_gaps_that_go_opposite_ways(tmp_path):
    def rows_of(job):
        return [(None, "all", "perplexity", SCORES[place(job)])]

    ((_, answer),) = contrast_answers(made_up(tmp_path, "logic", rows_of, contrast=named(MAIN), **SWEEP))
    gaps = (SCORES[..., 1] - SCORES[..., 0]).mean(1)
    drawn = answer.plot.data.pivot(index="seed", columns="setting", values="gap")
    assert drawn[MODELS].to_numpy() == pytest.approx(gaps)
    assert drawn["on average"].to_numpy() == pytest.approx(gaps.mean(1))
    assert re.match(
        r"The gap is \+3\.\d+ with small-lstm but −2\.\d+ with medium-lstm", answer.points["Opposite ways"]
    )
    assert "lower, which is better, on dropout=0.0" in answer.verdict


def test_a_seed_with_a_missing_run_is_left_out_whole(tmp_path):
    main, trend = judged(tmp_path, MAIN, TREND, missing=(3, 0, 1, 0))
    gaps = np.delete((SCORES[..., 1] - SCORES[..., 0]).mean((1, 2)), 3)
    assert main.test.effect == pytest.approx(gaps.mean())
    assert [(each.test.comparison.seeds, each.incomplete) for each in (main, trend)] == [(9, 1), (9, 1)]


def test_a_slope_is_each_seeds_least_squares_line(tmp_path):
    by_doubling, of_area = judged(tmp_path, TREND, TREND | {"summary": "area"})
    slopes = np.polyfit(np.log2(SIZES), SCORES[..., 0].mean(2).T, 1)[0]
    assert list(by_doubling.values[0].values()) == pytest.approx(slopes)
    assert by_doubling.test.comparison.result.p_value == pytest.approx(exact_p(slopes))
    assert of_area.test.effect == pytest.approx(slopes.mean())


@pytest.mark.parametrize("apart", [10, 0.01])
def test_a_slope_along_a_number_of_each_language_needs_languages_that_differ_in_it(tmp_path, apart):
    names = ["syntactic", "grounding", "truthfulness"]

    def rows_of(job):
        index = names.index(job.corpus)
        score = SCORES[job.seed, index, 0, 0] + job.corpus_settings["train_size"]
        return [(None, "all", "perplexity", score), (None, "corpus", "tokens", apart * index + job.seed % 2)]

    sweep = {"corpus.names": names, "corpus.train_size": SIZES[:2], "training.model": MODELS[0], "seeds": 10}
    found = made_up(tmp_path, "logic", rows_of, contrast=named({"slope": "tokens"}), **sweep).contrasts
    assert [each.match.rest for each in found] == ["train_size=1000", "train_size=2000"]
    if apart < 1:
        assert "no more than samples of one language do" in found[0].problem
    else:
        assert found[0].test.effect == pytest.approx(np.polyfit([0, 10, 20], SCORES[..., 0, 0].mean(0), 1)[0])


def test_the_report_and_the_tables(tmp_path):
    judged(tmp_path, MAIN, TREND, missing=(3, 0, 1, 1))
    (said,) = write_report(tmp_path).values()
    assert "it is averaged over model and train_size (6 conditions)" in said
    assert "Left out, for lack of one of its runs: 1 seed." in said
    assert "A trend. “perplexity” falls as train_size grows." in said and "for each doubling of" in said
    main, trend = load_study(tmp_path).comparisons.iloc[:2].to_dict("records")
    assert (main["model"], len(main["folders"]), trend["training.dropout"]) == ("", 119, 0)


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        (MAIN | {"over": "layers"}, "layers is not swept .* average over model, corpus.train_size"),
        (MAIN | {"over": "dropout"}, "which the contrast selects by"),
        (MAIN | {"summary": "curve"}, "one number for each run"),
        (MAIN | {"scale": "log"}, "only to a slope"),
        ({"a": {"dropout": 0.1}}, "b is missing"),
        (TREND | {"b": 0}, "a slope has no side b"),
        ({"slope": "model"}, "no number that varies .* corpus.train_size, training.dropout"),
        ({"slope": "tokens", "a": {"train_size": 1000}}, "at least two corpora"),
    ],
)
def test_a_contrast_that_cannot_be_made_is_refused(contrast, message):
    with pytest.raises(TrainerError, match=message):
        make_plans(["logic"], None, SWEEP | {"contrast": named(contrast)})

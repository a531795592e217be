"""The report's answers, on measurements made up so that the right answer is known."""

import shutil

import numpy as np
import pandas as pd
import pytest

from formsense.logic_corpora import LogicConfig, parse, satisfiable
from formsense.probing import paper_style, plot_curves
from formsense.studies import Run, write_report
from formsense.studies.attitude import findings as attitude_findings
from formsense.studies.attitude.study import STUDY as attitude
from formsense.studies.folder import add_plans, result_path
from formsense.studies.logic import findings, paper
from formsense.studies.logic.instruments.layers import satisfiability_items
from formsense.studies.logic.study import STUDY as logic
from formsense.studies.planning import make_plans
from formsense.studies.report.blocks import tests_blocks as blocks_of_tests
from formsense.studies.report.panels import plots
from formsense.studies.report.sections import in_words
from formsense.studies.report.strips import strips
from formsense.studies.tables import write_tables
from formsense.trainers.files import read_json, read_table, write_json


def made_up(out, kind, rows_of, **overrides):
    (plan,) = make_plans([kind], None, overrides)
    add_plans(out, [plan])
    for job in plan.jobs:
        if rows := rows_of(job):
            write_json(result_path(out, job), {"run": {}, "measurements": [[*row, ""] for row in rows]})
    return write_tables(out, [plan])[0]


def said(study, results):
    return in_words(study.answer(results))


def delayed(delay):
    def rows_of(job):
        learned = 400 + 20 * job.seed if delay is not None else 5000
        return [
            (step, f"verb={verb}", "correct", min(1.0, step / at))
            for verb, at in (("factive", learned), ("contrafactive", learned + (delay or 0)))
            for step in range(0, 1000, 20)
        ]

    return rows_of


def separated_on(*corpora):
    def rows_of(job):
        accuracy, p = (1.0, 0.008) if job.corpus in corpora else (0.5, 0.5)
        probes = "and-or", "three-way", "and-not", "or-not"
        return [(None, "and-or", "p_value", p), *((None, probe, "accuracy", accuracy) for probe in probes)]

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
    assert said(logic, made_up(tmp_path, "logic", separated_on(*corpora), shared_corpus=shared)).startswith(
        opening
    )


def test_tests_are_over_seeds_and_missing_ones_still_count_in_the_correction(tmp_path):
    rows_of = separated_on("grounding")
    results = made_up(
        tmp_path, "logic", lambda job: job.corpus in ("syntactic", "grounding") and rows_of(job)
    )
    fisher, paired = results.comparisons.query("corpus == 'grounding'").itertuples()
    x = -3 * np.log(0.008)  # the tail of chi-square with 6 degrees of freedom, by hand
    assert fisher.p_adjusted == pytest.approx(4 * np.exp(-x) * (1 + x + x**2 / 2))
    assert (paired.seeds, paired.effect, paired.p_value, paired.p_adjusted) == (3, 0.5, 0.25, 0.75)
    assert (fisher.key, fisher.status) == ("and-or:chance", "significant")
    assert (paired.key, paired.status) == ("and-or:syntactic", "too-few-seeds")


@pytest.mark.parametrize(("ties", "p", "powerless"), [(2, 2 / 2**6, False), (3, 2 / 2**5, True)])
def test_a_test_that_holm_lets_reject_is_not_called_powerless(tmp_path, ties, p, powerless):
    def rows_of(job):
        tied = job.corpus == "truthfulness" and job.seed < ties
        return separated_on(*paper.PAPER_CORPORA * (job.corpus != "syntactic" and not tied))(job)

    results = made_up(tmp_path, "logic", rows_of, seeds=8)
    _, paired = results.comparisons.query("corpus == 'truthfulness'").itertuples()
    assert paired.p_adjusted == pytest.approx(p)  # the largest of three, which Holm's method leaves as it is
    assert ("ever to reject" in paired.note) == powerless == (paired.status == "tied")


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


@pytest.mark.parametrize(
    ("delay", "seeds", "opening"),
    [
        (200, 8, "Yes, it took longer."),
        (-200, 8, "No, it was learned sooner"),
        (0, 8, "No, the two took equally long"),
        (20, 8, "There is a gap, but too small to count"),
        (200, 5, "There are too few seeds"),
        (None, 8, "Training was too short"),
    ],
)
def test_attitude_answer(delay, seeds, opening, tmp_path):
    assert said(attitude, made_up(tmp_path, "attitude", delayed(delay), seeds=seeds)).startswith(opening)


@pytest.mark.parametrize(
    ("delay", "ruling"), [(0, "agrees."), (200, "disagrees on equal_balanced."), (None, "neither")]
)
def test_the_attitude_answer_says_whether_it_agrees_with_the_paper(delay, ruling, tmp_path):
    assert f"This run {ruling}" in said(attitude, made_up(tmp_path, "attitude", delayed(delay)))


def test_a_gap_reads_the_same_everywhere_and_leads_to_its_seeds(tmp_path):
    results = made_up(tmp_path, "attitude", delayed(200))
    # A straight climb to 1 at step 400 + 20 × seed is first evaluated above 0.99 at that very step.
    assert (
        "after 670.0 training steps on average, and the factive after 470.0. The gap is +200.0 steps"
        in said(attitude, results)
    )
    assert list(results.cited["Steps to criterion, factive: equal_balanced"]) == list(range(400, 560, 20))
    (tests,) = blocks_of_tests(results, "")
    assert tests.rows[1][2] == "+200.0" and "670.0 against 470.0" in results.comparisons["note"][0]


def test_the_memory_caveat_names_every_corpus_that_it_holds_for(tmp_path):
    def rows_of(job):
        model, memory = {"truthfulness": (0.56, 0.55), "informativity": (1, 1)}.get(job.corpus, (0.9, 0.6))
        pairs = [(None, "kind=operator", "accuracy", model), (None, "kind=operator", "template", memory)]
        return separated_on("grounding")(job) + pairs * (job.corpus != "syntactic")

    results = made_up(tmp_path, "logic", rows_of)
    assert "is enough for its score on informativity and truthfulness." in said(logic, results)
    (tests,) = blocks_of_tests(results, "")
    assert len(tests.rows) == 5 and "another 10 tests could not be significant" in tests.text


def test_one_seed_of_many_corpora_and_models_cannot_tell(tmp_path):
    settings = {"seeds": 1, "training.model": ["medium-lstm", "medium-transformer"]}
    results = made_up(tmp_path, "logic", separated_on("grounding"), **settings)
    assert said(logic, results).startswith("There are too few seeds to tell on grounding")


def test_an_lstm_that_gets_worse_does_not_bear_out_a_gain_for_transformers(tmp_path):
    def rows_of(job):
        return separated_on("syntactic" if job.model == "medium-lstm" else "")(job)

    settings = {"seeds": 8, "training.model": ["medium-lstm", "medium-transformer"]}
    assert findings.block(made_up(tmp_path, "logic", rows_of, **settings)).rows[3][1] == "Undecided"


def test_coarse_evaluation_and_uneven_shares_are_named(tmp_path):
    def rows_of(job):
        shares = {"verb=factive": 0.58, "verb=contrafactive": 0.21}
        points = [(step, verb, "correct", float(step > 0)) for verb in shares for step in (0, 350, 700)]
        return points + [(None, verb, "share", share) for verb, share in shares.items()]

    answer = said(attitude, made_up(tmp_path, "attitude", rows_of))
    assert answer.startswith("No gap was found, but evaluations were too far apart")
    assert "not equally frequent" in answer


def departures(kind, preset=None, **overrides):
    (plan,) = make_plans([kind], preset, overrides)
    block, _ = (logic if kind == "logic" else attitude).paper.differences(plan)
    return {key if key != "–" else words: values for words, *values, key in block.rows}


def test_the_paper_column_holds_the_papers_own_settings():
    quick = departures("logic")
    assert quick["layers"] == ["2", "4"] and quick["train_size"] == ["50,000", "100,000"]
    assert quick["max_tokens"] == ["500", "30 (authors’ code)"]
    assert {quick[key][1] for key in ("pairs", "permutations", "test_size", "recipe")} == {"our addition"}
    assert departures("attitude")["embedding"] == ["64", "searched, 48 to 480"]


@pytest.mark.parametrize("study", [logic, attitude], ids=["logic", "attitude"])
def test_settings_are_described_in_words(study):
    own = {"logic": {"corpus.hold_out_depth": 4}, "attitude": {"corpus.task": "comprehension"}}[study.name]
    (plan,) = make_plans(
        [study.name], None, own | {"training.eval_rows": False, "training.attention_gain": 2}
    )
    rows = study.paper.differences(plan)[0].rows
    assert len(rows) > 15 and all(row[0][0].isupper() and "_" not in row[0] for row in rows)
    assert "none" not in {row[1] for row in rows}


def test_a_sweep_of_ours_does_not_change_what_the_paper_did():
    swept = departures("logic", **{"training.learning_rate": [1e-3, 3e-3]})
    assert swept["learning_rate"] == ["0.001; 0.003", "5e-05"] and swept["train_size"][1] == "100,000"


@pytest.mark.parametrize(
    ("kind", "preset", "departs"),
    [
        ("logic", "paper", {"max_tokens"}),
        ("logic", "paper-size", {"max_tokens"}),
        ("attitude", "paper", set()),
    ],
)
def test_the_paper_presets_depart_only_where_the_docs_say(kind, preset, departs):
    rows = departures(kind, preset)
    assert {
        key for key, (_, theirs) in rows.items() if theirs not in ("our addition", "not stated")
    } == departs


@pytest.mark.parametrize("control_seeds", [0, 1, None], ids=["pending", "behind", "not planned"])
def test_no_yes_before_the_control_has_run(control_seeds, tmp_path):
    def rows_of(job):
        return (job.corpus != "syntactic" or job.seed < control_seeds) and separated_on("grounding")(job)

    names = {"corpus.names": "grounding"} if control_seeds is None else {}
    answer = said(logic, made_up(tmp_path, "logic", rows_of, **names))
    assert answer.startswith("It is too early to say on grounding") and "Yes" not in answer


def test_a_question_is_one_family_over_models_and_swept_settings(tmp_path):
    settings = {"seeds": 8, "corpus.names": ["syntactic", "grounding"], "training.dropout": [0, 0.1]}
    settings["training.model"] = ["medium-lstm", "medium-transformer"]
    tests = made_up(tmp_path, "logic", separated_on("grounding"), **settings).comparisons
    against_control = tests[tests["question"] == "AND versus OR, minus syntactic"]
    assert list(against_control["p_adjusted"]) == [4 * 2 / 2**8] * 4
    assert against_control["family"].nunique() == 1


def test_the_report_needs_only_the_tables_and_keeps_text_as_text(unbroken, tmp_path):
    for name in ("study.json", "runs.csv", "measurements.csv", "comparisons.csv"):
        shutil.copy(unbroken / name, tmp_path)
    assert list(write_report(tmp_path)) == ["=1+1 <b>&1"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page == (unbroken / "report.html").read_text("utf-8")
    assert "=1+1 &lt;b&gt;&amp;1" in page and "<b>" not in page
    assert page.count("<img ") == page.count('src="data:') == len(list(tmp_path.glob("figures/*.pdf"))) == 9
    assert (tmp_path / "runs.csv").read_text().splitlines()[1].startswith("'=1+1")
    assert all(
        row["averaged_over"] for row in read_table(tmp_path / "measurements.csv") if row["metric"][:2] != "pc"
    )


def test_the_satisfiability_set_is_balanced_within_each_size(study_file, unbroken):
    job = make_plans([study_file], None, {})[0].jobs[0]
    corpus = unbroken / "corpora" / job.corpus_folder / job.corpus
    run = Run(unbroken / "runs" / job.run, corpus, job.seed, None, LogicConfig(**job.corpus_settings))
    sentences, _, arguments = satisfiability_items(run, 60)
    formulas = list(map(parse, sentences))
    assert list(map(satisfiable, formulas)) == arguments["labels"]
    assert len(set(formulas)) == len(formulas) > 40
    sizes = [sorted(f.size for f in formulas if satisfiable(f) == label) for label in (True, False)]
    assert sizes[0] == sizes[1]


def test_old_figures_go_and_runs_that_learned_nothing_are_named(study_file, unbroken, tmp_path):
    out = shutil.copytree(unbroken, tmp_path / "study")
    (out / "figures/mine.pdf").touch()
    (plan,) = make_plans([study_file], None, {"corpus.names": "grounding", "seeds": 1})
    add_plans(out, [plan])
    result = read_json(result_path(out, plan.jobs[0]))
    result["run"]["best_step"] = 0
    result["measurements"] = [row for row in result["measurements"] if "/" not in row[1]]
    write_json(result_path(out, plan.jobs[0]), result)
    assert "Caution: Some runs learned nothing." in write_report(out)[plan.settings.name]
    assert not any(out.glob("figures/*by-layer*"))
    assert (out / "figures/mine.pdf").exists()


@pytest.mark.parametrize(
    "label", ["x", "W" * 90, "depth=very_deep, a_long_name=" + "m" * 30 + " $x$ and more " * 9]
)
@pytest.mark.parametrize("count", [1, 3])
def test_no_label_leaves_its_figure(label, count):
    rows = pd.DataFrame({"group": label, "seed": 0, "step": [0, 100_000], "value": [0.25, 1500.0]})
    with paper_style():
        figures = [
            strips([(label, {label: [1, 2], "b": [3]})] * count, label, baselines=["b"]),
            plots([(label, rows)] * count, lambda ax, own: plot_curves(own, run="seed", ax=ax))[0].figure,
        ]
        for figure in figures:
            figure.draw_without_rendering()
            titles = [ax._left_title for ax in figure.axes] + [ax.xaxis.label for ax in figure.axes]
            for part in (
                figure.get_tightbbox().transformed(figure.dpi_scale_trans),
                *(t.get_window_extent() for t in titles if t.get_text()),
            ):
                assert figure.bbox.padded(1).contains(*part.min) and figure.bbox.padded(1).contains(*part.max)

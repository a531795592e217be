"""The report's page and figures."""

import shutil

import pandas as pd
import pytest

from formsense.probing import paper_style, plot_curves
from formsense.studies import write_report
from formsense.studies.folder.outcomes import result_path
from formsense.studies.folder.study_json import add_plans
from formsense.studies.planning.plans import make_plans
from formsense.studies.report.panels import plots
from formsense.studies.report.strips import strips
from formsense.trainers.files import read_json, read_table, write_json


def test_the_report_needs_only_the_tables_and_keeps_text_as_text(unbroken, tmp_path):
    for name in ("study.json", "runs.csv", "measurements.csv", "comparisons.csv"):
        shutil.copy(unbroken / name, tmp_path)
    assert list(write_report(tmp_path)) == ["=1+1 <b>&1"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page == (unbroken / "report.html").read_text("utf-8")
    assert "=1+1 &lt;b&gt;&amp;1" in page and "<b>" not in page
    assert page.count("<img ") == page.count('src="data:') == len(list(tmp_path.glob("figures/*.pdf"))) == 10
    assert (tmp_path / "runs.csv").read_text().splitlines()[1].startswith("'=1+1")
    assert all(
        row["averaged_over"] for row in read_table(tmp_path / "measurements.csv") if row["metric"][:2] != "pc"
    )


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

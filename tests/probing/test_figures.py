import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

from formsense.probing import (
    ProbingError,
    cluster_test,
    linear_probes,
    paper_style,
    plot_curves,
    plot_layers,
    plot_pca,
    plot_probe_accuracy,
    save_figure,
)

AWKWARD = r"_$\nonsense$ <b>&1"  # fails to draw if read as mathematics; hidden from a legend by default


def legend(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_box_plots_show_every_seed_the_control_and_chance():
    table = pd.DataFrame(
        {
            "corpus": AWKWARD,
            "model": ["lstm"] * 3 + [AWKWARD],
            "accuracy": [0.6, 0.7, 1, 0.9],
            "untrained": 0.4,
        }
    )
    figure = plot_probe_accuracy(table, chance=0.5, title=AWKWARD)
    assert legend(figure) == ["lstm", AWKWARD, "untrained", "chance"]
    heights = [y for points in figure.axes[0].collections for _, y in points.get_offsets()]
    assert sorted(heights) == [0.4] * 4 + [0.6, 0.7, 0.9, 1]
    assert list(figure.axes[0].lines[-1].get_ydata()) == [0.5, 0.5]
    with pytest.raises(ProbingError, match="different chance levels"):
        plot_probe_accuracy(table.assign(chance=[0.5, 0.5, 1 / 3, 1 / 3]))
    with pytest.raises(ProbingError, match="no column 'score'"):
        plot_probe_accuracy(table, value="score")


def test_names_in_a_crowded_pca_do_not_overlap():
    vectors = np.repeat(np.eye(3), 5, axis=0) + np.random.default_rng(0).normal(0, 0.02, (15, 3))
    figure = plot_pca(vectors, np.repeat(["and", "or", AWKWARD], 5), tokens=[f"$&{i}$" for i in range(15)])
    assert legend(figure) == ["and", "or", AWKWARD]
    boxes = [Text.get_window_extent(text) for text in figure.axes[0].texts if text.get_text()]
    assert len(boxes) == 15
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_the_band_is_a_t_interval_and_ends_with_the_shortest_run():
    a, b = np.random.default_rng(0).normal(size=(2, 8, 12))
    a[:, 2:5] += 5
    ragged = [row[: 8 + i] for i, row in enumerate(a)]
    ax = Figure().subfigures(1, 2)[0].add_subplot()
    figure = plot_curves({AWKWARD: ragged, "b": b}, clusters=cluster_test(ragged, b), ax=ax)
    assert isinstance(figure, Figure) and figure.axes == [ax]
    assert legend(figure)[0] == f"{AWKWARD} (n = 8)"
    assert ax.lines[0].get_ydata() == pytest.approx(a[:, :8].mean(axis=0))
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert x.max() == 7
    assert (y[x == 3].min(), y[x == 3].max()) == pytest.approx(
        tuple(stats.ttest_1samp(a[:, 3], 0).confidence_interval())
    )
    (shade,) = ax.patches
    left, right = shade.get_window_extent().transformed(ax.transData.inverted()).intervalx
    assert left < 2 and right > 4


def test_layers_are_averaged_over_seeds_and_files_are_reproducible(tmp_path):
    labels, states = np.arange(40) % 2, np.random.default_rng(0).normal(size=(3, 2, 40, 2))
    seeds = [linear_probes(s, labels, groups=range(40), untrained=states[2], folds=2) for s in states[:2]]
    figure = plot_layers(seeds)
    assert legend(figure) == ["trained", "untrained", "control task", "chance"]
    expected = np.mean([[layer.accuracy for layer in seed.layers] for seed in seeds], axis=0)
    assert list(figure.axes[0].lines[0].get_ydata()) == pytest.approx(expected)
    for name in ("a.pdf", "b.pdf", "a.svg", "b.svg"):
        save_figure(plot_layers(seeds[0], measure="compression"), tmp_path / name)
    for kind in ("pdf", "svg"):
        assert (tmp_path / f"a.{kind}").read_bytes() == (tmp_path / f"b.{kind}").read_bytes()
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()


def every_figure():
    rng, names = np.random.default_rng(0), ["syntactic", "truthfulness", "informativity", "a long corpus"]
    labels, states = np.arange(40) % 2, rng.normal(size=(2, 2, 40, 2))
    figures = [
        plot_curves({name * 3: rng.random((4, 9)) for name in names}, criterion=0.9, title="Title"),
        plot_layers(linear_probes(states[0], labels, groups=range(40), untrained=states[1], folds=2)),
        plot_pca(rng.normal(size=(4, 3)), ["a", "a", "b", "b"], tokens=names),
        plot_probe_accuracy(pd.DataFrame({"corpus": names * 2, "accuracy": rng.random(8)}), chance=0.5),
    ]
    for figure in figures:
        figure.draw_without_rendering()
    return figures


def sizes(figure):
    return {text.get_fontsize() for text in figure.findobj(Text) if text.get_text()}


def test_figures_fit_a_papers_column_with_text_of_seven_points():
    with paper_style():
        for figure in every_figure():
            drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
            assert figure.get_figwidth() * 2.54 < 7.7 and sizes(figure) == {7, 8}
            legend, ax = figure.axes[0].get_legend().get_window_extent(), figure.axes[0]
            assert page.contains(*drawn.min) and page.contains(*drawn.max)
            assert legend.x0 >= 0 and legend.x1 <= figure.bbox.x1 and legend.y1 <= ax.xaxis.get_tightbbox().y0


def test_the_callers_settings_are_respected():
    with rc_context({"font.size": 13, "axes.titlesize": 15, "figure.figsize": (9, 5)}), paper_style():
        figures = every_figure()
    assert [sizes(figure) for figure in figures] == [{13, 15}, {13}, {13}, {13}]
    assert {tuple(figure.get_size_inches()) for figure in figures} == {(9, 5)}

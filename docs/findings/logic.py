"""The tables and figures behind the findings on AND and OR."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats
from tables import HERE, RUN, by_run, write

from formsense.probing import paired_test, plot_curves, plot_probe_accuracy, save_figure

PREFIXES = {"logic": "laptop", "full-size": "full-size"}  # by the study's name
MODELS = {"medium-transformer": "Transformer", "medium-lstm": "LSTM"}
PANELS = {"and-or": "AND versus OR, exemplar probe", "kind=operator": "Minimal pairs right"}


def logic_runs(rows: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "and_or": ("and-or", "accuracy"),
        "and_or_untrained": ("and-or", "untrained"),
        "and_or_p": ("and-or", "p_value"),
        "three_way": ("three-way", "accuracy"),
        "and_not": ("and-not", "accuracy"),
        "or_not": ("or-not", "accuracy"),
        **{f"pairs_{m}": ("kind=operator", m) for m in ("accuracy", "untrained", "ngram", "template")},
        "truth_value_pairs": ("kind=truth-value", "accuracy"),
        "true_samples": ("samples", "true"),
        "test_perplexity": ("test", "perplexity"),
        "ngram_perplexity": ("audit", "ngram_test_perplexity"),
        "generator_perplexity": ("audit", "generator_test_perplexity"),
        "swap_breaks": ("audit", "swap_breaks"),
    }
    return by_run(rows, columns).reset_index()


def logic_means(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds, with 95% intervals by Student's t."""
    tidy = runs.melt(RUN, var_name="measure").dropna(subset="value")
    table = tidy.groupby([*RUN[:-1], "measure"], sort=False)["value"].agg(["count", "mean", "sem"])
    reach = stats.t.isf(0.025, table["count"] - 1) * table.pop("sem")
    return table.assign(low=table["mean"] - reach, high=table["mean"] + reach).reset_index()


def logic_contrasts(runs: pd.DataFrame) -> pd.DataFrame:
    """The paper's claims that a report has no test for: `grounding` is best, and `truthfulness` helps
    Transformers more than LSTMs.

    The intervals, and the p-values after Bonferroni, hold over the five contrasts of each probe.
    """
    found = []
    for probe in ("and_or", "three_way"):
        scores = runs.pivot_table(probe, "seed", ["model", "corpus"])
        sides = {
            f"{name}: grounding minus {other}": (scores[model, "grounding"], scores[model, other])
            for model, name in MODELS.items()
            for other in ("informativity", "truthfulness")
        }
        sides["gain from truthfulness: Transformer minus LSTM"] = tuple(
            scores[model, "truthfulness"] - scores[model, "syntactic"] for model in MODELS
        )
        for name, (a, b) in sides.items():
            test = paired_test(a, b, comparisons=len(sides))
            adjusted = min(1, len(sides) * test.p_value)
            found.append([name, probe, len(a), test.effect, *test.interval, test.p_value, adjusted])
    columns = ["contrast", "measure", "seeds", "effect", "low", "high", "p_value", "p_adjusted"]
    return pd.DataFrame(found, columns=columns)


def _two_panels() -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(9.2, 3.0), layout="constrained")
    return figure, dict(zip(PANELS, figure.subplots(ncols=2), strict=True))


def by_corpus(rows: pd.DataFrame) -> Figure:
    figure, axes = _two_panels()
    for group, ax in axes.items():
        own = rows[(rows["group"] == group) & rows["step"].isna()]
        table = own.pivot_table("value", RUN, "metric", sort=False).reset_index()
        plot_probe_accuracy(table.replace({"model": MODELS}), chance=0.5, ylabel=PANELS[group], ax=ax)
        legend = ax.get_legend()
        entries = {text.get_text(): h for text, h in zip(legend.texts, legend.legend_handles, strict=True)}
        legend.remove()
        if "template" in table:
            means = table.groupby("corpus", sort=False)["template"].mean()
            places = np.arange(len(means))
            entries["template memory"] = ax.hlines(means, places - 0.45, places + 0.45, color="black", lw=1)
        ax.set(xlabel="", ylim=(0.25, 1.04))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    return figure


def over_training(curves: pd.DataFrame) -> Figure:
    curves = curves.assign(cell=curves["corpus"] + ", " + curves["variant"].str.removeprefix("recipe="))
    figure, axes = _two_panels()
    for group, ax in axes.items():
        own = curves.rename(columns={group: "value"}).dropna(subset="value")
        plot_curves(own, run="seed", group="cell", ylabel=PANELS[group], legend=False, ax=ax)
        ax.axhline(0.5, color="grey", ls=":", lw=1)
        ax.set_ylim(0.25, 1.04)
    cells = curves["cell"].unique()
    lines = axes["and-or"].lines[: len(cells)]
    figure.legend(lines, cells, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def summarise(rows: pd.DataFrame, tests: pd.DataFrame) -> None:
    for study, own in rows.groupby("study"):
        prefix = PREFIXES[study]
        tracked = own[own["metric"] == "snapshot_accuracy"]
        curves = tracked.pivot_table("value", [*RUN, "step"], "group", sort=False).reset_index()
        write(runs := logic_runs(own), f"{prefix}-runs")
        write(logic_means(runs), f"{prefix}-means")
        write(tests[tests["study"] == study], f"{prefix}-tests")
        write(curves, f"{prefix}-curves")
        if prefix == "laptop":
            write(logic_contrasts(runs), f"{prefix}-contrasts")
        save_figure(by_corpus(own) if prefix == "laptop" else over_training(curves), HERE / f"{prefix}.svg")

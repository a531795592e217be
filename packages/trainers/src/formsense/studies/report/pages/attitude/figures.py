"""The attitude study's figures of correctness during training."""

from collections.abc import Iterator, Sequence

import pandas as pd
from matplotlib.figure import Figure

from formsense.studies.builtin.attitude.languages import LABELS, by_task, configs, is_symmetric
from formsense.studies.records.display import Block, Plot
from formsense.studies.records.results import Results
from formsense.studies.report.curves import curve_plots
from formsense.studies.report.panels import COLUMN, cell_panels, tidy, wrapped
from formsense.studies.report.text import sentences

from .tables import steps

_SPELLINGS = {
    "polarity": "Under the spelling “polarity”, the world contradicts a clause by saying that it fails.",
    "substitution": "Under the spelling “substitution”, the world contradicts a clause by changing one of "
    "its words.",
}


_MIRRORS = {
    "polarity": "The factive and the contrafactive are then mirror images: with equal shares, neither can "
    "be harder.",
    "substitution": "A contrafactive then needs the world to differ from its clause, and a factive needs "
    "them to be the same, so the spelling alone can make a gap.",
}


def learning(results: Results) -> Iterator[Block]:
    yield from steps(results)
    for task, own in by_task(results).items():
        yield from _production(own) if task == "production" else _comprehension(own)


def _production(results: Results) -> Iterator[Block]:
    languages = [config for cell, config in configs(results.plan).items() if cell in results.cells]
    verbs = list(dict.fromkeys(verb for config in languages for verb in config.meanings))
    mirror = (
        "The task treats the factive and the contrafactive as mirror images, so with equal shares only the "
        "spelling of the input can part them. The setting value_tokens = “distinct” removes that too."
    )
    yield by_group(
        results,
        "Learning curves by verb",
        "The share of validation rows for which the model writes a right ascription. A row counts toward "
        f"every verb that it allows. {mirror if all(map(is_symmetric, languages)) else ''}",
        [f"verb={verb}" for verb in verbs],
    )
    yield by_group(
        results,
        "Matching and non-matching clauses",
        "A matching clause states the belief. Any other is non-matching, as a guess nearly always is.",
        ["clause=matching", "clause=non-matching"],
        folded=True,
    )
    yield by_condition(
        results,
        "Production by kind of row",
        "The letters give the belief’s relation to the world (compatible, incompatible, unknown), then "
        "the value that the ascription must have (true, false, presupposition failure), then that of "
        "its clause (true, false, unknown).",
    )
    if (results.measurements["metric"] == "picked").any():
        yield by_group(
            results,
            "Verb preference over training",
            "Which verb the model picks where more than one is right.",
            [f"attitude={verb}" for verb in verbs],
            metric="picked",
            folded=True,
        )


def _comprehension(results: Results) -> Iterator[Block]:
    languages = [config for cell, config in configs(results.plan).items() if cell in results.cells]
    verbs = dict.fromkeys(f"verb={verb}" for config in languages for verb in config.meanings)
    spellings = " ".join(
        _SPELLINGS[spelling] + (f" {_MIRRORS[spelling]}" if all(map(is_symmetric, languages)) else "")
        for spelling in dict.fromkeys(config.spelling for config in languages)
    )
    text = f"The share of validation rows that the model gets right. {spellings}"
    yield by_group(results, "Comprehension by verb", text, list(verbs), baseline="verb_only_baseline")
    yield by_group(
        results,
        "Comprehension by label",
        "The same rows, by the right answer. Telling a failure takes the verb and the world; telling true "
        "from false takes a comparison of the clause with the belief.",
        [f"label={label}" for label in LABELS],
        folded=True,
    )
    yield by_condition(
        results,
        "Comprehension by kind of row",
        "After the verb, M or N says whether the clause matches the belief, and T, F or U whether the "
        "world agrees with the clause, contradicts it or is silent.",
    )


def choice(results: Results) -> Iterator[Block]:
    own = by_task(results).get("production")
    if own and (own.measurements["metric"] == "verb_correct").any():
        languages = configs(results.plan)
        yield by_group(
            own,
            "Choosing the verb",
            "The share of validation rows for which the model chooses a right verb, whatever clause it goes "
            "on to write.",
            list(dict.fromkeys(f"verb={verb}" for cell in own.cells for verb in languages[cell].meanings)),
            metric="verb_correct",
            folded=True,
        )


def by_group(
    results: Results,
    title: str,
    text: str,
    groups: Sequence[str],
    *,
    metric: str = "correct",
    baseline: str = "",
    folded: bool = False,
) -> Block:
    lines = {group: group.partition("=")[2] for group in groups}
    levels = {"the verb alone": ("all", baseline)} if baseline else {}
    drawn, note = curve_plots(results, metric, lines, f"Share {metric.rpartition('_')[2]}", levels, folded)
    return Block(title, sentences(text.strip(), note), drawn, folded=folded)


def by_condition(results: Results, title: str, text: str) -> Block:
    """A map for each dataset: kinds of row down, and training across."""
    rows = results.measurements
    panels, note = cell_panels(
        results, rows[rows["group"].str.startswith("condition=") & (rows["metric"] == "correct")], sample=2
    )
    text = sentences(
        text, f"The colour is the share of validation rows correct, as a mean over {results.seeds}.", note
    )
    return Block(title, text, [_map(name, own) for name, own in panels], folded=True)


def _map(name: str, rows: pd.DataFrame) -> Plot:
    means = rows.groupby(["group", "step"], sort=False)["value"].mean().reset_index()
    table = means.pivot_table("value", "group", "step").reindex(means["group"].unique())
    figure = Figure((COLUMN, 1.0 + 0.125 * len(table)), layout="constrained")
    ax = figure.add_subplot()
    mesh = ax.pcolormesh(
        table.columns, range(len(table)), table, cmap="Blues", vmin=0, vmax=1, rasterized=True
    )
    ax.set_yticks(
        range(len(table)), [wrapped(group.partition("=")[2], 1.2) for group in table.index], parse_math=False
    )
    ax.set(xlabel="Training step", ylim=(len(table) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=4)
    figure.suptitle(wrapped(name, 2.8, "font.size"), parse_math=False, fontsize="medium")
    figure.colorbar(mesh, label="Share correct", aspect=30)
    return Plot(figure, tidy(means))

"""The command `formsense-probe`."""

import io
import json
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .errors import ProbingError

if TYPE_CHECKING:  # each command imports what it needs, so that --help answers at once
    from .results import Result

app = typer.Typer(
    help="Probe embeddings, and compare learning curves across seeds.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _whole(typed: object) -> int:
    """A flag's value. Left alone, typer reads 100.000 as 100."""
    if not (digits := re.fullmatch(r"\s*([-+]?[0-9]+(?:_[0-9]+)*)(\.00?)?\s*", str(typed))):
        raise typer.BadParameter(f"write a whole number in plain digits, such as 20000, not {typed}")
    return int(digits[1])


Json = Annotated[bool, Option("--json", help="Print the full result as JSON.")]
Seed = Annotated[int, Option(parser=_whole, metavar="N", help="Seed for the random permutations.")]


@app.command()
def embeddings(
    source: Annotated[
        str,
        Argument(help="A run folder; an .npz, word2vec, GloVe or .vec file; or a model's name or folder."),
    ],
    classes: Annotated[
        Path | None,
        Option(help="Lines of 'class: word word', or CSV, JSON or TOML. Default: a run's operators."),
    ] = None,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Name and leave out words that are missing or in several pieces.")
    ] = False,
    binary: Annotated[
        bool | None, Option("--binary/--text", help="A word2vec file's form. Default: binary if named .bin.")
    ] = None,
    permutations: Annotated[
        int, Option(parser=_whole, metavar="N", help="Label shuffles behind each p-value.")
    ] = 9_999,
    figure: Annotated[Path | None, Option(help="Draw the words' PCA into this .pdf, .svg or .png.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Do the embeddings cluster by class? Runs the exemplar probe on all classes and on each pair."""
    from . import checks
    from .figures.embeddings import plot_pca
    from .figures.style import figure_format, paper_style, save_figure
    from .probes.classes import probe_classes
    from .readers.class_files import read_classes
    from .readers.embedding_files import load_embeddings
    from .summaries import class_summary

    with _reporting() as notes:
        checks.whole(seed, "--seed", 0)
        if figure:
            figure_format(figure)
        wanted = read_classes(classes) if classes else None
        loaded = load_embeddings(source, binary=binary)
        result = probe_classes(loaded, wanted, skip_missing=skip_missing, permutations=permutations, rng=seed)
        if figure:
            names = result.words if len(result.words) <= 60 else None
            vectors = loaded.vectors[loaded.rows(result.words)]
            with paper_style():
                save_figure(plot_pca(vectors, result.labels, tokens=names, normalize=True), figure)
    read = f"{source!r}: {len(loaded.tokens):,} tokens, with {loaded.vectors.shape[1]} numbers each."
    _show(result, class_summary(result), [read], notes, figure, as_json)


@app.command()
def curves(
    files: Annotated[list[Path], Argument(help="CSV or TSV files, or folders of them, or run folders.")],
    compare: Annotated[
        tuple[str, str],
        Option(metavar="A B", help="Two columns, two values of a column, or two file or folder names."),
    ],
    run: Annotated[str | None, Option(help="The column of seeds. With none, each file is a run.")] = None,
    step: Annotated[str | None, Option(help="The column of steps, if its name is unusual.")] = None,
    value: Annotated[str | None, Option(help="The column to compare, in a long table.")] = None,
    where: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep only these rows.")] = None,
    pattern: Annotated[
        str | None,
        Option(help="Where column or file names have the group and run: '{group}_seed{run} - acc'."),
    ] = None,
    runs_in: Annotated[
        str | None, Option(metavar="rows|columns", help="Which way round a table of runs by steps is.")
    ] = None,
    skip_nan: Annotated[bool, Option("--skip-nan", help="Read NaN as 'not evaluated'.")] = False,
    paired: Annotated[
        bool | None, Option("--paired/--unpaired", help="Default: paired if runs have the same names.")
    ] = None,
    criterion: Annotated[float | None, Option(help="The level to reach. Default: 0.99.")] = None,
    below: Annotated[bool, Option("--below", help="Lower is better, as for a loss.")] = False,
    sustain: Annotated[
        int, Option(parser=_whole, metavar="N", help="Checkpoints in a row that must meet the criterion.")
    ] = 1,
    steps_margin: Annotated[float | None, Option(help="Test equivalence within this many steps.")] = None,
    area_margin: Annotated[float | None, Option(help="Test equivalence within this mean height.")] = None,
    alpha: Annotated[float, Option(help="Significance level, before correction.")] = 0.05,
    comparisons: Annotated[
        int, Option(parser=_whole, metavar="N", help="The number of tests that you correct together.")
    ] = 1,
    figure: Annotated[Path | None, Option(help="A .pdf, .svg or .png. Default: A-vs-B.pdf, here.")] = None,
    no_figure: Annotated[bool, Option("--no-figure", help="Draw nothing.")] = False,
    ylabel: Annotated[str | None, Option(help="The figure's vertical axis.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Do two groups of learning curves differ? Tests across runs, and draws the curves with their bands."""
    from . import checks
    from .figures.learning import plot_curves
    from .figures.style import figure_format, free_name, paper_style, save_figure
    from .readers.curve_files import read_curves
    from .significance.comparison import compare_curves
    from .summaries import curve_summary

    with _reporting() as notes:
        checks.whole(seed, "--seed", 0)
        figure = (
            None if no_figure else figure or free_name(re.sub(r"[^\w=-]+", "_", "-vs-".join(compare))[:100])
        )
        if figure:
            figure_format(figure)
        filters = _filters(where or [])
        table = read_curves(
            files,
            compare,
            run=run,
            step=step,
            value=value,
            where=filters,
            pattern=pattern,
            runs_in=runs_in,
            skip_nan=skip_nan,
        )
        result = compare_curves(
            table,
            *compare,
            paired=paired,
            criterion=criterion,
            below=below,
            sustain=sustain,
            steps_margin=steps_margin,
            area_margin=area_margin,
            alpha=alpha,
            comparisons=comparisons,
            rng=seed,
        )
        if figure:
            with paper_style():
                drawn = plot_curves(
                    table,
                    clusters=result.cluster,
                    criterion=result.criterion.criterion if result.criterion else None,
                    xlabel=step or "Step",
                    ylabel=ylabel or value or filters.get("metric") or table.attrs["measure"] or "Value",
                )
                save_figure(drawn, figure)
    _show(result, curve_summary(result), table.attrs["read"], notes, figure, as_json)


def _filters(where: list[str]) -> dict[str, str]:
    filters: dict[str, str] = {}
    for condition in where:
        column, equals, wish = (part.strip() for part in condition.partition("="))
        if not equals or not column or column in filters:
            raise ProbingError(f"--where takes COLUMN=VALUE, once for each column, not {condition!r}.")
        filters[column] = wish
    return filters


@contextmanager
def _reporting() -> Iterator[list[str]]:
    """Turns our error into exit code 2, and collects each distinct warning as a note."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield notes
        except (ProbingError, MemoryError) as error:
            print(
                f"Error: {error if isinstance(error, ProbingError) else 'Memory ran out.'}", file=sys.stderr
            )
            raise typer.Exit(2) from None
    notes += dict.fromkeys(str(item.message) for item in caught if issubclass(item.category, UserWarning))


def _show(
    result: "Result", summary: str, read: list[str], notes: list[str], figure: Path | None, as_json: bool
) -> None:
    from .readers.files import FORMAT_VERSION

    if as_json:
        record = {"format_version": FORMAT_VERSION, **result.to_dict(), "read": read, "warnings": notes}
        summary = json.dumps(record, indent=2, allow_nan=False)
    print(summary, flush=True)
    for line in read:
        print(f"Read: {line}", file=sys.stderr)
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    if figure:
        print(f"Figure: {figure}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a token such as Ġand, on a console that lacks Ġ
    app(prog_name="formsense-probe")

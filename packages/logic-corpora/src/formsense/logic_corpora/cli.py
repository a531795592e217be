"""The `formsense-logic` command."""

import io
import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from . import (
    CONSTRAINTS,
    LogicConfig,
    LogicError,
    Statistics,
    audit,
    build,
    publish,
    score,
    stats,
    verify,
    write_pairs,
)
from .config import make_config, read_config
from .constraints import KNOWN
from .corpus.card import MEASURES
from .corpus.folder import FORMAT_VERSION
from .errors import SOLVER_SECONDS
from .instruments.pair_folder import why_none

app = typer.Typer(
    help="Build, check and publish propositional-logic corpora, and score samples against them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A dataset folder.")]


def _whole(typed: object) -> int:
    """A flag's value. Left alone, typer reads 100.000 as 100."""
    if not (digits := re.fullmatch(r"\s*([-+]?[0-9]+(?:_[0-9]+)*)(\.00?)?\s*", str(typed))):
        raise typer.BadParameter(f"write a whole number in plain digits, such as 20000, not {typed}")
    return int(digits[1])


def _setting(key: str, meaning: str) -> Any:
    field = LogicConfig.model_fields[key]
    whole: dict[str, Any] = {"parser": _whole, "metavar": "N"} if field.annotation is int else {}
    return typer.Option(help=f"{meaning}  [default: {field.default}]", **whole)


@app.command("build")
def build_command(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset folder to write.")],
    constraints: Annotated[
        list[str] | None, typer.Argument(help=f"Any of {', '.join(KNOWN)}.  [default: the paper's]")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings. Flags override it.")] = None,
    train_size: Annotated[int | None, _setting("train_size", "Training sentences.")] = None,
    validation_size: Annotated[int | None, _setting("validation_size", "Validation sentences.")] = None,
    test_size: Annotated[int | None, _setting("test_size", "Test sentences.")] = None,
    symbols: Annotated[int | None, _setting("symbols", "Symbols in the vocabulary.")] = None,
    synonyms: Annotated[int | None, _setting("synonyms", "Tokens for each operator.")] = None,
    gamma: Annotated[float | None, _setting("gamma", "A node at depth d branches with chance γ^d.")] = None,
    max_depth: Annotated[
        int | None, _setting("max_depth", "The depth at which all nodes are symbols.")
    ] = None,
    poisson_lambda: Annotated[float | None, _setting("poisson_lambda", "Pools hold 1 + Poisson(λ).")] = None,
    redraws: Annotated[int | None, _setting("redraws", "Retries for an unsatisfiable shape.")] = None,
    targets: Annotated[int | None, _setting("targets", "Worlds where a sentence must be true.")] = None,
    alternatives: Annotated[int | None, _setting("alternatives", "Worlds where it must be false.")] = None,
    max_variables: Annotated[int | None, _setting("max_variables", "Most variables in a world.")] = None,
    seed: Annotated[int | None, _setting("seed", "Decides every random choice.")] = None,
    connective: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[=TABLE][:SYNONYMS]",
            help="Repeat for each connective, as XOR or BUT=0010:3.  [default: AND, OR and NOT]",
        ),
    ] = None,
    hold_out_depth: Annotated[
        int | None, typer.Option(parser=_whole, metavar="N", help="Keep deeper sentences for test alone.")
    ] = None,
    hold_out_pairing: Annotated[
        str | None, typer.Option(help='Keep sentences with a pairing, as "NOT over OR", for test alone.')
    ] = None,
    workers: Annotated[
        int, typer.Option(parser=_whole, metavar="N", help="Processes. They do not change the rows.")
    ] = 1,
    as_json: Json = False,
) -> None:
    """Build corpora, by default all four at the paper's size."""
    settings = read_config(config).model_dump() if config else {}
    given = context.params | {"connectives": _connectives(connective) if connective else None}
    flags = {key: given[key] for key in LogicConfig.model_fields if given[key] is not None}
    names = [name.lower() for name in constraints or CONSTRAINTS]
    chosen = make_config(settings | flags, "Command line")
    for key in chosen.model_dump(exclude_defaults=True):
        if all(name in KNOWN and key in KNOWN[name].unused for name in names):
            print(f"Note: {key} has no effect on {' or '.join(names)}.", file=sys.stderr)
    build(out, names, chosen, workers=workers, progress=True)
    _show_statistics({name: found for name, found in stats(out).items() if name in names}, {}, as_json)


def _connectives(flags: list[str]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for flag in flags:
        if not (match := re.fullmatch(r"(\w+)(?:=([^:]*))?(?::([0-9]{1,9}))?", flag)):
            raise LogicError(
                f"--connective takes NAME[=TABLE][:SYNONYMS], as XOR or BUT=0010:3, not {flag!r}."
            )
        name, table, synonyms = match.groups()
        if name in found:
            raise LogicError(f"--connective has {name} twice.")
        found[name] = {"synonyms": synonyms and int(synonyms)} | ({} if table is None else {"table": table})
    return found


@app.command("stats")
def stats_command(
    path: Annotated[Path, typer.Argument(help="A dataset folder, a text file, or a folder of .txt files.")],
    with_audit: Annotated[
        bool, typer.Option("--audit/--no-audit", help="Read a dataset folder's rows, and audit them.")
    ] = True,
    as_json: Json = False,
) -> None:
    """Show means per sentence beside the paper's, and a dataset folder's audit."""
    found = stats(path)
    built = all(each.test_overlap is not None for each in found.values())
    audits = {}
    if built and with_audit:
        try:
            audits = audit(path)
        except LogicError as error:  # the means come from corpus.json, and stand without the rows
            print(f"No audit: {error}", file=sys.stderr)
    _show_statistics(found, audits, as_json)


@app.command("pairs")
def pairs_command(
    path: Folder,
    out: Annotated[Path, typer.Option(metavar="PAIRS", help="The dataset folder to write.")],
    names: Annotated[list[str] | None, typer.Argument(help="Corpora in DIR.  [default: all]")] = None,
    size: Annotated[int, typer.Option(parser=_whole, metavar="N", help="Pairs of each kind.")] = 1000,
    as_json: Json = False,
) -> None:
    """Write minimal pairs as a dataset: valid held-out sentences, each with a twin that breaks the rule."""
    counts = write_pairs(path, out, [name.lower() for name in names] if names else None, size=size)
    lines = []
    for name, kinds in counts.items():
        for kind, directions in kinds.items():
            short = "; no more were found" * (sum(directions.values()) < size - size % 2)
            lines.append(
                f"{name}, {kind}: {', '.join(f'{n:,} {way}' for way, n in directions.items())}{short}"
            )
        if not kinds:
            lines.append(f"{name}: no pairs, as {why_none(name)}")
    _show({"pairs": counts}, lines, as_json)


@app.command("verify")
def verify_command(
    path: Folder,
    timeout: Annotated[float, typer.Option(help="Solver seconds for one row.")] = SOLVER_SECONDS,
    as_json: Json = False,
) -> None:
    """Recheck every row with PySAT and Z3. Exits with 1 if any is wrong."""
    result = verify(path, timeout=timeout, progress=True)
    failed = {problem.corpus for problem in result.problems}
    lines = [
        f"{n}: {'FAILED' if n in failed else 'ok'}, {rows:,} rows checked" for n, rows in result.rows.items()
    ]
    _show(asdict(result), [*map(str, result.problems), *lines], as_json)
    if not result.ok:
        raise typer.Exit(1)


@app.command("score")
def score_command(
    file: Annotated[Path, typer.Argument(help="A text file with one sentence on each line.")],
    grounded: Annotated[
        bool | None, typer.Option(help="Whether to expect assignments.  [default: if any line has one]")
    ] = None,
    language: Annotated[
        Path | None,
        typer.Option(help="A corpus or a settings file, for its connectives.  [default: AND, OR, NOT]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Count the sentences that fit the strict grammar, are satisfiable, and are true as grounded."""
    result = score(file, grounded=grounded, language=language)
    counts = {
        "well-formed": result.well_formed,
        "satisfiable": result.satisfiable,
        "fully assigned": result.assigned,
        "true as assigned": result.true,
    }
    rows = [[label, f"{n:,}", f"{n / result.total:.1%}"] for label, n in counts.items() if n is not None]
    lines = _table([["sentences", f"{result.total:,}", ""], *rows])
    if result.malformed:
        numbers = ", ".join(map(str, result.malformed[:10])) + ", ..." * (len(result.malformed) > 10)
        lines.append(f"Lines that do not fit the grammar, as in ( sym1 &2 ~1 ( sym2 ) ): {numbers}")
    _show(asdict(result), lines, as_json)


@app.command("publish")
def publish_command(
    path: Folder,
    repo_id: Annotated[str, typer.Argument(metavar="USER/REPO", help="The dataset's name on the Hub.")],
    private: Annotated[bool, typer.Option("--private", help="Create the repository as private.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and send nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Upload a folder of corpora or of pairs to the Hugging Face Hub in one commit."""
    result = publish(path, repo_id, private=private, dry_run=dry_run)
    lines = [f"Would upload to {repo_id}:" if dry_run else f"Published {result.url} at {result.revision}:"]
    lines += [f"  {file}" for file in result.files] + [f"  removed {file}" for file in result.removed]
    _show(asdict(result), lines, as_json)


def _show_statistics(
    found: Mapping[str, Statistics], audits: Mapping[str, Mapping[str, float | None]], as_json: bool
) -> None:
    def cells(values: Mapping[str, Any]) -> list[str]:
        digits = dict.fromkeys(MEASURES, 2) | {"satisfiable": 3, "test_overlap": 3}
        return ["" if values.get(key) is None else f"{values[key]:.{n}f}" for key, n in digits.items()]

    rows = [["", "sentences", *(key.replace("_", " ") for key in MEASURES)]]
    for name, statistics in found.items():
        rows.append([name, f"{statistics.sentences:,}", *cells(asdict(statistics))])
        if statistics.paper:
            rows.append(["  paper, Table 5", "", *cells(statistics.paper)])
    lines = _table(rows)
    for name, statistics in found.items():
        if statistics.unused_connectives:
            lines.append(f"{name}: never in train: {', '.join(statistics.unused_connectives).upper()}")
        if statistics.worlds_redrawn:
            lines.append(
                f"{name}: {statistics.worlds_redrawn:.1%} of worlds could not be told apart, and were redrawn"
            )
    corpora = {name: asdict(each) for name, each in found.items()}
    if audits:
        rows = [["audit", *audits]]
        for key in next(iter(audits.values())):
            values = [each[key] for each in audits.values()]
            if any(value is not None for value in values):
                rows.append([key.replace("_", " "), *map(_number, values)])
        lines += ["", *_table(rows)]
        corpora = {name: each | {"audit": audits[name]} for name, each in corpora.items()}
    _show({"corpora": corpora}, lines, as_json)


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"


def _table(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows]


def _show(result: dict[str, Any], lines: list[str], as_json: bool) -> None:
    print(json.dumps({"format_version": FORMAT_VERSION, **result}, indent=2) if as_json else "\n".join(lines))


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console may lack γ
    try:
        app(arguments, prog_name="formsense-logic")
    except (LogicError, MemoryError) as error:
        print(f"Error: {error if isinstance(error, LogicError) else 'Memory ran out.'}", file=sys.stderr)
        sys.exit(2)

"""The `formsense-attitude` command."""

import io
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from . import dataset, hub, verification
from .allocation import SPLITS
from .card import by_language, condition_rows, percentages
from .config import DISTRIBUTIONS, AttitudeConfig, checked_config, read_config
from .errors import AttitudeError
from .folder import FORMAT_VERSION, find_datasets

app = typer.Typer(
    help="Datasets of factive, contrafactive and non-factive attitude ascriptions.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `build` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
_SHORT = {"factive": "f", "contrafactive": "c", "non-factive": "nf"}
_NAMES = f"Any of {', '.join(DISTRIBUTIONS)}, or of those in --config. Default: the file's, or else all nine."


def _whole(typed: object) -> int:
    """A flag's value. Left alone, typer reads 100.000 as 100."""
    if not (digits := re.fullmatch(r"\s*([-+]?[0-9]+(?:_[0-9]+)*)(\.00?)?\s*", str(typed))):
        raise typer.BadParameter(f"write a whole number in plain digits, such as 20000, not {typed}")
    return int(digits[1])


@app.command()
def build(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The dataset folder. Other datasets in it stay.")],
    distributions: Annotated[
        list[str] | None, typer.Argument(metavar="[DISTRIBUTION]...", help=_NAMES)
    ] = None,
    size: Annotated[
        int | None, typer.Option(parser=_whole, metavar="N", help="Rows in each dataset. Default: 160000.")
    ] = None,
    min_per_condition: Annotated[
        int | None,
        typer.Option(
            parser=_whole,
            metavar="N",
            help="Fewest rows in a condition. Default: 1 for every 800 of the size.",
        ),
    ] = None,
    value_tokens: Annotated[
        str | None,
        typer.Option(metavar="shared|distinct", help="Spell main and sub values alike (default) or apart."),
    ] = None,
    seed: Annotated[int | None, typer.Option(parser=_whole, metavar="N", help="Default: 0.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="production|comprehension", help="Default: production.")
    ] = None,
    spelling: Annotated[
        str | None,
        typer.Option(
            metavar="polarity|substitution",
            help="In comprehension, how the world contradicts a clause. Default: polarity.",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="TOML settings. Flags win.")] = None,
    as_json: AsJson = False,
) -> None:
    """Build datasets into a folder that load_dataset can read."""
    flags = {"size": size, "min_per_condition": min_per_condition, "value_tokens": value_tokens, "seed": seed}
    flags |= {"task": task, "spelling": spelling}
    settings = (read_config(config) if config else AttitudeConfig()).model_dump()
    settings |= {key: value for key, value in flags.items() if value is not None}
    built = dataset.build(out, distributions or None, checked_config(settings, "Options"), progress=True)
    manifests = [find_datasets(out / name)[1][0] for name in built]
    print(_json({"datasets": built}) if as_json else _tables(manifests, conditions=False))


@app.command()
def stats(folder: Folder, as_json: AsJson = False) -> None:
    """Show each dataset's splits, shares and rows per condition."""
    if as_json:
        print(_json({"datasets": dataset.stats(folder)}))
    else:
        print(_tables(find_datasets(folder)[1], conditions=True))


@app.command()
def verify(folder: Folder, as_json: AsJson = False) -> None:
    """Check every row and count, independently of the generator. Exits with 1 if anything is wrong."""
    result = verification.verify(folder)
    if as_json:
        print(_json({"ok": result.ok, **asdict(result)}))
    else:
        faulty = {problem.dataset for problem in result.problems}
        for name, rows in result.rows.items():
            print(f"{name}: {rows:,} rows, {'FAILED' if name in faulty else 'ok'}")
        for problem in result.problems:
            print(problem)
        if unlisted := result.problem_count - len(result.problems):
            print(f"... and {unlisted:,} more")
    raise typer.Exit(0 if result.ok else 1)


@app.command()
def publish(
    folder: Folder,
    repository: Annotated[str, typer.Argument(metavar="USER/REPO")],
    private: Annotated[bool, typer.Option("--private", help="Create the repository as private.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and contact nobody.")] = False,
    as_json: AsJson = False,
) -> None:
    """Upload the folder's datasets to the Hugging Face Hub in one commit, and remove stale ones there."""
    result = hub.publish(folder, repository, private=private, dry_run=dry_run)
    if as_json:
        print(_json({"dry_run": dry_run, **asdict(result)}))
    elif dry_run:
        print(f"Would upload to {repository}:", *result.files, sep="\n  ")
    else:
        print(f"Published {len(result.files)} files to {result.url}, and removed {len(result.deleted)}.")


def _json(result: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **result}, indent=2)


def _aligned(rows: list[list[str]], text_columns: int) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join((cell.ljust if i < text_columns else cell.rjust)(widths[i]) for i, cell in enumerate(row))
        for row in rows
    )


def _tables(manifests: list[dict[str, Any]], *, conditions: bool) -> str:
    tables = []
    for language, members in by_language(manifests):
        verbs = " : ".join(_SHORT.get(verb, verb) for verb in language.config.meanings)
        header = ["dataset", *SPLITS, "smallest", "largest", f"{verbs} (%)", "T : F : P (%)"]
        rows = [header + ["verb-only baseline (%)"] * language.comprehension]
        for manifest in members:
            figures = manifest["statistics"]
            counts = [*(figures["rows"][split] for split in SPLITS), figures["smallest"], figures["largest"]]
            rows.append([manifest["name"], *(f"{n:,}" for n in counts), *percentages(language, figures)])
        tables += [_aligned(rows, 1)] + [_aligned(condition_rows(language, members), 3)] * conditions
    return "\n\n".join(tables)


def main(args: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console may lack a letter of a user's verb
    try:
        app(args, prog_name="formsense-attitude")
    except (AttitudeError, MemoryError) as error:
        print(f"Error: {error if isinstance(error, AttitudeError) else 'Memory ran out.'}", file=sys.stderr)
        sys.exit(2)

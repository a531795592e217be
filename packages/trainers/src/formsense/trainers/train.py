"""`formsense-train`, and the module to give to `accelerate launch -m`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .commands import ColumnNames, Device, Test, Tokens, Validation, exit_on_mistake, show_log, whole_option
from .config import MODELS, RECIPES, TrainConfig, validated
from .files import read_toml
from .machine import fit_threads
from .model_types import with_file_read
from .stages import EMBEDDINGS
from .users_code.reading import naming_code

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def train(
    corpus: Annotated[
        str, Option(help="A dataset folder, USER/REPO on the Hub, or your own file or folder.")
    ],
    out: Annotated[Path, Option(help="The run folder. The same command resumes an unfinished one.")],
    subset: Annotated[str | None, Option(help="Which corpus or division, where there are several.")] = None,
    model: Annotated[
        str | None,
        Option(
            help=f"{', '.join(MODELS)}; a transformers model type such as gpt2; a config.json; or "
            "FILE.py:CLASS for a torch module of your own. Default: medium-transformer."
        ),
    ] = None,
    recipe: Annotated[str | None, Option(help=f"{', '.join(RECIPES)}. Default: auto.")] = None,
    seed: Annotated[int | None, whole_option("Default: 0.", 0)] = None,
    max_steps: Annotated[int | None, whole_option("Stop after this many updates at most.")] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings. Flags override it.")] = None,
    validation: Validation = None,
    test: Test = None,
    columns: ColumnNames = None,
    tokens: Tokens = None,
    text_column: Annotated[str | None, Option(help="Where a table has its sentences. Default: text.")] = None,
    revision: Annotated[str | None, Option(help="A branch, tag or commit of a Hub corpus.")] = None,
    start_from: Annotated[
        Path | None, Option(metavar="RUN", help="A finished run, whose weights this one starts with.")
    ] = None,
    embeddings: Annotated[
        str | None,
        Option(
            metavar="|".join(EMBEDDINGS),
            help="With --start-from: new starts the embeddings and the output layer afresh. Default: kept.",
        ),
    ] = None,
    tracker: Annotated[str | None, Option(help="An Accelerate tracker, such as tensorboard.")] = None,
    checkpoint_seconds: Annotated[float, Option(min=0, help="Time between checkpoints.")] = 30.0,
    push: Annotated[str | None, Option(help="Upload the finished run to USER/REPO.")] = None,
    private: Annotated[bool, Option("--private", help="With --push: a private repository.")] = False,
    device: Device = "auto",
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Train one model on one corpus."""
    with exit_on_mistake():
        fit_threads()  # first, since reading the settings of a stock model imports torch
        flags = {"model": model, "recipe": recipe, "seed": seed, "max_steps": max_steps}
        given = (read_toml(config) if config else {}) | {k: v for k, v in flags.items() if v is not None}
        beside = config.parent if config and not model else Path()
        given = with_file_read(given, beside) | naming_code(given, beside)
        settings = validated(TrainConfig, given, config or "Settings")

        for key in set(given) & set(settings.unused):
            print(f"Note: {key} has no effect on {settings.model}.", file=sys.stderr)

        from .runs.publishing import check_can_publish, check_publishable, publish_run

        if push:
            check_publishable(settings.model_dump())
            check_can_publish(push)
        elif private:
            print("Note: --private has no effect without --push.", file=sys.stderr)

        from .training.loop import train_model

        result = train_model(
            corpus,
            out,
            settings,
            subset=subset,
            validation=validation,
            test=test,
            text_column=text_column,
            columns=columns,
            tokens=tokens,
            revision=revision,
            start_from=start_from,
            embeddings=embeddings,
            tracker=tracker,
            checkpoint_seconds=checkpoint_seconds,
            progress=True,
            device=device,
        )
        if os.environ.get("RANK", "0") == "0":
            if push:
                result["published"] = publish_run(out, push, private=private)
            print(json.dumps(result, indent=2) if as_json else _describe(out, result))


def _describe(out: Path, result: dict[str, Any]) -> str:
    lines = [f"{out}: {result['steps']:,} steps, best at step {result['best_step']:,}"]
    if widths := result.get("widths"):
        lines.append(
            f"It has {result['parameters']:,} parameters, at embedding = {widths['embedding']} and "
            f"hidden = {widths['hidden']}."
        )
    if start := result.get("start"):
        lines.append(
            f"It started from step {start['best_step']:,} of run {start['run']}, with new embeddings for "
            f"{start['fresh_tokens']:,} tokens."
        )
    if not result.get("finished", True):
        lines.append(
            "It was still learning when it reached its limit. For more, raise max_steps or max_epochs."
        )
    for split in ("validation", "test"):
        if split in result:
            lines.append(
                f"{split}: " + ", ".join(f"{name} {value:.6g}" for name, value in result[split].items())
            )
    if "published" in result:
        lines.append(f"Published: {result['published']}")
    return "\n".join(lines)


def main() -> None:
    show_log()
    app(prog_name="formsense-train")


if __name__ == "__main__":
    main()

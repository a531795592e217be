"""`formsense-study`."""

import gc
import json
import re
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from formsense.trainers.commands import (
    ColumnNames,
    Device,
    Test,
    Tokens,
    Validation,
    exit_on_mistake,
    whole_option,
)
from formsense.trainers.config import Settings, validated
from formsense.trainers.errors import TrainerError
from formsense.trainers.files import read_text, read_toml
from formsense.trainers.workers import Pool, open_pool

from ..folder.outcomes import outcomes, read_result
from ..folder.stored_tables import STATES
from ..folder.study_json import earlier_plans, status_of
from ..planning.plans import parse_override
from ..records.installed import check_installed, preset_path, presets_of
from ..records.plan import Plan

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    help="Run whole studies: corpora, training, probes, tests and a report.",
)
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Workers = Annotated[
    int | None, whole_option("Runs at a time. Default: one a core, as memory allows, or four a GPU.")
]
Storage = Annotated[
    str | None, Option(envvar="FORMSENSE_STORAGE", help="A database URL for trials. Default: a journal file.")
]


@app.command()
def run(
    studies: Annotated[list[str], Argument(help="FILE.toml, or a name like logic. Several share a report.")],
    out: Annotated[Path | None, Option(help="The study folder. Default: out/STUDY-PRESET.")] = None,
    preset: Annotated[
        str | None, Option(help="quick (the default), laptop, paper, or a sweep's name.")
    ] = None,
    seeds: Annotated[int | None, whole_option("Use seeds 0 to N - 1.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="Change a setting, as in training.max_steps=100. Repeatable.")
    ] = None,
    workers: Workers = None,
    gpu_share: Annotated[float, Option(min=0.01, max=1, help="The share of a GPU that a run takes.")] = 0.25,
    ray: Annotated[str | None, Option(help="Run on the Ray cluster at this address.")] = None,
    shard: Annotated[str, Option(help="Do only part I of N, counted from 1.")] = "1/1",
    storage: Storage = None,
    tracker: Annotated[str | None, Option(help="An Accelerate tracker, such as tensorboard.")] = None,
    device: Device = "auto",
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and estimate their time.")] = False,
    estimate: Annotated[bool, Option("--estimate", help="Estimate the time, and then run.")] = False,
    as_json: Json = False,
) -> None:
    """Run a study, or carry on with it. The exit code is 1 if any run failed."""
    from .run import plans_for, run_study, say_notes

    overrides = dict(map(parse_override, settings or [])) | ({"seeds": seeds} if seeds else {})
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise TrainerError(f"--shard {shard}: write I/N, as in 1/4.")
    portion = int(parts[1]), int(parts[2])
    out = out or Path("out", "-".join([*(Path(study).stem for study in studies), *filter(None, [preset])]))
    if dry_run:
        say_notes(plans := plans_for(out, studies, preset, overrides, True), storage)
        with open_pool(workers, gpu_share, ray, device) as pool:
            _dry_run(plans, out, portion, pool, as_json)
        return
    result = run_study(
        studies,
        out,
        preset=preset,
        overrides=overrides,
        workers=workers,
        gpu_share=gpu_share,
        ray=ray,
        shard=portion,
        storage=storage,
        tracker=tracker,
        progress=True,
        estimate=estimate,
        device=device,
    )
    _print_answers(result.report, result.answers, as_json, failed=result.failed, unmeasured=result.unmeasured)
    if result.failed:
        print(
            f"{len(result.failed)} run(s) failed. Put right what each error names, and run this again.",
            file=sys.stderr,
        )
        raise SystemExit(1)


def _print_answers(report: Path, answers: dict[str, str], as_json: bool, **more: Any) -> None:
    if as_json:
        print(json.dumps({"report": str(report), "answers": answers, **more}, indent=2))
    else:
        print(*(f"{name}: {answer}" for name, answer in answers.items()), f"Report: {report}", sep="\n\n")


def _dry_run(plans: list[Plan], out: Path, shard: tuple[int, int], pool: Pool, as_json: bool) -> None:
    from ..running.estimate import ASSUMED_EPOCHS, ASSUMED_STEPS, estimate_seconds, in_all
    from ..running.runner import shard_of

    jobs = shard_of([job for each in plans for job in each.jobs], shard)
    done = {each.job.result for each in outcomes(out, earlier_plans(out, plans)) if each.result}
    todo = [job for job in jobs if job.result not in done and not read_result(out, job)]
    seconds = dict(zip((job.run for job in todo), estimate_seconds(pool, todo), strict=True))
    total = in_all(pool, todo, [seconds[job.run] for job in todo])
    if as_json:
        runs = [{"run": job.run, "variant": job.variant, "seconds": seconds.get(job.run, 0)} for job in jobs]
        print(
            json.dumps(
                {"runs": runs, "workers": pool.size, "device": pool.device, "seconds": total}, indent=2
            )
        )
        return
    for job in jobs:
        time = str(timedelta(seconds=round(seconds[job.run]))) if job.run in seconds else "done"
        print(f"{time:>18}  {job.run}  {job.variant}".rstrip())
    print(
        f"{len(jobs)} runs, {len(todo)} to do: about {timedelta(seconds=round(total))} of training on "
        f"{pool}.\nBuilding corpora and measuring come on top. A run that stops when it has finished "
        f"learning counts as {ASSUMED_STEPS:,} steps, and one that only patience ends as {ASSUMED_EPOCHS} "
        "epochs."
    )


@app.command()
def new(
    place: Annotated[
        Path | None, Argument(metavar="[DIR]", help="Leave it out to list the examples.")
    ] = None,
    example: Annotated[str | None, Option("--from", metavar="NAME", help="Copy this example.")] = None,
) -> None:
    """Write a small study, or a published experiment, for you to edit into a study of your own."""
    from .new import copy, listing

    if place is None and example:
        raise TrainerError(f"Name a folder for the copy, as in: formsense-study new mine --from {example}")
    if place is None:
        print(f"`formsense-study new DIR` writes a small study of agreement.\n{listing()}")
    else:
        print(copy(place, example))


@app.command()
def grammar(
    file: Annotated[Path, Argument(help="A .gr file, or rules with arrows, as NLTK's are.")],
    lexicon: Annotated[Path | None, Option(help="A second file of rules.")] = None,
    start: Annotated[str | None, Option(help="The category of a whole sentence.")] = None,
    switch: Annotated[list[str] | None, Option(help="Reverse the rules of this number. Repeatable.")] = None,
    min_length: Annotated[int | None, whole_option("Draw only sentences of at least so many words.")] = None,
    max_length: Annotated[int | None, whole_option("Draw only sentences of at most so many words.")] = None,
    sentences: Annotated[int, whole_option("How many sentences to print.", 0)] = 5,
    seed: Annotated[int, whole_option("Decides which sentences.", 0)] = 0,
    as_json: Json = False,
) -> None:
    """Check a grammar, and print its size, mean length, entropy and a few sentences."""
    from ..sources.grammar_rows import read_grammar
    from .grammar import facts, in_words

    switches = dict.fromkeys(switch or (), True)
    read = read_grammar(
        file, lexicon=lexicon, start=start, switches=switches, min_length=min_length, max_length=max_length
    )
    found = facts(read, sentences, seed)
    print(json.dumps(found, indent=2) if as_json else in_words(found))


@app.command()
def status(out: Annotated[Path, Argument(metavar="DIR")], as_json: Json = False) -> None:
    """Show which runs are done, running, failed and pending."""
    runs = status_of(out)
    tally = Counter(entry["status"] for entry in runs)
    counts = {state: tally[state] for state in STATES}
    if as_json:
        print(json.dumps({**counts, "runs": runs}, indent=2))
        return
    for entry in runs:
        print(f"{entry['status']:8} {entry['run']}  {entry['error']}".rstrip())
    print(", ".join(f"{count} {state}" for state, count in counts.items()))


@app.command()
def report(out: Annotated[Path, Argument(metavar="DIR")], as_json: Json = False) -> None:
    """Write the tables, figures and report from the runs that are done."""
    check_installed()
    gc.disable()  # going through a large sweep's millions of small lists would take a fifth of the time
    from ..report.page import write_report

    print("Testing the results and drawing the report.", file=sys.stderr)
    _print_answers(out / "report.html", write_report(out), as_json)


@app.command("preset")
def print_preset(
    study: Annotated[str, Argument(help="logic, attitude or another installed study.")],
    name: Annotated[str | None, Argument(help="Leave it out to list the names.")] = None,
) -> None:
    """Print a preset's TOML file, to copy and edit."""
    print(read_text(preset_path(study, name)).rstrip() if name else "\n".join(presets_of(study)))


class _SearchFile(Settings):
    training: dict[str, Any] | None = None
    space: dict[str, Any] | None = None


@app.command()
def search(
    corpus: Annotated[str, Option(help="A dataset folder of either study, USER/REPO, or a text file.")],
    out: Annotated[Path, Option(help="The search folder. The same command resumes it.")],
    subset: Annotated[str | None, Option(help="Which corpus, where there are several.")] = None,
    validation: Validation = None,
    test: Test = None,
    columns: ColumnNames = None,
    tokens: Tokens = None,
    config: Annotated[Path | None, Option(help="A TOML file: [training] is fixed, [space] searched.")] = None,
    trials: Annotated[int, whole_option("Trials in all, earlier ones included.")] = 60,
    workers: Workers = None,
    storage: Storage = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Search training settings with TPE, then retrain the winner and score it on the test split."""
    from formsense.trainers.search.trials import run_search

    given = validated(_SearchFile, read_toml(config) if config else {}, config)
    result = run_search(
        corpus,
        out,
        subset=subset,
        validation=validation,
        test=test,
        columns=columns,
        tokens=tokens,
        training=given.training,
        space=given.space,
        trials=trials,
        workers=workers,
        storage=storage,
        report=lambda message: print(message, file=sys.stderr),
        device=device,
    )
    if as_json:
        print(json.dumps(result, indent=2))
        return
    scores = result["retrained"].get("test") or result["retrained"]["validation"]
    print(f"{result['trials']} trials, {result['failed']} failed. Trial {result['best_trial']} won:")
    print(*(f"  {key} = {json.dumps(value)}" for key, value in result["settings"].items()), sep="\n")
    print(
        f"Retrained in {result['run']}: " + ", ".join(f"{name} {value:.6g}" for name, value in scores.items())
    )


def main() -> None:
    gc.set_threshold(100_000)  # most of what this process makes is imported, and lives as long as it does
    with exit_on_mistake():
        app(prog_name="formsense-study")

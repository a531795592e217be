"""`formsense-pairs`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from .commands import Device, exit_on_mistake, show_log
from .machine import fit_threads

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def score(
    model: Annotated[str, Argument(help="A run, a snapshot, or a causal or masked model's folder or name.")],
    pairs: Annotated[
        str,
        Argument(help="A CSV, TSV or JSON Lines file, a folder of them, a dataset folder, or USER/REPO."),
    ],
    subset: Annotated[str | None, Option(help="Which corpus's pairs, where there are several.")] = None,
    good: Annotated[
        str, Option(help="The column of acceptable sentences. With one sentence a row, their label.")
    ] = "sentence_good",
    bad: Annotated[str, Option(help="The same for unacceptable ones.")] = "sentence_bad",
    columns: Annotated[
        str | None,
        Option(
            help="With one sentence a row, which columns are the sentence, its label and its item: "
            "label=condition. Without a header, each column's name: label,sentence."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(help="A column to group scores by. Repeatable. Default: kind, direction, file."),
    ] = None,
    end_token: Annotated[bool, Option(help="Count the probability that the sentence ends there.")] = True,
    whole_words: Annotated[
        bool, Option("--whole-words", help="For a masked model: hide a word's later pieces too.")
    ] = False,
    trust_code: Annotated[
        bool, Option("--trust-code", help="For a run of someone's own module: run the code in its folder.")
    ] = False,
    device: Device = "auto",
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each pair's margin.")] = False,
) -> None:
    """Score a language model on minimal pairs. Chance is 0.5."""
    with exit_on_mistake():
        fit_threads()
        from .analysis.pairs import score_pairs

        scores = score_pairs(
            model,
            pairs,
            subset=subset,
            good=good,
            bad=bad,
            columns=columns,
            by=by or None,
            end_token=end_token,
            progress=True,
            whole_words=whole_words,
            trust_code=trust_code,
            device=device,
        )
        if as_json:
            print(json.dumps(asdict(scores), indent=2))
            return
        width = max(map(len, scores.accuracy))
        for group in sorted(scores.accuracy, key=lambda name: (name != "all", name[0] != "k", name)):
            print(f"{group:<{width}}  {scores.accuracy[group]:.3f}  of {scores.pairs[group]:,} pairs")


def main() -> None:
    show_log()
    app(prog_name="formsense-pairs")


if __name__ == "__main__":
    main()

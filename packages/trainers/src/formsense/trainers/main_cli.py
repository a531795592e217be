"""`formsense`, which lists the other commands and leads to them."""

import sys
from collections.abc import Callable
from importlib.metadata import entry_points

import typer

from .commands import Device, exit_on_mistake
from .errors import TrainerError

# Each with the folder of its package.
_COMMANDS = {
    "study": ("trainers", "Run a whole study, from its corpora to a report."),
    "train": ("trainers", "Train one model on one corpus."),
    "pairs": ("trainers", "Score a language model on minimal pairs."),
    "export": ("trainers", "Copy a run so that it loads without formsense."),
    "logic": ("logic-corpora", "Build and check corpora of propositional logic."),
    "attitude": ("attitude-corpora", "Build and check datasets of attitude verbs."),
    "probe": ("probing", "Probe embeddings, and compare learning curves."),
}
app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    help="What does a small neural network learn from a language whose rules you control?",
    epilog="To begin: formsense study new DIR. Each command has its own --help.",
)


def _leading_to(name: str, package: str) -> Callable[[], None]:
    def lead() -> None:
        command = f"formsense-{name}"
        found = entry_points(group="console_scripts", name=command)
        with exit_on_mistake():
            if not found:
                raise TrainerError(
                    f"{command} is not installed. In a clone: pip install ./packages/{package}"
                )
        sys.argv = [command, *sys.argv[sys.argv.index(name, 1) + 1 :]]
        found[command].load()()

    return lead


_ANY_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}
for _name, (_package, _meaning) in _COMMANDS.items():
    app.command(_name, help=_meaning, add_help_option=False, context_settings=_ANY_ARGUMENTS)(
        _leading_to(_name, _package)
    )


@app.command()
def doctor(device: Device = "auto") -> None:
    """Describe this machine, and try a short training.

    Paste all that it prints into a bug report. The exit code is 1 if the training fails.
    """
    from .doctor import examine

    with exit_on_mistake():
        if not examine(device):
            raise SystemExit(1)


def main() -> None:
    app(prog_name="formsense")


if __name__ == "__main__":
    main()

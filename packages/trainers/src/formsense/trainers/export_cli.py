"""`formsense-export`."""

from pathlib import Path
from typing import Annotated

import typer

from .commands import exit_on_mistake, show_log

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def export(
    run: Annotated[Path, typer.Argument(help="A finished run folder, from any release.")],
    out: Annotated[Path, typer.Option(help="A new folder for the copy.")],
) -> None:
    """Copy a run so that its model loads with torch and transformers alone."""
    with exit_on_mistake():
        from .runs.exporting import export_run

        print(f"Wrote {export_run(run, out)}")


def main() -> None:
    show_log()
    app(prog_name="formsense-export")


if __name__ == "__main__":
    main()

"""The `mtl` command. Commands import what is heavy only when they run, so that `--help` is quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mtltoolbox.cli.compare import compare
from mtltoolbox.cli.fit import fit
from mtltoolbox.cli.listing import list_components
from mtltoolbox.cli.messages import reporting
from mtltoolbox.cli.predict import predict
from mtltoolbox.cli.show import show
from mtltoolbox.cli.verify import verify


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with reporting(show_traceback=ctx.params["traceback"]):
            return super().invoke(ctx)


app = typer.Typer(
    cls=_Commands,
    help="Multi-task learning: compare methods on your data, fit one, and predict with it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


for command in (compare, fit, predict, show, verify):
    app.command()(command)
app.command("list")(list_components)


def _print_version(asked: bool) -> None:
    if asked:
        from mtltoolbox import __version__

        typer.echo(f"mtltoolbox {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    plugin: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Run a Python file that registers methods. Repeatable."
        ),
    ] = None,
    traceback: Annotated[bool, typer.Option("--traceback", help="Show where an error came from.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    for path in plugin or ():
        from mtltoolbox.registry import load_plugin_file

        load_plugin_file(path)


def main(arguments: Sequence[str] | None = None) -> None:
    app(arguments, prog_name="mtl")

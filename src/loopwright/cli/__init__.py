"""The `loopwright` command."""

from __future__ import annotations

from typing import Annotated

import typer

from loopwright import __version__
from loopwright.cli import cache, explain, mlir

_EXAMPLES = """\b
Examples:
  loopwright explain script.py --html report.html -- --size 100
  loopwright analyze liveness kernel.mlir
  loopwright opt kernel.mlir --passes licm,dce
  loopwright cache info
"""

app = typer.Typer(
    epilog=_EXAMPLES,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command(epilog=explain.EXAMPLES)(explain.explain)
app.command(epilog=mlir.ANALYZE_EXAMPLES)(mlir.analyze)
app.command(epilog=mlir.OPT_EXAMPLES)(mlir.opt)
app.add_typer(cache.app, name="cache")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"loopwright {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """An optimizing compiler for numeric Python that gives exactly Python's answer."""


def main() -> None:
    app(prog_name="loopwright")

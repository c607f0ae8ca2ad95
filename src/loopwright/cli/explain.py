"""`loopwright explain`: run a script, and report on each compiled function that it calls."""

from __future__ import annotations

import contextlib
import json
import runpy
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loopwright.dispatch.observing import observe

if TYPE_CHECKING:
    from loopwright.report import Report
    from loopwright.report.splitting import SplitReport
    from loopwright.runtime.stopwatch import Stopwatch

EXAMPLES = """\b
Examples:
  loopwright explain script.py
  loopwright explain script.py --html report.html
  loopwright explain script.py --json -- input.dat --steps 10
"""


def explain(
    script: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A Python script.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="For the script, after `--`.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write a page to this file.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON. The script's output goes to standard error.")
    ] = False,
) -> None:
    """Run a script, then say where its compiled functions spent their time, and why."""
    if html and html.exists() and html.samefile(script):
        raise typer.BadParameter("that would overwrite the script", param_hint="--html")
    html = html and html.absolute()
    output = contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout)
    with observe(sees_all=True) as observer, output:
        status = _run(script, arguments or [])
    reports = observer.reports()
    if as_json:
        typer.echo(json.dumps([report.to_dict() for report in reports], indent=2))
    else:
        _show(reports, observer.stopwatch)
    if html:
        from loopwright.report.page import page

        try:
            html.write_text(page(reports), encoding="utf-8")
        except OSError as error:
            typer.echo(f"error: cannot write {html}: {error.strerror}", err=True)
            raise typer.Exit(1) from None
    raise typer.Exit(status)


def _run(script: Path, arguments: list[str]) -> int:
    """Run the script as `python script.py` would, and return its exit status."""
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    # An absolute path, so that `__file__` and the source are still found after an `os.chdir`.
    path = str(script.absolute())
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as leaving:
        if isinstance(leaving.code, int | None):
            return leaving.code or 0
        typer.echo(leaving.code, err=True)
        return 1
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != path:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


def _show(reports: list[Report | SplitReport], stopwatch: Stopwatch) -> None:
    from rich.console import Console

    from loopwright.report.overview import overview

    console = Console()
    if reports:
        typer.echo(f"\n{overview([report.listing for report in reports], stopwatch)}")
    for report in reports:
        if console.is_terminal:
            console.print("", report)
        else:
            typer.echo(f"\n{report}")
    if not reports:
        typer.echo("The script called no compiled function.")

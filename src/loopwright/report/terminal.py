"""The report as text. The user's text is never read as markup."""

from __future__ import annotations

import io
import itertools

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from loopwright.analysis.context import LEFT_ALONE
from loopwright.report.listing import Line, Listing, printable

#: Verdicts line up in a column, unless that would be further right than this.
_COLUMN = 64


def renderable(listing: Listing) -> RenderableType:
    parts: list[RenderableType] = [Text(listing.signature, "bold"), *_head(listing)]
    is_measured = listing.profile is not None
    for file, group in itertools.groupby(listing.lines, key=lambda line: line.file):
        lines = list(group)
        title = f"In a helper, {file}" if file else listing.file
        columns = Text(" loop line" if is_measured else "", "dim")
        parts += [Text(printable(title), "dim"), columns, *_source(lines, is_measured), Text()]
        if any(line.notes for line in lines):
            parts += [_notes(lines), Text()]
    parts += [Text(warning, "bold red") for warning in listing.warnings]
    return Group(*parts)


def plain_text(listing: Listing) -> str:
    """The report without colour or wrapping, so that each remark is one line."""
    console = Console(
        file=(text := io.StringIO()), width=1000, color_system=None, force_jupyter=False
    )
    console.print(renderable(listing))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).rstrip()


def _head(listing: Listing) -> list[RenderableType]:
    """Where the time went, if it was measured."""
    if not listing.profile:
        return []
    parts: list[RenderableType] = [Text(listing.profile.summary), Text()]
    for finding in listing.profile.leading:
        sentence, text = listing.heading(finding)
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", no_wrap=True)
        table.add_column(overflow="fold")
        table.add_row("  cause " if finding.is_slow else "  why   ", Text(printable(finding.cause)))
        if finding.advice:
            table.add_row("  advice", Text(printable(finding.advice), "bold"))
        style = "bold red" if finding.is_slow else "green"
        parts += [Text.assemble((sentence, style), " ", text), table, Text()]
    return parts


def _source(lines: list[Line], is_measured: bool) -> list[Text]:
    column = min(
        max((Text(line.text).cell_len for line in lines if line.verdicts), default=0), _COLUMN
    )
    rows = []
    for line in lines:
        row = Text.assemble((f"{line.number:5}  ", "dim"), line.text)
        if line.verdicts:
            row.pad_right(max(column + 7 - row.cell_len, 0))
            style = "yellow" if line.verdicts == [LEFT_ALONE] else "green"
            row.append(f"  # {', '.join(line.verdicts)}", style)
        shares = Text.assemble((f"{line.loop_share:>5}", "dim"), (f"{line.share:>5}", "bold"))
        rows.append(shares + row if is_measured else row)
    return rows


def _notes(lines: list[Line]) -> Table:
    table = Table.grid(padding=(0, 2))
    for style in ("dim", "cyan", ""):
        table.add_column(style=style, no_wrap=bool(style), overflow="fold")
    for line in lines:
        for remark in line.notes:
            message = printable(remark.message)
            message = f"left alone: {message}" if remark.verdict == LEFT_ALONE else message
            table.add_row(f"line {line.number}", remark.pass_name, Text(message))
            if remark.advice:
                table.add_row("", "advice", Text(printable(remark.advice), "bold"))
    return table

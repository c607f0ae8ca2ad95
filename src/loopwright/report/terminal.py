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
    parts: list[RenderableType] = [Text(listing.signature, "bold")]
    for file, group in itertools.groupby(listing.lines, key=lambda line: line.file):
        lines = list(group)
        title = f"In a helper, {file}" if file else listing.file
        parts += [Text(printable(title), "dim"), Text(), *_source(lines), Text()]
        if any(line.notes for line in lines):
            parts += [_notes(lines), Text()]
    parts += [Text(warning, "bold red") for warning in listing.warnings]
    return Group(*parts)


def plain_text(listing: Listing) -> str:
    """Nothing is wrapped, so that each remark is one line."""
    console = Console(
        file=(text := io.StringIO()), width=1000, color_system=None, force_jupyter=False
    )
    console.print(renderable(listing))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines()).rstrip()


def _source(lines: list[Line]) -> list[Text]:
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
        rows.append(row)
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

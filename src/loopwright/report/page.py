"""The report as one HTML page. The template escapes everything that it is given."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import jinja2

from loopwright.analysis.context import LEFT_ALONE
from loopwright.ir.core import Operation
from loopwright.ir.text import print_module
from loopwright.report import Report, drawing
from loopwright.report.listing import Listing
from loopwright.report.pseudocode import pseudocode

#: A comment or a string, or else a name that is no attribute.
_WORD = re.compile(r"""#.*|"[^"]*"|'[^']*'|(?<![.\w])([^\W\d]\w*)""")


class _Listed(Protocol):
    @property
    def listing(self) -> Listing: ...


@dataclass(frozen=True)
class _Stage:
    """The IR after one pass. `text` is empty if the pass changed nothing."""

    name: str
    milliseconds: float
    text: str


def page(reports: Sequence[_Listed]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(drawing=drawing, left_alone=LEFT_ALONE, words=_words)
    return environment.get_template("page.html").render(sections=list(map(_section, reports)))


def framed(document: str) -> str:
    """The page in an iframe, which keeps a notebook's styles and scripts apart from ours."""
    style = "width:100%;height:44em;border:0;resize:vertical"
    source = html.escape(document)
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _section(report: _Listed) -> dict[str, object]:
    """The template's data for one report. A split function has no IR of its own to show."""
    if not isinstance(report, Report):
        return {"listing": report.listing, "depends": {}, "stages": []}
    stages, texts = report.compilation.stages, [""]
    for stage in stages:
        texts.append(print_module(stage.module))
    names, graphs = [stage.name for stage in stages], report.compilation.graphs
    scalar = next(at for at, name in enumerate(names) if name in ("flags", "vectorize")) - 1
    return {
        "listing": report.listing,
        "depends": _lines_by_variable(report),
        "code": pseudocode(stages[scalar].module),
        "graph": drawing.draw(stages[names.index("guard") - 1].module, graphs, report.listing),
        "stages": [
            _Stage(stage.name, 1000 * stage.seconds, "" if text == before else text)
            for stage, before, text in zip(stages, texts, texts[1:], strict=False)
        ],
    }


def _lines_by_variable(report: Report) -> dict[str, str]:
    slices, result = report.slices(control=True), {}
    for name in list(slices.variables):
        ops = (
            n if isinstance(n, Operation) else n.op or n.block.parent_op for n in slices.of(name)
        )
        places = [op.location for op in ops if op and not op.IS_ISOLATED]
        result[name] = " ".join(
            map(str, sorted({p.line for p in places if p.file == report.listing.file}))
        )
    return result


def _words(text: str, variables: dict[str, str]) -> list[tuple[str, bool]]:
    """The pieces of a line, and whether each is a variable."""
    pieces, done = [], 0
    for match in _WORD.finditer(text):
        if match[1] in variables:
            pieces += [(text[done : match.start()], False), (match[1], True)]
            done = match.end()
    return [*pieces, (text[done:], False)]

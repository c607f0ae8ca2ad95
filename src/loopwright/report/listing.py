"""The user's source, with the verdicts and remarks that belong to each line."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import FunctionType

from loopwright import source
from loopwright.analysis.context import LEFT_ALONE, Remark
from loopwright.errors import UnsupportedError
from loopwright.frontend.syntax.parsing import Definition, definition_of
from loopwright.ir.text.source import escaped
from loopwright.pipeline import Compilation
from loopwright.report.causes import Finding
from loopwright.report.profile import Profile
from loopwright.report.timing import Timing, line_of
from loopwright.runtime.boundary import (
    Array,
    BoundaryType,
    Constant,
    Either,
    LongInt,
    Object,
    Scalar,
    Text,
    Time,
    Tuple,
    is_copied,
)
from loopwright.runtime.code import Site
from loopwright.runtime.meters import SourceLine

#: Passes whose refusals are only in `to_dict`, since they would drown what matters.
_QUIET = ("licm", "forward", "delicm")


@dataclass
class Line:
    """A line of source in a report.

    `text` has no control characters. `file` is empty in the compiled function itself.
    After a measured run, `share` is its part of the time, and `loop_share` includes a loop's body.
    """

    number: int
    text: str
    file: str = ""
    remarks: list[Remark] = field(default_factory=list)
    share: str = ""
    loop_share: str = ""

    @property
    def verdicts(self) -> list[str]:
        """The distinct verdicts on its loops.

        An array operation is several loops; it is left alone only if they all are.
        """
        words = list(dict.fromkeys(remark.verdict for remark in self.remarks if remark.verdict))
        return [word for word in words if word != LEFT_ALONE] or words

    @property
    def notes(self) -> list[Remark]:
        is_idle = self.verdicts == [LEFT_ALONE]
        shown = (r for r in self.remarks if r.applied or r.pass_name not in _QUIET)
        kept = (r for r in shown if is_idle or r.verdict != LEFT_ALONE)
        return list({remark.message: remark for remark in kept}.values())


class Listing:
    """A function's annotated source, which the terminal and the page both show.

    `compilations` are of the function or of its parts, and `refusals` are further remarks.
    """

    def __init__(
        self,
        function: FunctionType,
        compilations: Sequence[Compilation],
        guard_failures: Sequence[tuple[Site, int]],
        timing: Timing | None = None,
        refusals: Sequence[Remark] = (),
    ) -> None:
        self._function = source.innermost(function)
        self._compilations, self._timing = compilations, timing
        self._whole = next((each for each in compilations if each.function is function), None)
        self.name = self._function.__qualname__
        self.file = first_line(self._function)[0]
        self.guard_failures = [pair for pair in guard_failures if pair[1]]
        self.remarks = [*refusals, *(remark for each in compilations for remark in each.remarks)]
        if timing:
            self.remarks = timing.as_it_ran(self.remarks)

    @property
    def signature(self) -> str:
        if not self._whole:
            return f"{self.name}, in CPython"
        types = self._whole.program.interface.parameters
        is_derivative = self._function is not self._whole.function
        if is_derivative and isinstance(types[0], Tuple):
            types = types[0].items
        pairs = zip(self._function.__code__.co_varnames, types, strict=False)
        listed = ", ".join(f"{name}: {_describe(type_)}" for name, type_ in pairs)
        return f"{self.name}({listed}){', differentiated' * is_derivative}"

    @cached_property
    def _definition(self) -> Definition | None:
        return _definition_of(self._function)

    @cached_property
    def _own(self) -> list[SourceLine]:
        first = first_line(self._function)[1]
        last = self._definition and self._definition.node.end_lineno
        return [(self.file, number) for number in range(first, (last or first) + 1)]

    @cached_property
    def profile(self) -> Profile | None:
        if not self._timing:
            return None
        nodes = ast.walk(self._definition.node) if self._definition else ()
        bodies = {
            (self.file, node.lineno): range(node.lineno, (node.end_lineno or 0) + 1)
            for node in nodes
            if isinstance(node, ast.For | ast.While)
        }
        crossing = (
            x for each in self._compilations for x in each.program.interface.crossings()[:3]
        )
        return Profile(self._timing, self.remarks, self._own, bodies, is_copied(crossing))

    @cached_property
    def lines(self) -> list[Line]:
        """The function's lines, and then those of its helpers that have remarks or took time."""
        head = self._text(self._own[0])
        margin = head[: len(head) - len(head.lstrip())]
        own = {
            key: Line(key[1], printable(self._text(key).removeprefix(margin))) for key in self._own
        }
        others: dict[SourceLine, Line] = {}

        def line_at(key: SourceLine) -> Line:
            if key not in own and key not in others:
                others[key] = Line(key[1], printable(self._text(key)), key[0])
            return own.get(key) or others[key]

        for remark in self.remarks:
            if not source.is_ours(remark.location.file):
                line_at(line_of(remark)).remarks.append(remark)
        if profile := self.profile:
            for key, seconds in profile.lines.items():
                line_at(key).share = profile.share(seconds)
            for key, seconds in profile.loops.items():
                line_at(key).loop_share = profile.share(seconds)
        helpers = (line for _, line in sorted(others.items()) if line.notes or line.share)
        return [*own.values(), *helpers]

    def _text(self, line: SourceLine) -> str:
        if self._definition and line[0] == self.file:
            return "".join(self._definition.lines[line[1] - 1 : line[1]])
        return linecache.getline(*line)

    def heading(self, finding: Finding) -> tuple[str, str]:
        """A sentence on a line's time, and the line's text."""
        assert self.profile is not None
        file, number = finding.line
        place = f"Line {number}" + ("" if file == self.file else f" of {printable(file)}")
        share = self.profile.share(finding.seconds) or "under 1%"
        together = self.profile.with_cause_of(finding)
        has_others = finding.is_slow and together > 1.1 * finding.seconds
        others = f" ({self.profile.share(together)} with the lines like it)" if has_others else ""
        how = "is slow, and takes" if finding.is_slow else "is fast, and takes"
        text = printable(self._text(finding.line)).strip()
        return f"{place} {how} {share} of the time{others}:", text

    @property
    def warnings(self) -> list[str]:
        return [
            f"The guard on line {site.line} failed {'once' if count == 1 else f'{count} times'}, "
            "and the loops then ran slowly, as written."
            for site, count in self.guard_failures
        ]


def first_line(function: FunctionType) -> SourceLine:
    """The line of its `def`, below any decorators."""
    code, definition = function.__code__, _definition_of(function)
    if definition is None:
        return code.co_filename, code.co_firstlineno
    return definition.file, definition.node.lineno


def _definition_of(function: FunctionType) -> Definition | None:
    """Its parsed definition; `None` if none can be had, so that it runs in CPython."""
    try:
        return definition_of(function)
    except UnsupportedError:
        return None


def printable(text: str) -> str:
    return escaped(text.rstrip().expandtabs(4))


def _describe(type_: BoundaryType) -> str:
    match type_:
        case Scalar(kind):
            return kind.__name__ if kind.__module__ == "builtins" else f"np.{kind.__name__}"
        case Object(kind, cells):
            return f"{kind.__name__}[{', '.join(map(_describe, cells))}]"
        case Either(members):
            return " | ".join(map(_describe, members))
        case Text(kind):
            return kind.__name__
        case Time(dtype):
            return str(dtype)
        case LongInt():
            return "long int"
        case Array(dtype, ndim, unit_axis, single_axes):
            axes = (
                "1" if single_axes >> at & 1 else "::1" if at == unit_axis else ":"
                for at in range(ndim)
            )
            return f"{dtype}[{', '.join(axes) or '()'}]"
        case Tuple(items):
            return f"({', '.join(map(_describe, items))})"
    assert isinstance(type_, Constant)
    return printable(str(getattr(type_.value, "__name__", None) or repr(type_.value)))

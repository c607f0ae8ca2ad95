"""The user's source, with the verdicts and remarks that belong to each line."""

from __future__ import annotations

import linecache
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from loopwright import source
from loopwright.analysis.context import LEFT_ALONE, Remark
from loopwright.frontend.syntax.parsing import definition_of
from loopwright.pipeline import Compilation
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
)
from loopwright.runtime.code import Site

#: Why these declined is in `to_dict`, but would drown what matters.
_QUIET = ("licm", "forward", "delicm")


@dataclass
class Line:
    """`text` has no control characters. `file` is empty in the compiled function itself."""

    number: int
    text: str
    file: str = ""
    remarks: list[Remark] = field(default_factory=list)

    @property
    def verdicts(self) -> list[str]:
        """An array operation is several loops; it is left alone only if they all are."""
        words = list(dict.fromkeys(remark.verdict for remark in self.remarks if remark.verdict))
        return [word for word in words if word != LEFT_ALONE] or words

    @property
    def notes(self) -> list[Remark]:
        is_idle = self.verdicts == [LEFT_ALONE]
        shown = (r for r in self.remarks if r.applied or r.pass_name not in _QUIET)
        kept = (r for r in shown if is_idle or r.verdict != LEFT_ALONE)
        return list({remark.message: remark for remark in kept}.values())


class Listing:
    def __init__(
        self, compilation: Compilation, guard_failures: Sequence[tuple[Site, int]]
    ) -> None:
        self._compilation = compilation
        self._function = source.innermost(compilation.function)
        self.name = self._function.__qualname__
        self.file = self._function.__code__.co_filename
        self.guard_failures = [pair for pair in guard_failures if pair[1]]

    @property
    def signature(self) -> str:
        types = self._compilation.program.interface.parameters
        if self._function is not self._compilation.function and isinstance(types[0], Tuple):
            types = types[0].items
        pairs = zip(self._function.__code__.co_varnames, types, strict=False)
        return f"{self.name}({', '.join(f'{name}: {_describe(type_)}' for name, type_ in pairs)})"

    @cached_property
    def lines(self) -> list[Line]:
        """The function's, and then those of its helpers that have remarks."""
        definition = definition_of(self._function)
        first, last = definition.node.lineno, definition.node.end_lineno or 0
        head = definition.lines[first - 1]
        margin = head[: len(head) - len(head.lstrip())]
        own = {
            (self.file, number): Line(
                number, printable(definition.lines[number - 1].removeprefix(margin))
            )
            for number in range(first, last + 1)
        }
        others: dict[tuple[str, int], Line] = {}
        for remark in self._compilation.remarks:
            file, number = key = remark.location.file, remark.location.line
            if source.is_ours(file):
                continue
            if key not in own and key not in others:
                text = (
                    definition.lines[number - 1] if file == self.file else linecache.getline(*key)
                )
                others[key] = Line(number, printable(text), file)
            (own.get(key) or others[key]).remarks.append(remark)
        return [*own.values(), *(line for _, line in sorted(others.items()) if line.notes)]

    @property
    def warnings(self) -> list[str]:
        return [
            f"The guard on line {site.line} failed {'once' if count == 1 else f'{count} times'}, "
            "and the loops then ran slowly, as written."
            for site, count in self.guard_failures
        ]


def printable(text: str) -> str:
    spaced = text.rstrip().expandtabs(4)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in spaced)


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

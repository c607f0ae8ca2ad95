"""The report on a function that does not compile whole."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import TYPE_CHECKING, Any

from loopwright.analysis.context import Remark
from loopwright.errors import UnsupportedError
from loopwright.ir.core import Location
from loopwright.report import Report
from loopwright.report.causes import IN_CPYTHON
from loopwright.report.listing import Listing, first_line
from loopwright.report.timing import Timing

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True, repr=False)
class SplitReport:
    """The report on a function that CPython runs, with some of its loops compiled.

    `reasons` have kept loops in CPython so far, and `parts` are those that were compiled.
    With the `timing` of a measured run, it shows as one listing of the whole function.
    """

    function: FunctionType
    refusal: UnsupportedError
    reasons: Sequence[UnsupportedError]
    parts: Sequence[Report]
    timing: Timing | None = None

    @cached_property
    def listing(self) -> Listing:
        refusals = []
        for each in self.causes:
            place = each.place
            line = (place.file, place.line) if place else first_line(self.function)
            refusals.append(
                Remark(IN_CPYTHON, False, Location(*line), each.cause, "", each.rewrite)
            )
        compilations = [part.compilation for part in self.parts]
        failures = [failure for part in self.parts for failure in part.listing.guard_failures]
        return Listing(self.function, compilations, failures, self.timing, refusals)

    @property
    def causes(self) -> list[UnsupportedError]:
        """A refusal for each place that only CPython can run."""
        found = (self.refusal, *self.refusal.others, *self.reasons)
        copies = (UnsupportedError(x.cause, x.rewrite, x.place, x.caller) for x in found)
        return list({each.place or each.cause: each for each in copies}.values())

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON."""
        causes = [
            {
                "file": each.place and each.place.file,
                "line": each.place and each.place.line,
                "message": each.cause,
                "advice": each.rewrite,
            }
            for each in self.causes
        ]
        parts = [part.to_dict() for part in self.parts]
        times = self.listing.profile.to_dict() if self.listing.profile else {}
        return {"function": self.function.__name__, **times, "in_cpython": causes, "parts": parts}

    def to_html(self) -> str:
        """One page that needs nothing else."""
        from loopwright.report.page import page

        return page([self])

    def __rich__(self) -> RenderableType:
        from rich.text import Text

        from loopwright.report.terminal import renderable

        return renderable(self.listing) if self.timing else Text(str(self))

    def __str__(self) -> str:
        from loopwright.report.terminal import plain_text

        if self.timing:
            return plain_text(self.listing)
        title = f"CPython runs `{self.function.__name__}`, and its loops are compiled one by one."
        return "\n\n".join(map(str, (title, *self.causes, *self.parts)))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from loopwright.report.page import framed

        return framed(self.to_html()) if self.timing else f"<pre>{html.escape(str(self))}</pre>"

"""The report on a function that does not compile whole."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from loopwright.errors import UnsupportedError
from loopwright.report import Report


@dataclass(frozen=True, repr=False)
class SplitReport:
    """`reasons` have kept loops in CPython so far, and `parts` are those that were compiled."""

    function: FunctionType
    refusal: UnsupportedError
    reasons: Sequence[UnsupportedError]
    parts: Sequence[Report]

    @property
    def causes(self) -> list[UnsupportedError]:
        """One for each place that only CPython can run."""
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
        return {"function": self.function.__name__, "in_cpython": causes, "parts": parts}

    def __str__(self) -> str:
        title = f"CPython runs `{self.function.__name__}`, and its loops are compiled one by one."
        return "\n\n".join(map(str, (title, *self.causes, *self.parts)))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

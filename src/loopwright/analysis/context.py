"""What a pass is given besides the module: options, cached analyses, and a place for remarks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from loopwright.ir.core import Location
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.options import Options
from loopwright.runtime.boundary import Callout
from loopwright.runtime.target import Target, host

_Result = TypeVar("_Result")
#: The verdict on a loop that runs as it was written.
LEFT_ALONE = "left alone"


@dataclass(frozen=True)
class Remark:
    """What a pass did at a place in the user's code, or why it declined.

    One about a loop has a `verdict`, such as "tiled", and may have `advice` on what to change.
    """

    pass_name: str
    applied: bool
    location: Location
    message: str
    verdict: str = ""
    advice: str = ""


@dataclass(frozen=True)
class RegionGraph:
    """A region's statement graph, for reports: its code, and `(source, target, kind, carried)`."""

    places: frozenset[Location]
    edges: tuple[tuple[Location, Location, str, bool], ...]


@dataclass
class PassContext:
    """The state that passes share. A pass is a function `(module, context) -> None`."""

    module: ModuleOp
    options: Options = field(default_factory=Options)
    target: Target = field(default_factory=host)
    pass_name: str = ""
    remarks: list[Remark] = field(default_factory=list)
    graphs: list[RegionGraph] = field(default_factory=list)
    #: The program's own list, to which `lw.callout` refers.
    callouts: list[Callout] = field(default_factory=list)
    _analyses: dict[object, Any] = field(default_factory=dict)

    def analysis(self, compute: Callable[[ModuleOp], _Result]) -> _Result:
        """`compute(module)`, kept until the runner drops it after a pass that changes the IR."""
        if compute not in self._analyses:
            self._analyses[compute] = compute(self.module)
        return cast(_Result, self._analyses[compute])

    def drop_analyses(self) -> None:
        self._analyses.clear()

    def applied(self, location: Location, message: str, verdict: str = "") -> None:
        self.remarks.append(Remark(self.pass_name, True, location, message, verdict))

    def declined(
        self, location: Location, reason: str, verdict: str = "", advice: str = ""
    ) -> None:
        self.remarks.append(Remark(self.pass_name, False, location, reason, verdict, advice))

"""The operations that only measured code has. Their attributes are addresses in this process."""

from __future__ import annotations

from loopwright.ir.constraints import expect_attribute
from loopwright.ir.core import Effects, Resource
from loopwright.ir.dialects.lw import Marker
from loopwright.ir.registry import register

#: On an `lw.flag` that only a worker of the pool sets.
ON_WORKER = "on_worker"
_METERS = Resource("meters")


class MeasuringOp(Marker):
    """An instrumentation point for the profiler.

    `INHERENT` names its addresses. It stays in place, and lets all else move past it.
    """

    def effects(self) -> Effects:
        return Effects(writes=(_METERS,))

    def verify(self) -> None:
        super().verify()
        for name in self.INHERENT:
            expect_attribute(self, name, int)


@register
class MarkOp(MeasuringOp):
    """Points the stopwatch's `cursor` at a `tally`, unless a worker of the pool runs this."""

    NAME = "lw.mark"
    INHERENT = ("cursor", "tally")


@register
class TickOp(MeasuringOp):
    """If the word at `enabled` is set, has `ticker` add the time since its last tick to `tally`."""

    NAME = "lw.tick"
    INHERENT = ("cursor", "tally", "enabled", "ticker")


@register
class FlagOp(MeasuringOp):
    """Sets the word at `flag`."""

    NAME = "lw.flag"
    INHERENT = ("flag",)

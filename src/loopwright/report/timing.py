"""What a measured run found: where its time went, and which of the verdicts came true."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.context import LEFT_ALONE, Remark
from loopwright.analysis.orders import post_order
from loopwright.runtime.meters import Event, Meter, SourceLine, Work

#: The name of the pass in the remarks that a run has corrected.
RUN = "run"
#: What must have happened for a verdict to be true.
PROOFS = {
    "on threads": Event.THREADS,
    "partly on threads": Event.THREADS,
    "vectorised": Event.VECTORS,
    "partly vectorised": Event.VECTORS,
}
NEVER_RAN = "it did not run"
GUARD_FAILED = "its guard failed, so it ran as written"
REPLAYED = "its fast code did not pay in some calls, or gave up at a check, so it ran as written"
TOO_SHORT = "it has too few iterations to gain from vectors or threads"
ONE_THREAD = "one thread ran it all, as it has too little work to share, or no other was free"


@dataclass(frozen=True)
class Timing:
    """The raw measurements of a run. `events` has a key for each instrumented loop."""

    seconds: Mapping[Work, float]
    events: Mapping[SourceLine, set[Event]]
    calls: int

    @classmethod
    def of(cls, meters: Sequence[Meter], calls: int) -> Timing:
        """The sum of these meters, of which the first is the function's own."""
        seconds: dict[Work, float] = defaultdict(float)
        events: dict[SourceLine, set[Event]] = defaultdict(set)
        for meter, callers in _callers(meters).items():
            for work, taken in meter.seconds().items():
                seconds[replace(work, callers=callers)] += taken
            for loop, happened in meter.events().items():
                events[loop] |= happened
        return cls(dict(seconds), dict(events), calls)

    @property
    def total(self) -> float:
        return sum(self.seconds.values())

    def as_it_ran(self, remarks: Sequence[Remark]) -> list[Remark]:
        """The remarks, with each verdict that did not come true replaced by the reason."""
        untrue = {remark for remark in remarks if not self._came_true(remark)}
        lanes = {line_of(x) for x in untrue if PROOFS.get(x.verdict) is Event.VECTORS}

        def corrected(remark: Remark) -> Remark:
            line = line_of(remark)
            reason = self.why_as_written(line) or (TOO_SHORT if line in lanes else ONE_THREAD)
            if remark.pass_name == "skim":
                reason = "no run of iterations could be skipped"
            elif not self.events.get(line):
                reason = NEVER_RAN
            return Remark(RUN, False, remark.location, reason, LEFT_ALONE)

        return list(dict.fromkeys(corrected(x) if x in untrue else x for x in remarks))

    def why_as_written(self, loop: SourceLine) -> str:
        """Why the loop ran as written; empty if it never did."""
        events = self.events.get(loop, set())
        if Event.AS_WRITTEN not in events:
            return ""
        if Event.GUARD_FAILED in events:
            return GUARD_FAILED
        return REPLAYED if Event.OPTIMIZED in events else TOO_SHORT

    def _came_true(self, remark: Remark) -> bool:
        events = self.events.get(line_of(remark))
        if remark.verdict in PROOFS:
            return PROOFS[remark.verdict] in (events or ())
        is_of_new_loops = remark.verdict and remark.applied and remark.pass_name != "unroll"
        return not is_of_new_loops or events is None or Event.OPTIMIZED in events


def _callers(meters: Sequence[Meter]) -> dict[Meter, frozenset[SourceLine]]:
    """For each meter, the lines of the first from which it was reached, however indirectly."""
    owners = {tally: meter for meter in meters for tally in meter.lines()}
    lines = meters[0].lines()

    def of(meter: Meter) -> frozenset[SourceLine]:
        reached = post_order([meter], lambda each: {owners.get(x, each) for x in each.callers})
        return frozenset(lines[x] for each in reached for x in each.callers if x in lines)

    return {meter: of(meter) for meter in meters}


def line_of(remark: Remark) -> SourceLine:
    return remark.location.file, remark.location.line


def in_words(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            count = seconds / size
            return f"{count:.{(count < 10) + (count < 100)}f} {unit}"
    return "under 1 us"

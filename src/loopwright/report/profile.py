"""The times of a measured run by source line and loop, and the words that lead its report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from loopwright import source
from loopwright.analysis.context import Remark
from loopwright.report.causes import Finding, findings
from loopwright.report.timing import Timing, in_words
from loopwright.runtime.meters import Activity, SourceLine, Work

#: A cause with less of the time than this is not worth a reader's attention.
_LEAST_SHARE = 0.05
_MOST_FINDINGS = 3
#: With fewer calls, the time at the boundary is mostly that of the first, which starts the runtime.
_MANY_CALLS = 100
#: In less time than this there are few samples.
_BRIEF = 0.005


class Profile:
    """A function's measured time, by line and by loop.

    `own` are the function's lines, and `bodies` the lines of each loop among them.
    """

    def __init__(
        self,
        timing: Timing,
        remarks: Sequence[Remark],
        own: Sequence[SourceLine],
        bodies: Mapping[SourceLine, range],
        copies: bool,
    ) -> None:
        self.calls, self._own, self._bodies = timing.calls, own, bodies
        self._seconds: dict[Work, float] = defaultdict(float)
        has_crossings = copies or timing.calls >= _MANY_CALLS
        for work, taken in timing.seconds.items():
            if has_crossings or work.activity is not Activity.CROSSING:
                self._seconds[self._placed(work)] += taken
        self.total = sum(self._seconds.values())
        self.findings = findings(replace(timing, seconds=self._seconds), remarks, copies)
        self.lines = {each.line: each.seconds for each in self.findings}

    def _placed(self, work: Work) -> Work:
        """The work, moved to the line on which the report shows it.

        Our own code belongs to the `def`, and a loop's guard and buffers to that loop.
        """
        if work.line in self._bodies and work.line not in work.loops:
            work = replace(work, loops=(*work.loops, work.line))
        if work.line in self._bodies and work.activity is Activity.ALLOCATION:
            work = replace(work, activity=Activity.SCALAR_CODE)
        return replace(work, line=self._own[0]) if source.is_ours(work.line[0]) else work

    @property
    def loops(self) -> dict[SourceLine, float]:
        """The time inside each of the function's loops, hottest first."""
        found: dict[SourceLine, float] = defaultdict(float)
        for work, taken in self._seconds.items():
            for loop in filter(partial(self._is_inside, work), self._bodies):
                found[loop] += taken
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    def _is_inside(self, work: Work, loop: SourceLine) -> bool:
        """Whether the work is inside the loop. A helper's is if all calls of that helper are."""
        lines = [work.line] if work.line in self._own else work.callers
        if lines:
            return all(number in self._bodies[loop] for _, number in lines)
        return loop in work.loops

    @property
    def summary(self) -> str:
        calls = "1 call" if self.calls == 1 else f"{self.calls:,} calls"
        text = f"{in_words(self.total)} in {calls}, without compiling."
        return f"{text} That is too brief for exact shares." if self.total < _BRIEF else text

    @property
    def leading(self) -> list[Finding]:
        """The hottest slow line for each cause that matters, and then the hottest if it is fast."""
        causes: dict[str, Finding] = {}
        for each in (finding for finding in self.findings if finding.is_slow):
            causes.setdefault(each.cause, each)
        hot = [x for x in causes.values() if self.with_cause_of(x) >= _LEAST_SHARE * self.total]
        return [*hot[:_MOST_FINDINGS], *(each for each in self.findings[:1] if not each.is_slow)]

    def with_cause_of(self, finding: Finding) -> float:
        """The time of all the lines that have its cause."""
        return sum(each.seconds for each in self.findings if each.cause == finding.cause)

    def share(self, seconds: float) -> str:
        """A time as a percentage of the total; empty for less than half a percent."""
        percent = round(100 * seconds / self.total) if seconds else 0
        return f"{percent}%" if percent else ""

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON. An entry names its file only if that is not the function's."""

        def entry(line: SourceLine, seconds: float) -> dict[str, Any]:
            file = {} if line[0] == self._own[0][0] else {"file": line[0]}
            return {"line": line[1], "seconds": seconds, **file}

        slow = (each for each in self.leading if each.is_slow)
        return {
            "seconds": self.total,
            "calls": self.calls,
            "times": [entry(*pair) for pair in self.lines.items()],
            "loops": [entry(*pair) for pair in self.loops.items()],
            "slow": [
                {**entry(x.line, x.seconds), "cause": x.cause, "advice": x.advice or None}
                for x in slow
            ],
        }

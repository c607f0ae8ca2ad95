"""Finds the slow lines of a measured run, and says why each is slow and what to do."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from loopwright.analysis.context import LEFT_ALONE, Remark
from loopwright.report import timing
from loopwright.runtime.meters import Activity, SourceLine, Work

#: The name of the pass in the remarks on what only CPython can run.
IN_CPYTHON = "cpython"
_PARALLEL_VERDICTS = ("on threads", "vectorised")
_NOT_INLINED = "inline", False
_SHORT_LOOPS = (
    "keep the elements of a short vector in plain variables, or work on many vectors at once"
)
_ADVICE_AFTER_RUN = {
    timing.TOO_SHORT: _SHORT_LOOPS,
    timing.GUARD_FAILED: "see below what the guard assumes; if two arrays overlap, pass a copy",
}


@dataclass(frozen=True)
class Finding:
    """Why a line took its time. Unless it `is_slow`, the cause says what makes it fast."""

    line: SourceLine
    seconds: float
    is_slow: bool
    cause: str
    advice: str = ""


def findings(run: timing.Timing, remarks: Sequence[Remark], copies: bool) -> list[Finding]:
    """A finding for each line, hottest first. `copies` says that containers cross from Python."""
    by_line: dict[SourceLine, dict[Work, float]] = defaultdict(dict)
    for work, taken in run.seconds.items():
        by_line[work.line][work] = taken
    causes = _Causes(run, remarks, copies)
    found = [
        Finding(line, sum(works.values()), *causes.of(_dominant_work(works)))
        for line, works in by_line.items()
    ]
    return sorted(found, key=lambda each: -each.seconds)


def _dominant_work(works: dict[Work, float]) -> Work:
    totals: dict[Activity, float] = defaultdict(float)
    for work, taken in works.items():
        totals[work.activity] += taken
    return max(works, key=lambda work: (totals[work.activity], works[work]))


class _Causes:
    def __init__(self, run: timing.Timing, remarks: Sequence[Remark], copies: bool) -> None:
        self._run, self._copies = run, copies
        self._refusals = [remark for remark in remarks if remark.pass_name == IN_CPYTHON]
        self._at: dict[SourceLine, list[Remark]] = defaultdict(list)
        for remark in remarks:
            self._at[timing.line_of(remark)].append(remark)

    def of(self, work: Work) -> tuple[bool, str, str]:
        """Whether it is slow, the cause, and advice."""
        match work.activity:
            case Activity.CPYTHON:
                return True, *self._in_cpython(work.line)
            case Activity.CALLOUT:
                return True, *self._callout(work)
            case Activity.CROSSING if self._copies:
                cause = "its containers and strings are copied in from Python, and out again"
                return True, cause, "pass and return NumPy arrays, or do more in each call"
            case Activity.CROSSING:
                cause = "entering compiled code from Python takes longer than the work there"
                return True, cause, "compile the loop that calls it, or do more in each call"
            case Activity.ALLOCATION if work.loops:
                cause = f"it allocates in each iteration of the loop on line {work.loops[-1][1]}"
                return True, cause, "allocate once, ahead of the loop, or use plain variables"
            case Activity.ALLOCATION:
                return True, "it allocates memory", "pass in arrays that are used again"
            case Activity.LIBRARY:
                return False, "it runs in NumPy's own C code", ""
            case Activity.AS_WRITTEN:
                for loop in work.loops:
                    if reason := self._run.why_as_written(loop):
                        cause = f"the loop on line {loop[1]} runs in order: {reason}"
                        return True, cause, _ADVICE_AFTER_RUN.get(reason, "")
        return self._code(work)

    def _in_cpython(self, line: SourceLine) -> tuple[str, str]:
        def distance(remark: Remark) -> tuple[bool, int]:
            return remark.location.file != line[0], abs(remark.location.line - line[1])

        nearest = min(self._refusals, key=distance)
        cause = f"CPython runs it, because of line {nearest.location.line}: {nearest.message}"
        return cause, nearest.advice

    def _callout(self, work: Work) -> tuple[str, str]:
        said = (each.message for each in self._at[work.line] if each.pass_name == "callouts")
        advice = "call it once on a whole array, outside the loop, or write what it does as loops"
        return next(said, "it calls into Python"), advice if work.loops else ""

    def _code(self, work: Work) -> tuple[bool, str, str]:
        """`of` for plain machine code, from the remarks on the loops around it, innermost first."""
        around = [remark for loop in reversed(work.loops) for remark in self._at[loop]]
        verdicts = [word for word in timing.PROOFS if any(x.verdict == word for x in around)]
        if work.activity is not Activity.VECTOR_CODE:
            verdicts = [word for word in verdicts if not word.endswith("vectorised")]
        own = [remark for remark in self._at[work.line] if remark.advice]
        held = [x for x in around if x.verdict == LEFT_ALONE or (x.advice and not x.applied)]
        if whole := [word for word in verdicts if word in _PARALLEL_VERDICTS]:
            return False, f"it ran {' and '.join(whole)}", ""
        if verdicts and not any(remark.advice for remark in held):
            return False, f"it ran {' and '.join(verdicts)}", ""
        untrue = [remark for remark in around if remark.pass_name == timing.RUN]
        for remark in (each for each in untrue if each.message in _ADVICE_AFTER_RUN):
            return True, _of_loop(remark), _ADVICE_AFTER_RUN[remark.message]
        if work.activity is Activity.VECTOR_CODE and not (verdicts or untrue):
            return False, "it is compiled for vectors", ""
        for remark in sorted([*held, *own], key=lambda x: (not x.advice, not _is_written(x))):
            return True, _of_loop(remark) if remark in held else remark.message, remark.advice
        calls = (x.message for x in self._at[work.line] if (x.pass_name, x.applied) == _NOT_INLINED)
        return True, next(calls, "it is machine code that runs in order, on one thread"), ""


def _of_loop(remark: Remark) -> str:
    how = " runs in order:" if remark.verdict == LEFT_ALONE else " is only partly sped up;"
    which = "the loop on" if _is_written(remark) else "a loop inside"
    return f"{which} line {remark.location.line}{how} {remark.message}"


def _is_written(remark: Remark) -> bool:
    """Whether its loop is a statement, and not part of an array operation or a method."""
    return remark.location.text.startswith(("for ", "while "))

"""A sampling clock that adds the time that passes to whichever tally a cursor points at.

Measured code only stores addresses in the cursor. A thread reads it every few hundred microseconds,
in native code, so that neither the GIL nor a long loop decides when a sample is taken.
"""

from __future__ import annotations

import _thread
import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from loopwright.runtime.native import link_for_ever
from loopwright.runtime.systems import this_system

_INTERVAL_MICROSECONDS = 200
#: The state is three words: the cursor, the time of the last tick, and whether to go on sampling.
_CURSOR, _IS_RUNNING = 0, 2
_SAMPLER = f"""
declare i32 @clock_gettime(i32, ptr)
declare i32 @usleep(i32)

define void @lw_tick(ptr %state) {{
  %time = alloca [2 x i64]
  %tally = load atomic ptr, ptr %state monotonic, align 8
  call i32 @clock_gettime(i32 $CLOCK, ptr %time)
  %seconds = load i64, ptr %time
  %fraction.slot = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %fraction.slot
  %whole = mul i64 %seconds, 1000000000
  %now = add i64 %whole, %fraction
  %last.slot = getelementptr i64, ptr %state, i64 1
  %last = atomicrmw max ptr %last.slot, i64 %now monotonic
  %passed = sub i64 %now, %last
  %is_later = icmp sgt i64 %passed, 0
  %is_measured = icmp ne ptr %tally, null
  %counts = and i1 %is_later, %is_measured
  br i1 %counts, label %count, label %done
count:
  atomicrmw add ptr %tally, i64 %passed monotonic
  br label %done
done:
  ret void
}}

define void @lw_sample(ptr %state) {{
  %flag = getelementptr i64, ptr %state, i64 {_IS_RUNNING}
  br label %sample
sample:
  call void @lw_tick(ptr %state)
  call i32 @usleep(i32 {_INTERVAL_MICROSECONDS})
  %running = load atomic i64, ptr %flag monotonic, align 8
  %goes_on = icmp ne i64 %running, 0
  br i1 %goes_on, label %sample, label %done
done:
  ret void
}}
"""


@cache
def _sampler() -> Any:
    """The sampler's library. It is never unloaded, as its thread may outlive the interpreter."""
    text = _SAMPLER.replace("$CLOCK", str(this_system().numbers["CLOCK"]))
    builder = llvm.JITLibraryBuilder().add_ir(text).add_current_process()
    return link_for_ever(builder.export_symbol("lw_tick").export_symbol("lw_sample"), "sampler")[1]


class Stopwatch:
    """The sampling clock that all meters of one run share.

    `state[0]` is the cursor: the address of a tally of nanoseconds, or 0 to count nothing.
    Compiled code has the cursor's `address`, and ticks by passing it to the function at `ticker`.
    """

    def __init__(self) -> None:
        words = (ctypes.c_int64 * 3)()
        self.state = memoryview(words).cast("B").cast("q")
        self.address = ctypes.addressof(words)
        self.ticker: int = _sampler()["lw_tick"]
        self._tick = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(self.ticker)
        self._words: list[ctypes.c_int64] = []
        #: What the cursor pointed at before each of the calls in progress.
        self.suspended: list[int] = []
        self._pauses, self._start, self._end = self.new_word(), 0.0, 0.0

    def new_word(self) -> ctypes.c_int64:
        """A new counter at zero, which keeps its address for as long as the stopwatch lives."""
        self._words.append(word := ctypes.c_int64())
        return word

    @property
    def seconds(self) -> float:
        """For how long it was `running`."""
        return self._end - self._start

    @property
    def paused_seconds(self) -> float:
        return 1e-9 * self._pauses.value

    def tick(self) -> None:
        """Take a sample now."""
        self._tick(self.address)

    @contextmanager
    def running(self) -> Iterator[None]:
        self.state[_IS_RUNNING] = 1
        started = _thread.allocate_lock()
        started.acquire()
        # Not one of `threading`, which a measured script could see and wait for.
        _thread.start_new_thread(self._sample, (started,))
        started.acquire()
        self._start = time.perf_counter()
        try:
            yield
        finally:
            self._end = time.perf_counter()
            self.state[_IS_RUNNING] = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Count the time inside towards `paused_seconds`, and towards no other tally."""
        self.tick()
        self.suspended.append(self.state[_CURSOR])
        self.state[_CURSOR] = ctypes.addressof(self._pauses)
        try:
            yield
        finally:
            self.tick()
            self.state[_CURSOR] = self.suspended.pop()

    def _sample(self, started: _thread.LockType) -> None:
        sample = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_sampler()["lw_sample"])
        started.release()
        sample(self.address)

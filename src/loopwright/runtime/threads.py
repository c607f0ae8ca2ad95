"""The size of the thread pool."""

from __future__ import annotations

from loopwright.runtime.layout import MAX_THREADS
from loopwright.runtime.native import RUNTIME


def thread_count() -> int:
    """How many threads compiled code may use, the caller's included."""
    return RUNTIME.thread_count


def set_thread_count(count: int) -> None:
    """Use `count` threads from the next call on."""
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"the thread count must be between 1 and {MAX_THREADS}, not {count}")
    RUNTIME.thread_count = count

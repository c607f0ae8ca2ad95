"""What a user may ask of one compilation."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    #: Allow reassociation, fused multiply-add and parallel reductions.
    fastmath: bool = False
    #: Allow threads.
    parallel: bool = True
    #: The names of the passes to skip.
    disable: frozenset[str] = frozenset()
    #: Add the entry through which C calls a `cfunc`.
    c_entry: bool = False
    #: Work out why each loop was left alone, which only a report needs.
    explain: bool = False
    #: Note on each new loop which source loops it runs, which only measured code needs.
    measure: bool = False
    #: For tests: verify the IR after every pass.
    verify: bool = False
    #: For tests: use tiny tiles, and threads however little work there is.
    stress: bool = False
    #: Raise `UnsupportedError` for what cannot be compiled, instead of leaving it to CPython.
    nopython: bool = False
    #: Off in tests, which must not pass because CPython ran the function.
    fall_back: bool = True

"""The result of compiling: plain data with no address in it, fit for a cache."""

from __future__ import annotations

from dataclasses import dataclass

KERNEL_SYMBOL = "lw_kernel"
GUARD_FAILURES_SYMBOL = "lw_guard_failures"
#: The generated functions that convert the arguments, the inputs and the result.
BOXING_SYMBOLS = ("lw_unbox_arguments", "lw_unbox_inputs", "lw_box_result")
#: In the number of a failure, the bits from here up hold 1 more than the position of another site.
SITE_SHIFT = 32
#: Before the name of an error: Python would raise none here, so no `except` may hide it.
UNCATCHABLE = "!"
TOO_WIDE = f"{UNCATCHABLE}OverflowError"


@dataclass(frozen=True)
class Site:
    """A place in the user's code. `text` is the expression there."""

    file: str
    line: int
    text: str = ""


@dataclass(frozen=True)
class Failure:
    """One way in which compiled code raises.

    `error` names an exception, or gives a position in `Interface.exceptions`. `message` is a
    template for the details, which `details` describes in the notation of the `struct` module.
    If `is_code`, it is Python source that raises instead: see `lw.CheckOp`.
    """

    site: Site
    error: str | int
    message: str
    details: str = ""
    is_code: bool = False


@dataclass(frozen=True)
class MachineCode:
    """Two object files: one specialisation, and the runtime that all of them share.

    Compiled code refers to an entry of `failures`, `sites` or `guards` by its position. `sites`
    are those of calls into Python and into the library. `words` counts those of the arguments, the
    inputs and the result.
    """

    kernel: bytes
    runtime: bytes
    failures: tuple[Failure, ...]
    sites: tuple[Site, ...]
    guards: tuple[Site, ...]
    #: The names of NumPy's C loops that the kernel calls.
    imports: tuple[str, ...]
    words: tuple[int, ...]
    #: Whether it changes nothing but its own copies, so that a call can be made again.
    is_repeatable: bool

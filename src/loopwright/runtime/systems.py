"""The operating systems that compiled code runs on: the symbols and sizes in which they differ."""

from __future__ import annotations

import mmap
import sys
from collections.abc import Mapping
from dataclasses import dataclass

_KIB, _MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class System:
    """An operating system that compiled code runs on.

    `name` is that in `sys.platform`, in LLVM's triples, and of its file in `backend/native/`.
    That file has the routines for stacks and pages, which differ in more than a name.
    """

    name: str
    title: str
    machines: tuple[str, ...]
    #: Has 128-bit division and conversion, which LLVM does not write out.
    arithmetic_library: str
    math_library: str
    #: The functions that read and set the floating-point mode.
    get_float_mode: str
    set_float_mode: str
    #: The variable that holds the default mode. Without one, the address -1 stands for it.
    default_float_mode: str | None
    #: Whether a process can be bound to some of the processors.
    has_affinity: bool
    #: Where the processor's caches are described, and the first one's size if they are not.
    cache_folder: str | None
    usual_level1: int
    #: The `$NAME`s of the runtime's LLVM text.
    numbers: Mapping[str, int]


LINUX = System(
    name="linux",
    title="Linux",
    machines=("x86_64", "aarch64"),
    arithmetic_library="libgcc_s.so.1",
    math_library="libm.so.6",
    get_float_mode="fegetmode",
    set_float_mode="fesetmode",
    default_float_mode=None,
    has_affinity=True,
    cache_folder="/sys/devices/system/cpu/cpu0/cache",
    usual_level1=32 * _KIB,
    numbers={
        "THREAD_KEY_BITS": 32,
        "CLOCK": 1,  # CLOCK_MONOTONIC
        "PAGE_BYTES": mmap.PAGESIZE,
        "MADV_DONTNEED": 4,
        "MADV_HUGEPAGE": 14,
    },
)
DARWIN = System(
    name="darwin",
    title="macOS",
    machines=("arm64",),
    arithmetic_library="/usr/lib/libSystem.B.dylib",
    math_library="/usr/lib/libSystem.B.dylib",
    get_float_mode="fegetenv",
    set_float_mode="fesetenv",
    default_float_mode="_FE_DFL_ENV",
    has_affinity=False,
    cache_folder=None,
    usual_level1=64 * _KIB,
    numbers={
        "THREAD_KEY_BITS": 64,
        "CLOCK": 8,  # CLOCK_UPTIME_RAW, since CLOCK_MONOTONIC counts whole microseconds.
        "THREAD_STACK_BYTES": 8 * _MIB,
    },
)
SYSTEMS = {system.name: system for system in (LINUX, DARWIN)}


def this_system() -> System:
    """The system of this process. Call it only if `support.obstacle` finds nothing."""
    return SYSTEMS[sys.platform]

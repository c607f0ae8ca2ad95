"""The runtime's LLVM text: the call entry, memory, interrupts and the thread pool."""

from __future__ import annotations

import ctypes
import itertools
import re
from ctypes import Structure, c_char, c_int64, c_void_p
from importlib import resources

from loopwright.runtime import layout
from loopwright.runtime.systems import System

_FILES = (
    "system",
    "interrupts",
    "memory",
    "objects",
    "cycles",
    "pool",
    "unbox",
    "box",
    "probes",
    "errors",
    "c_entry",
    "entry",
    "profiling",
    "ufuncs",
)
_MIB = 1 << 20


class Job(Structure):
    """What the pool is working on. `culprit` is the first worker whose task failed.

    `owner` is the caller's thread, and `ring` tells its call from any that a signal handler makes.
    `float_mode` is the caller's rounding and flush-to-zero mode.
    """

    _fields_ = (
        ("state", c_int64),
        ("task", c_void_p),
        ("arguments", c_void_p),
        ("turns", c_void_p),
        ("team", c_int64),
        ("float_mode", layout.FloatMode),
        ("cancelled", c_int64),
        ("culprit", c_void_p),
        ("owner", c_void_p),
        ("ring", c_void_p),
    )


class Share(Structure):
    """One thread's range of tasks, alone in its pair of cache lines."""

    _fields_ = (("next", c_int64), ("end", c_int64), ("padding", c_char * 112))


class Pool(Structure):
    """The pool's own state, apart from `Job`, which spinning workers keep reading."""

    _fields_ = (("taken", c_int64), ("workers", c_int64), ("sleepers", c_int64))


class Words(Structure):
    """The start of an array's words."""

    _fields_ = (("data", c_void_p), ("owner", c_void_p), ("flags", c_int64), ("sizes", c_int64))


_RECORDS = (
    *(layout.ArrayShape, layout.Probe, layout.Entry, layout.Block, layout.Cache),
    *(layout.Header, layout.Table, layout.Kind, layout.Heap, layout.Caught),
    *(layout.Thread, layout.Process, Job, Share, Pool, Words),
)
_OFFSETS = layout.OBJECT_OFFSETS | {
    f"{record.__name__}.{name}": getattr(record, name).offset
    for record in _RECORDS
    for name, *_ in record._fields_
}
_TUNING = {
    # A call that holds the GIL loses it within two ticks; Ctrl-C takes a round of ticks at most.
    "TICK_MICROSECONDS": 10_000,
    "TICKS_PER_SIGNAL_CHECK": 10,
    "QUICK_NANOSECONDS": 20_000,
    "CALLS_PER_SAMPLE": 16,
    # Spinning is kept short, since it starves a thread that shares the processor.
    "SPINS": 2_000,
    "SPINS_AND_YIELDS": 12_000,
    "IDLE_NANOSECONDS": 1_000_000,
    "FIRST_COLLECTION": 10_000,
    "COLLECTION_GROWTH": 4,
    "SMALL_BLOCK_BYTES": 1 * _MIB,
    "SMALL_CACHE_BYTES": 4 * _MIB,
    "LARGE_CACHE_BYTES": 128 * _MIB,
    "HUGE_PAGE_THRESHOLD": 4 * _MIB,
    "LAZY_ZERO_BYTES": 32 * _MIB,
}
_PYTHON = {
    "METH_FASTCALL_KEYWORDS": 0x82,
    "Py_EQ": 2,
    "BIG_ENDIAN": ord(">"),
    "NPY_OWNDATA": 0x4,
    "NPY_WRITEABLE": 0x400,
    # The flags of which NumPy warns, on x86 and on Arm.
    "FE_WATCHED": 0x1F,
    "NPY_UPDATE_ALL": 0x103,
    "PyArray_UpdateFlags": 92,
    "PyArray_NewFromDescr": 94,
    "PyArray_View": 137,
    "PyArray_SetBaseObject": 282,
}
_NUMBERS = {
    **_TUNING,
    "SHAPED_ELEMENTS": layout.SHAPED_ELEMENTS,
    **_PYTHON,
    **{f"sizeof.{record.__name__}": ctypes.sizeof(record) for record in _RECORDS},
    **{
        f"{kind.__name__}.{member.name}": member.value
        for kind in (layout.ProbeKind, layout.ProbeTest, layout.ArrayFlag)
        for member in kind
    },
    "ALIGNMENT": layout.ALIGNMENT,
    "ARRAY_HEADER_WORDS": layout.ARRAY_HEADER_WORDS,
    "CACHE_SLOTS": layout.CACHE_SLOTS,
    "MAX_THREADS": layout.MAX_THREADS,
    "DETAIL_BYTES": layout.Thread.details.size,
    "FAILURE_BYTES": layout.Thread.failure.size + layout.Thread.details.size,
    "OPEN": 1 << 31,
    "NEXT_JOB_OPEN": (1 << 32) + (1 << 31),
}
_FIELD = re.compile(r"([%@][\w.]+)\[(\w+\.\w+)\]")
_NAME = re.compile(r"\$(\w+(?:\.\w+)?)")


def runtime_text(system: System) -> str:
    """One LLVM module, with the fields and numbers of the source files spelt out."""
    folder = resources.files(__name__)
    source = "\n".join((folder / f"{name}.ll").read_text() for name in (*_FILES, system.name))
    values = {name: str(int(number)) for name, number in {**_NUMBERS, **system.numbers}.items()}
    values |= {"GET_FLOAT_MODE": system.get_float_mode, "SET_FLOAT_MODE": system.set_float_mode}
    lines: list[str] = []
    counter = itertools.count()

    def address(field: re.Match[str]) -> str:
        name = f"%field.{next(counter)}"
        lines.append(f"  {name} = getelementptr i8, ptr {field[1]}, i64 {_OFFSETS[field[2]]}")
        return name

    for line in source.splitlines():
        code = _NAME.sub(lambda name: values[name[1]], line.partition(";")[0])
        lines.append(_FIELD.sub(address, code))
    return "\n".join(lines)

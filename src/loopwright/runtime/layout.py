"""The records and numbers that Python, the runtime's LLVM text and generated code share."""

from __future__ import annotations

import enum
from ctypes import Structure, c_int64, c_void_p

#: The bytes of a word: a pointer, or a 64-bit integer.
WORD = 8
#: The most values that one error message can show: two shapes of NumPy's highest rank, and more.
MAX_DETAILS = 136
MAX_THREADS = 256
#: An array with fewer elements than this is not worth compiling again for its axes of length 1.
SHAPED_ELEMENTS = 32
CACHE_SLOTS = 8
#: The alignment of an allocation's elements, and the room before them for its `Block`.
ALIGNMENT = 64
#: An array's data, owner and flags.
ARRAY_HEADER_WORDS = 3
#: Room for any system's record of the rounding and flush-to-zero mode.
FloatMode = c_int64 * 2


class ArrayFlag(enum.IntFlag):
    WRITABLE = 1
    #: The array is all of its owner, not a view, so that Python sees one and the same object.
    WHOLE = 2


class ProbeKind(enum.IntEnum):
    """Where a probe looks: in a dict, at an offset, at an attribute, or at the owner itself."""

    KEY = 0
    FIELD = 1
    ATTRIBUTE = 2
    ITSELF = 3


class ProbeTest(enum.IntEnum):
    """What a probe requires of the object that it finds."""

    IS = 0
    EQUAL = 1
    #: Any object, which is put in a slot.
    KEEP = 2
    #: The object in a slot, or any but that one.
    TWIN = 3
    OTHER = 4


class ArrayShape(Structure):
    """A `boundary.Array`, whose value is `words` words: its data, owner, flags, sizes and strides.

    `order` is 1 for a row-major array, -1 for a column-major one, and otherwise 0.
    """

    _fields_ = (
        ("dtype", c_void_p),
        *((name, c_int64) for name in ("words", "ndim", "dtype_kind", "itemsize")),
        *((name, c_int64) for name in ("unit_axis", "single_axes", "order")),
    )


class Header(Structure):
    """The start of an object on the heap. Its `Table`s follow, and then its record.

    `twin` is the Python object that stands for it, once Python has seen it. `queued` links the
    objects whose twins are being brought up to date.
    """

    _fields_ = (
        *(("previous", c_void_p), ("next", c_void_p), ("references", c_int64)),
        *(("kind", c_void_p), ("twin", c_void_p), ("queued", c_void_p)),
    )


class Caught(Structure):
    """An error that compiled code has caught, and `size` bytes of its details.

    Its twin is the exception, if Python has raised or seen it.
    """

    _fields_ = (
        ("header", Header),
        ("failure", c_int64),
        ("size", c_int64),
        ("details", c_int64 * 0),
    )


class Table(Structure):
    _fields_ = (("entries", c_void_p), ("capacity", c_int64))


class Kind(Structure):
    """What all objects of one type share. `clear` releases what one holds.

    `create` makes a twin and `store` fills it. If `is_changed`, that is due when the call ends.
    `fill` does the reverse of `store` for an instance, and says whether the twin fits.
    `traverse` calls a function for each object that one holds; it is null if it holds none.
    """

    _fields_ = (
        *(("tables", c_int64), ("is_changed", c_int64)),
        *(
            ("clear", c_void_p),
            ("create", c_void_p),
            ("store", c_void_p),
            ("fill", c_void_p),
            ("traverse", c_void_p),
        ),
    )


class Heap(Structure):
    """The objects of one call. `ring` is no object, but where their ring starts and ends.

    `dying` await their destructors and `queue` their twins' update, so that neither recurses; each
    chain ends at the heap itself. `known` maps the Python objects that came in to their objects.
    When the `count` of objects passes the `limit`, cycles are collected.
    """

    _fields_ = (
        *(("ring", Header), ("dying", c_void_p), ("queue", c_void_p), ("known", c_void_p)),
        *(("count", c_int64), ("limit", c_int64)),
    )


class Probe(Structure):
    """One look-up and its test. A null `expected` means that the key is absent.

    It starts from the object in `owner_slot`, or from `owner` if that is negative.
    """

    _fields_ = (
        ("kind", c_int64),
        ("owner_slot", c_int64),
        ("owner", c_void_p),
        ("key", c_void_p),
        ("test", c_int64),
        ("expected", c_void_p),
        ("slot", c_int64),
    )


class Entry(Structure):
    """All that the native entry knows about one specialisation.

    `referents` are the Python objects that its boxing code needs; see `referents.py`. A call whose
    work is at most `quick_work` keeps the GIL. `frame` is the function that cProfile sees.
    """

    _fields_ = (
        ("kernel", c_void_p),
        *((name, c_void_p) for name in ("unbox_arguments", "unbox_inputs", "box_result")),
        *((name, c_int64) for name in ("argument_words", "input_words", "result_words")),
        ("argument_count", c_int64),
        ("referents", c_void_p),
        ("probes", c_void_p),
        ("probe_count", c_int64),
        ("slot_count", c_int64),
        ("callouts", c_void_p),
        ("conform", c_void_p),
        ("raise_failure", c_void_p),
        ("build_error", c_void_p),
        ("quick_work", c_int64),
        ("calls", c_int64),
        ("frame", c_void_p),
    )


class Block(Structure):
    """The owner of an array. An argument's owner is instead its address plus one.

    The elements follow the block, unless `capacity` is zero: then they are in `object`, which a
    call-out returned. Otherwise `object` is null until Python sees the memory, and from then on is
    the NumPy array that will free it; `flat` says that this array is not the `WHOLE` one.
    """

    _fields_ = (
        ("previous", c_void_p),
        ("next", c_void_p),
        ("references", c_int64),
        ("capacity", c_int64),
        ("size", c_int64),
        ("object", c_void_p),
        ("flat", c_int64),
        ("allocation", c_void_p),
    )


class Cache(Structure):
    """Free blocks that are kept for reuse. Their capacities add up to `total`."""

    _fields_ = (("slots", c_void_p * CACHE_SLOTS), ("total", c_int64), ("victim", c_int64))


class Thread(Structure):
    """One thread that runs compiled code. Every compiled function is handed its own."""

    _fields_ = (
        ("next", c_void_p),
        ("id", c_int64),
        ("is_worker", c_int64),
        # The calls in progress, the calls ever begun, and how many of them the watcher has seen.
        ("active", c_int64),
        ("serial", c_int64),
        ("seen", c_int64),
        # Set by another thread, to make the next poll call the runtime.
        ("pending", c_int64),
        # Python's thread state while the GIL is released, or else null.
        ("released", c_void_p),
        ("entry", c_void_p),
        # The head of the ring of blocks that the current call allocated.
        ("blocks", c_void_p),
        ("heap", c_void_p),
        ("work", c_int64),
        ("thread_count", c_int64),
        ("depth_limit", c_int64),
        ("stack_limit", c_int64),
        ("cache", Cache),
        # The position of a `Failure`. Below 0, a Python exception is already set; below -1, by the
        # call-out at the site `-2 - failure`.
        ("failure", c_int64),
        ("details", c_int64 * MAX_DETAILS),
    )


class Process(Structure):
    """What the runtime is told when it is loaded, and so need not have in its object code."""

    _fields_ = (
        ("thread_count", c_int64),
        ("main_thread", c_int64),
        ("ndarray", c_void_p),
        ("memmap", c_void_p),
        ("numpy_api", c_void_p),
        ("memory_handler", c_void_p),
        # NumPy's context variable, its last value that was found quiet, and the function to ask.
        ("error_settings", c_void_p),
        ("quiet_settings", c_void_p),
        ("is_quiet", c_void_p),
        # The classes of the exceptions that only say that an attribute is absent.
        ("look_up_errors", c_void_p),
        # How long the latest kernel that was timed took, without converting its values.
        ("kernel_nanoseconds", c_int64),
        # The C function that finds a profiler, with its two arguments; and `lw_resume_call`.
        *((f"profiler_{name}", c_void_p) for name in ("query", "module", "argument")),
        ("resume_call", c_void_p),
    )


#: Offsets into the objects of CPython and NumPy 2, checked when the runtime is loaded.
OBJECT_OFFSETS = {
    "Object.type": 8,
    "Object.value": 16,
    "Object.imaginary": 24,
    "Time.unit": 24,
    "List.items": 24,
    "Function.globals": 16,
    "Function.code": 48,
    "Function.defaults": 56,
    "Function.kwdefaults": 64,
    "Function.closure": 72,
    "Array.data": 16,
    "Array.ndim": 24,
    "Array.shape": 32,
    "Array.strides": 40,
    "Array.dtype": 56,
    "Array.flags": 64,
    "Array.memory_handler": 88,
    "Dtype.kind": 24,
    "Dtype.byte_order": 26,
    "Dtype.itemsize": 40,
}

"""The records and numbers that Python, the runtime's LLVM text and generated code share."""

from __future__ import annotations

import enum
from ctypes import Structure, c_int64, c_void_p

#: The most values that one error message can show: two shapes of NumPy's highest rank, and more.
MAX_DETAILS = 136
MAX_THREADS = 256
#: An array with fewer elements than this is not worth compiling again for its axes of length 1.
SHAPED_ELEMENTS = 32
CACHE_SLOTS = 8
#: The alignment of an allocation's elements, and the room before them for its `Block`.
ALIGNMENT = 64


class ArrayFlag(enum.IntFlag):
    WRITABLE = 1
    #: The array is all of its owner, not a view, so that Python sees one and the same object.
    WHOLE = 2


class NodeKind(enum.IntEnum):
    INT = 0
    #: One of two singletons.
    BOOL = 1
    #: An object whose value is the word after its header.
    WORD = 2
    COMPLEX64 = 3
    COMPLEX128 = 4
    ARRAY = 5
    TUPLE = 6
    CONSTANT = 7
    EITHER = 8
    #: Any object, of which compiled code receives nothing.
    ANY = 9
    LONG = 10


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


class Node(Structure):
    """A `BoundaryType`. Its value takes `words` 64-bit words, in the order of `machine_types`.

    An array's words are its data, owner, flags, sizes and strides. `first` is a scalar's type, a
    constant, the true value of a `BOOL` or an array's dtype; `second` is the false value.
    `order` is 1 for a row-major array, -1 for a column-major one, and otherwise 0.
    """

    _fields_ = (
        ("kind", c_int64),
        ("words", c_int64),
        ("first", c_void_p),
        ("second", c_void_p),
        ("count", c_int64),
        ("children", c_void_p),
        ("dtype_kind", c_int64),
        ("itemsize", c_int64),
        ("unit_axis", c_int64),
        ("single_axes", c_int64),
        ("order", c_int64),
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

    `parameters` and `inputs` are tuple nodes. Each call-out has two nodes in `callouts`: the tuple
    of its arguments, and its result. A call whose work is at most `quick_work` keeps the GIL.
    """

    _fields_ = (
        ("kernel", c_void_p),
        ("parameters", c_void_p),
        ("inputs", c_void_p),
        ("result", c_void_p),
        ("probes", c_void_p),
        ("probe_count", c_int64),
        ("slot_count", c_int64),
        ("callouts", c_void_p),
        ("call_out", c_void_p),
        ("raise_failure", c_void_p),
        ("quick_work", c_int64),
        ("calls", c_int64),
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
        ("work", c_int64),
        ("thread_count", c_int64),
        ("depth_limit", c_int64),
        ("stack_limit", c_int64),
        ("cache", Cache),
        # The position of a `Failure`, or -1 if a Python exception is already set.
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
    )


#: Offsets into the objects of CPython and NumPy 2, checked when the runtime is loaded.
OBJECT_OFFSETS = {
    "Object.type": 8,
    "Object.value": 16,
    "Object.imaginary": 24,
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
